package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const unrecordedStep = "look for unrecorded fleets"

// converge takes the next step towards one ready fleet that runs the request,
// or towards none at all. It returns nil when only drains may be left.
func (p pass) converge() error {
	if err := p.adoptIfAllowed(); err != nil {
		return err
	}
	if p.Record.Destroying {
		if err := p.retireAllBut(-1); err != nil {
			return err
		}
		return p.expectAllAccounted()
	}
	if p.Pins == nil {
		// Whatever this request is meant to be, it has overtaken any on trial.
		if p.survey.Unresolved.State == model.Blocked {
			if err := p.discardTrials(-1); err != nil {
				return err
			}
		}
		return p.expectResolved()
	}
	if err := p.o.Expect("compare hashes", decide.Comparable(p.Record, p.Pins), 0); err != nil {
		return err
	}

	wanted := decide.Wanted(p.Record, p.Pins)
	if err := p.discardTrials(wanted); err != nil {
		return err
	}
	if wanted < 0 || p.Record.Members[wanted].ID == "" {
		return p.launch(wanted)
	}
	if err := p.resize(wanted); err != nil {
		return err
	}
	if err := p.prove(wanted); err != nil {
		return err
	}
	if err := p.retireAllBut(wanted); err != nil {
		return err
	}
	return cmp.Or(p.expectAllAccounted(), p.expectResolved())
}

func (p pass) expectAllAccounted() error {
	return p.o.Expect(unrecordedStep, decide.Accounted(Name(p.spec), p.survey.Others), 0)
}

func (p pass) expectResolved() error {
	verdict := model.Metf("")
	if p.survey.Unresolved != nil {
		verdict = *p.survey.Unresolved
	}
	return p.o.Expect("resolve the request", verdict, p.timeout())
}

// expectListed waits for EC2 to show what became of a member's launch or cancel.
func (p pass) expectListed(i int) error {
	seen, name := p.survey.Members[i], cmp.Or(p.Record.Members[i].ID, "the launch "+p.Record.Members[i].Token)
	verdict := model.Metf("")
	if seen.Standing == model.Unconfirmed {
		verdict = model.Pendingf(model.FleetUnconfirmed, "EC2 does not show yet what has become of %s", name)
		if seen.State != "" {
			verdict.Message += fmt.Sprintf(", which it lists as %s", seen.State)
		}
	}
	// The wait ends by itself with the consistency window, however short ready.timeout is.
	return p.o.Expect("confirm "+name, verdict, max(p.timeout(), slowEC2))
}

// resize brings a fleet's target to the one asked for. Instances that a lower
// target leaves over are found by the survey, and drained.
func (p pass) resize(i int) error {
	if err := p.expectListed(i); err != nil {
		return err
	}
	member, seen, want := &p.Record.Members[i], p.survey.Members[i], target(p.spec, p.Record)
	busy := seen.Resizing && (seen.State != "submitted" || seen.Target != want)
	// A resize that never shows is sent again, but under its first deadline.
	unheeded := member.Resize != nil && member.Resize.Target == want && seen.Target != want
	settled := model.Metf("")
	if busy || unheeded {
		settled = model.Pendingf(model.FleetModifying, "%s is %s, with a target of %v; %v is wanted", seen.ID, seen.State, seen.Target, want).
			WithRemedy("See whether something else sets the fleet's target.")
	}
	err := p.o.Expect("wait for "+seen.ID+" to take its target", settled, max(p.timeout(), slowEC2))
	if _, overdue := op.Halts(err); overdue || busy || seen.Target == want {
		return err
	}

	grows := want.Exceeds(seen.Target)
	if grows {
		if _, err := p.awaitEgress(); err != nil {
			return err
		}
	}
	act, err := op.Do(p.o, "resize "+seen.ID, fleets.ResizeFleet, model.ResizeFleet{FleetRef: p.ref(seen.ID), Target: want})
	if op.MayHaveActed(err) {
		member.Resize, member.Grown = &model.Resize{Target: want, At: p.o.Now()}, member.Grown || grows
	}
	if err != nil {
		return err
	}
	p.o.Note(model.EventDone, act.Message, act.Evidence...)
	return op.ErrAgain
}

// prove waits for a fleet's capacity to pass its gates. A replacement that
// misses its deadline is rejected.
func (p pass) prove(i int) error {
	member, gate := &p.Record.Members[i], p.survey.Gate
	err := p.o.Expect("wait for "+member.ID+" to be ready", gate, p.timeout())
	if verdict, overdue := op.Halts(err); overdue {
		if member.Trial {
			p.reject(p.o, *member, verdict.Message)
			return op.ErrAgain
		}
		verdict.Reason, verdict.Remedy = model.FleetNotReady, "Mend what EC2 complains of, or apply a spec that it can fulfil. The fleet keeps trying."
		return p.o.Expect("wait for "+member.ID+" to be ready", verdict, p.timeout())
	}
	if err != nil || member.Proven && !member.Grown && !member.Trial {
		return err
	}
	member.Proven, member.Grown, member.Trial = true, false, false
	p.o.Note(model.EventNoticed, gate.Message)
	return op.ErrAgain
}

// discardTrials cancels the replacements that are no longer wanted, in favour
// of the fleet that they were to replace.
func (p pass) discardTrials(wanted int) error {
	for i, member := range p.Record.Members {
		if member.Trial && p.cancellable(i) && (i != wanted || p.rejects(member.Hash)) {
			if kept := p.incumbent(p.survey); kept >= 0 {
				return p.cancel(i, model.CancelFleet{Predecessor: p.Record.Members[kept].ID})
			}
		}
	}
	return nil
}

// retireAllBut cancels every member but a proven one, or with -1 every member.
func (p pass) retireAllBut(wanted int) error {
	var order model.CancelFleet
	if wanted >= 0 {
		order.Successor, order.Target = p.Record.Members[wanted].ID, target(p.spec, p.Record)
	}
	for i := range p.Record.Members {
		if i != wanted && p.cancellable(i) {
			return p.cancel(i, order)
		}
	}
	for i := range p.Record.Members {
		if err := p.expectListed(i); err != nil {
			return err
		}
	}
	return nil
}

func (p pass) cancellable(i int) bool {
	return !p.Record.Members[i].Cancelled && p.survey.Members[i].State.Live()
}

func (p pass) cancel(i int, order model.CancelFleet) error {
	member := &p.Record.Members[i]
	order.FleetRef = p.ref(member.ID)
	err := op.Destroy(p.o, "cancel "+member.ID, fleets.CancelFleet, order)
	if op.MayHaveActed(err) {
		member.CancelTried, member.Cancelled, member.Replaced = p.o.Now(), err == nil, order.Successor != ""
	}
	return cmp.Or(err, op.ErrAgain)
}

// deleteTemplates clears away the launch templates of fleets that have ended.
func (p pass) deleteTemplates() error {
	i := slices.IndexFunc(p.Record.Former, func(former model.Former) bool { return former.Templates })
	if i < 0 {
		return nil
	}
	former := &p.Record.Former[i]
	order := model.DeleteTemplates{FleetName: Name(p.spec), Former: *former}
	if err := op.Destroy(p.o, "delete the launch templates of "+cmp.Or(former.ID, former.Token), fleets.DeleteTemplates, order); err != nil {
		return err
	}
	former.Templates = false
	return op.ErrAgain
}
