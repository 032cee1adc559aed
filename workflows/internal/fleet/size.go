package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// recordDesired keeps the sizes that an observation has worked out, since the next starts from them.
func (r *runbook) recordDesired(o *op.Op, state fleet.Observation) {
	if capacity := state.Size.Target; capacity != r.Record.Capacity {
		why := "demand.min and demand.max"
		if state.Demand.State == core.Met {
			why = state.Demand.Message
		}
		o.Note(core.EventNoticed, fmt.Sprintf("the capacity goes from %d to %d: %s", r.Record.Capacity, capacity, why))
	}
	r.Record.Capacity = state.Size.Target
	r.Trend = state.Trend
	for _, m := range r.membersIn(state).all {
		desired := m.seen.Desired
		if desired == nil {
			continue
		}
		m.extendDeadline(o, *desired)
		r.watchTarget(o, m, desired.Asked)
		m.Desired = *desired
		m.Verified = m.Verified.Within(desired.Needed)
		if m.Excluded.Same(m.seen.Excluded) {
			m.Excluded = m.seen.Excluded // Its marks may last longer now.
		}
	}
}

// extendDeadline gives a fleet its time to get ready anew, if it now waits for other capacity than before.
func (m *member) extendDeadline(o *op.Op, desired fleet.DesiredCapacity) {
	grows := desired.ShortOf.Exceeds(m.Desired.ShortOf) && desired.ShortOf.Exceeds(m.Verified)
	switch {
	case desired.Fallback > m.Desired.Fallback:
		o.Note(core.EventNoticed, fmt.Sprintf("%s cannot get its spot capacity, so %d of on-demand stands in", m.seen.ID, desired.Fallback))
		o.ResetDeadline(readyStep(m))
	case grows && m.State() == fleet.MemberActive:
		// A fleet that keeps getting what it asks for may grow for longer than one deadline.
		o.ResetDeadline(readyStep(m))
	}
}

// watchTarget notices when somebody else changes a target that EC2 had already taken from us.
func (r *runbook) watchTarget(o *op.Op, m *member, asked observed.Target) {
	switch {
	case asked != m.Desired.Asked:
		m.TargetSeen = false
	case m.seen.Resizing:
	case m.seen.Target == asked:
		m.TargetSeen = true
		if len(r.OutsideResizes) > mostOutsideResizes {
			r.OutsideResizes = nil // Whoever it was has given way.
		}
	case m.TargetSeen:
		m.TargetSeen = false
		r.noteOutsideResize(o, m.seen)
	}
}

// Somebody who changes a fleet's target so often within so long is not going to stop.
const (
	mostOutsideResizes = 3
	contestWindow      = time.Hour
)

func (r *runbook) noteOutsideResize(o *op.Op, seen fleet.Observed) {
	r.OutsideResizes = slices.DeleteFunc(r.OutsideResizes, func(at time.Time) bool { return o.Now().Sub(at) >= contestWindow })
	r.OutsideResizes = append(r.OutsideResizes, o.Now())
	o.Note(core.EventNoticed, fmt.Sprintf("somebody else set the target of %s to %v", seen.ID, seen.Target))
}

// expectUncontested stops a fight over a fleet's target, in each round of which instances would be launched and terminated.
func (r reconciler) expectUncontested(seen fleet.Observed) error {
	n := len(r.OutsideResizes)
	if n <= mostOutsideResizes || !has(r.o, haltsOnContest) {
		return nil
	}
	verdict := core.Blockedf(core.FleetContested, "somebody else has changed the target of %s %d times within an hour, and it is now %v", seen.ID, n, seen.Target)
	return r.o.Expect("keep the target", verdict.WithRemedy("CloudTrail shows who modifies the fleet. Stop that, and then retry."), 0)
}

func (r reconciler) expectDemand() error {
	verdict := r.state.Demand
	if r.Record.Destroying {
		return nil // Each drain asks for itself.
	}
	verdict.Message = fmt.Sprintf("the capacity is held at %d: %s", r.Record.Capacity, verdict.Message)
	return r.o.Expect("read the demand", verdict, slowEC2)
}

// resizeOldFleet keeps up the fleet that is to be replaced, which does the work until then.
func (r reconciler) resizeOldFleet() error {
	for _, m := range r.all {
		if m != r.wanted && m.seen.Desired != nil && m.seen.Target != m.seen.Desired.Asked {
			return r.resize(m)
		}
	}
	return nil
}

// resize gives EC2 a fleet's target, and its excluded pools. Instances that a lower
// target leaves over are found by the next observation, and drained.
func (r reconciler) resize(m *member) error {
	seen, target := m.seen, m.Desired.Asked
	due := seen.Target != target || !m.Excluded.Same(seen.Excluded)
	busy := seen.Resizing && (seen.State != "submitted" || due)
	// A resize that never shows is sent again, but under its first deadline.
	ignored := m.Resize != nil && m.Resize.Target == target && seen.Target != target
	settled := core.Metf("")
	if busy || ignored {
		settled = core.Pendingf(core.FleetModifying, "%s is %s, with a target of %v; %v is wanted", seen.ID, seen.State, seen.Target, target).
			WithRemedy("See whether something else sets the fleet's target.")
	}
	err := r.o.Expect("wait for "+seen.ID+" to take its target", settled, max(r.timeout(), slowEC2))
	_, overdue := op.Halts(err)
	if overdue || busy || !due {
		return err
	}

	if err := r.expectUncontested(seen); err != nil {
		return err
	}
	// Only the present request's subnets are known, and a successor to a warned instance has no time to lose.
	if m == r.wanted && m.Desired.Needed.Exceeds(seen.Target) {
		if _, err := r.awaitEgress(); err != nil {
			return err
		}
	}
	return r.modify(m.Member, seen.Excluded)
}

func (r reconciler) modify(member *fleet.Member, excluded *fleet.ExcludedPools) error {
	request := fleet.ResizeRequest{FleetRef: r.ref(member.ID), Target: member.Desired.Asked}
	if !member.Excluded.Same(excluded) {
		request.Reroute = new(r.launchOf(*member))
		request.Reroute.Member.Excluded = excluded
	}
	act, err := op.Do(r.o, "resize "+member.ID, fleet.ResizeFleet, request)
	if op.MayHaveActed(err) {
		member.Resize = &fleet.Resize{Target: request.Target, At: r.o.Now()}
		if request.Reroute != nil {
			member.Excluded = member.Excluded.Or(excluded)
		}
	}
	if err != nil {
		return err
	}
	member.Excluded = excluded
	r.o.Note(core.EventDone, act.Message, act.Evidence...)
	return op.ErrAgain
}
