package remote

import (
	"context"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/internal/core"
)

// memoValue is where a World workflow keeps its fact, so that reading it needs no worker.
const memoValue = "value"

// Record returns the value of one fact about the task queue's world. It records the given one if there is none, or if told to replace it.
func (t Temporal) Record(ctx context.Context, fact, value string, replace bool) (string, error) {
	id := "world/" + t.TaskQueue + "/" + fact
	recorded, err := t.recorded(ctx, id)
	if err != nil || recorded == value || recorded != "" && !replace {
		return recorded, err
	}
	options := t.Options(id)
	options.Memo, options.StaticSummary = map[string]any{memoValue: value}, "What Interlock's operations are in"
	if recorded != "" {
		options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	}
	if _, err := t.Client.ExecuteWorkflow(ctx, options, core.WorkflowWorld); err != nil {
		return "", err
	}
	// Another worker may have been first.
	return t.recorded(ctx, id)
}

func (t Temporal) recorded(ctx context.Context, id string) (value string, err error) {
	info, err := t.Describe(ctx, &Run{ID: id})
	if err != nil || !IsOpen(info) {
		return "", IgnoreNotFound(err)
	}
	err = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[memoValue], &value)
	return value, err
}
