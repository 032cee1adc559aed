package fleet

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// pick returns the instances that should leave a member, those to go first at the front.
func (r *remover) pick(member *MemberView) []observed.Instance {
	switch {
	case member.replaced() && r.heldByChecks():
		r.stall(*r.Checks)
		return r.begun(member.Instances)
	case member.replaced() && !r.Input.Record.Destroying:
		return r.pickReplaced(member)
	case member.Seen.Condition == Retiring:
		r.stall(core.Pendingf(core.FleetRetiring, "EC2 still shows %s as %s", member.Seen.ID, member.Seen.State))
		return r.inTurn(member.Instances)
	case member.Seen.Desired == nil:
		return nil
	}
	leaving := r.pickSick(member)
	// Capacity that moves between markets has to work before the old goes.
	if !member.settled() || r.RisksUnknown || member == r.Wanted && member.Grown() {
		return r.inTurn(leaving)
	}
	if reaches(unitsOf(member.Instances, dependable), member.Seen.Desired.Needed) {
		leaving = append(leaving, withRisk(member.Instances, observed.AtRisk)...)
	}
	makingRoom := member != r.Wanted && r.Rolls() && r.hasSuccessor()
	if makingRoom && r.heldByChecks() {
		r.stall(*r.Checks)
		return append(r.inTurn(leaving), r.begun(withRisk(member.Instances, ""))...)
	}
	makingRoom = makingRoom && r.NextWindow.IsZero()
	return append(r.inTurn(leaving), r.pickSurplus(member, makingRoom)...)
}

// begun returns the instances whose drains have begun, and so go on.
func (r *remover) begun(instances []observed.Instance) []observed.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i observed.Instance) bool { return !r.open[i.ID].Begun })
}

func (r *remover) stall(verdict core.Verdict) { r.stalls = append(r.stalls, verdict) }

func withRisk(instances []observed.Instance, risk observed.Risk) []observed.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i observed.Instance) bool { return i.Risk != risk })
}

// ranked sorts instances by how little is lost with each. It keeps to those whose drains have begun.
func (r *remover) ranked(instances []observed.Instance) []observed.Instance {
	return slices.SortedFunc(slices.Values(instances), func(a, b observed.Instance) int {
		return cmp.Or(
			core.TrueFirst(r.open[a.ID].Begun, r.open[b.ID].Begun),
			core.TrueFirst(!a.Protected(), !b.Protected()),
			core.TrueFirst(!r.busy(a), !r.busy(b)),
			core.TrueFirst(!a.ChecksPassed, !b.ChecksPassed),
			core.TrueFirst(r.open[a.ID].Granted, r.open[b.ID].Granted),
			core.TrueFirst(r.open[a.ID].InstanceID != "", r.open[b.ID].InstanceID != ""),
			r.byAge(a, b),
			cmp.Compare(a.ID, b.ID),
		)
	})
}

// byAge puts the newest first, which has the least work to lose. In a fleet that rebalances, the newest may be
// the successor to an instance whose mark we have not heard of, and EC2 would only replace it again.
func (r *remover) byAge(a, b observed.Instance) int {
	if slices.ContainsFunc(r.Members, func(member *MemberView) bool { return member.Fleet.ID == a.FleetID && member.Fleet.Rebalances }) {
		return a.Launched.Compare(b.Launched)
	}
	return b.Launched.Compare(a.Launched)
}

// inTurn ranks instances that all have to go. A busy one would hold a slot in
// the budget until its work ends, so it stands back for any that is idle.
func (r *remover) inTurn(instances []observed.Instance) []observed.Instance {
	instances = r.ranked(instances)
	if !slices.ContainsFunc(instances, func(i observed.Instance) bool { return !r.busy(i) && !i.Protected() }) {
		return instances
	}
	return slices.DeleteFunc(instances, func(i observed.Instance) bool { return r.busy(i) && !r.open[i.ID].Begun })
}

