// Package drain has the workflows of the one drain: the shards that own all draining instances,
// the budgets that they ask, and the Drain kind. They decide nothing; package internal/domain/drain does.
package drain

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// shard is a running shard workflow.
type shard struct {
	*Memory
	batches  []*batch
	running  map[*drain.Step]*batch
	auditing auditing

	timer       workflow.Future
	timerDue    time.Time
	cancelTimer workflow.CancelFunc
}

// runShard is the shard workflow. It never ends, so that an order never races with its end.
func runShard(ctx workflow.Context, packed []byte) error {
	memory, err := unpack(packed)
	if err != nil {
		return err
	}
	s := &shard{Memory: memory, running: map[*drain.Step]*batch{}}
	if err := AnswerQueries(ctx, func() (*drain.Shard, error) { return &s.Shard, nil }); err != nil {
		return err
	}
	orders := workflow.GetSignalChannel(ctx, drain.SignalOrder)

	for ctx.Err() == nil {
		s.collect(ctx)
		s.obey(ctx, orders)
		next := s.Reconcile(workflow.Now(ctx), s.stop)
		s.log(ctx)
		s.Forget(workflow.Now(ctx), drain.MostRemembered)

		closing := workflow.GetInfo(ctx).GetContinueAsNewSuggested()
		if closing && !slices.ContainsFunc(s.batches, (*batch).acts) {
			return s.ContinueAsNew(ctx)
		}
		next = core.Earliest(next, s.dispatch(ctx, closing))
		next = core.Earliest(next, s.publish(ctx))
		next = core.Earliest(next, s.audit(ctx))
		s.await(ctx, orders, next)
	}
	return ctx.Err()
}

// AnswerQueries has a workflow answer a shard's queries.
func AnswerQueries(ctx workflow.Context, current func() (*drain.Shard, error)) error {
	return errors.Join(
		answer(ctx, drain.QueryDrains, current, (*drain.Shard).Reports),
		answer(ctx, drain.QueryFleetDrains, current, (*drain.Shard).FleetDrains),
		answer(ctx, drain.QueryPoolDrains, current, (*drain.Shard).PoolDrains),
		answer(ctx, drain.QueryRequests, current, (*drain.Shard).Requests),
		workflow.SetQueryHandler(ctx, drain.QuerySpotTrouble, func() (drain.SpotTrouble, error) {
			s, err := current()
			return s.SpotTrouble(), err
		}),
	)
}

func answer[Question, Answer any](ctx workflow.Context, name string, current func() (*drain.Shard, error), ask func(*drain.Shard, Question) Answer) error {
	return workflow.SetQueryHandler(ctx, name, func(request Question) (Answer, error) {
		s, err := current()
		return ask(s, request), err
	})
}

// obey carries out the orders that have arrived, after any that the last run left unread.
func (s *shard) obey(ctx workflow.Context, orders workflow.ReceiveChannel) {
	for {
		var order drain.Order
		if !orders.ReceiveAsync(&order) {
			break
		}
		s.Unread = append(s.Unread, order)
	}
	for _, order := range s.Unread {
		for _, d := range s.Obey(order, workflow.Now(ctx)) {
			s.refresh(d)
		}
	}
	s.Unread = nil
}

// await blocks until there is an order or a result, or until a time if it is not zero.
func (s *shard) await(ctx workflow.Context, orders workflow.ReceiveChannel, until time.Time) {
	// A timer is kept for as long as it is the right one, since each costs history.
	if s.timer == nil || s.timer.IsReady() || !until.Equal(s.timerDue) {
		s.setTimer(ctx, until)
	}
	// The only error is a cancel, which the caller looks for.
	_ = workflow.Await(ctx, func() bool {
		timeIsUp := s.timer != nil && s.timer.IsReady()
		return timeIsUp || orders.Len() > 0 || s.auditing.done() || slices.ContainsFunc(s.batches, (*batch).done)
	})
}

func (s *shard) setTimer(ctx workflow.Context, due time.Time) {
	if s.timer != nil {
		s.cancelTimer()
	}
	s.timer, s.timerDue = nil, due
	if due.IsZero() {
		return
	}
	ctx, s.cancelTimer = workflow.WithCancel(ctx)
	left := max(due.Sub(workflow.Now(ctx)), time.Millisecond)
	s.timer = workflow.NewTimerWithOptions(ctx, left, workflow.TimerOptions{Summary: "until a drain's next step"})
}
