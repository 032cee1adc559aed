package drain

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const (
	// patience is how long a wait runs when nothing changes.
	patience = 5 * time.Minute
	// mostDispatched keeps the activities of one workflow task inside Temporal's limit on a transaction.
	mostDispatched = 2000
	// urgentBackoff bounds the pause after a failure when a deadline is near.
	urgentBackoff = 2 * time.Second
)

// batch is one activity, for drains that are in one stage.
type batch struct {
	stage
	name    model.Stage
	members []member
	started time.Time
	future  workflow.Future
	cancel  workflow.CancelFunc
}

// member is a drain's part in a batch.
type member struct {
	drain *model.Drain
	step  *model.DrainStep
	// touched is set if an earlier attempt at the stage may have acted.
	touched bool
}

// dispatch starts batches for the steps that are due, and returns when the next
// of the others will be. While the run is closing, only a deadline may hold it open.
func (s *shard) dispatch(ctx workflow.Context, closing bool) (next time.Time) {
	now, room := workflow.Now(ctx), mostDispatched
	var fresh []*batch
	filling := map[model.Stage]*batch{}
	for _, d := range s.Drains {
		for _, step := range d.Steps {
			switch {
			case s.running[step] != nil:
				continue
			case step.RetryAt.After(now):
				next = model.Earliest(next, step.RetryAt)
				continue
			case room == 0:
				next = model.Earliest(next, now.Add(time.Millisecond))
				continue
			}
			b := filling[step.Stage]
			if b == nil || len(b.members) == b.size() {
				b = &batch{stage: stageOf(step.Stage), name: step.Stage}
				filling[step.Stage], fresh = b, append(fresh, b)
			}
			if !closing || !b.acts || b.touches && decide.Urgent(d.Live(), now) {
				b.members, s.running[step], room = append(b.members, member{drain: d, step: step}), b, room-1
			}
		}
	}
	for _, b := range fresh {
		if len(b.members) > 0 {
			s.start(ctx, b)
		}
	}
	return next
}

func (s *shard) start(ctx workflow.Context, b *batch) {
	b.started = workflow.Now(ctx)
	// Waits end on the same beat, so that those begun apart come together.
	wait := model.Wait[model.DrainBatch]{
		For:      model.DrainBatch{Region: s.Region, Pools: map[string]model.Pool{}},
		Patience: b.started.Truncate(patience).Add(patience).Sub(b.started), Idle: true,
	}
	seen, marker := make([]model.Fingerprint, len(b.members)), ""
	for i := range b.members {
		m := &b.members[i]
		d, step := m.drain, m.step
		if b.name == model.StageSend && d.Marker == "" {
			if marker == "" {
				marker = "interlock drain " + op.Token(ctx)
			}
			d.Marker = marker
		}
		subject := d.Subject
		subject.Causes, subject.Since = d.Live(), step.Since
		wait.For.Subjects, seen[i] = append(wait.For.Subjects, subject), step.Seen
		d.CopyPools(wait.For.Pools, s.Pools)

		// Until it answers, a stage is taken to have acted.
		if m.touched = slices.Contains(d.Touched, b.name); b.touches && !m.touched {
			d.Touched = append(slices.Clip(d.Touched), b.name)
		}

		blocked := step.Verdict.State == model.Blocked
		// A halt is no reason to miss the moment at which a pod has to go.
		wait.Idle = wait.Idle && (b.name.Passive() || blocked && !decide.Urgent(subject.Causes, b.started))
		if !blocked && !b.name.Passive() {
			wait.Patience = min(wait.Patience, max(step.Since.Add(decide.Limit(b.name, d.Policy(s.Pools))).Sub(b.started), 0))
		}
	}
	wait.Last = model.Combine(seen)
	summary := b.summary + " " + model.Some(wait.For.InstanceIDs())
	ctx, b.cancel = workflow.WithCancel(ctx)
	if b.acts {
		b.future = op.Start(ctx, summary, b.activity, model.Wait[model.DrainBatch]{For: wait.For})
	} else {
		b.future = op.StartWait(ctx, summary, b.activity, wait)
	}
	s.batches = append(s.batches, b)
}

// interrupt takes a step out of the wait that it is in. It reports false if the step is acting, and has to finish.
func (s *shard) interrupt(step *model.DrainStep) bool {
	b := s.running[step]
	switch {
	case b == nil:
		return true
	case b.acts:
		return false
	}
	// A wait that only reads does no harm, and can go on for the others.
	delete(s.running, step)
	if b.meddles || !slices.ContainsFunc(b.members, func(m member) bool { return s.running[m.step] == b }) {
		b.cancel()
		s.release(b)
	}
	return true
}

// refresh has a drain's waits begin again, because what they were told has changed.
func (s *shard) refresh(d *model.Drain) {
	for _, step := range d.Steps {
		s.interrupt(step)
	}
}

func (s *shard) release(b *batch) {
	for _, m := range b.members {
		if s.running[m.step] == b {
			delete(s.running, m.step)
		}
	}
	s.batches = slices.DeleteFunc(s.batches, func(other *batch) bool { return other == b })
}

// collect takes in the results of the batches that have finished.
func (s *shard) collect(ctx workflow.Context) {
	var changed []*model.Drain
	for _, b := range slices.Clone(s.batches) {
		if !b.future.IsReady() {
			continue
		}
		var answer model.StageResults
		err := b.future.Get(ctx, &answer)
		for i, m := range b.members {
			if s.running[m.step] != b {
				continue
			}
			var result model.StageResult
			if err != nil {
				// A stage that is still there to tell fails as a whole only before it acts.
				result.Verdict = op.VerdictOf(err)
				result.Acted = result.Verdict.Reason == model.WorkerLost || result.Verdict.Reason == model.InternalError
			} else {
				result = answer.Results[i]
			}
			if result.Place != nil {
				s.learnPool(result.Place.Pool, answer.Pools)
			}
			if s.take(ctx, b, m, result, err != nil); result.Life.State != "" || len(result.Rulings) > 0 {
				changed = append(changed, m.drain)
			}
		}
		s.release(b)
	}
	for _, d := range changed {
		s.refresh(d)
	}
}

// take applies a stage's result to one drain.
func (s *shard) take(ctx workflow.Context, b *batch, m member, result model.StageResult, failed bool) {
	d, step, now := m.drain, m.step, s.tick(ctx)
	if b.touches && !result.Acted && !m.touched {
		d.Touched = slices.DeleteFunc(d.Touched, func(stage model.Stage) bool { return stage == b.name })
	}
	if decide.Take(d, step, result, decide.Attempt{Began: b.started, Ended: now, Policy: d.Policy(s.Pools)}) {
		d.Steps = slices.DeleteFunc(d.Steps, func(other *model.DrainStep) bool { return other == step })
		return
	}
	switch {
	case result.Again > 0:
		step.Failures, step.RetryAt = 0, now.Add(result.Again)
	case failed || b.acts || b.once:
		step.Failures++
		pause := op.Backoff(step.Failures)
		if b.name == model.StageHeartbeat || decide.Urgent(d.Live(), now) {
			pause = min(pause, urgentBackoff)
		}
		step.RetryAt = now.Add(pause)
	case b.name.Passive():
		step.RetryAt = nextSecond(now)
	}
}

// nextSecond gathers passive steps into few batches, and spares a short drain them altogether.
func nextSecond(now time.Time) time.Time { return now.Truncate(time.Second).Add(time.Second) }