// replaceable is how much of the fleets that have been replaced can be done without.
func (r *remover) replaceable() float64 {
	old, working, covered := r.outgoing(), 0.0, r.Capacity == 0
	for _, member := range r.Members {
		if member.Seen.Desired != nil && member.State() == MemberActive {
			working += min(unitsOf(member.Instances, dependable).Total(), float64(member.Verified.Within(member.Seen.Desired.Needed).Total()))
			covered = covered || member.Whole && member.Seen.Desired.Needed.Total() >= r.Capacity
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

func (r *remover) pickReplaced(member *MemberView) (leaving []observed.Instance) {
	for _, instance := range r.inTurn(member.Instances) {
		units := cmp.Or(instance.Units, 1)
		if r.open[instance.ID].Begun || units <= r.spare+observed.Slack && (r.NextWindow.IsZero() || r.idle(instance)) {
			r.spare, leaving = r.spare-units, append(leaving, instance)
		}
	}
	switch id := member.Seen.ID; {
	case len(leaving) == len(member.Instances):
		r.stall(core.Pendingf(core.FleetRetiring, "EC2 still shows %s as %s", id, member.Seen.State))
	case r.NextWindow.IsZero():
		r.stall(core.Pendingf(core.FleetRetiring, "%s keeps its instances until another fleet is ready", id))
	default:
		r.stall(AwaitingWindow("the replacement of "+id+" goes on", r.NextWindow))
	}
	return leaving
}

// AwaitingWindow is the verdict on something that is put off until the next maintenance window.
func AwaitingWindow(what string, opens time.Time) core.Verdict {
	return core.Pendingf(core.OutsideWindow, "%s in the next maintenance window, at %s", what, opens.Format(time.RFC3339))
}

// pickSick takes instances that fail their status checks, for EC2 to replace. A successor that does
// not work yet takes up a slot, so that the next is not taken before the last is made good.
func (r *remover) pickSick(member *MemberView) []observed.Instance {
	sick := r.ranked(withRisk(member.Instances, observed.Sick))
	if len(sick) == 0 {
		return nil
	}
	budget := r.Input.Drain.Budget.Of(member.size())
	if len(sick) > budget && 2*len(sick) > len(member.Instances) {
		r.stall(core.Blockedf(core.FleetUnhealthy, "%d of the %d instances of %s fail their status checks, which is too many to be their own fault",
			len(sick), len(member.Instances), member.Seen.ID).WithRemedy("Find the common cause. To replace them all the same, set a `drain.budget` that covers them."))
		return nil
	}
	for _, instance := range member.Instances {
		if instance.Up() && instance.Risk == "" && !dependable(instance) {
			budget--
		}
	}
	if budget <= 0 {
		r.stall(core.Pendingf(core.ChecksPending, "%s fails its status checks, and is replaced once the other instances of %s pass theirs", sick[0].ID, member.Seen.ID))
	}
	return sick[:min(max(budget, 0), len(sick))]
}

// spares reports whether an instance is kept although it is surplus. Those of a fleet that makes room are being replaced.
func (r *remover) spares(instance observed.Instance, makingRoom bool) bool {
	if makingRoom {
		return r.busy(instance) && !r.Input.Drain.Graceful
	}
	// Under demand, protection is one more way of being busy, and no reason to halt.
	return !r.idle(instance) || r.Input.Demand != nil && instance.Protected()
}

// pickSurplus takes the instances that a fleet can lose without falling below what is needed, in their market or in all.
func (r *remover) pickSurplus(member *MemberView, makingRoom bool) (surplus []observed.Instance) {
	if !member.HasExcess() {
		return nil
	}
	// The surplus may be the very instances that are not listed yet. Later on, it is the count that lags.
	if member.JustResized && !AllListed(member.Fleet, member.Instances) {
		r.stall(core.Pendingf(core.FleetUnconfirmed, "EC2 counts %v in %s, but does not list that many instances", member.Fleet.Fulfilled, member.Seen.ID))
	}
	staying := slices.DeleteFunc(r.ranked(member.Instances), func(i observed.Instance) bool { return !i.Up() || i.Risk != "" })
	if i := slices.IndexFunc(staying, func(i observed.Instance) bool { return i.Units == 0 }); i >= 0 {
		r.stall(core.Blockedf(core.WeightUnknown, "%s is a %s, which no weight of %s fits, so no instance can be picked to go",
			staying[i].ID, staying[i].Type, member.Fleet.ID).WithRemedy("Terminate the surplus instances yourself."))
		return nil
	}
	// Either count may lag behind a termination, so the lesser is believed.
	listed, counted, needed := unitsOf(staying, anyInstance), member.Fleet.Fulfilled, member.Seen.Desired.Needed
	going := unitsOf(member.Instances, func(i observed.Instance) bool { return i.Risk != "" })
	excess := observed.Capacity[float64]{
		Spot:     min(listed.Spot, counted.Spot-going.Spot) - float64(needed.Spot),
		OnDemand: min(listed.OnDemand, counted.OnDemand-going.OnDemand) - float64(needed.OnDemand),
	}
	for _, instance := range staying {
		left := observed.MarketOf(&excess, instance)
		if r.open[instance.ID].Begun || !r.spares(instance, makingRoom) && instance.Units <= min(*left, excess.Total())+observed.Slack {
			*left -= instance.Units
			surplus = append(surplus, instance)
		}
	}
	return surplus
}
