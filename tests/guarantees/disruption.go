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
		return disruption{commands: true}, true
	case change.Host != nil:
		return disruption{host: true}, change.Host.Status == "DRAINING"
	case change.Target != nil:
		return disruption{target: listener{change.Target.GroupARN, change.Target.Port}}, change.Target.State != "healthy"
	}
	return d, false
}

// pool is the set of instances whose budget an instance shares, or "" if it stands alone.
func (w *world) pool(id string) string {
	switch instance := w.instances[id]; {
	case instance.FleetID == "" && instance.Group != "":
		return "group " + instance.Group
	case instance.FleetID == "" && w.clusters[id] != "":
		return "cluster " + w.clusters[id]
	default:
		return instance.FleetID
	}
}

// trackDisruption counts an instance against its pool from the first call that
// disrupts it, until all is put back or the instance ends or stops.
func (w *world) trackDisruption(id string, change sandbox.Change) {
	instance := w.instances[id]
	switch d, disrupts := disruptionOf(change); {
	case !instance.Up():
		delete(w.disruptions, id)
	case !disrupts:
		delete(w.disruptions[id], d)
		if len(w.disruptions[id]) == 0 {
			delete(w.spareWhenDrained, id)
		}
	case change.By != "":
		if len(w.disruptions[id]) == 0 {
			w.spareWhenDrained[id] = !w.needed(instance, change.At)
		}
		w.disruptions.put(id, d, true)
	}
	if len(w.disruptions[id]) > 0 && !w.forced[id] {
		w.disrupted.put(w.pool(id), id, true)
	}
}
