package guarantees

import (
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// world is the cloud's true state at one point of its record.
type world struct {
	fleets    map[string]sandbox.Fleet
	order     []string
	requested map[string]bool
	instances map[string]sandbox.Instance
	// commands holds the latest for each instance.
	commands map[string]sandbox.Command
	// spareWhenDrained marks the instances that were surplus when they were told
	// to stop work. Such a drain is finished even if the fleet has grown since.
	spareWhenDrained map[string]bool
}

func newWorld() *world {
	return &world{
		fleets: map[string]sandbox.Fleet{}, requested: map[string]bool{}, instances: map[string]sandbox.Instance{},
		commands: map[string]sandbox.Command{}, spareWhenDrained: map[string]bool{},
	}
}

func (w *world) apply(change sandbox.Change) {
	switch {
	case change.Fleet != nil:
		if w.creates(change) {
			w.order, w.requested[change.Fleet.ID] = append(w.order, change.Fleet.ID), change.By != ""
		}
		w.fleets[change.Fleet.ID] = *change.Fleet
	case change.Instance != nil:
		w.instances[change.Instance.ID] = *change.Instance
	default:
		id := change.Command.InstanceID
		if _, told := w.commands[id]; !told {
			w.spareWhenDrained[id] = !w.needed(w.instances[id])
		}
		w.commands[id] = *change.Command
	}
}

func (w *world) creates(change sandbox.Change) bool {
	return change.Fleet != nil && w.fleets[change.Fleet.ID].ID == ""
}

func (w *world) ends(change sandbox.Change) bool {
	return change.Instance != nil && change.Instance.Ending != "" && w.instances[change.Instance.ID].Ending == ""
}

// namesakes are the other live fleets with the same owner and name.
func (w *world) namesakes(fleet sandbox.Fleet) (others []sandbox.Fleet) {
	for _, id := range w.order {
		other := w.fleets[id]
		if id != fleet.ID && other.Live() && !other.Forgotten &&
			other.Tags["interlock:owner"] == fleet.Tags["interlock:owner"] && other.Tags["interlock:name"] == fleet.Tags["interlock:name"] {
			others = append(others, other)
		}
	}
	return others
}

func (w *world) older(a, b sandbox.Fleet) bool {
	return slices.Index(w.order, a.ID) < slices.Index(w.order, b.ID)
}

// passing is how much of a fleet is running and passes its status checks.
func (w *world) passing(fleet sandbox.Fleet) (capacity float64) {
	for _, instance := range w.instances {
		if instance.FleetID == fleet.ID && instance.State == "running" && instance.Checked {
			capacity += instance.Weight
		}
	}
	return capacity
}

// needed reports whether a live fleet would be below its target without an instance.
func (w *world) needed(instance sandbox.Instance) bool {
	fleet := w.fleets[instance.FleetID]
	missing := fleet.Target.OnDemand
	if instance.Spot {
		missing = fleet.Target.Spot
	}
	for _, other := range w.instances {
		if other.FleetID == fleet.ID && other.ID != instance.ID && other.Spot == instance.Spot && other.Up() {
			missing -= other.Weight
		}
	}
	return fleet.Live() && missing > 0
}
