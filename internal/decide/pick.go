package decide

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// pick returns the instances that should leave a pool, those to go first at the front.
func (r *remover) pick(i int) []model.Instance {
	pool := r.Pools[i]
	switch {
	case pool.replaced() && !r.Question.Record.Destroying:
		return r.pickReplaced(pool)
	case pool.Seen.Standing == model.Retiring:
		r.stall(model.Pendingf(model.FleetRetiring, "EC2 still shows %s as %s", pool.Seen.ID, pool.Seen.State))
		return r.inTurn(pool.Instances)
	case pool.Seen.Aim == nil:
		return nil
	}
	leaving := r.pickSick(pool)
	// Capacity that moves between markets has to work before the old goes.
	if !pool.settled() || r.FatesUnknown || i == r.Wanted && pool.Grown() {
		return r.inTurn(leaving)
	}
	if reaches(unitsOf(pool.Instances, dependable), pool.Seen.Aim.Needed) {
		leaving = append(leaving, fated(pool.Instances, model.AtRisk)...)
	}
	return append(r.inTurn(leaving), r.pickSurplus(pool, i != r.Wanted && r.Rolls() && r.hasSuccessor() && r.NextWindow.IsZero())...)
}

func (r *remover) stall(verdict model.Verdict) { r.stalls = append(r.stalls, verdict) }

func fated(instances []model.Instance, fate model.Fate) []model.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i model.Instance) bool { return i.Fate != fate })
}

// ranked sorts instances by how little is lost with each. It keeps to those whose drains have begun.
func (r *remover) ranked(instances []model.Instance) []model.Instance {
	return slices.SortedFunc(slices.Values(instances), func(a, b model.Instance) int {
		return cmp.Or(
			trueFirst(r.open[a.ID].Begun, r.open[b.ID].Begun),
			trueFirst(!a.Protected(), !b.Protected()),
			trueFirst(!r.busy(a), !r.busy(b)),
			trueFirst(!a.ChecksPassed, !b.ChecksPassed),
			trueFirst(r.open[a.ID].Granted, r.open[b.ID].Granted),
			trueFirst(r.open[a.ID].InstanceID != "", r.open[b.ID].InstanceID != ""),
			b.Launched.Compare(a.Launched), // the newest has the least work to lose
			cmp.Compare(a.ID, b.ID),
		)
	})
}

// inTurn ranks instances that all have to go. A busy one that cannot be told to
// finish would only hold a place in the budget, so it stands back for any that is not.
func (r *remover) inTurn(instances []model.Instance) []model.Instance {
	instances = r.ranked(instances)
	if r.Question.Drain.Graceful || !slices.ContainsFunc(instances, func(i model.Instance) bool { return !r.busy(i) && !i.Protected() }) {
		return instances
	}
	return slices.DeleteFunc(instances, func(i model.Instance) bool { return r.busy(i) && !r.open[i.ID].Begun })
}

// replaceable is how much of the fleets that have been replaced can be done without.
func (r *remover) replaceable() float64 {
	old, working, covered := r.outgoing(), 0.0, r.Capacity == 0
	for _, pool := range r.Pools {
		if pool.Seen.Aim != nil && pool.Member.Proven {
			working += min(unitsOf(pool.Instances, dependable).Total(), float64(pool.Member.Verified.Within(pool.Seen.Aim.Needed).Total()))
			covered = covered || pool.Whole && pool.Seen.Aim.Needed.Total() >= r.Capacity
		}
	}
	switch _, unavailable := r.limits(); {
	case !r.NextWindow.IsZero():
		return old - float64(r.Capacity) // A scale-in would take as much.
	case covered:
		return math.Inf(1)
	case r.Rolls():
		return old + working - float64(r.Capacity-unavailable)
	}
	return 0
}

