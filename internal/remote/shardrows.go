package remote

import (
	"context"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

func isShard(info *workflow.WorkflowExecutionInfo) bool {
	name := info.GetType().GetName()
	return name == core.WorkflowDrainShard || name == core.WorkflowDrainShardV2
}

// kindOf is a workflow's type, but the same for the shards of every release.
func kindOf(info *workflow.WorkflowExecutionInfo) string {
	if isShard(info) {
		return core.WorkflowDrainShard
	}
	return info.GetType().GetName()
}

// ListDrains returns the drains that the task queue's shards list.
func (t Temporal) ListDrains(ctx context.Context) (rows []core.Summary, err error) {
	shards, err := t.workflows(ctx, "WorkflowType = '"+core.WorkflowDrainShardV2+"' AND ExecutionStatus = 'Running'")
	for _, shard := range shards {
		if homeQueue(shard) != t.TaskQueue {
			continue
		}
		some, err := shardRows(shard)
		if err != nil {
			return nil, err
		}
		rows = append(rows, some...)
	}
	return rows, err
}

// shardRows returns the drains that a shard lists.
func shardRows(info *workflow.WorkflowExecutionInfo) ([]core.Summary, error) {
	listing, err := listingOf(info)
	if err != nil {
		return nil, err
	}
	if listing.Omitted > 0 {
		listing.Rows = append(listing.Rows, core.Summary{
			ID: info.GetExecution().GetWorkflowId(), Kind: config.KindDrain, Phase: core.Waiting, Reason: core.Draining,
			Message: core.Count(listing.Omitted, "more drain") + " that this list has no room for",
			Since:   info.GetStartTime().AsTime(), Count: listing.Omitted,
		})
	}
	return listing.Rows, nil
}

func listingOf(info *workflow.WorkflowExecutionInfo) (listing drain.Listing, err error) {
	if memo := info.GetMemo().GetFields()[drain.MemoListing]; memo != nil {
		err = converter.GetDefaultDataConverter().FromPayload(memo, &listing)
	}
	return listing, err
}

// Current returns an operation's summary as it is now. For a drain whose own workflow is not open, its shard has the last word.
func (t Temporal) Current(ctx context.Context, id string) (core.Summary, error) {
	if core.IsPauseID(id) {
		return t.currentPause(ctx, id)
	}
	summary := core.Summary{ID: id, Phase: core.Failed, Reason: core.WorkflowEnded, Message: "Temporal no longer has its workflow"}
	info, err := t.Describe(ctx, &Run{ID: id})
	switch {
	case IgnoreNotFound(err) != nil:
		return summary, err
	case err == nil && !isOperation(info) && !hasProblems(info):
		return core.Summary{ID: id, Kind: kindOf(info), Phase: core.Steady, Message: "the workflow runs again"}, nil
	case err == nil:
		summary = Summary(info)
	}
	region, instanceID, isDrain := drain.ParseOperationID(id)
	if !isDrain || IsOpen(info) && summary.Phase != core.Running {
		return summary, nil
	}
	reports, err := t.Drains(ctx, region, []string{instanceID})
	if report, known := reports[instanceID]; known && (!report.Phase.Closed() || info == nil || report.Since.After(summary.Since)) {
		summary = report.Summary(region)
	}
	return summary, err
}
