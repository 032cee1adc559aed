package drain

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// unpaused passes each drain that no pause holds. A forced drain does not ask.
func (a *Activities) unpaused(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	results := allPass(batch)
	asking, places := where(batch, func(_ int, in drain.Instance) bool { return isVoluntary(in, since) })
	if len(places) == 0 {
		return results
	}
	pauses, err := a.Pauses(ctx, since)
	for n, result := range each(asking, func(_ int, in drain.Instance) (drain.Result, error) {
		verdict := pauses.Verdict(in.Operations(batch.Region)...)
		if verdict.State == core.Met {
			return drain.Passed(), err
		}
		return drain.Result{Verdict: verdict, Again: a.Settings.Poll.Idle}, nil
	}) {
		results[places[n]] = result
	}
	return results
}

// whileUnpaused guards writes that wait in a queue or for a rate limit, where a pause can overtake them.
// One write may be for many drains, so it names no pause: each finds out on its next attempt whether it is held.
func (a *Activities) whileUnpaused(batch drain.Batch) fence.Guard {
	return func(ctx context.Context) error {
		for _, result := range a.unpaused(ctx, batch, time.Now()) {
			if !result.Passed() {
				return core.Pendingf(core.Draining, "the worker held back a change, since a pause may have begun").Err()
			}
		}
		return nil
	}
}

// disrupt has send make its writes for the forced drains of a batch, and then under that guard for
// the voluntary ones. They share no call, so that a pause never holds a forced drain.
func (a *Activities) disrupt(ctx context.Context, batch drain.Batch, send func(ctx context.Context, part drain.Batch, places []int)) {
	now := time.Now()
	forced, places := where(batch, func(_ int, in drain.Instance) bool { return !isVoluntary(in, now) })
	if len(places) > 0 {
		send(ctx, forced, places)
	}
	voluntary, places := where(batch, func(_ int, in drain.Instance) bool { return isVoluntary(in, now) })
	if len(places) > 0 {
		send(fence.Also(ctx, a.whileUnpaused(voluntary)), voluntary, places)
	}
}

// unlessPaused takes a step for those drains.
func (a *Activities) unlessPaused(ctx context.Context, batch drain.Batch, since time.Time, step func(drain.Batch) []drain.Result) []drain.Result {
	results := a.unpaused(ctx, batch, since)
	going, places := where(batch, func(i int, _ drain.Instance) bool { return results[i].Passed() })
	if len(places) == 0 {
		return results
	}
	for n, result := range step(going) {
		results[places[n]] = result
	}
	return results
}
