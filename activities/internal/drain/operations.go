package drain

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// This file joins the shards to the operations that order and show their drains.

// OrderDrains passes an operation's order to the shards.
func (a *Activities) OrderDrains(ctx context.Context, order drain.Order) (struct{}, error) {
	return struct{}{}, a.Temporal.Order(ctx, order)
}

// WatchDrain waits for a change in one instance's drain.
func (a *Activities) WatchDrain(ctx context.Context, wait core.Wait[config.Drain]) (drain.Report, error) {
	id := wait.For.InstanceID
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(since time.Time) (drain.Report, error) {
		reports, err := a.sharedReports(wait.For.Region).Since(ctx, []string{id}, since)
		return reports[id], err
	})
}

// FollowDrain is WatchDrain under the name that the first release's runs have in their histories.
func (a *Activities) FollowDrain(ctx context.Context, wait core.Wait[config.Drain]) (drain.Report, error) {
	return a.WatchDrain(ctx, wait)
}

// sharedReports has all that follow a region's drains share their queries, since a storm can leave many.
func (a *Activities) sharedReports(region string) *poll.Batched[drain.Report] {
	shared, _ := a.reports.LoadOrStore(region, &poll.Batched[drain.Report]{
		Read: func(ctx context.Context, ids []string) (map[string]drain.Report, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return a.Temporal.Drains(ctx, region, ids)
		},
	})
	return shared.(*poll.Batched[drain.Report])
}

// OpenDrainOperations gives drains that need a person a workflow of their own, which the Web UI lists.
func (a *Activities) OpenDrainOperations(ctx context.Context, wait Wait) (drain.Results, error) {
	return drain.Results{Results: each(wait.For, func(_ int, in drain.Instance) (drain.Result, error) {
		_, err := a.Temporal.Follow(ctx, wait.For.Region, in.ID)
		return drain.Passed(), err
	})}, nil
}

// NotifyFleets has the fleets of warned instances launch their successors at once.
func (a *Activities) NotifyFleets(ctx context.Context, wait Wait) (drain.Results, error) {
	var fleetIDs []string
	for _, in := range wait.For.Instances {
		fleetIDs = append(fleetIDs, in.Placement.Pool)
	}
	_ = a.WakeFleets(ctx, wait.For.Region, fleetIDs) // Each looks by itself within an idle poll.
	return drain.Results{Results: allPass(wait.For)}, nil
}
