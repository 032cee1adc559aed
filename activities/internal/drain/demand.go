package drain

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// demand is the source of the work that a fleet's demand source knows of. It can only be waited for.
type demand struct {
	optional
	*Activities
}

// evacuate needs a figure from after the wait began, and so from after any commands.
func (d demand) evacuate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		return d.notBusy(ctx, batch, in, since, in.Since)
	})
}

func (d demand) verify(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		return d.notBusy(ctx, batch, in, since, time.Time{})
	})
}

func (d demand) notBusy(ctx context.Context, batch drain.Batch, in drain.Instance, since, from time.Time) (drain.Result, error) {
	if in.State.Name == "stopped" || in.State.Gone() {
		return drain.Passed(), nil
	}
	reading, err := d.ReadDemand(ctx, batch.Region, *in.Causes.Demand(), since)
	if err != nil {
		return drain.Result{}, err
	}
	graceful := len(in.Policy(batch.Pools).Commands) > 0
	return drain.NotBusy(in, reading, graceful, from, time.Now()), nil
}

// plan has nothing to add, since only a fleet's own drains ask its demand source.
func (demand) plan(_ context.Context, batch drain.Batch, _ map[string]*core.Plan) []drain.Result {
	return allPass(batch)
}
