package fleet

import (
	"fmt"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// takeAims records the sizes that a survey has worked out, since the next starts from them.
func (r *Runbook) takeAims(o *op.Op, survey model.FleetSurvey) {
	if capacity := survey.Size.Target; capacity != r.Record.Capacity {
		why := "demand.min and demand.max"
		if survey.Demand.State == model.Met {
			why = survey.Demand.Message
		}
		o.Note(model.EventNoticed, fmt.Sprintf("the capacity goes from %d to %d: %s", r.Record.Capacity, capacity, why))
	}
	r.Record.Capacity, r.Trend = survey.Size.Target, survey.Trend
	for i, seen := range survey.Members {
		member, aim := &r.Record.Members[i], seen.Aim
		if aim == nil {
			continue
		}
		switch {
		case aim.Fallback > member.Aim.Fallback:
			o.Note(model.EventNoticed, fmt.Sprintf("%s cannot get its spot capacity, so %d of on-demand stands in", seen.ID, aim.Fallback))
			o.ResetDeadline(readyStep(*member))
		case member.Proven && aim.ShortOf.Exceeds(member.Aim.ShortOf) && aim.ShortOf.Exceeds(member.Verified):
			// A fleet that keeps getting what it asks for may grow for longer than one deadline.
			o.ResetDeadline(readyStep(*member))
		}
		member.Aim, member.Verified = *aim, member.Verified.Within(aim.Needed)
		if member.Detour.Same(seen.Detour) {
			member.Detour = seen.Detour // Its marks may last longer now.
		}
	}
}

func (p pass) expectDemand() error {
	verdict := p.survey.Demand
	if p.Record.Destroying {
		return nil // Each drain asks for itself.
	}
	verdict.Message = fmt.Sprintf("the capacity is held at %d: %s", p.Record.Capacity, verdict.Message)
	return p.o.Expect("read the demand", verdict, slowEC2)
}

// resizeElder keeps up the fleet that is to be replaced, which does the work until then.
func (p pass) resizeElder() error {
	for i, seen := range p.survey.Members {
		if seen.Aim != nil && i != decide.Wanted(p.Record, p.Pins) && seen.Target != seen.Aim.Asked {
			return p.resize(i)
		}
	}
	return nil
}

// resize gives EC2 a fleet's aim, and its detour. Instances that a lower target
// leaves over are found by the survey, and drained.
func (p pass) resize(i int) error {
	member, seen := &p.Record.Members[i], p.survey.Members[i]
	want, rerouted := member.Aim.Asked, !member.Detour.Same(seen.Detour)
	due := seen.Target != want || rerouted
	busy := seen.Resizing && (seen.State != "submitted" || due)
	// A resize that never shows is sent again, but under its first deadline.
	unheeded := member.Resize != nil && member.Resize.Target == want && seen.Target != want
	settled := model.Metf("")
	if busy || unheeded {
		settled = model.Pendingf(model.FleetModifying, "%s is %s, with a target of %v; %v is wanted", seen.ID, seen.State, seen.Target, want).
			WithRemedy("See whether something else sets the fleet's target.")
	}
	err := p.o.Expect("wait for "+seen.ID+" to take its target", settled, max(p.timeout(), slowEC2))
	if _, overdue := op.Halts(err); overdue || busy || !due {
		return err
	}

	// Only the present request's subnets are known, and a successor to a doomed instance has no time to lose.
	if i == decide.Wanted(p.Record, p.Pins) && member.Aim.Needed.Exceeds(seen.Target) {
		if _, err := p.awaitEgress(); err != nil {
			return err
		}
	}
	return p.modify(member, seen.Detour)
}

func (p pass) modify(member *model.Member, detour *model.Detour) error {
	order := model.ResizeFleet{FleetRef: p.ref(member.ID), Target: member.Aim.Asked}
	if !member.Detour.Same(detour) {
		order.Reroute = new(p.launchOf(*member))
		order.Reroute.Member.Detour = detour
	}
	act, err := op.Do(p.o, "resize "+member.ID, fleets.ResizeFleet, order)
	if op.MayHaveActed(err) {
		member.Resize = &model.Resize{Target: order.Target, At: p.o.Now()}
		if order.Reroute != nil {
			member.Detour = member.Detour.Or(detour)
		}
	}
	if err != nil {
		return err
	}
	member.Detour = detour
	p.o.Note(model.EventDone, act.Message, act.Evidence...)
	return op.ErrAgain
}
