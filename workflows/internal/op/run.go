package op

import (
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// How long one observation may wait for a change before the runbook has another reconcile.
const (
	steadyPollTimeout  = 10 * time.Minute
	waitingPollTimeout = 2 * time.Minute
)

// engine drives one runbook.
type engine[S config.Spec] struct {
	*Op
	runbook Runbook[S]
	plan    func(workflow.Context, S) (core.Plan, error)
	region  string
}

// run is the body of an operation's workflow. Earlier is nil in the first run.
func (d Definition[S, R]) run(ctx workflow.Context, runtime Runtime, input json.RawMessage, earlier *carried[R]) (core.Status, error) {
	o, err := newOp(ctx, runtime)
	if err != nil {
		return core.Status{}, err
	}
	runbook := d.New()
	if earlier != nil {
		o.state, o.spec, runbook = earlier.State, input, earlier.Runbook
	}
	e := &engine[S]{Op: o, runbook: runbook, plan: d.Plan}
	if queried, answers := e.runbook.(Queried); answers {
		if err := queried.AnswerQueries(ctx); err != nil {
			return core.Status{}, err
		}
	}
	spec, err := e.start(input, earlier == nil)
	if err != nil {
		if forbidden, is := errors.AsType[*core.Problem](err); is {
			o.Refuse(forbidden.Verdict)
		} else {
			o.Settle(core.Failed, core.InvalidSpec, err.Error())
		}
		return o.close()
	}

	owns := spec.ID() == workflow.GetInfo(ctx).WorkflowExecution.ID
	if owns {
		runbook.Apply(o, spec, earlier == nil)
		o.asking, _ = e.runbook.(Asking)
	}
	if err := o.inbox.AcceptUpdates(e.validate, core.Controls()...); err != nil {
		return core.Status{}, err
	}

	var more bool
	if owns {
		if more = e.loop(); !more {
			o.countEnd()
		}
	} else {
		more = o.forward()
	}
	if more {
		return o.state.Status, workflow.NewContinueAsNewError(ctx, spec.Kind(), o.spec, carried[R]{o.state, runbook})
	}
	return o.close()
}

func newOp(ctx workflow.Context, runtime Runtime) (*Op, error) {
	info := workflow.GetInfo(ctx)
	o := &Op{runtime: runtime, inbox: InboxOf(ctx)}
	o.ctx, _ = workflow.NewDisconnectedContext(ctx)
	o.state.Status = core.NewStatus(core.Summary{
		ID: info.WorkflowExecution.ID, Kind: info.WorkflowType.Name, Phase: core.Running, Message: "starting", Since: o.Now(),
	}, "")
	o.state.Status.Generation = 1
	o.env = record(ctx, func() Env { return runtime.Env })
	return o, errors.Join(
		workflow.SetQueryHandler(ctx, core.QueryStatus, func() (core.Status, error) { return o.state.Status, nil }),
		workflow.SetQueryHandler(ctx, core.QueryHistory, o.trail),
	)
}

// loop reconciles until the operation ends, or reports that there is more to
// do in a new run. Either way the inbox is empty, so that no signal is lost.
func (e *engine[S]) loop() (more bool) {
	for {
		e.readInbox()
		closed := e.state.Status.Phase.Closed()
		switch {
		case closed, workflow.GetInfo(e.ctx).GetContinueAsNewSuggested():
			e.flushAudit()
			e.inbox.FinishUpdates(e.ctx)
			if !e.inbox.Waiting() {
				return !closed
			}
		case e.env.DryRun:
			e.rehearse()
		case e.state.AbortedBy != "":
			e.scheduleNext(e.abort())
		case e.state.Status.Phase == core.Halted && !e.longRunning:
			// Nothing may run hours after its pipeline went red.
			e.stayHalted()
		default:
			e.scheduleNext(e.runbook.Reconcile(e.Op))
		}
	}
}

// stayHalted returns when there may be a control to read.
func (e *engine[S]) stayHalted() {
	watcher, watches := e.runbook.(HaltWatcher)
	if !watches || !watcher.WatchesWhileHalted() {
		e.await(func() bool { return false })
		return
	}
	halted := &stall{step: e.state.Halt.Step, verdict: e.state.Halt.Verdict}
	err := watcher.WhileHalted(e.Op)
	if e.state.Halt == nil {
		return // It has ended, or its halt has.
	}
	// A step that fails meanwhile is tried again, and does not hide what the halt is about.
	failed := err != nil && stallOf(err).failures > 0
	if _, halts := Halts(err); halts && !failed {
		halted = stallOf(err)
	}
	e.showHalt(halted)
	switch e.pollUntil = e.Now().Add(steadyPollTimeout); {
	case errors.Is(err, ErrAgain):
		e.seen = core.Fingerprint{}
	case failed:
		e.pace(stallOf(err), e.Now().Add(Backoff(stallOf(err).failures)))
	}
}

func (e *engine[S]) abort() error {
	left, err := e.runbook.OnAbort(e.Op)
	if err == nil {
		e.Settle(core.Aborted, core.AbortRequested, "aborted by "+e.state.AbortedBy+"; "+left)
	}
	return err
}

// scheduleNext shows how a reconcile ended, and paces the next one.
func (o *Op) scheduleNext(err error) {
	now := o.Now()
	switch {
	case err == nil:
		o.pollUntil = now.Add(steadyPollTimeout)
		return
	case errors.Is(err, ErrAgain):
		o.seen = core.Fingerprint{}
		return
	}

	stopped := stallOf(err)
	if stopped.verdict.State == core.Pending {
		o.showWaiting(stopped)
		pollTimeout := waitingPollTimeout
		if stopped.delayed {
			pollTimeout = steadyPollTimeout
		}
		o.pace(stopped, stopped.wakeBy(now.Add(pollTimeout)))
		return
	}
	o.showHalt(stopped)
	if o.longRunning {
		// The older a halt, the less likely it is to clear in the next second.
		o.pace(stopped, now.Add(min(max(now.Sub(o.state.Halt.Since)/2, time.Second), waitingPollTimeout)))
	}
}

// pace has the next observation wait for a change, or with nothing seen to compare, waits itself.
func (o *Op) pace(stopped *stall, until time.Time) {
	o.pollUntil = until
	if o.seen == (core.Fingerprint{}) {
		o.sleep("before trying again to "+stopped.step, until.Sub(o.Now()))
	}
}

func (o *Op) countEnd() {
	if o.runtime.Ended != nil && !workflow.IsReplaying(o.ctx) {
		o.runtime.Ended(o.state.Status.Kind, string(o.state.Status.Phase))
	}
}

// close ends the workflow so that Temporal's own tools show the outcome too.
func (o *Op) close() (core.Status, error) {
	o.publish()
	status := o.state.Status
	switch status.Phase {
	case core.Succeeded:
		return status, nil
	case core.Aborted:
		return status, temporal.NewCanceledError(status)
	default:
		return status, temporal.NewNonRetryableApplicationError(status.Message, string(status.Reason), nil, status)
	}
}

// await blocks until done holds, and reports false if a control came first.
func (o *Op) await(done func() bool) bool {
	o.publish()
	_ = workflow.Await(o.ctx, func() bool { return o.inbox.Waiting() || done() }) // o.ctx is never cancelled.
	return !o.inbox.Waiting()
}

// sleep waits for some time, or for a control.
func (o *Op) sleep(summary string, d time.Duration) {
	ctx, cancel := workflow.WithCancel(o.ctx)
	defer cancel()
	o.await(workflow.NewTimerWithOptions(ctx, d, workflow.TimerOptions{Summary: core.Escape(summary)}).IsReady)
}
