package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// pageTimeout bounds one page of a listing.
const pageTimeout = 15 * time.Second

// Listed is an operation's latest workflow, as Temporal lists it. That needs no worker, and may lag.
type Listed struct {
	core.Summary
	TaskQueue string
}

// List returns every operation that Temporal still has, in order of id.
func (t Temporal) List(ctx context.Context) ([]Listed, error) {
	return t.list(ctx, "ExecutionStatus != 'ContinuedAsNew'")
}

// ListOpen returns the open operations of the task queue, and the drains that have lately lost work, in order of id.
func (t Temporal) ListOpen(ctx context.Context) (open []core.Summary, err error) {
	listed, err := t.list(ctx, "ExecutionStatus = 'Running'")
	for _, operation := range listed {
		if operation.TaskQueue == t.TaskQueue {
			open = append(open, operation.Summary)
		}
	}
	return open, err
}

// Terminated returns the ids of the task queue's operations of one kind whose latest workflow was ended by Temporal.
func (t Temporal) Terminated(ctx context.Context, kind string) (ids []string, err error) {
	infos, err := t.workflows(ctx, fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus IN ('Terminated', 'TimedOut')", kind))
	if err != nil {
		return nil, err
	}
	for _, info := range infos {
		id := info.GetExecution().GetWorkflowId()
		if info.GetTaskQueue() != t.TaskQueue || slices.Contains(ids, id) {
			continue
		}
		latest, err := t.Describe(ctx, &Run{ID: id})
		if IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil && Summary(latest).Reason == core.WorkflowEnded {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// helperTypes are the lasting workflows that are no operations. Each has a row only while it is stuck.
var helperTypes = []string{
	core.WorkflowDrainShard, core.WorkflowDrainShardV2, core.WorkflowBudget, core.WorkflowWebhook, core.WorkflowUnreadable, core.WorkflowWorld,
	core.WorkflowReleaseRecord, core.WorkflowPause, core.WorkflowAudit,
}

func isOperation(info *workflow.WorkflowExecutionInfo) bool {
	return slices.Contains(config.Kinds(), info.GetType().GetName())
}

func (t Temporal) list(ctx context.Context, condition string) (listed []Listed, err error) {
	const query = "(WorkflowType IN ('%s') AND %s) OR (WorkflowType IN ('%s') AND ExecutionStatus = 'Running')"
	infos, err := t.workflows(ctx, fmt.Sprintf(query, strings.Join(config.Kinds(), "', '"), condition, strings.Join(helperTypes, "', '")))
	if err != nil {
		return nil, err
	}
	stuck, err := t.stuckAmong(ctx, infos)
	if err != nil {
		return nil, err
	}

	latest := map[string]Listed{}
	for i, info := range infos {
		id, summary := info.GetExecution().GetWorkflowId(), published(info)
		switch {
		case stuck[i]:
			latest[id] = Listed{stuckSummary(info), homeQueue(info)}
		// One that forwards to the right id would show its operation twice.
		case isOperation(info) && summary.ID == id:
			latest[id] = Listed{unlessEnded(summary, info), homeQueue(info)}
		case kindOf(info) == core.WorkflowPause:
			rows, err := pauseRows(info)
			if err != nil {
				return nil, err
			}
			for _, row := range rows {
				latest[row.ID] = Listed{row, homeQueue(info)}
			}
		}
	}
	if err := addShardRows(infos, latest); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		listed = append(listed, latest[id])
	}
	return listed, nil
}

// workflows returns those that match a query, oldest first.
func (t Temporal) workflows(ctx context.Context, query string) (infos []*workflow.WorkflowExecutionInfo, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		bounded, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := t.Client.ListWorkflow(bounded, request)
		cancel()
		if err != nil {
			return nil, err
		}
		infos = append(infos, page.GetExecutions()...)
		request.NextPageToken = page.GetNextPageToken()
	}
	slices.SortFunc(infos, func(a, b *workflow.WorkflowExecutionInfo) int {
		return a.GetStartTime().AsTime().Compare(b.GetStartTime().AsTime())
	})
	return infos, nil
}

// addShardRows adds the drains of which no open operation says more.
func addShardRows(infos []*workflow.WorkflowExecutionInfo, latest map[string]Listed) error {
	for _, info := range infos {
		if !isShard(info) {
			continue
		}
		rows, err := shardRows(info)
		if err != nil {
			return err
		}
		for _, row := range rows {
			operation, has := latest[row.ID]
			// An operation that waits for its drain repeats the shard, but without the deadline.
			repeats := operation.Phase == core.Waiting && row.Phase == core.Waiting && operation.Reason == row.Reason
			if !has || repeats || operation.Phase.Closed() || operation.Phase == core.Running {
				latest[row.ID] = Listed{row, homeQueue(info)}
			}
		}
	}
	return nil
}
