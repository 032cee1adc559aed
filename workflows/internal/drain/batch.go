package drain

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// patience is how long a wait runs when nothing changes.
const patience = 5 * time.Minute

// batch is one activity, for drains with one stage and one cause.
type batch struct {
	stage  stage
	cause  model.DrainCause
	drains []*tracked
	// before is how each drain stood before the batch was taken to have acted.
	before  []tracked
	started time.Time
	future  workflow.Future
	cancel  workflow.CancelFunc
}

// dispatch starts a batch for all the drains that are due. It returns when the
// next of the others will be, or zero.
func (s *Shard) dispatch(ctx workflow.Context) (retryAt time.Time) {
	var fresh []*batch
	for _, d := range s.Drains {
		switch {
		case d.batch != nil || d.Stage == model.StageDone:
		case d.RetryAt.After(workflow.Now(ctx)):
			if retryAt.IsZero() || d.RetryAt.Before(retryAt) {
				retryAt = d.RetryAt
			}
		default:
			i := slices.IndexFunc(fresh, func(b *batch) bool { return b.stage.name == d.Stage && b.cause.Fleet.ID == d.FleetID })
			if i < 0 {
				i, fresh = len(fresh), append(fresh, &batch{stage: stageOf(d.Stage), cause: s.cause(d)})
			}
			d.batch, fresh[i].drains = fresh[i], append(fresh[i].drains, d)
		}
	}
	for _, b := range fresh {
		b.start(ctx)
	}
	s.batches = append(s.batches, fresh...)
	return retryAt
}

func (b *batch) start(ctx workflow.Context) {
	b.started = workflow.Now(ctx)
	wait := model.Wait[model.DrainBatch]{For: model.DrainBatch{Cause: b.cause}, Patience: patience, Idle: true}
	var seen model.StageResults
	var marker string
	for _, d := range b.drains {
		if b.stage.name == model.StageSend && d.Marker == "" {
			if marker == "" {
				marker = "interlock drain " + op.Token(ctx)
			}
			d.Marker = marker
		}
		b.before = append(b.before, *d)
		d.Committed = d.Committed || b.stage.name == model.StageTerminate
		d.Begun = d.Begun || d.Committed || b.stage.name == model.StageSend

		asked := d.Drain
		asked.Verdict, asked.Evidence = model.Verdict{}, nil
		wait.For.Drains, seen = append(wait.For.Drains, asked), append(seen, model.StageResult{Verdict: d.Seen})
		if d.Verdict.State != model.Blocked {
			wait.Idle, wait.Patience = false, min(wait.Patience, max(b.deadline(d).Sub(b.started), 0))
		}
	}
	wait.Last = seen.Fingerprint()

	summary := b.stage.summary + " " + model.Some(wait.For.InstanceIDs())
	ctx, b.cancel = workflow.WithCancel(ctx)
	if b.stage.acts {
		b.future = op.Start(ctx, summary, b.stage.activity, model.Wait[model.DrainBatch]{For: wait.For})
	} else {
		b.future = op.StartWait(ctx, summary, b.stage.activity, wait)
	}
}

func (b *batch) deadline(d *tracked) time.Time { return d.Since.Add(b.stage.limit(b.cause)) }

// interrupt abandons the wait that a drain is in, so that an order can take effect.
func (s *Shard) interrupt(d *tracked) {
	if b := d.batch; b != nil && !b.stage.acts {
		b.cancel()
		s.release(b)
	}
}

func (s *Shard) release(b *batch) {
	for _, d := range b.drains {
		d.batch = nil
	}
	s.batches = slices.DeleteFunc(s.batches, func(other *batch) bool { return other == b })
}

// collect takes in the results of the batches that have finished.
func (s *Shard) collect(ctx workflow.Context) {
	for _, b := range slices.Clone(s.batches) {
		if !b.future.IsReady() {
			continue
		}
		s.release(b)
		var results model.StageResults
		err := b.future.Get(ctx, &results)
		for i, d := range b.drains {
			var result model.StageResult
			if err != nil {
				// A stage that is still there to tell fails as a whole only before it acts.
				result.Verdict = op.VerdictOf(err)
				result.Tried = result.Verdict.Reason == model.WorkerLost || result.Verdict.Reason == model.InternalError
			} else {
				result = results[i]
			}
			if acted := result.Passed() || result.Tried && result.Verdict.Unsure(); !acted {
				d.Begun, d.Committed = b.before[i].Begun, b.before[i].Committed
			}
			s.take(ctx, b, d, result, err != nil)
		}
	}
}

// take applies a stage's result to one drain.
func (s *Shard) take(ctx workflow.Context, b *batch, d *tracked, result model.StageResult, failed bool) {
	d.prove(result.Evidence...)
	d.CommandID = cmp.Or(result.CommandID, d.CommandID)
	switch verdict := result.Verdict; {
	case result.Gone:
		s.depart(ctx, d)
	case verdict.State == model.Met:
		s.pass(ctx, d)
	case verdict.State == model.Moot:
		s.enter(ctx, d, model.StageBudget)
	default:
		d.Seen, d.Verdict = verdict, verdict
		// Only an attempt begun after the deadline can miss it.
		if verdict.State != model.Blocked && !b.started.Before(b.deadline(d)) {
			d.Verdict = verdict.Overdue(b.stage.limit(b.cause))
		}
		if failed || b.stage.acts {
			d.Failures++
			d.RetryAt = workflow.Now(ctx).Add(op.Backoff(d.Failures))
		}
	}
}
