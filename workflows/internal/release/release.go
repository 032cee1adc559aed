// Package release is the runbook of the Release kind. Each spec of a step runs as the ordinary
// operation with its own id, which this runbook only starts, follows and passes controls on to.
package release

import (
	"errors"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const (
	orderStep     = "check the version"
	validateStep  = "validate the steps"
	safePointStep = "wait for a safe point"
	// validateTimeout outlasts a short outage of what a plan reads.
	validateTimeout = 2 * time.Minute
)

// runbook is a Release operation's memory.
type runbook struct {
	// Record is nil until it has been read. Saved is its digest when it was last saved.
	Record *release.Record `json:"record,omitempty"`
	Saved  string          `json:"saved,omitempty"`
	// Unsent are the specs of operations that are on record, and Controls what is to be passed on to them.
	Unsent   []core.Apply      `json:"unsent,omitempty"`
	Controls []release.Control `json:"controls,omitempty"`
	// Retry is the answer to a halt that has yet to become such controls.
	Retry retry `json:"retry,omitzero"`
	// Attempt is about the present spec.
	Attempt attempt `json:"attempt,omitzero"`

	spec config.Release
}

// attempt is how far one spec has come.
type attempt struct {
	Validated bool `json:"validated,omitempty"`
	// Admitted is set once the record is the spec's, and Worked once it has found a step to take.
	Admitted bool `json:"admitted,omitempty"`
	Worked   bool `json:"worked,omitempty"`
	Aborting bool `json:"aborting,omitempty"`
	// Gate is the approval or the bake in progress.
	Gate gate `json:"gate,omitzero"`
	// Outcome is shown once the record that leads to it has been saved.
	Outcome *release.Outcome `json:"outcome,omitempty"`
}

var (
	_ op.HaltWatcher                = (*runbook)(nil)
	_ op.Supersedable               = (*runbook)(nil)
	_ op.Selective[*config.Release] = (*runbook)(nil)
)

// Apply implements op.Runbook.
func (r *runbook) Apply(o *op.Op, spec *config.Release, changed bool) {
	r.spec = *spec
	o.AbortDoes = "leave the services as they are"
	if spec.Rollback {
		o.AbortDoes = "roll the services back"
	}
	if changed {
		r.Attempt, r.Unsent = attempt{}, nil
	}
}

// MaySupersede implements op.Supersedable. The new spec then waits for a safe point.
func (*runbook) MaySupersede(*op.Op) bool { return true }

// Accepts implements op.Selective, so that a stale command does not stop the version in progress.
func (r *runbook) Accepts(spec *config.Release) error {
	switch {
	case r.Record == nil:
		return nil
	case spec.Undo != nil:
		return r.Record.MayUndo(*spec.Undo)
	}
	return r.Record.InOrder(spec.Version).Err()
}

// Reconcile implements op.Runbook.
func (r *runbook) Reconcile(o *op.Op) error {
	err := r.advance(o)
	r.showResources(o)
	// Once it has begun, another version may be half released, which an end would hide.
	if !r.Attempt.Admitted && o.RefuseIfFutile(err) {
		return nil
	}
	return err
}

// advance takes the next step: admit the spec, go through its steps, and wind down if one fails.
func (r *runbook) advance(o *op.Op) error {
	if err := r.flush(o); err != nil {
		return err
	}
	switch outcome := r.Attempt.Outcome; {
	case outcome != nil:
		o.Settle(outcome.Phase, outcome.Reason, outcome.Message)
		return nil
	case !r.Attempt.Admitted:
		return r.admit(o)
	case r.Record.Ending != nil:
		return r.windDown(o)
	}
	for _, step := range r.spec.Steps {
		if !r.Record.IsDone(step) {
			r.Attempt.Worked = true
			return r.takeStep(o, step.WithDefaults())
		}
	}
	return r.succeed()
}

// admit makes the record the spec's, once every step is known to be able to work and no earlier spec is in the way.
func (r *runbook) admit(o *op.Op) error {
	if r.spec.Undo != nil {
		return r.admitUndo(o)
	}
	// This is the same spec again, after its workflow was terminated while it wound down.
	if r.Record.Ending != nil && r.Record.Spec == core.Digest(r.spec) {
		r.Attempt.Admitted = true
		return op.ErrAgain
	}
	if err := r.validate(o); err != nil {
		return err
	}
	if len(r.Record.Active) > 0 {
		if err := r.awaitSafePoint(o); err != nil {
			return err
		}
	}

	if earlier := r.Record.Version; earlier != "" && earlier != r.spec.Version {
		o.Note(core.EventNoticed, fmt.Sprintf("version %s follows version %s", r.spec.Version, earlier))
	}
	*r.Record = r.Record.For(r.spec)
	r.Attempt.Admitted = true
	return op.ErrAgain
}

func (r *runbook) validate(o *op.Op) error {
	if r.Attempt.Validated {
		return nil
	}
	if len(o.Waivers(orderStep)) == 0 {
		if err := o.Expect(orderStep, r.Record.InOrder(r.spec.Version), 0); err != nil {
			return err
		}
	}
	request, err := r.Record.For(r.spec).ToPlan(r.spec)
	if err != nil {
		return err
	}
	if _, err := op.UntilMet(o, validateStep, validateTimeout, release.PlanSteps, request); err != nil {
		return err
	}
	r.Attempt.Validated = true
	return nil
}

// awaitSafePoint lets the operations of an earlier spec finish, and aborts those that never would.
func (r *runbook) awaitSafePoint(o *op.Op) error {
	if err := r.follow(o); err != nil {
		return err
	}
	inTheWay := r.Record.InTheWay(r.spec)
	if r.abortEach(o, inTheWay, release.Obsolete) {
		return op.ErrAgain
	}
	occasion := fmt.Sprintf("version %s waits for what version %s has started", r.spec.Version, r.Record.Version)
	return o.Expect(safePointStep, inTheWay.Verdict(release.Stopping, occasion), 0)
}

func (r *runbook) succeed() error {
	outcome := release.Outcome{Phase: core.Succeeded, Reason: release.Released}
	outcome.Message = fmt.Sprintf("version %s is released, in %s", r.spec.Version, core.Count(len(r.spec.Steps), "step"))
	if !r.Attempt.Worked {
		outcome.Reason = release.AlreadyReleased
		outcome.Message = "every step of version " + r.spec.Version + " has succeeded before, so nothing was started"
	}
	r.Attempt.Outcome = &outcome
	return op.ErrAgain
}

func (r *runbook) showResources(o *op.Op) {
	if r.Record == nil {
		return
	}
	shown := r.spec
	if !r.Attempt.Admitted {
		shown.Steps = nil // The record is not yet about them.
	}
	o.ShowResources(r.Record.Resources(shown))
}

// Control implements op.Runbook. A retry comes here only if it allows more steps.
func (r *runbook) Control(o *op.Op, signal string, control core.Control) error {
	switch signal {
	case core.SignalApprove, core.SignalReject:
		return r.answer(o, signal, control)
	case core.SignalRetry:
		if !r.WatchesWhileHalted() {
			return errors.New("no deploy is halted")
		}
		r.Retry.Allow = control.Allow
		return nil
	}
	return op.ErrUnknownControl
}

// Ways implements op.Asking.
func (r *runbook) Ways(status core.Status) []core.Way { return op.ApprovalWays(status, r.spec.Version) }

// Resume implements op.Runbook.
func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	if r.Record == nil {
		return
	}
	r.Attempt.Gate = gate{}
	r.Retry.Subjects, r.Retry.Waiver = halt.Verdict.Subjects, waiver
	if halt.Verdict.Reason == release.StepInterrupted {
		r.Record.Setbacks = nil
	}
}
