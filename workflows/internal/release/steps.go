package release

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// gate is the memory of an approval or a bake.
type gate struct {
	// Asking is the step that waits for a person until Deadline.
	Asking   *config.ReleaseStep `json:"asking,omitempty"`
	Deadline time.Time           `json:"deadline,omitzero"`

	Checks checks.Gate  `json:"checks,omitzero"`
	Bake   release.Bake `json:"bake,omitzero"`
}

func nameOf(step config.ReleaseStep) string { return "step " + step.Name }

func (r *runbook) takeStep(o *op.Op, step config.ReleaseStep) error {
	switch {
	case step.Approve != nil:
		return r.awaitApproval(o, step)
	case len(step.Checks) > 0:
		return r.bake(o, step)
	}
	return r.applySpecs(o, step)
}

func (r *runbook) applySpecs(o *op.Op, step config.ReleaseStep) (err error) {
	if failure, failed := r.Record.Failure(); failed {
		return r.fail(o, release.StepFailed, "the step "+step.Name+" failed at "+failure.String())
	}
	if due := r.Record.Due(step); len(due) > 0 {
		if err := o.Unpaused(); err != nil {
			return err
		}
		r.Unsent, err = r.Record.Start(step, due, r.spec.Rollback, op.Token(o.Context()))
		return cmp.Or(err, op.ErrAgain)
	}
	if err := r.follow(o); err != nil {
		return err
	}
	if _, failed := r.Record.Failure(); failed {
		return op.ErrAgain
	}
	// Each operation has deadlines of its own.
	return cmp.Or(o.Expect(nameOf(step), r.Record.Progress(step), 0), op.ErrAgain)
}

func (r *runbook) awaitApproval(o *op.Op, step config.ReleaseStep) error {
	gate := &r.Attempt.Gate
	if gate.Asking == nil {
		gate.Asking = &step
		gate.Deadline = o.Now().Add(time.Duration(step.Approve.Timeout))
	}
	const message = "version %s waits for approval at the step %s, until %s"
	verdict := core.Pendingf(core.AwaitingApproval, message, r.spec.Version, step.Name, gate.Deadline.Format(time.RFC3339))
	arguments := r.spec.ID() + " --version " + r.spec.Version
	verdict.Awaits = "To go on: `interlock approve " + arguments + "`.\nTo stop: `interlock reject " + arguments + " --reason WHY`."
	if err := o.Delay(nameOf(step), verdict, gate.Deadline); err != nil {
		return err
	}
	return r.fail(o, release.ApprovalTimedOut, fmt.Sprintf("nobody approved the step %s within %s", step.Name, step.Approve.Timeout))
}

// answer takes an approve or a reject. One that comes early is refused, since it would be for something that nobody has seen.
func (r *runbook) answer(o *op.Op, signal string, control core.Control) error {
	step := r.Attempt.Gate.Asking
	switch {
	case step == nil:
		return errors.New("the release is not waiting for approval")
	case control.Version != "" && control.Version != r.spec.Version:
		return fmt.Errorf("it is version %s that waits for approval, not %s", r.spec.Version, control.Version)
	}
	who := cmp.Or(core.OneLine(control.By), "a signal")
	if control.Reason != "" {
		who += ": " + core.OneLine(control.Reason)
	}
	if signal == core.SignalReject {
		_ = r.fail(o, core.Rejected, "the step "+step.Name+" was rejected by "+who) // The kernel reconciles after any control.
		return nil
	}
	r.pass(o, *step, core.Evidence{Proof: release.ProofApproved, Detail: "approved by " + who})
	return nil
}

func (r *runbook) bake(o *op.Op, step config.ReleaseStep) error {
	name, gate := nameOf(step), &r.Attempt.Gate
	if waivers := o.Waivers(name); len(waivers) > 0 {
		r.pass(o, step, waivers[0].Evidence())
		return op.ErrAgain
	}
	request := release.BakeRequest{For: step.For, FailAfter: step.FailAfter, Timeout: step.Timeout, Bake: gate.Bake}
	request.Checks = gate.Checks.Request(o, r.spec.Region, step.Checks, step.Name)
	bake, err := op.Watch(o, "read the checks", release.AwaitBake, request)
	if err != nil {
		return err
	}
	gate.Bake, request.Bake = bake, bake

	verdict := bake.Verdict
	if bake.Failed && r.spec.Rollback {
		return r.fail(o, verdict.Reason, "in the step "+step.Name+", "+verdict.Message)
	}
	if verdict.Reason == core.Baking {
		verdict.Awaits = "Goes on by itself at about " + o.Now().Add(request.Left()).Format(time.RFC3339) + "."
	}
	verdict.Message = name + ": " + verdict.Message
	if err := o.Expect(name, verdict, 0); err != nil {
		return err
	}
	r.pass(o, step, checks.Evidence(bake.Checks.Verdict))
	return op.ErrAgain
}

// pass puts an approval or a bake on record.
func (r *runbook) pass(o *op.Op, step config.ReleaseStep, evidence core.Evidence) {
	const longest = 200
	r.Record.Done = append(r.Record.Done, release.Done{Key: r.Record.GateKey(step), Detail: core.Clip(evidence.Detail, longest)})
	r.Attempt.Gate = gate{}
	o.Note(core.EventDone, nameOf(step)+": "+evidence.Detail, evidence)
}
