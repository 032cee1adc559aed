package guarantees

import (
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// disruption is one way in which an instance is told to stop work.
type disruption struct {
	commands, host bool
	target         listener
}

// disruptionOf returns the one that a change bears on, and whether the change is in that direction.
func disruptionOf(change sandbox.Change) (d disruption, disrupts bool) {
	switch {
	case drains(change.Command):
		return disruption{commands: true}, change.By != "CancelCommand"
	case change.Host != nil:
		return disruption{host: true}, change.Host.Status == "DRAINING"
	case change.Target != nil:
		return disruption{target: listenerOf(*change.Target)}, !change.Target.Registered()
	}
	return d, false
}

// trackDisruption counts an instance against its pool from the first call that
// disrupts it, until all is put back or the instance ends or stops.
func (w *world) trackDisruption(id string, change sandbox.Change) {
	instance := w.instances[id]
	switch d, disrupts := disruptionOf(change); {
	case !instance.Up():
		delete(w.disruptions, id)
	case d.commands && !disrupts && (w.ran[id] || len(w.undelivered[id]) > 0):
		// Cancelling one command takes back no other.
	case !disrupts:
		delete(w.disruptions[id], d)
		if len(w.disruptions[id]) == 0 {
			delete(w.spareWhenDrained, id)
		}
	case change.By != "":
		if len(w.disruptions[id]) == 0 {
			w.spareWhenDrained[id] = !w.neededWhenTold(instance, change)
			w.recovery.evicted[id] = w.servicesOn(id, change.At)
		}
		w.unseen[id] = w.hostUnseen(change)
		w.disruptions.put(id, d, true)
	}
	if len(w.disruptions[id]) > 0 && !w.forced[id] {
		for _, pool := range w.budgets(id, w.unseen[id]) {
			w.disrupted.put(pool, id, true)
		}
	}
}
