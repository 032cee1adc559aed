package remote

import (
	"context"
	"fmt"

	"go.temporal.io/api/workflow/v1"

	"github.com/interlock-ops/interlock/internal/core"
)

func (t Temporal) presenceID(identity string) string {
	return "worker/" + t.TaskQueue + "/" + core.Digest(identity)
}

// BePresent keeps a worker's Presence workflow open for another core.PresenceTimeout.
func (t Temporal) BePresent(ctx context.Context, identity string) error {
	// Workers of the first release do not know this workflow, and do not poll the drain's task queue.
	options := t.DrainOptions(t.presenceID(identity))
	if t.Client.RecordActivityHeartbeatByID(ctx, t.Namespace, options.ID, "", core.PresenceActivityID) == nil {
		return nil
	}
	options.StaticSummary = "It is open while one of Interlock's workers is running"
	_, err := t.Client.ExecuteWorkflow(ctx, options, core.WorkflowPresence)
	return err
}

// IsPresent reports whether a worker has done that lately.
func (t Temporal) IsPresent(ctx context.Context, identity string) (bool, error) {
	info, err := t.Describe(ctx, &Run{ID: t.presenceID(identity)})
	return IsOpen(info), IgnoreNotFound(err)
}

// OpenWorkflows returns the set of the ids of all that are open on the installation's task queues. It is never nil.
func (t Temporal) OpenWorkflows(ctx context.Context) (map[string]bool, error) {
	infos, err := t.workflows(ctx, fmt.Sprintf("TaskQueue IN (%q, %q) AND ExecutionStatus = 'Running'", t.TaskQueue, t.TaskQueue+core.DrainQueueSuffix))
	ids := map[string]bool{}
	for _, info := range infos {
		ids[info.GetExecution().GetWorkflowId()] = true
	}
	return ids, err
}

// PendingActivities returns those of a workflow, and moves run on to its current run. One that is not open has none.
func (t Temporal) PendingActivities(ctx context.Context, run *Run) ([]*workflow.PendingActivityInfo, error) {
	described, err := t.describe(ctx, run)
	if !IsOpen(described.GetWorkflowExecutionInfo()) {
		return nil, IgnoreNotFound(err)
	}
	return described.GetPendingActivities(), nil
}

// FailActivity ends an activity in its worker's place, unless it has ended.
func (t Temporal) FailActivity(ctx context.Context, run Run, activityID string, cause error) error {
	return IgnoreNotFound(notFound(t.Client.CompleteActivityByID(ctx, t.Namespace, run.ID, run.RunID, activityID, nil, cause)))
}
