package remote

import (
	"context"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/panics"
)

// A workflow that keeps failing its task cannot say so itself, and goes on showing the
// last status that it published. So its readers ask Temporal, which needs no worker.

const (
	// stuckAttempts is the attempt from which Temporal refuses queries too. A worker's death costs one.
	stuckAttempts = 3
	// reportedProblems is the search attribute that Temporal gives a workflow until its next task succeeds.
	reportedProblems = "TemporalReportedProblems"
	describesAtOnce  = 16

	stuckRemedy = "The worker's log says why, in the lines with this `WorkflowID`.\n" +
		"If it lacks an encryption key, add that key to the end of every worker's key file, and restart them.\n" +
		"If this began with an upgrade, run a release that can replay the workflow.\n" +
		"Temporal then tries again by itself. Do not terminate the workflow, which would lose what it has on record."
)

// Stuck returns a *core.Problem if no worker can take a workflow's next step, as when its history does not replay.
func (t Temporal) Stuck(ctx context.Context, id string) error {
	described, err := t.describe(ctx, &Run{ID: id})
	if err != nil || !isStuck(described) {
		return err
	}
	summary := stuckSummary(described.GetWorkflowExecutionInfo())
	return core.Blockedf(summary.Reason, "%s", summary.Message).WithRemedy(stuckRemedy).Err()
}

// isStuck needs both signs. A signal can restart the count of attempts, and older servers report no problems.
func isStuck(described *workflowservice.DescribeWorkflowExecutionResponse) bool {
	info := described.GetWorkflowExecutionInfo()
	return hasProblems(info) || IsOpen(info) && described.GetPendingWorkflowTask().GetAttempt() >= stuckAttempts
}

func hasProblems(info *workflow.WorkflowExecutionInfo) bool {
	attribute := info.GetSearchAttributes().GetIndexedFields()[reportedProblems]
	if attribute == nil || !IsOpen(info) {
		return false
	}
	var problems []string
	err := converter.GetDefaultDataConverter().FromPayload(attribute, &problems)
	return err != nil || len(problems) > 0
}

func stuckSummary(info *workflow.WorkflowExecutionInfo) core.Summary {
	summary := published(info)
	summary.ID, summary.Phase, summary.Reason = info.GetExecution().GetWorkflowId(), core.Halted, core.WorkflowStuck
	effect := "it does nothing; Temporal keeps its signals"
	if isShard(info) {
		effect = "none of its drains moves; Temporal keeps their notices"
	}
	summary.Message = "the workflow " + summary.ID + " keeps failing its task, so " + effect + " meanwhile"
	return summary
}

// stuckAmong tells which of some listed workflows are stuck. If the listing shows that by itself, a farm
// is spared a call for each fleet. The shards are asked about anyway, since a listing lags and they are urgent.
func (t Temporal) stuckAmong(ctx context.Context, infos []*workflow.WorkflowExecutionInfo) ([]bool, error) {
	listingTells := t.reportsProblems(ctx)
	stuck := make([]bool, len(infos))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(describesAtOnce)
	for i, info := range infos {
		stuck[i] = hasProblems(info)
		if !IsOpen(info) || homeQueue(info) != t.TaskQueue || listingTells && !isShard(info) {
			continue
		}
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			ctx, cancel := context.WithTimeout(ctx, pageTimeout)
			defer cancel()
			described, err := t.describe(ctx, &Run{ID: info.GetExecution().GetWorkflowId()})
			stuck[i] = isStuck(described)
			return IgnoreNotFound(err)
		})
	}
	err := group.Wait()
	return stuck, err
}

// reportsProblems is false if Temporal does not say, which only costs more calls.
func (t Temporal) reportsProblems(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	described, err := t.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: t.Namespace})
	return err == nil && described.GetNamespaceInfo().GetCapabilities().GetReportedProblemsSearchAttribute()
}
