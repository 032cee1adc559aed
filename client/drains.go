package client

import (
	"context"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

// A drain that a notice or a fleet began has no workflow of its own until
// somebody needs one. Its shard answers for it.

// unfollowed returns the report of a drain, if no workflow with its id knows as
// much. A failure finds none, and is met again by whatever the caller does next.
func (c *Client) unfollowed(ctx context.Context, id string) (report drain.Report, found bool) {
	region, instanceID, ok := drain.ParseOperationID(id)
	if !ok {
		return report, false
	}
	info, err := c.describe(ctx, &remote.Run{ID: id})
	if remote.IgnoreNotFound(err) != nil || info != nil && info.GetCloseTime() == nil {
		return report, false
	}
	if err := c.CheckWorker(ctx); err != nil {
		return report, false
	}
	report, found, err = c.askShard(ctx, region, instanceID)
	return report, err == nil && found && (!report.Phase.Closed() || report.Since.After(info.GetCloseTime().AsTime()))
}

func (c *Client) askShard(ctx context.Context, region, instanceID string) (report drain.Report, found bool, err error) {
	reports, err := remote.Call(ctx, c.temporal, func(ctx context.Context) (map[string]drain.Report, error) {
		return c.temporal.Drains(ctx, region, []string{instanceID})
	})
	report, found = reports[instanceID]
	return report, found, err
}

// stuckShard returns why nothing is known of a drain, if its shard cannot run.
func (c *Client) stuckShard(ctx context.Context, id string) error {
	region, instanceID, ok := drain.ParseOperationID(id)
	if !ok {
		return nil
	}
	return c.stuck(ctx, drain.ShardID(region, drain.ShardOf(instanceID)))
}

// outlived reports whether a drain goes on, although the workflow with its id has ended.
func (c *Client) outlived(ctx context.Context, id string) bool {
	report, found := c.unfollowed(ctx, id)
	return found && !report.Phase.Closed()
}

// open returns the workflow to follow or control for an id, which for a drain it may have to start.
func (c *Client) open(ctx context.Context, id string) (*remote.Run, error) {
	if err := c.stuckShard(ctx, id); err != nil {
		return nil, err
	}
	run := &remote.Run{ID: id}
	region, instanceID, ok := drain.ParseOperationID(id)
	if !ok {
		return run, nil
	}
	_, found := c.unfollowed(ctx, id)
	if found {
		var err error
		run, err = remote.Call(ctx, c.temporal, func(ctx context.Context) (*remote.Run, error) {
			return c.temporal.Follow(ctx, region, instanceID)
		})
		if err != nil {
			return nil, err
		}
	}
	_, err := c.informed(ctx, run)
	return run, err
}

// informed returns the status of a drain's workflow once that has heard from the shard, which may have only just
// started it. Any sooner, it would know less than the shard told a moment ago. One that takes too long is shown as it is.
func (c *Client) informed(ctx context.Context, run *remote.Run) (Status, error) {
	op := c.follow(run)
	deadline := time.Now().Add(outageTimeout)
	err := op.Until(ctx, func(status Status) bool { return status.Phase != Running || time.Now().After(deadline) })
	// The caller must go on with this workflow, and not a later one with its id.
	*run = op.run()
	return op.latest, err
}

// drainTrail returns a drain's events, from its workflow and from its shard.
func (c *Client) drainTrail(ctx context.Context, id string) ([]Event, error) {
	earlier, err := c.trail(ctx, id)
	if remote.IgnoreNotFound(err) != nil {
		return nil, err
	}
	report, found := c.unfollowed(ctx, id)
	if found {
		return report.Trail(earlier), nil
	}
	// The shard may have started the workflow since the first read.
	if _, err := c.informed(ctx, &remote.Run{ID: id}); err != nil {
		return nil, err
	}
	return c.trail(ctx, id)
}

// Queued reports whether an id is that of a drain which has done nothing to its instance, and holds no budget slot.
// Of several operations, abort these first and wait for them, so that none starts in a slot that another frees.
func (c *Client) Queued(ctx context.Context, id string) (bool, error) {
	if err := c.requireWorker(ctx); err != nil {
		return false, err
	}
	region, instanceID, ok := drain.ParseOperationID(id)
	if ok {
		report, found, err := c.askShard(ctx, region, instanceID)
		if found || err != nil {
			return report.DrainPhase == drain.PhaseAdmit || report.DrainPhase == drain.PhaseBudget && !report.Begun, err
		}
	}
	_, err := c.poll(ctx, &remote.Run{ID: id})
	return strings.HasPrefix(id, "drain/"), err
}

func drainStatus(id string, report drain.Report) Status {
	region, _, _ := drain.ParseOperationID(id)
	return report.Status(region)
}

func isDrain(id string) bool {
	_, _, ok := drain.ParseOperationID(id)
	return ok
}
