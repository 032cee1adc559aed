package guarantees

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// amount is capacity in millionths, which can be added and taken away for ever without drifting.
type amount int64

const unit amount = 1e6

func amountOf(capacity float64) amount { return amount(math.Round(capacity * float64(unit))) }

func (a amount) String() string { return strconv.FormatFloat(float64(a)/float64(unit), 'f', -1, 64) }

// fleet is a fleet with running totals of its instances, so that no check has to go through them.
type fleet struct {
	sandbox.Fleet
	// rank is its place in the order of creation, and requested is set if a call created it.
	rank      int
	requested bool

	spot, onDemand, checked amount
	// interruptions are oldest first.
	interruptions []interruption
	// beforeResize is how it stood until its target last changed, at resizedAt.
	beforeResize *fleet
	resizedAt    time.Time
}

type interruption struct {
	at     time.Time
	weight amount
}

// interruptedAfter is how much of it AWS has taken back since a time.
func (f fleet) interruptedAfter(t time.Time) (taken amount) {
	for _, lost := range slices.Backward(f.interruptions) {
		if !lost.at.After(t) {
			break
		}
		taken += lost.weight
	}
	return taken
}

func (f fleet) up() amount { return f.spot + f.onDemand }

// passing is how much of it is running and passes its status checks.
func (f fleet) passing() amount { return f.checked }

// lineage is what a fleet shares with those that replace it.
type lineage struct{ owner, name string }

func lineageOf(f sandbox.Fleet) lineage {
	return lineage{f.Tags["interlock:owner"], f.Tags["interlock:name"]}
}

func (w *world) applyFleet(change sandbox.Change) {
	id := change.Fleet.ID
	f, known := w.fleets[id]
	if !known {
		f.rank, f.requested = len(w.fleets), change.By != ""
	}
	if known && f.Target != change.Fleet.Target {
		f.beforeResize, f.resizedAt = new(f), change.At
	}
	// An adoption moves it to another lineage.
	from, to := lineageOf(f.Fleet), lineageOf(*change.Fleet)
	f.Fleet = *change.Fleet
	w.fleets[id] = f
	w.lineages[from] = slices.DeleteFunc(w.lineages[from], func(other string) bool { return other == id })
	if f.Live() || f.up() > 0 {
		w.lineages[to] = append(w.lineages[to], id)
	}
}

func (w *world) applyInstance(change sandbox.Change) {
	instance := *change.Instance
	if f, known := w.fleets[instance.FleetID]; known && w.ends(change) && instance.Ending == sandbox.Interrupted {
		f.interruptions = append(f.interruptions, interruption{change.At, amountOf(instance.Weight)})
		w.fleets[f.ID] = f
	}
	w.count(w.instances[instance.ID], -1)
	w.count(instance, +1)
	w.instances[instance.ID] = instance
}

// count adds an instance to its fleet's totals, or with -1 takes it out.
func (w *world) count(instance sandbox.Instance, sign amount) {
	f, known := w.fleets[instance.FleetID]
	if !known || !instance.Up() {
		return
	}
	weight := sign * amountOf(instance.Weight)
	if instance.Spot {
		f.spot += weight
	} else {
		f.onDemand += weight
	}
	if instance.Passing() {
		f.checked += weight
	}
	w.fleets[f.ID] = f
}

func (w *world) ours(fleetID string, terms rules) bool {
	return w.fleets[fleetID].requested || slices.Contains(terms.Adopted, fleetID)
}

// namesakes are the other live fleets with the same owner and name.
func (w *world) namesakes(f sandbox.Fleet) (others []fleet) {
	for _, id := range w.lineages[lineageOf(f)] {
		if other := w.fleets[id]; id != f.ID && other.Live() && !other.Forgotten {
			others = append(others, other)
		}
	}
	return others
}

// together adds up a fleet and all others of its owner and name, live or not.
func (w *world) together(fleetID string, measure func(fleet) amount) (total amount) {
	for _, id := range w.lineages[lineageOf(w.fleets[fleetID].Fleet)] {
		total += measure(w.fleets[id])
	}
	return total
}

// neededWhenTold judges a call that took effect late by the target that the fleet had when the call was made.
func (w *world) neededWhenTold(instance sandbox.Instance, change sandbox.Change) bool {
	if f := w.fleets[instance.FleetID]; !change.Sent.IsZero() && change.Sent.Before(f.resizedAt) {
		return w.neededBy(*f.beforeResize, instance, change.Sent)
	}
	return w.needed(instance, change.At)
}

func (w *world) needed(instance sandbox.Instance, at time.Time) bool {
	return w.neededBy(w.fleets[instance.FleetID], instance, at)
}

// neededBy reports whether a live fleet would be below its target without an instance. An impaired one is of no use to it.
func (w *world) neededBy(f fleet, instance sandbox.Instance, at time.Time) bool {
	left, target := f.onDemand, f.Target.OnDemand
	if instance.Spot {
		left, target = f.spot+f.interruptedAfter(at.Add(-w.unnoticed)), f.Target.Spot
	}
	if instance.Up() {
		left -= amountOf(instance.Weight)
	}
	return f.Live() && !instance.Impaired && left < amountOf(target)
}
