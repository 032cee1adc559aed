// Package drain is the one way by which an instance leaves service: the shard
// workflows that own all draining instances, and the budgets that they ask.
package drain

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
)

// A finished drain is kept for as long as EC2 may list its instance, unless so
// many more have finished that the shard's memory would outgrow a payload.
const (
	remembered     = time.Hour
	mostRemembered = 500
)

// Shard is a shard's memory, passed from each run to the next.
type Shard struct {
	Causes []model.DrainCause `json:"causes,omitempty"`
	Drains []*tracked         `json:"drains,omitempty"`
	// Ended is when the last drain ended. No two end at the same time, so a reader can keep its place.
	Ended time.Time `json:"ended,omitzero"`

	batches []*batch
}

// tracked is a drain, with what only its shard needs to know.
type tracked struct {
	model.Drain
	// Seen is the stage's own last verdict, before any time limit.
	Seen     model.Verdict `json:"seen,omitzero"`
	Failures int           `json:"failures,omitempty"`
	RetryAt  time.Time     `json:"retryAt,omitzero"`
	// Committed is set once a terminate may have been sent. There is no way back from that.
	Committed bool `json:"committed,omitempty"`
	// Withdrawn is an order to stop that has yet to be carried out.
	Withdrawn bool `json:"withdrawn,omitempty"`

	batch *batch
}

// RunShard is the DrainShard workflow. It never ends, so that an order never races with its end.
func RunShard(ctx workflow.Context, s *Shard) error {
	if s == nil {
		s = &Shard{}
	}
	if err := workflow.SetQueryHandler(ctx, model.QueryDrains, s.query); err != nil {
		return err
	}
	orders := workflow.GetSignalChannel(ctx, model.SignalDrainOrder)
	for ctx.Err() == nil {
		s.collect(ctx)
		for {
			var order model.DrainOrder
			if !orders.ReceiveAsync(&order) {
				break
			}
			s.obey(ctx, order)
		}
		s.tidy(ctx)

		var retryAt time.Time
		if !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			retryAt = s.dispatch(ctx)
		} else if !slices.ContainsFunc(s.batches, func(b *batch) bool { return b.stage.acts }) {
			return workflow.NewContinueAsNewError(ctx, model.WorkflowDrainShard, s)
		}
		workflow.SetCurrentDetails(ctx, s.details())
		s.await(ctx, orders, retryAt)
	}
	return ctx.Err()
}

// await blocks until there is an order, a result, or something to try again.
func (s *Shard) await(ctx workflow.Context, orders workflow.ReceiveChannel, retryAt time.Time) {
	ctx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	var timer workflow.Future
	if !retryAt.IsZero() {
		timer = workflow.NewTimerWithOptions(ctx, retryAt.Sub(workflow.Now(ctx)), workflow.TimerOptions{Summary: "before trying a stage again"})
	}
	// The only error is a cancel, which the caller looks for.
	_ = workflow.Await(ctx, func() bool {
		return orders.Len() > 0 || timer != nil && timer.IsReady() || slices.ContainsFunc(s.batches, func(b *batch) bool { return b.future.IsReady() })
	})
}

// query returns the drains of one operation, or of one of its fleets.
func (s *Shard) query(of model.FleetRef) ([]model.Drain, error) {
	var drains []model.Drain
	for _, d := range s.Drains {
		if d.FleetID == of.ID || of.ID == "" && s.cause(d).Fleet.FleetName == of.FleetName {
			drains = append(drains, d.Drain)
		}
	}
	return drains, nil
}

func (s *Shard) cause(d *tracked) model.DrainCause {
	return s.Causes[slices.IndexFunc(s.Causes, func(cause model.DrainCause) bool { return cause.Fleet.ID == d.FleetID })]
}

// tidy carries out withdrawals, and forgets what is long finished.
func (s *Shard) tidy(ctx workflow.Context) {
	now := workflow.Now(ctx)
	for _, d := range s.Drains {
		if d.Withdrawn && d.batch == nil && !d.Committed && d.Outcome == "" {
			s.conclude(ctx, d, model.DrainWithdrawn)
		}
	}
	cutoff := now.Add(-remembered)
	var ends []time.Time
	for _, d := range s.Drains {
		if d.Stage == model.StageDone {
			ends = append(ends, d.Since)
		}
	}
	if len(ends) > mostRemembered {
		slices.SortFunc(ends, time.Time.Compare)
		cutoff = ends[len(ends)-mostRemembered]
	}
	s.Drains = slices.DeleteFunc(s.Drains, func(d *tracked) bool { return d.Stage == model.StageDone && d.Since.Before(cutoff) })
	s.Causes = slices.DeleteFunc(s.Causes, func(cause model.DrainCause) bool {
		return !slices.ContainsFunc(s.Drains, func(d *tracked) bool { return d.FleetID == cause.Fleet.ID })
	})
}
