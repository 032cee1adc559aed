package op

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
)

// Do takes a step that changes something. A control does not interrupt it.
func Do[In, Out any](o *Op, step string, activity Activity[In, Out], in In) (out Out, err error) {
	if o.inbox.waiting() {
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

// Destroy takes a step that cannot be undone. The activity reads its own
// proofs, and its evidence goes on the record.
func Destroy[In any](o *Op, step string, activity Activity[In, model.Act], in In) error {
	act, err := Do(o, step, activity, in)
	if err == nil {
		o.Note(model.EventDestroyed, act.Message, act.Evidence...)
	}
	return err
}

// Watch is the look with which a pass begins. If the last pass left
// nothing to do, it waits for a change.
func Watch[Q any, R model.Sighted](o *Op, step string, activity Activity[model.Wait[Q], R], question Q) (R, error) {
	wait := model.Wait[Q]{For: question}
	if o.seen != (model.Fingerprint{}) {
		wait.Last, wait.Patience = o.seen, max(o.restUntil.Sub(o.Now()), 0)
	}
	o.seen = model.Fingerprint{}
	result, err := look(o, step, activity, wait)
	if err == nil {
		o.seen = result.Fingerprint()
	}
	return result, err
}

// Until waits for a condition, and returns what showed it to hold, or who
// waived it.
func Until[Q any](o *Op, step string, proof model.Proof, timeout time.Duration, activity Activity[model.Wait[Q], model.Verdict], question Q) (model.Evidence, error) {
	waivers := o.state.Waivers[step]
	if i := slices.IndexFunc(waivers, func(w model.Waiver) bool { return w.Proof == proof }); i >= 0 {
		return waivers[i].Evidence(), nil
	}
	verdict, err := until(o, step, timeout, activity, question)
	return model.Evidence{Proof: proof, Detail: verdict.Message}, err
}

// UntilReady is Until for an instance's gates, each of which is waived by itself.
func UntilReady(o *Op, timeout time.Duration, activity Activity[model.Wait[model.InstanceQuestion], model.Readiness], question model.InstanceQuestion) (model.Readiness, error) {
	const step = "wait for the instance's gates"
	question.Waivers = o.state.Waivers[step]
	return until(o, step, timeout, activity, question)
}

func until[Q any, R model.Judged](o *Op, step string, timeout time.Duration, activity Activity[model.Wait[Q], R], question Q) (result R, err error) {
	// The first look is quick, so that the reason is on show during the second.
	wait := model.Wait[Q]{For: question}
	for range 2 {
		if result, err = look(o, step, activity, wait); err != nil {
			return result, err
		}
		err = o.Expect(step, result.Judgement(), timeout)
		if _, halts := Halts(err); err == nil || halts {
			return result, err
		}
		stopped, now := stallOf(err), o.Now()
		o.showWaiting(stopped)
		wait.Last, wait.Patience = result.Fingerprint(), max(stopped.wakeBy(now.Add(waitingRest)).Sub(now), 0)
	}
	return result, ErrAgain
}

// look runs a wait, which a control cuts short.
func look[Q, R any](o *Op, step string, activity Activity[model.Wait[Q], R], wait model.Wait[Q]) (result R, err error) {
	if o.inbox.waiting() {
		return result, ErrAgain
	}
	ctx, cancel := workflow.WithCancel(o.ctx)
	defer cancel()
	o.lookedAt = o.Now()
	status, summary := o.state.Status, step
	if wait.Patience > 0 {
		summary = headline(status)
	}
	wait.Idle = status.Phase.Settled() && wait.Patience > 0 || wait.Patience > waitingRest
	future := StartWait(ctx, summary, activity, wait)
	if !o.await(future.IsReady) {
		return result, ErrAgain
	}
	if failure := future.Get(o.ctx, &result); failure != nil {
		stopped := o.failed(step, failure)
		// Workers are restarted all the time, and one lost look is no news.
		if stopped.verdict.Reason == model.WorkerLost && stopped.failures == 1 {
			return result, ErrAgain
		}
		return result, stopped
	}
	o.succeeded(step)
	return result, nil
}

// Expect holds a verdict from the latest look against its step's deadline. It
// returns nil only for one that is Met. A timeout of 0 is for a wait whose
// parts have deadlines of their own.
func (o *Op) Expect(step string, verdict model.Verdict, timeout time.Duration) error {
	if verdict.State == model.Met || timeout == 0 {
		delete(o.state.Deadlines, step)
	}
	switch verdict.State {
	case model.Met:
		o.finish(step)
		return nil
	case model.Blocked:
		return &stall{step: step, verdict: verdict}
	default:
		verdict.State = model.Pending
	}
	deadline, begun := o.state.Deadlines[step]
	if !begun && timeout > 0 {
		deadline = o.Now().Add(timeout)
		o.state.Deadlines = with(o.state.Deadlines, step, deadline)
	}
	// Only a look asked for after the deadline can miss it. An older one may
	// have been on its way while no worker ran.
	if begun && !o.lookedAt.Before(deadline) {
		verdict = verdict.Overdue(timeout)
	}
	return &stall{step: step, verdict: verdict, deadline: deadline}
}

// Delay holds a step back until a time, and returns nil from then on.
func (o *Op) Delay(step string, why model.Verdict, until time.Time) error {
	if !o.Now().Before(until) {
		o.finish(step)
		return nil
	}
	return &stall{step: step, verdict: why, wake: until, delayed: true}
}
