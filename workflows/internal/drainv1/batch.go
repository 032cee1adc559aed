package drainv1

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"
)

const (
	// mostDispatched keeps the activities of one workflow task inside Temporal's limit on a transaction.
	mostDispatched = 2000
	// urgentBackoff bounds the pause after a failure when a deadline is near.
	urgentBackoff = 2 * time.Second
)

// batch is one activity, for drains that are in one stage.
type batch struct {
	stage
	name    Stage
	members []member
	started time.Time
	future  workflow.Future
	cancel  workflow.CancelFunc
}

// member is a drain's part in a batch.
type member struct {
	drain *Drain
	step  *DrainStep
	// touched is set if an earlier attempt at the stage may have acted.
	touched bool
}

// dispatch starts batches for the steps that are due, and returns when the next
// of the others will be. While the run is closing, only a deadline may hold it open.
func (s *shard) dispatch(ctx workflow.Context, closing bool) (next time.Time) {
	now, room := workflow.Now(ctx), mostDispatched
	var fresh []*batch
	filling := map[Stage]*batch{}
	for _, d := range s.Drains {
		for _, step := range d.Steps {
			switch {
			case s.running[step] != nil:
				continue
			case step.RetryAt.After(now):
				next = Earliest(next, step.RetryAt)
				continue
			case room == 0:
				next = Earliest(next, now.Add(time.Millisecond))
				continue
			}
			b := filling[step.Stage]
			if b == nil || len(b.members) == b.size() {
				b = &batch{stage: stageOf(step.Stage), name: step.Stage}
				filling[step.Stage], fresh = b, append(fresh, b)
			}
			if !closing || !b.acts || b.touches && Urgent(d.Live(), now) {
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

// start is only ever replayed, and a replay compares no more of an activity than its name.
func (s *shard) start(ctx workflow.Context, b *batch) {
	b.started = workflow.Now(ctx)
	marker := ""
	for i := range b.members {
		m := &b.members[i]
		d := m.drain
		if b.name == StageSend && d.Marker == "" {
			if marker == "" {
				marker = "interlock drain " + recordedToken(ctx)
			}
			d.Marker = marker
		}
		// Until it answers, a stage is taken to have acted.
		if m.touched = slices.Contains(d.Touched, b.name); b.touches && !m.touched {
			d.Touched = append(slices.Clip(d.Touched), b.name)
		}
	}
	ctx, b.cancel = workflow.WithCancel(ctx)
	b.future = workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Minute), b.activity)
	s.batches = append(s.batches, b)
}

func recordedToken(ctx workflow.Context) (token string) {
	if err := workflow.SideEffect(ctx, func(workflow.Context) any { return "" }).Get(&token); err != nil {
		panic("drainv1: the history holds no token here: " + err.Error())
	}
	return token
}

// interrupt takes a step out of the wait that it is in. It reports false if the step is acting, and has to finish.
func (s *shard) interrupt(step *DrainStep) bool {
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
func (s *shard) refresh(d *Drain) {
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
	var changed []*Drain
	for _, b := range slices.Clone(s.batches) {
		if !b.future.IsReady() {
			continue
		}
		var answer StageResults
		err := b.future.Get(ctx, &answer)
		for i, m := range b.members {
			if s.running[m.step] != b {
				continue
			}
			var result StageResult
			if err != nil {
				// A stage that is still there to tell fails as a whole only before it acts.
				result.Verdict = VerdictOf(err)
				result.Acted = result.Verdict.Reason == WorkerLost || result.Verdict.Reason == InternalError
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
func (s *shard) take(ctx workflow.Context, b *batch, m member, result StageResult, failed bool) {
	d, step, now := m.drain, m.step, s.tick(ctx)
	if b.touches && !result.Acted && !m.touched {
		d.Touched = slices.DeleteFunc(d.Touched, func(stage Stage) bool { return stage == b.name })
	}
	if Take(d, step, result, Attempt{Began: b.started, Ended: now, Policy: d.Policy(s.Pools)}) {
		d.Steps = slices.DeleteFunc(d.Steps, func(other *DrainStep) bool { return other == step })
		return
	}
	switch {
	case result.Again > 0:
		step.Failures, step.RetryAt = 0, now.Add(result.Again)
	case failed || b.acts || b.once:
		step.Failures++
		pause := Backoff(step.Failures)
		if b.name == StageHeartbeat || Urgent(d.Live(), now) {
			pause = min(pause, urgentBackoff)
		}
		step.RetryAt = now.Add(pause)
	case b.name.Passive():
		step.RetryAt = nextSecond(now)
	}
}

// nextSecond gathers passive steps into few batches, and spares a short drain them altogether.
func nextSecond(now time.Time) time.Time { return now.Truncate(time.Second).Add(time.Second) }
