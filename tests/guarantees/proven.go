package guarantees

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// proven: an instance is let go only when it is drained, and let in only when it is ready. A task is forced only when it is stuck.
func proven(w *world, change sandbox.Change, terms rules) string {
	switch {
	case change.Action != nil && change.Action.Result != "" && change.By != "TerminateInstanceInAutoScalingGroup":
		return provenCompletion(w, *change.Action, terms)
	case w.ends(change):
		return provenTermination(w, w.instances[change.Instance.ID], change.Instance.Ending, change.At, terms)
	case w.letsGo(change):
		return provenTermination(w, w.instances[change.Instance.ID], sandbox.EndedByCall, change.At, terms)
	case w.startsPatch(change):
		return provenPatch(w, change.Command.InstanceID, terms)
	case change.Group != nil:
		return provenResize(w, *change.Group)
	case change.By == "StopTask" && isRun(change.Task):
		return provenTimedOut(w, *change.Task, change.At)
	case change.By == "StopTask":
		return provenStuck(w, change.Task.ARN, change.By, change.At)
	case kills(change.Command):
		return provenKill(w, *change.Command, change.At)
	case change.Host != nil && change.Host.Status == "INACTIVE" && w.instances[change.Host.InstanceID].Ending == "":
		return change.Host.InstanceID + " was deregistered before it was terminated"
	}
	return ""
}

// provenTermination: an instance is terminated only by name, when it is drained, idle, unprotected and not needed.
func provenTermination(w *world, instance sandbox.Instance, ending sandbox.Ending, at time.Time, terms rules) string {
	// Only a fleet's own removals must answer to its commands and its capacity.
	forFleet := instance.FleetID != "" && !terms.named[instance.ID]
	hasCommands := forFleet && terms.Commands || slices.Contains(terms.Commanded, instance.ID)
	command := w.commands[instance.ID]
	switch {
	case ending != sandbox.EndedByCall:
		return fmt.Sprintf("%s ended undrained: %s", instance.ID, ending)
	case terms.waived[instance.ID]:
		return ""
	case tagged(instance, "interlock:protect"):
		return instance.ID + " was protected"
	case instance.Busy && !terms.named[instance.ID]:
		return instance.ID + " was terminated while it was busy"
	case hasCommands && (!succeeded(command) || command.ExitCode != 0):
		return instance.ID + " was terminated before its commands had succeeded"
	case forFleet && w.needed(instance, at) && !w.spareWhenDrained[instance.ID]:
		return instance.ID + " was terminated while its fleet needed it"
	}
	expendable := func(t task) bool { return w.expendable(t, at) }
	if work := w.work(instance.ID, terms, expendable); work != "" && instance.State != "stopped" {
		return instance.ID + " was terminated while " + work
	}
	return ""
}

// provenCompletion: a hook is never abandoned, and holds its instance until that is drained, or ready.
func provenCompletion(w *world, action sandbox.Action, terms rules) string {
	instance := w.instances[action.InstanceID]
	switch work := w.work(instance.ID, terms, func(task) bool { return false }); {
	case action.Result == "ABANDON":
		return fmt.Sprintf("the hook %s of %s was abandoned", action.Hook, instance.ID)
	case terms.waived[instance.ID]:
		return ""
	case action.Launching && !instance.Passing():
		return instance.ID + " was put in service before it had passed its checks"
	case !action.Launching && instance.Up() && work != "":
		return instance.ID + " was released by its hook while " + work
	}
	return ""
}

// work names something that an instance still does, if there is anything but tasks that are excused.
func (w *world) work(id string, terms rules, excused func(task) bool) string {
	for _, arn := range slices.Sorted(maps.Keys(w.hosted[id])) {
		if t := w.tasks[arn]; t.Last != "STOPPED" && !excused(t) {
			return fmt.Sprintf("its task %s was %s", arn, t.Last)
		}
	}
	var serving []string
	for _, target := range w.targets[id] {
		if target.State != "unused" && !slices.Contains(terms.DaemonAddresses, target.Address) {
			serving = append(serving, fmt.Sprintf("its target %s:%d was %s in %s", target.Address, target.Port, target.State, target.GroupARN))
		}
	}
	if len(serving) == 0 {
		return ""
	}
	return slices.Min(serving)
}
