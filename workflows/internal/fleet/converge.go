package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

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
	// While the old fleet only waits for EC2, the new one has its turn.
	elder := p.resizeElder()
	if errors.Is(elder, op.ErrAgain) {
		return elder
	}
	return cmp.Or(p.runRequest(), elder)
}

// runRequest takes the next step for the fleet of the pinned request.
func (p pass) runRequest() error {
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
	if err := p.establish(wanted); err != nil {
		return err
	}
	return cmp.Or(p.expectAllAccounted(), p.expectResolved())
}

// establish has a fleet that exists become the only one.
func (p pass) establish(i int) error {
	if err := p.expectListed(i); err != nil {
		return err
	}
	if err := p.resize(i); err != nil {
		return err
	}
	// A replacement at size zero has shown nothing yet, so the old fleet is kept to fall back on.
	if err := p.prove(i); err != nil || p.Record.Members[i].Trial {
		return err
	}
	return p.retireAllBut(i)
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

// prove waits for a fleet's capacity to pass its gates. A replacement that
// misses its deadline is rejected.
func (p pass) prove(i int) error {
	member, gate := &p.Record.Members[i], p.survey.Gate
	step, needed := readyStep(*member), member.Aim.Needed
	if member.Trial && needed.Total() == 0 && p.Record.Capacity > 0 {
		return p.awaitRoom(member.ID)
	}
	err := p.o.Expect(step, gate, p.timeout())
	if verdict, overdue := op.Halts(err); overdue {
		if member.Trial {
			p.reject(p.o, *member, verdict.Message)
			return op.ErrAgain
		}
		verdict.Reason, verdict.Remedy = model.FleetNotReady, "Mend what EC2 complains of, or apply a spec that it can fulfil. The fleet keeps trying."
		return p.o.Expect(step, verdict, p.timeout())
	}
	if err != nil || !needed.Exceeds(member.Verified) {
		return err
	}
	member.Proven, member.Verified, member.Trial = true, needed, false
	p.o.Note(model.EventNoticed, gate.Message)
	return op.ErrAgain
}

func (p pass) awaitRoom(fleetID string) error {
	step := "make room for " + fleetID
	if !p.survey.NextWindow.IsZero() {
		return p.awaitWindow(step, decide.AwaitingWindow("the replacement goes on", p.survey.NextWindow))
	}
	verdict := model.Pendingf(model.MakingRoom, "%s has no room until old instances have gone", fleetID).WithRemedy("See what keeps them, or set a greater `replace.maxSurge`.")
	return p.o.Expect(step, verdict, time.Duration(p.spec.Drain.WithDefaults().Timeout)+slowEC2)
}

// awaitWindow holds a step back until the next maintenance window, in which it has a new deadline.
func (p pass) awaitWindow(step string, why model.Verdict) error {
	p.o.ResetDeadline(step)
	return cmp.Or(p.o.Delay(step, why, p.survey.NextWindow), op.ErrAgain)
}

func readyStep(member model.Member) string { return "wait for " + member.ID + " to be ready" }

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
		order.Successor, order.Target = p.Record.Members[wanted].ID, p.Record.Members[wanted].Aim.Needed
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
