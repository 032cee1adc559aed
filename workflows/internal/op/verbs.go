package op

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// Do takes a step that changes something. A control does not interrupt it.
func Do[In, Out any](o *Op, step string, activity core.Activity[In, Out], in In) (out Out, err error) {
	if o.inbox.Waiting() {
		return out, ErrAgain
	}
	// Another try at a step that is stalled leaves its reason on show.
	if o.state.Status.Step != step {
		o.showRunning(step, step)
	}
	o.publish()
	if failure := Start(o.ctx, step, activity, in).Get(o.ctx, &out); failure != nil {
		stopped := o.failed(step, failure)
		o.state.Begun = o.state.Begun || stopped.unsure
		return out, stopped
	}
	o.state.Begun = true
	o.succeeded(step)
	o.showRunning(step, step)
	o.finish(step)
	return out, nil
}

// Read takes a step that changes nothing, and does not wait.
func Read[In, Out any](o *Op, step string, activity core.Activity[In, Out], in In) (out Out, err error) {
	o.publish()
	if failure := Start(o.ctx, step, activity, in).Get(o.ctx, &out); failure != nil {
		return out, o.failed(step, failure)
	}
	o.succeeded(step)
	return out, nil
}

// Destroy takes a step that cannot be undone. The activity reads its own
// proofs, and its evidence goes on the record.
func Destroy[In any](o *Op, step string, activity core.Activity[In, core.Act], in In) error {
	act, err := Do(o, step, activity, in)
	switch {
	case err == nil:
		o.Note(core.EventDestroyed, act.Message, act.Evidence...)
	case MayHaveActed(err):
		o.auditOnly(core.EventDestroyed, "the step to "+step+" may have taken effect: "+err.Error())
	}
	return err
}

// Change is Do for a step whose name says all that the audit log needs to know of it.
func Change[In, Out any](o *Op, step string, activity core.Activity[In, Out], in In) (Out, error) {
	out, err := Do(o, step, activity, in)
	if err == nil {
		o.auditOnly(core.EventDone, "took the step to "+step)
	}
	return out, err
}

// Unpaused returns nil unless a pause holds the operation. An activity that disrupts asks for itself.
func (o *Op) Unpaused() error {
	_, err := Read(o, "look for a pause", core.CheckPause, o.state.Status.ID)
	return err
}

// Watch is the observation with which a reconcile begins. If the last reconcile left
// nothing to do, it waits for a change.
func Watch[Q any, R core.Fingerprinted](o *Op, step string, activity core.Activity[core.Wait[Q], R], request Q) (R, error) {
	wait := core.Wait[Q]{For: request}
	if o.seen != (core.Fingerprint{}) {
		wait.Last, wait.PollTimeout = o.seen, max(o.pollUntil.Sub(o.Now()), 0)
	}
	o.seen = core.Fingerprint{}
	result, err := observe(o, step, activity, wait)
	if err == nil {
		o.seen = result.Fingerprint()
	}
	return result, err
}

// Until waits for a condition, and returns what showed it to hold, or who
// waived it.
func Until[Q any](o *Op, step string, proof core.Proof, timeout time.Duration, activity core.Activity[core.Wait[Q], core.Verdict], request Q) (core.Evidence, error) {
	waivers := o.state.Waivers[step]
	if i := slices.IndexFunc(waivers, func(w core.Waiver) bool { return w.Proof == proof }); i >= 0 {
		return waivers[i].Evidence(), nil
	}
	verdict, err := UntilMet(o, step, timeout, activity, request)
	return core.Evidence{Proof: proof, Detail: verdict.Message}, err
}

// UntilMet waits for an activity's result to be judged Met. The activity has to take the step's [Op.Waivers] into account.
func UntilMet[Q any, R core.Judged](o *Op, step string, timeout time.Duration, activity core.Activity[core.Wait[Q], R], request Q) (result R, err error) {
	// The first observation is quick, so that the reason is on show during the second.
	wait := core.Wait[Q]{For: request}
	for range 2 {
		if result, err = observe(o, step, activity, wait); err != nil {
			return result, err
		}
		err = o.Expect(step, result.Judgement(), timeout)
		if _, halts := Halts(err); err == nil || halts {
			return result, err
		}
		stopped, now := stallOf(err), o.Now()
		o.showWaiting(stopped)
		wait.Last, wait.PollTimeout = result.Fingerprint(), max(stopped.wakeBy(now.Add(waitingPollTimeout)).Sub(now), 0)
	}
	return result, ErrAgain
}

// observe runs a wait, which a control cuts short.
func observe[Q, R any](o *Op, step string, activity core.Activity[core.Wait[Q], R], wait core.Wait[Q]) (result R, err error) {
	if o.inbox.Waiting() {
		return result, ErrAgain
	}
	ctx, cancel := workflow.WithCancel(o.ctx)
	defer cancel()
	o.observedAt = o.Now()
	status, summary := o.state.Status, step
	if wait.PollTimeout > 0 {
		summary = status.Headline()
	}
	stale := o.IdlesAfter > 0 && o.Now().Sub(status.Since) >= o.IdlesAfter
	wait.Idle = (status.Phase.Settled() || stale) && wait.PollTimeout > 0 || wait.PollTimeout > waitingPollTimeout
	future := StartWait(ctx, summary, activity, wait)
	if !o.await(future.IsReady) {
		return result, ErrAgain
	}
	if failure := future.Get(o.ctx, &result); failure != nil {
		stopped := o.failed(step, failure)
		// Workers are restarted all the time, and one lost observation is not worth reporting.
		if stopped.verdict.Reason == core.WorkerLost && stopped.failures == 1 {
			return result, ErrAgain
		}
		return result, stopped
	}
	o.succeeded(step)
	return result, nil
}

// Expect holds a verdict from the latest observation against its step's deadline. It
// returns nil only for one that is Met. A timeout of 0 is for a wait whose
// parts have deadlines of their own.
func (o *Op) Expect(step string, verdict core.Verdict, timeout time.Duration) error {
	if verdict.State == core.Met || timeout == 0 {
		delete(o.state.Deadlines, step)
	}
	switch verdict.State {
	case core.Met:
		o.finish(step)
		return nil
	case core.Blocked:
		return &stall{step: step, verdict: verdict}
	default:
		verdict.State = core.Pending
	}
	deadline, begun := o.state.Deadlines[step]
	if !begun && timeout > 0 {
		deadline = o.Now().Add(timeout)
		o.state.Deadlines = with(o.state.Deadlines, step, deadline)
	}
	// Only an observation asked for after the deadline can miss it. An older one may
	// have been on its way while no worker ran.
	if begun && !o.observedAt.Before(deadline) {
		verdict = verdict.Overdue(timeout)
	}
	return &stall{step: step, verdict: verdict, deadline: deadline}
}

// Delay holds a step back until a time, and returns nil from then on.
func (o *Op) Delay(step string, why core.Verdict, until time.Time) error {
	if !o.Now().Before(until) {
		o.finish(step)
		return nil
	}
	return &stall{step: step, verdict: why, wake: until, delayed: true}
}
