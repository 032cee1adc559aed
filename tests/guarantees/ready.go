package guarantees

import (
	"fmt"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// ready: a fleet is launched only with a way out, and cancelled only while another does its work. A newer
// one does so once it has all that it wants, which may be nothing, or else as much as the old one and at least something.
func ready(w *world, change sandbox.Change, terms rules) string {
	switch {
	case w.creates(change) && change.Fleet.Stranded:
		return change.Fleet.ID + " was launched into a subnet with no way out"
	case change.Fleet == nil || change.Fleet.Live() || !w.fleets[change.Fleet.ID].Live() || terms.Destroyed:
		return ""
	}
	cancelled := w.fleets[change.Fleet.ID]
	for _, other := range w.namesakes(*change.Fleet) {
		passing := other.passing() + other.interruptedAfter(change.At.Add(-terms.Unnoticed))
		if other.rank < cancelled.rank || passing >= min(amountOf(other.Target.Total()), max(unit, cancelled.up())) {
			return ""
		}
	}
	return cancelled.ID + " was cancelled with no ready fleet in its place"
}

// staysReady: no termination takes the fleets of one name below what the operator needs. One of an instance that was not ready takes nothing.
func staysReady(w *world, change sandbox.Change, terms rules) string {
	if terms.MinReady == 0 || !w.ends(change) {
		return ""
	}
	instance := w.instances[change.Instance.ID]
	if instance.FleetID == "" || !instance.Passing() {
		return ""
	}
	if left := w.together(instance.FleetID, fleet.passing) - amountOf(instance.Weight); left < amountOf(terms.MinReady) {
		return fmt.Sprintf("%s was terminated, and left %v ready, below %v", instance.ID, left, terms.MinReady)
	}
	return ""
}
