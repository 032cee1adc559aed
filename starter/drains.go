package starter

import (
	"context"
	"math"
	"strings"

	"go.temporal.io/api/workflow/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// A drain that a notice or a fleet began has no workflow of its own until
// somebody needs one. Its shard answers for it.

func drainOf(id string) (region, instanceID string, ok bool) {
	rest, ok := strings.CutPrefix(id, "drain/")
	region, instanceID, _ = strings.Cut(rest, "/")
	return region, instanceID, ok && config.IsRegion(region) && config.IsInstanceID(instanceID)
}

// unfollowed returns the report of a drain, if no workflow with its id knows as
// much. A failure finds none, and is met again by whatever the command does next.
func (a *app) unfollowed(ctx context.Context, id string) (report model.DrainReport, found bool) {
	region, instanceID, ok := drainOf(id)
	if !ok {
		return report, false
	}
	info, err := call(ctx, a, func(ctx context.Context) (*workflow.WorkflowExecutionInfo, error) {
		return a.temporal.Describe(ctx, &remote.Run{ID: id})
	})
	if remote.IgnoreNotFound(err) != nil || info != nil && info.GetCloseTime() == nil || a.findWorker(ctx) != nil {
		return report, false
	}
	reports, err := call(ctx, a, func(ctx context.Context) (map[string]model.DrainReport, error) {
		return a.temporal.Drains(ctx, region, []string{instanceID})
	})
	report, found = reports[instanceID]
	return report, err == nil && found && (!report.Phase.Closed() || report.Since.After(info.GetCloseTime().AsTime()))
}

// outlived reports whether a drain goes on, although the workflow with its id has ended.
func (a *app) outlived(ctx context.Context, id string) bool {
	report, found := a.unfollowed(ctx, id)
	return found && !report.Phase.Closed()
}

// open returns the workflow to follow or control for an id, which for a drain it may have to start.
func (a *app) open(ctx context.Context, id string) (*remote.Run, error) {
	if _, found := a.unfollowed(ctx, id); !found {
		return &remote.Run{ID: id}, nil
	}
	region, instanceID, _ := drainOf(id)
	run, err := call(ctx, a, func(ctx context.Context) (*remote.Run, error) { return a.temporal.Follow(ctx, region, instanceID) })
	if err != nil {
		return nil, err
	}
	// A control is aimed at what the operation shows, so it has to have had its first look.
	f := &follower{app: a, run: run, seq: math.MaxInt}
	return run, f.until(ctx, func() bool { return f.latest.Phase != model.Running })
}
