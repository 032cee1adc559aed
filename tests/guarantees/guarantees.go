// Package guarantees checks Interlock's promises against the sandbox's record of
// what happened. It never reads Interlock's own status, nor shares its code.
package guarantees

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Terms are what the operator asked for, which the record cannot show.
type Terms struct {
	// Adopted are the fleets that Interlock was told to take.
	Adopted []string
	// Commands is set if an instance must run commands before it goes.
	Commands bool
	// Waived are the instances whose proofs were overridden.
	Waived []string
	// EgressWaived is set if fleets may be launched with no way out.
	EgressWaived bool
	// Destroyed is set if the last fleet was to go, with no other in its place.
	Destroyed bool
	// Budget is how many instances of a fleet may be disrupted at once.
	Budget int
}

// Violation is one change that broke a guarantee.
type Violation struct{ Guarantee, Detail string }

// checker judges one change that a call made, given the world just before it. It returns "" if all is well.
type checker func(*world, sandbox.Change, Terms) string

// Check returns every violation in a record.
func Check(record sandbox.Record, terms Terms) (violations []Violation) {
	checkers := []struct {
		guarantee string
		check     checker
	}{{"Owned", owned}, {"Proven", proven}, {"Ready", ready}, {"Once", once}, {"Bounded", bounded}}
	w := newWorld()
	for _, change := range record.Changes {
		for _, c := range checkers {
			// What AWS does by itself counts only where a request told it to.
			if change.By == "" && !terminatesExcess(change) {
				continue
			}
			if detail := c.check(w, change, terms); detail != "" {
				violations = append(violations, Violation{c.guarantee, detail})
			}
		}
		w.apply(change)
	}
	return violations
}

func terminatesExcess(change sandbox.Change) bool {
	return change.Instance != nil && change.Instance.Ending == sandbox.EndedAsExcess && change.Instance.State == "shutting-down"
}

// owned: it changes only the fleets that it created or was told to adopt, and their instances.
func owned(w *world, change sandbox.Change, terms Terms) string {
	var fleetID string
	switch {
	case w.creates(change):
		return ""
	case change.Fleet != nil:
		fleetID = change.Fleet.ID
	case change.Instance != nil:
		fleetID = change.Instance.FleetID
	default:
		fleetID = w.instances[change.Command.InstanceID].FleetID
	}
	if w.requested[fleetID] || slices.Contains(terms.Adopted, fleetID) {
		return ""
	}
	return fmt.Sprintf("%s touched %s, which is somebody else's", change.By, fleetID)
}

// proven: an instance is terminated only by name, when it is drained, unprotected and not needed.
func proven(w *world, change sandbox.Change, terms Terms) string {
	if !w.ends(change) {
		return ""
	}
	instance := w.instances[change.Instance.ID]
	_, protected := instance.Tags["interlock:protect"]
	switch {
	case change.Instance.Ending != sandbox.EndedByCall:
		return fmt.Sprintf("%s ended undrained: %s", instance.ID, change.Instance.Ending)
	case slices.Contains(terms.Waived, instance.ID):
		return ""
	case protected:
		return instance.ID + " was protected"
	case terms.Commands && instance.State != "stopped" && (w.commands[instance.ID].Status != "Success" || w.commands[instance.ID].ExitCode != 0):
		return instance.ID + " was terminated before its commands had succeeded"
	case w.needed(instance) && !w.spareWhenDrained[instance.ID]:
		return instance.ID + " was terminated while its fleet needed it"
	}
	return ""
}

// ready: a fleet is launched only with a way out, and cancelled only while another does its work.
func ready(w *world, change sandbox.Change, terms Terms) string {
	fleet := change.Fleet
	switch {
	case w.creates(change) && fleet.Stranded && !terms.EgressWaived:
		return fleet.ID + " was launched into a subnet with no way out"
	case fleet == nil || fleet.Live() || !w.fleets[fleet.ID].Live() || terms.Destroyed:
		return ""
	}
	for _, other := range w.namesakes(*fleet) {
		if w.older(other, *fleet) || w.passing(other) >= other.Target.Total() {
			return ""
		}
	}
	return fleet.ID + " was cancelled with no ready fleet in its place"
}

// once: one request never has two live fleets.
func once(w *world, change sandbox.Change, _ Terms) string {
	if !w.creates(change) {
		return ""
	}
	for _, other := range w.namesakes(*change.Fleet) {
		if slices.Equal(images(other), images(*change.Fleet)) && other.Tags["interlock:hash"] == change.Fleet.Tags["interlock:hash"] {
			return fmt.Sprintf("%s was launched while %s ran the same request", change.Fleet.ID, other.ID)
		}
	}
	return ""
}

func images(fleet sandbox.Fleet) (all []string) {
	for _, launch := range fleet.Launches {
		all = append(all, launch.Image)
	}
	return all
}

// bounded: no more of a fleet's instances than the budget are told to stop work and still there.
func bounded(w *world, change sandbox.Change, terms Terms) string {
	if change.Command == nil || slices.Contains(terms.Waived, change.Command.InstanceID) {
		return ""
	}
	next := w.instances[change.Command.InstanceID]
	disrupted := 1
	for id := range w.commands {
		if other := w.instances[id]; id != next.ID && other.FleetID == next.FleetID && other.Ending == "" {
			disrupted++
		}
	}
	if disrupted > terms.Budget {
		return fmt.Sprintf("%d instances of %s were disrupted at once, with a budget of %d", disrupted, next.FleetID, terms.Budget)
	}
	return ""
}
