// Package roll is the runbook of the Roll kind. It only carries out steps: which one comes next
// is decided in an activity, by internal/domain/roll, so that those rules can change under a running roll.
package roll

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/workflows/internal/drainclient"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// runbook is a Roll operation's memory.
type runbook struct {
	Record roll.Record        `json:"record"`
	Shards drainclient.Client `json:"orders"`

	spec *config.Roll
}

// RetriesOnApply implements op.Reapplied, since a rollback changes the group and not the spec.
func (*runbook) RetriesOnApply() {}

func (r *runbook) Apply(o *op.Op, spec *config.Roll, changed bool) {
	r.spec = spec
	r.Shards.Bind(spec.Region, "")
	o.AbortDoes = "put the instances of this batch back in service as they are, and remove any spare"
	if changed {
		r.Record.Apply(o.Now(), *spec)
	}
}

func (r *runbook) Reconcile(o *op.Op) error {
	end, err := r.takeStep(o)
	if err == nil {
		o.Settle(end.Outcome, end.Verdict.Reason, end.Verdict.Message)
	}
	if o.RefuseIfFutile(err) {
		return nil
	}
	return r.liftMarksBeforeHalt(o, err)
}

// takeStep observes, and takes one step. It returns no error only for a step that is an outcome.
func (r *runbook) takeStep(o *op.Op) (roll.Step, error) {
	if r.Record.Token == "" {
		r.Record.Token = op.Token(o.Context())
	}
	resuming := r.resumeLaunches(o)
	if op.Delayed(resuming) {
		return roll.Step{}, resuming
	}
	// If that has failed, an observation may show why, as that the group has gone.
	step, err := r.look(o)
	if err != nil {
		return step, r.putOffHalt(o, cmp.Or(resuming, err), false)
	}
	if step.Outcome != "" {
		return step, nil
	}
	return step, cmp.Or(r.putOffHalt(o, r.carryOut(o, step), true), op.ErrAgain)
}

// look brings the record and the status up to date, and returns the next step.
func (r *runbook) look(o *op.Op) (roll.Step, error) {
	if err := r.Shards.Flush(o, roll.StepDrain); err != nil {
		return roll.Step{}, err
	}
	request := roll.Request{Spec: *r.spec, Record: r.Record, Run: runID(o)}
	if o.Rewound() {
		request.Rewound = request.Run
	}
	seen, err := op.Watch(o, roll.StepLook, roll.ObserveRoll, request)
	if err != nil {
		return roll.Step{}, err
	}

	r.Record = seen.Record
	o.ShowProgress(seen.Progress)
	o.ShowResources(seen.Resources)
	for _, event := range seen.Events {
		if event.Type == core.EventDestroyed {
			o.NoteTermination(event.Message, event.Evidence...)
		} else {
			o.Note(event.Type, event.Message, event.Evidence...)
		}
	}
	if seen.Advanced {
		o.ResetDeadlines()
	}
	return seen.Step, nil
}

func runID(o *op.Op) string { return workflow.GetInfo(o.Context()).WorkflowExecution.RunID }

// liftMarksBeforeHalt takes the error with which a reconcile ends. A failure to lift them does not hide the halt.
func (r *runbook) liftMarksBeforeHalt(o *op.Op, err error) error {
	_, halts := op.Halts(err)
	if !errors.Is(err, op.ErrAgain) {
		r.Record.Halted = halts
	}
	if !halts || !r.Record.Marked {
		return err
	}
	lifting := r.mark(o, roll.MarkRequest{Roll: r.spec.ID(), LiftAll: true})
	if errors.Is(lifting, op.ErrAgain) {
		return lifting
	}
	r.Record.Marked = lifting != nil
	return err
}

func (r *runbook) Control(_ *op.Op, signal string, control core.Control) error {
	if signal != core.SignalApprove && signal != core.SignalReject {
		return op.ErrUnknownControl
	}
	if control.Version != "" {
		return errors.New("a roll has no version")
	}
	return r.Record.Answer(signal == core.SignalApprove, cmp.Or(core.OneLine(control.By), "a signal"), core.OneLine(control.Reason))
}

// Ways implements op.Asking.
func (*runbook) Ways(status core.Status) []core.Way { return op.ApprovalWays(status, "") }

func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	if halt.Step == roll.StepDrain && waiver != nil {
		r.Shards.Resume(halt.Verdict.Subjects, waiver)
	}
	// Others of the batch may have halted meanwhile.
	if ids := r.Record.Batch.InstanceIDs(); halt.Step == roll.StepDrain && len(ids) > 0 {
		r.Shards.Resume(ids, nil)
	}
	r.Record.Resume(halt.Step, halt.Verdict, waiver)
}

func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	// It must be able to end even if it cannot look.
	if !o.Begun() && len(r.Record.Groups) == 0 && !r.spec.CleanUp {
		return "it had changed nothing", nil
	}
	if r.Record.Ending == nil {
		r.Record.Ending = &roll.Ending{Phase: core.Aborted}
	}
	end, err := r.takeStep(o)
	return end.Verdict.Message, err
}
