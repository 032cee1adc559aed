// Package fleet is the runbook of the Fleet kind: keep one fleet running the
// spec's request, and drain whatever has to go.
package fleet

import (
	"bytes"
	"time"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// These only name their activities.
var (
	fleets *activities.Fleets
	gates  *activities.Gates
	drains *activities.Drains
)

// Runbook is a Fleet operation's memory.
type Runbook struct {
	Record model.FleetRecord `json:"record"`
	Pins   *model.Pins       `json:"pins,omitempty"`
	Drain  model.DrainWatch  `json:"drain"`
	Trend  model.Trend       `json:"trend,omitzero"`
	Orders drain.Outbox      `json:"orders,omitempty"`
	// Losses are the recent fleets that ended by another hand.
	Losses []Loss `json:"losses,omitempty"`
	// Rejected is the replacement that never got ready. It is not tried again unasked.
	Rejected *Rejection `json:"rejected,omitempty"`
	// MayAdopt is the latest apply's leave to adopt. It lapses once the fleet is
	// steady: a namesake that turns up later is news to whoever gave it.
	MayAdopt bool `json:"mayAdopt,omitempty"`

	spec *config.Fleet
}

// DrainPolicy is for the drains that a notice begins.
func (r *Runbook) DrainPolicy() (config.DrainPolicy, error) {
	if r.spec == nil {
		return config.DrainPolicy{}, nil
	}
	return r.spec.Drain, nil
}

// Apply implements op.Runbook.
func (r *Runbook) Apply(o *op.Op, spec *config.Fleet, changed bool) {
	before := r.spec
	r.spec = spec
	if before == nil && !changed {
		return // The same operation, in a new run.
	}
	r.MayAdopt = spec.Adopt
	if r.Record.Destroying {
		r.Record.Destroying, changed = false, true
		o.NewGeneration()
	}
	if changed {
		r.Record.Declare(spec)
		r.Losses, r.Rejected = nil, nil
	}
	switch {
	case before == nil:
		r.Drain.SkipBefore(o.Now())
	case !bytes.Equal(Request(before).JSON(), Request(spec).JSON()):
		r.Pins = nil
	case r.Pins != nil:
		r.Pins.At = time.Time{} // They are due.
	}
}

// Pass implements op.Runbook.
func (r *Runbook) Pass(o *op.Op) error {
	if err := r.Orders.Send(o, drainStep); err != nil {
		return err
	}
	question := r.question()
	// A reset forgets the drains that were ordered, but does not stop them.
	question.Drain.Busy = question.Drain.Busy || o.Rewound()
	survey, err := op.Watch(o, "look at the fleet", fleets.SurveyFleet, question)
	if err != nil {
		return err
	}
	r.Pins = survey.Pins
	r.takeAims(o, survey)
	o.Hold(r.resources(survey))
	o.ShowSize(survey.Size)
	r.reportDrains(o, survey.Removal)
	if r.account(o, survey) || r.planDrains(o, survey.Removal) {
		return op.ErrAgain
	}

	p := pass{Runbook: r, o: o, survey: survey}
	if err := p.gravest(p.converge(), p.awaitDrains(), p.expectDemand()); err != nil {
		return err
	}
	if err := p.deleteTemplates(); err != nil {
		return err
	}
	p.settle()
	return nil
}

func (p pass) settle() {
	if p.Record.Destroying {
		p.o.Settle(model.Succeeded, model.Destroyed, decide.NoneLeft(p.spec.Name, p.survey.Others))
		return
	}
	p.MayAdopt = false
	switch member := p.Record.Members[decide.Wanted(p.Record, p.Pins)]; {
	case !member.Proven:
		p.o.Settle(model.Steady, model.Unverified, member.ID+" has a capacity of 0, and no instance of its request has passed the gates yet")
	case member.Aim.Fallback > 0:
		p.o.Settle(model.Steady, model.OnDemandFallback, p.survey.Gate.Message+", until there is spot capacity again")
	default:
		p.o.Settle(model.Steady, model.FleetReady, p.survey.Gate.Message)
	}
}

// pass is a runbook with one fresh survey, whose sightings match the record's members.
type pass struct {
	*Runbook
	o      *op.Op
	survey model.FleetSurvey
}

// gravest picks which stall to show. A drain that needs a person goes before any
// other halt, but not before capacity that is still on its way. A rejection is
// shown last, once the rejected fleet has been cleared away. A wait for a window
// may last for days, so it hides nothing.
func (p pass) gravest(converging, draining, demand error) error {
	_, stuck := op.Halts(converging)
	_, drainStuck := op.Halts(draining)
	shown := converging
	if converging == nil || op.Delayed(converging) && draining != nil || stuck && (drainStuck || draining != nil && p.Rejected != nil) {
		shown = draining
	}
	if shown == nil || op.Delayed(shown) && demand != nil {
		return demand
	}
	return shown
}

// Question is what a first survey must answer for a spec and a record.
func Question(spec *config.Fleet, record model.FleetRecord) model.FleetQuestion {
	return (&Runbook{spec: spec, Record: record}).question()
}

func (r *Runbook) question() model.FleetQuestion {
	spec := r.spec
	q := model.FleetQuestion{
		FleetName: Name(spec), Record: r.Record, Request: Request(spec), Pins: r.Pins, Trend: r.Trend, Drain: r.Drain,
		Inside: decide.Inside(spec.Ready, spec.Name), Replace: spec.Replace, Health: spec.Health.WithDefaults(),
	}
	q.Drain.Budget, q.Drain.Revision, q.Drain.Graceful = spec.Drain.WithDefaults().Budget, r.revision(), len(spec.Drain.Commands) > 0
	if spec.Demand != nil {
		q.Demand = new(spec.Demand.WithDefaults(spec.Name))
	}
	if spec.OnDemandFallback != nil {
		q.Fallback = new(spec.OnDemandFallback.WithDefaults())
	}
	return q
}

// Name says which operation a spec is for.
func Name(spec *config.Fleet) model.FleetName {
	return model.FleetName{Region: spec.Region, Name: spec.Name}
}

// Request is a spec's request to AWS.
func Request(spec *config.Fleet) model.FleetRequest {
	return model.FleetRequest{SpotFleet: spec.SpotFleet, EC2Fleet: spec.EC2Fleet}
}

func (r *Runbook) ref(fleetID string) model.FleetRef {
	return model.FleetRef{FleetName: Name(r.spec), ID: fleetID}
}

// timeout bounds each wait for EC2.
func (r *Runbook) timeout() time.Duration { return time.Duration(r.spec.Ready.WithDefaults().Timeout) }