func (r *remover) pickReplaced(pool Pool) (leaving []model.Instance) {
	for _, instance := range r.inTurn(pool.Instances) {
		units := cmp.Or(instance.Units, 1)
		if r.open[instance.ID].Begun || units <= r.spare+slack && (r.NextWindow.IsZero() || r.idle(instance)) {
			r.spare, leaving = r.spare-units, append(leaving, instance)
		}
	}
	switch id := pool.Seen.ID; {
	case len(leaving) == len(pool.Instances):
		r.stall(model.Pendingf(model.FleetRetiring, "EC2 still shows %s as %s", id, pool.Seen.State))
	case r.NextWindow.IsZero():
		r.stall(model.Pendingf(model.FleetRetiring, "%s keeps its instances until another fleet is ready", id))
	default:
		r.stall(AwaitingWindow("the replacement of "+id+" goes on", r.NextWindow))
	}
	return leaving
}

// AwaitingWindow is the verdict on something that is put off until the next maintenance window.
func AwaitingWindow(what string, opens time.Time) model.Verdict {
	return model.Pendingf(model.OutsideWindow, "%s in the next maintenance window, at %s", what, opens.Format(time.RFC3339))
}

// pickSick takes instances that fail their status checks, for EC2 to replace. A successor that does
// not work yet takes up a place, so that the next is not taken before the last is made good.
func (r *remover) pickSick(pool Pool) []model.Instance {
	sick := r.ranked(fated(pool.Instances, model.Sick))
	if len(sick) == 0 {
		return nil
	}
	budget := r.Question.Drain.Budget.Of(pool.size())
	if len(sick) > budget && 2*len(sick) > len(pool.Instances) {
		r.stall(model.Blockedf(model.FleetUnhealthy, "%d of the %d instances of %s fail their status checks, which is too many to be their own fault",
			len(sick), len(pool.Instances), pool.Seen.ID).WithRemedy("Find the common cause. To replace them all the same, set a `drain.budget` that covers them."))
		return nil
	}
	for _, instance := range pool.Instances {
		if instance.Up() && instance.Fate == "" && !dependable(instance) {
			budget--
		}
	}
	if budget <= 0 {
		r.stall(model.Pendingf(model.ChecksPending, "%s fails its status checks, and is replaced once the other instances of %s pass theirs", sick[0].ID, pool.Seen.ID))
	}
	return sick[:min(max(budget, 0), len(sick))]
}

// spares reports whether an instance is kept although it is surplus. Those of a fleet that makes room are being replaced.
func (r *remover) spares(instance model.Instance, makingRoom bool) bool {
	if makingRoom {
		return r.busy(instance) && !r.Question.Drain.Graceful
	}
	// Under demand, protection is one more way of being busy, and no reason to halt.
	return !r.idle(instance) || r.Question.Demand != nil && instance.Protected()
}

// pickSurplus takes the instances that a fleet can lose without falling below what is needed, in their market or in all.
func (r *remover) pickSurplus(pool Pool, makingRoom bool) (surplus []model.Instance) {
	if !pool.HasExcess() {
		return nil
	}
	staying := slices.DeleteFunc(r.ranked(pool.Instances), func(i model.Instance) bool { return !i.Up() || i.Fate != "" })
	if i := slices.IndexFunc(staying, func(i model.Instance) bool { return i.Units == 0 }); i >= 0 {
		r.stall(model.Blockedf(model.WeightUnknown, "%s is a %s, which no weight of %s fits, so no instance can be picked to go",
			staying[i].ID, staying[i].Type, pool.Fleet.ID).WithRemedy("Terminate the surplus instances yourself."))
		return nil
	}
	// Either count may lag behind a termination, so the lesser is believed.
	listed, counted, needed := unitsOf(staying, anyInstance), pool.Fleet.Fulfilled, pool.Seen.Aim.Needed
	going := unitsOf(pool.Instances, func(i model.Instance) bool { return i.Fate != "" })
	excess := model.Capacity[float64]{
		Spot:     min(listed.Spot, counted.Spot-going.Spot) - float64(needed.Spot),
		OnDemand: min(listed.OnDemand, counted.OnDemand-going.OnDemand) - float64(needed.OnDemand),
	}
	for _, instance := range staying {
		left := marketOf(&excess, instance)
		if r.open[instance.ID].Begun || !r.spares(instance, makingRoom) && instance.Units <= min(*left, excess.Total())+slack {
			*left -= instance.Units
			surplus = append(surplus, instance)
		}
	}
	return surplus
}
