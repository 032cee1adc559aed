package remote

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// pageTimeout bounds one page of a listing.
const pageTimeout = 15 * time.Second

// Listed is an operation's latest workflow, as Temporal lists it. That needs no worker, and may lag.
type Listed struct {
	model.Summary
	TaskQueue string
}

// List returns every operation that Temporal still has, in order of id.
func (t Temporal) List(ctx context.Context) ([]Listed, error) {
	return t.list(ctx, "ExecutionStatus != 'ContinuedAsNew'")
}

// ListOpen returns the open operations of the task queue, in order of id.
func (t Temporal) ListOpen(ctx context.Context) (open []model.Summary, err error) {
	listed, err := t.list(ctx, "ExecutionStatus = 'Running'")
	for _, operation := range listed {
		if operation.TaskQueue == t.TaskQueue {
			open = append(open, operation.Summary)
		}
	}
	return open, err
}

func (t Temporal) list(ctx context.Context, condition string) (listed []Listed, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType IN ('" + strings.Join(config.Kinds(), "', '") + "') AND " + condition}
	latest, started := map[string]Listed{}, map[string]time.Time{}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		bounded, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := t.Client.ListWorkflow(bounded, request)
		cancel()
		if err != nil {
			return nil, err
		}
		for _, info := range page.GetExecutions() {
			// One that forwards to the right id would show its operation twice.
			id, summary, start := info.GetExecution().GetWorkflowId(), Summary(info), info.GetStartTime().AsTime()
			if summary.ID == id && start.After(started[id]) {
				latest[id], started[id] = Listed{summary, info.GetTaskQueue()}, start
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		listed = append(listed, latest[id])
	}
	return listed, nil
}
