package op

import (
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// How long one look may wait for a change before the runbook has another pass.
const (
	steadyRest  = 10 * time.Minute
	waitingRest = 2 * time.Minute
)

// engine drives one runbook.
type engine[S config.Spec] struct {
	*Op
	runbook Runbook[S]
	region  string
}

// Run is the body of an operation's workflow. Carried is nil in the first run.
func Run[S config.Spec, R Runbook[S]](ctx workflow.Context, host Host, input json.RawMessage, carried *Carried[R], runbook R) (model.Status, error) {
	o, err := newOp(ctx, host)
	if err != nil {
		return model.Status{}, err
	}
	if carried != nil {
		o.state, o.spec = carried.State, input
	}
	runbook = carried.Or(runbook)
	e := &engine[S]{Op: o, runbook: runbook}
	spec, err := e.start(input, carried == nil)
	if err != nil {
		if forbidden, is := errors.AsType[*model.Problem](err); is {
			o.Refuse(forbidden.Verdict)
		} else {
			o.Settle(model.Failed, model.InvalidSpec, err.Error())
		}
		return o.close()
	}

	var more bool
	if spec.ID() == workflow.GetInfo(ctx).WorkflowExecution.ID {
		runbook.Apply(o, spec, carried == nil)
		if more = e.loop(); !more {
			o.countEnd()
		}
	} else {
		more = o.forward()
	}
	if more {
		return o.state.Status, workflow.NewContinueAsNewError(ctx, spec.Kind(), o.spec, Carried[R]{o.state, runbook})
	}
	return o.close()
}

func newOp(ctx workflow.Context, host Host) (*Op, error) {
	info := workflow.GetInfo(ctx)
	o := &Op{host: host, inbox: inboxOf(ctx)}
	o.ctx, _ = workflow.NewDisconnectedContext(ctx)
	o.state.Status = model.NewStatus(model.Summary{
		ID: info.WorkflowExecution.ID, Kind: info.WorkflowType.Name, Phase: model.Running, Message: "starting", Since: o.Now(),
	}, "")
	o.state.Status.Generation = 1
	o.env = record(ctx, func() Env { return host.Env })
	return o, errors.Join(
		workflow.SetQueryHandler(ctx, model.QueryStatus, func() (model.Status, error) { return o.state.Status, nil }),
		workflow.SetQueryHandler(ctx, model.QueryHistory, o.trail),
	)
}

// loop runs passes until the operation ends, or reports that there is more to
// do in a new run. Either way the inbox is empty, so that no signal is lost.
func (e *engine[S]) loop() (more bool) {
	for {
		e.readInbox()
		switch {
		case e.state.Status.Phase.Closed():
			return false
		case workflow.GetInfo(e.ctx).GetContinueAsNewSuggested():
			return true
		case e.state.AbortedBy != "":
			e.rest(e.abort())
		case e.state.Status.Phase == model.Halted && !e.standing:
			// Nothing may run hours after its pipeline went red.
			e.stayHalted()
		default:
			e.rest(e.runbook.Pass(e.Op))
		}
	}
}

// stayHalted returns when there may be a control to read.
func (e *engine[S]) stayHalted() {
	vigilant, watches := e.runbook.(Vigilant)
	if !watches || !vigilant.Watchful() {
		e.await(func() bool { return false })
		return
	}
	halted := &stall{step: e.state.Halt.Step, verdict: e.state.Halt.Verdict}
	err := vigilant.WhileHalted(e.Op)
	if e.state.Status.Phase.Closed() {
		return
	}
	// A step that fails meanwhile is tried again, and does not hide what the halt is about.
	failed := err != nil && stallOf(err).failures > 0
	if _, halts := Halts(err); halts && !failed {
		halted = stallOf(err)
	}
	e.showHalt(halted)
	switch e.restUntil = e.Now().Add(steadyRest); {
	case errors.Is(err, ErrAgain):
		e.seen = model.Fingerprint{}
	case failed:
		e.pace(stallOf(err), e.Now().Add(Backoff(stallOf(err).failures)))
	}
}

func (e *engine[S]) abort() error {
	left, err := e.runbook.OnAbort(e.Op)
	if err == nil {
		e.Settle(model.Aborted, model.AbortRequested, "aborted by "+e.state.AbortedBy+"; "+left)
	}
	return err
}

// rest shows how a pass ended, and paces the next one.
func (o *Op) rest(err error) {
	now := o.Now()
	switch {
	case err == nil:
		o.restUntil = now.Add(steadyRest)
		return
	case errors.Is(err, ErrAgain):
		o.seen = model.Fingerprint{}
		return
	}

	stopped := stallOf(err)
	if stopped.verdict.State == model.Pending {
		o.showWaiting(stopped)
		rest := waitingRest
		if stopped.delayed {
			rest = steadyRest
		}
		o.pace(stopped, stopped.wakeBy(now.Add(rest)))
		return
	}
	o.showHalt(stopped)
	if o.standing {
		// The older a halt, the less likely it is to clear in the next second.
		o.pace(stopped, now.Add(min(max(now.Sub(o.state.Halt.Since)/2, time.Second), waitingRest)))
	}
}

// pace has the next look wait for a change, or with nothing seen to compare, waits itself.
func (o *Op) pace(stopped *stall, until time.Time) {
	o.restUntil = until
	if o.seen == (model.Fingerprint{}) {
		o.sleep("before trying again to "+stopped.step, until.Sub(o.Now()))
	}
}

func (o *Op) countEnd() {
	if o.host.Ended != nil && !workflow.IsReplaying(o.ctx) {
		o.host.Ended(o.state.Status.Kind, string(o.state.Status.Phase))
	}
}

// close ends the workflow so that Temporal's own tools show the outcome too.
func (o *Op) close() (model.Status, error) {
	o.publish()
	status := o.state.Status
	switch status.Phase {
	case model.Succeeded:
		return status, nil
	case model.Aborted:
		return status, temporal.NewCanceledError(status)
	default:
		return status, temporal.NewNonRetryableApplicationError(status.Message, string(status.Reason), nil, status)
	}
}

// await blocks until done holds, and reports false if a control came first.
func (o *Op) await(done func() bool) bool {
	o.publish()
	_ = workflow.Await(o.ctx, func() bool { return o.inbox.waiting() || done() }) // o.ctx is never cancelled.
	return !o.inbox.waiting()
}

// sleep waits for some time, or for a control.
func (o *Op) sleep(summary string, d time.Duration) {
	ctx, cancel := workflow.WithCancel(o.ctx)
	defer cancel()
	o.await(workflow.NewTimerWithOptions(ctx, d, workflow.TimerOptions{Summary: Escape(summary)}).IsReady)
}
