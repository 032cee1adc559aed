package drainv1

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"
)

// shard is a running DrainShard workflow.
type shard struct {
	*Memory
	byID    map[string]*Drain
	batches []*batch
	running map[*DrainStep]*batch

	timer       workflow.Future
	timerDue    time.Time
	cancelTimer workflow.CancelFunc
}

// replay runs the released shard for as long as there is history to replay. It returns at the first decision that is new.
func (s *shard) replay(ctx workflow.Context, orders workflow.ReceiveChannel) error {
	for pass := 0; ctx.Err() == nil; pass++ {
		s.collect(ctx)
		// The history has no marker for a pass that it holds, so only a new pass gets version 1.
		if workflow.GetVersion(ctx, fmt.Sprint("hand-over-", pass), workflow.DefaultVersion, 1) == 1 {
			return nil
		}
		for {
			var order DrainOrder
			if !orders.ReceiveAsync(&order) {
				break
			}
			s.obey(ctx, order)
		}
		next := s.advance(ctx)
		s.forget(workflow.Now(ctx), mostRemembered)
		closing := workflow.GetInfo(ctx).GetContinueAsNewSuggested()
		if closing && !slices.ContainsFunc(s.batches, func(b *batch) bool { return b.acts }) {
			return workflow.NewContinueAsNewError(ctx, "DrainShard")
		}
		next = Earliest(next, s.dispatch(ctx, closing))
		s.await(ctx, orders, next)
	}
	return ctx.Err()
}

// tick is the workflow's time, but never the same twice. No two causes then
// close at once, so that a fleet can keep its place among those it has reported.
func (s *shard) tick(ctx workflow.Context) time.Time {
	if now := workflow.Now(ctx).UTC(); now.After(s.Clock) {
		s.Clock = now
	} else {
		s.Clock = s.Clock.Add(time.Nanosecond)
	}
	return s.Clock
}

// advance gives every drain the steps that it should be in. It returns when time alone may next change that.
func (s *shard) advance(ctx workflow.Context) (next time.Time) {
	for _, d := range s.Drains {
		if d.Ended.IsZero() {
			now := s.tick(ctx)
			s.steer(d, now)
			next = Earliest(next, NextChange(d, now))
		}
	}
	return next
}

func (s *shard) steer(d *Drain, now time.Time) {
	if Lapse(d, now) {
		s.refresh(d)
	}
	wanted := Stages(d, d.Policy(s.Pools), now)
	d.Steps = slices.DeleteFunc(d.Steps, func(step *DrainStep) bool { return !slices.Contains(wanted, step.Stage) && s.interrupt(step) })
	// What an unwanted stage is doing has to be known before anything is built on it, or undone.
	if slices.ContainsFunc(d.Steps, func(step *DrainStep) bool { return !slices.Contains(wanted, step.Stage) }) {
		return
	}
	for _, stage := range wanted {
		if slices.ContainsFunc(d.Steps, func(step *DrainStep) bool { return step.Stage == stage }) {
			continue
		}
		if step := Enter(d, stage, now); stage.Passive() {
			step.RetryAt = nextSecond(now)
		}
	}
	if len(wanted) == 0 {
		Conclude(d, now)
	}
}

// await blocks until there is an order or a result, or until a time if it is not zero.
func (s *shard) await(ctx workflow.Context, orders workflow.ReceiveChannel, until time.Time) {
	// A timer is kept for as long as it is the right one, since each costs history.
	if s.timer == nil || s.timer.IsReady() || !until.Equal(s.timerDue) {
		s.setTimer(ctx, until)
	}
	// The only error is a cancel, which the caller looks for.
	_ = workflow.Await(ctx, func() bool {
		return orders.Len() > 0 || s.timer != nil && s.timer.IsReady() || slices.ContainsFunc(s.batches, func(b *batch) bool { return b.future.IsReady() })
	})
}

func (s *shard) setTimer(ctx workflow.Context, due time.Time) {
	if s.timer != nil {
		s.cancelTimer()
	}
	if s.timer, s.timerDue = nil, due; !due.IsZero() {
		ctx, s.cancelTimer = workflow.WithCancel(ctx)
		s.timer = workflow.NewTimerWithOptions(ctx, max(due.Sub(workflow.Now(ctx)), time.Millisecond), workflow.TimerOptions{Summary: "until a drain's next step"})
	}
}
