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

// whileUnpaused guards a write that waits in a queue, where a pause can overtake it.
func (a *Activities) whileUnpaused(region string, in drain.Instance) fence.Guard {
	batch := drain.Batch{Region: region, Instances: []drain.Instance{in}}
	return func(ctx context.Context) error {
		return a.unpaused(ctx, batch, time.Now())[0].Verdict.Err()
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
