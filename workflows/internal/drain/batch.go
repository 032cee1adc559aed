package drain

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const (
	// pollTimeout is how long a wait runs when nothing changes.
	pollTimeout = 5 * time.Minute
	// brisk is for how long a step is polled often. One that has waited longer can wait for the idle beat.
	brisk = 2 * time.Minute
	// mostDispatched keeps the activities of one workflow task inside Temporal's limit on a transaction.
	mostDispatched = 2000
	// urgentBackoff bounds the pause after a failure when a deadline is near.
	urgentBackoff = time.Second
)

// group is what the drains of one batch have in common. Urgent ones
// have batches of their own, so that they wait for no other's reads.
type group struct {
	drain.Key
	urgent bool
}

// batch is one activity, for drains that are in one step.
type batch struct {
	group
	members []member
	future  workflow.Future
	cancel  workflow.CancelFunc
}

// member is a drain's part in a batch.
type member struct {
	drain   *drain.Drain
	step    *drain.Step
	attempt drain.Attempt
}

func (b *batch) acts() bool { return b.Action.Acts() }
func (b *batch) done() bool { return b.future.IsReady() }

// dispatch starts batches for the steps that are due, and returns when the next
// of the others will be. While the run is closing, only a deadline may hold it open.
func (s *shard) dispatch(ctx workflow.Context, closing bool) (next time.Time) {
	now, room := workflow.Now(ctx), mostDispatched
	var fresh []*batch
	filling := map[group]*batch{}
	for _, d := range s.Drains {
		for _, step := range d.Steps {
			if s.running[step] != nil {
				continue
			}
			g := group{step.Key, !step.Action.Passive() && d.Asking().Urgent(now)}
			switch {
			case step.RetryAt.After(now):
				next = core.Earliest(next, step.RetryAt)
				continue
			case room == 0:
				next = core.Earliest(next, now.Add(time.Millisecond))
				continue
			case closing && step.Action.Acts() && (!g.urgent || step.Action != drain.Cordon):
				continue
			}
			b := filling[g]
			if b == nil || len(b.members) == batchSize(step.Key) {
				b = &batch{group: g}
				filling[g] = b
				fresh = append(fresh, b)
			}
			b.members = append(b.members, member{drain: d, step: step})
			s.running[step] = b
			room--
		}
	}
	for _, b := range fresh {
		s.start(ctx, b)
	}
	return next
}

func (s *shard) start(ctx workflow.Context, b *batch) {
	now := workflow.Now(ctx)
	// The commands of a batch share a marker, so that they can share a call.
	shared := ""
	marker := func() string {
		if shared == "" {
			shared = "interlock drain " + op.Token(ctx)
		}
		return shared
	}
	input := drain.Batch{Region: s.Region, Source: b.Source, Pools: map[string]drain.Pool{}}
	for i, m := range b.members {
		var in drain.Instance
		in, b.members[i].attempt = m.drain.Begin(m.step, now, marker)
		input.Instances = append(input.Instances, in)
		m.drain.CopyPools(input.Pools, s.Pools)
	}

	activity := activityOf(b.Action)
	summary := activity.summary + " " + core.Some(input.IDs())
	if b.Source != "" {
		summary = string(b.Source) + ": " + summary
	}
	ctx, b.cancel = workflow.WithCancel(ctx)
	if b.acts() {
		b.future = op.Start(ctx, summary, activity.run, core.Wait[drain.Batch]{For: input})
	} else {
		b.future = op.StartWait(ctx, summary, activity.run, s.waitFor(b, input, now))
	}
	s.batches = append(s.batches, b)
}

// waitFor has a wait return at the first change, or when the first of its steps runs out of time.
func (s *shard) waitFor(b *batch, input drain.Batch, now time.Time) core.Wait[drain.Batch] {
	// Waits end on the same beat, so that those begun apart come together.
	wait := core.Wait[drain.Batch]{For: input, PollTimeout: now.Truncate(pollTimeout).Add(pollTimeout).Sub(now), Idle: !b.urgent}
	seen := make([]core.Fingerprint, len(b.members))
	for i, m := range b.members {
		seen[i] = m.step.Seen
		if b.Action.Passive() || m.step.Verdict.State == core.Blocked {
			continue
		}
		waited := now.Sub(m.step.Since)
		wait.Idle = wait.Idle && waited >= brisk
		if !b.urgent && waited < brisk {
			wait.PollTimeout = min(wait.PollTimeout, brisk)
		}
		wait.PollTimeout = min(wait.PollTimeout, max(b.Limit(m.drain.Policy(s.Pools))-waited, 0))
	}
	wait.Last = core.Combine(seen)
	return wait
}

// stop takes a step out of the wait that it is in. It reports false if the step is acting, and has to finish.
func (s *shard) stop(step *drain.Step) bool {
	b := s.running[step]
	if b == nil {
		return true
	}
	if b.acts() {
		return false
	}
	delete(s.running, step)
	// A wait that only reads does no harm, and can go on for the others.
	needed := slices.ContainsFunc(b.members, func(m member) bool { return s.running[m.step] == b })
	if !needed || writesWhileWaiting(b.Key) {
		b.cancel()
		s.release(b)
	}
	return true
}

// refresh has a drain's waits begin again, because what they were told has changed.
func (s *shard) refresh(d *drain.Drain) {
	for _, step := range d.Steps {
		s.stop(step)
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
	var changed []*drain.Drain
	for _, b := range slices.Clone(s.batches) {
		if !b.done() {
			continue
		}
		var answer drain.Results
		err := b.future.Get(ctx, &answer)
		for i, m := range b.members {
			if s.running[m.step] != b {
				continue
			}
			var result drain.Result
			if err == nil {
				result = answer.Results[i]
			} else {
				result = failed(err)
			}
			if result.Placement != nil {
				s.LearnPool(result.Placement.Pool, answer.Pools)
			}
			if result.ChangesDrain() {
				changed = append(changed, m.drain)
			}
			now := s.Tick(workflow.Now(ctx))
			if over := m.drain.Apply(m.step, m.attempt, result, m.drain.Policy(s.Pools), now); !over {
				b.schedule(m.step, result, err, now)
			}
		}
		s.release(b)
	}
	for _, d := range changed {
		s.refresh(d)
	}
}

// failed is the result for each drain of an activity that failed as a whole. One that is still there to tell fails so only before it acts.
func failed(err error) drain.Result {
	verdict := op.VerdictOf(err)
	lost := verdict.Reason == core.WorkerLost && !op.NeverStarted(err)
	return drain.Result{Verdict: verdict, Acted: lost || verdict.Reason == core.InternalError}
}

// schedule says when a step that is not over runs again. A wait paces itself, and so runs at once.
func (b *batch) schedule(step *drain.Step, result drain.Result, err error, now time.Time) {
	switch {
	case result.Again > 0:
		step.Failures, step.RetryAt = 0, now.Add(result.Again)
	case err != nil || b.Action.Repeats():
		step.Failures++
		pause := op.Backoff(step.Failures)
		if b.urgent || b.Action == drain.Heartbeat {
			pause = min(pause, urgentBackoff)
		}
		step.RetryAt = now.Add(pause)
	case b.Action.Passive():
		step.RetryAt = drain.NextSecond(now)
	}
}
