package remote

import (
	"context"
	"strconv"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// Succeeds reports whether a workflow has, since some time, been reset, or taken
// the place of one that was cut short. It then knows nothing of what that one did last.
func (t Temporal) Succeeds(ctx context.Context, id string, since time.Time) (bool, error) {
	described, err := t.Client.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return false, notFound(err)
	}
	current := described.GetWorkflowExecutionInfo()
	if described.GetWorkflowExtendedInfo().GetLastResetTime().AsTime().After(since) {
		return true, nil
	}
	// Only a young workflow depends on listings, which have a small quota and may be down by themselves.
	if !current.GetStartTime().AsTime().After(since) {
		return false, nil
	}
	runs, err := t.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId = " + strconv.Quote(id)})
	for _, run := range runs.GetExecutions() {
		switch status := run.GetStatus(); {
		case run.GetFirstRunId() == current.GetFirstRunId(), run.GetExecution().GetRunId() == current.GetExecution().GetRunId():
		case status == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED, status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		case status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, run.GetCloseTime().AsTime().After(since):
			return true, nil // A listing lags, so one that has just ended may still show as running.
		}
	}
	return false, err
}
