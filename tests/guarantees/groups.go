package guarantees

import (
	"fmt"
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// This file has the checks of rolls.

// owner is a group's settings as anybody but Interlock last set them.
type owner struct {
	desired, max int
	suspended    []string
	// resized is set once they have set its desired capacity while a roll had changed that too.
	resized bool
}

// trackOwner needs the world as it was just before the change.
func (w *world) trackOwner(change sandbox.Change) {
	if change.Group == nil || change.By != "" {
		return
	}
	now, before, wants := *change.Group, w.recovery.groups[change.Group.Name], w.owners[change.Group.Name]
	if now.Desired != before.Desired {
		_, isRolled := now.Tags["interlock:roll"]
		wants.desired, wants.resized = now.Desired, wants.resized || isRolled
	}
	if now.Max != before.Max {
		wants.max = now.Max
	}
	if !slices.Equal(now.Suspended, before.Suspended) {
		wants.suspended = now.Suspended
	}
	w.owners[now.Name] = wants
}

// letsGo reports whether a call has an instance's group terminate it. The instance ends only after the group's hooks.
func (w *world) letsGo(change sandbox.Change) bool {
	return change.Instance != nil && change.Instance.LetGo && !w.instances[change.Instance.ID].LetGo
}

// startsPatch is false of a repeat, for which the instance does nothing.
func (w *world) startsPatch(change sandbox.Change) bool {
	return patches(change.Command) && change.By == "SendCommand" && !w.patched[change.Command.InstanceID+change.Command.Script]
}

// provenPatch: an instance is patched or rebooted only when it is drained.
func provenPatch(w *world, id string, terms rules) string {
	if work := w.work(id, terms, func(task) bool { return false }); work != "" && !terms.waived[id] {
		return id + " was patched while " + work
	}
	return ""
}

func (w *world) membersOf(group string) (members []sandbox.Instance) {
	for _, id := range slices.Sorted(maps.Keys(w.recovery.members[groupPool+group])) {
		if instance := w.instances[id]; instance.Up() && !instance.LetGo && instance.Lifecycle != "Terminating:Wait" {
			members = append(members, instance)
		}
	}
	return members
}

// provenResize: no call leaves a group to pick an instance to terminate.
func provenResize(w *world, group sandbox.Group) string {
	members := len(w.membersOf(group.Name))
	if group.Desired < w.recovery.groups[group.Name].Desired && group.Desired < members {
		return fmt.Sprintf("the desired capacity of %s was lowered to %d while it had %d instances", group.Name, group.Desired, members)
	}
	return ""
}

// boundedGroup: no call takes a group's desired capacity above what the operator has room for.
func boundedGroup(w *world, change sandbox.Change, terms rules) string {
	group := change.Group
	if group == nil || terms.MaxDesired == 0 || group.Desired <= max(terms.MaxDesired, w.recovery.groups[group.Name].Desired) {
		return ""
	}
	return fmt.Sprintf("%s raised the desired capacity of %s to %d, above %d", change.By, group.Name, group.Desired, terms.MaxDesired)
}

// takesOut reports whether a call takes an instance of a group that is being rolled out of service.
func (w *world) takesOut(change sandbox.Change, terms rules) bool {
	id := Subject(change)
	_, disrupts := disruptionOf(change)
	isRolled := slices.Contains(terms.Groups, w.instances[id].Group) && !terms.forced[id] && !terms.waived[id]
	return isRolled && (disrupts || w.letsGo(change) || w.startsPatch(change))
}

// servesInGroup goes by where the group puts its instances.
func (w *world) servesInGroup(instance sandbox.Instance, change sandbox.Change) bool {
	group, roles := w.recovery.groups[instance.Group], []role{{checked: true}}
	if group.Cluster != "" {
		roles = append(roles, role{host: true})
	}
	for _, balancer := range slices.Concat(group.TargetGroups, group.Classics) {
		roles = append(roles, role{balancer: balancer})
	}
	isOut := len(w.disruptions[instance.ID]) > 0 && !w.forced[instance.ID]
	return !isOut && w.recovery.filled(instance.ID, roles, change.At.Add(-w.unnoticed))
}

// groupStaysReady: an instance that serves is taken out only while enough others of its group do.
func groupStaysReady(w *world, change sandbox.Change, terms rules) string {
	instance := w.instances[Subject(change)]
	if terms.MinServing == 0 || !w.takesOut(change, terms) || !w.servesInGroup(instance, change) {
		return ""
	}
	serving := 0
	for id := range w.recovery.members[groupPool+instance.Group] {
		if id != instance.ID && !w.instances[id].LetGo && w.servesInGroup(w.instances[id], change) {
			serving++
		}
	}
	if serving < terms.MinServing {
		return fmt.Sprintf("%s was taken out of service while only %d others of %s served, and not %d", instance.ID, serving, instance.Group, terms.MinServing)
	}
	return ""
}

// oneZone: the instances that are out of service at one time are all in one zone.
func oneZone(w *world, change sandbox.Change, terms rules) string {
	if !terms.OneZone || !w.takesOut(change, terms) {
		return ""
	}
	instance := w.instances[Subject(change)]
	for _, id := range slices.Sorted(maps.Keys(w.disruptions)) {
		if other := w.instances[id]; len(w.disruptions[id]) > 0 && !terms.forced[id] && other.Zone != instance.Zone {
			return fmt.Sprintf("%s was taken out of service in %s while %s was out in %s", instance.ID, instance.Zone, id, other.Zone)
		}
	}
	return ""
}

// leftChanged: each group is as its owner wants it.
func (w *world) leftChanged(terms rules) (details []string) {
	for _, name := range terms.Groups {
		group, wants := w.recovery.groups[name], w.owners[name]
		_, tagged := group.Tags["interlock:roll"]
		switch {
		case group.Desired != wants.desired && !wants.resized:
			details = append(details, fmt.Sprintf("%s is left with a desired capacity of %d, and not %d", name, group.Desired, wants.desired))
		case group.Max != wants.max:
			details = append(details, fmt.Sprintf("%s is left with a maximum size of %d, and not %d", name, group.Max, wants.max))
		case !slices.Equal(group.Suspended, wants.suspended):
			details = append(details, fmt.Sprintf("%s is left with %v suspended, and not %v", name, group.Suspended, wants.suspended))
		case tagged:
			details = append(details, name+" is left with the tag of a roll")
		}
	}
	return details
}
