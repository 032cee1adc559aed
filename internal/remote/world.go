package remote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// memoValue is where a World workflow keeps its fact, so that reading it needs no worker.
const memoValue = "value"

// Record returns the value of one fact about the task queue's world. It records the given one if there is none, or if told to replace it.
func (t Temporal) Record(ctx context.Context, fact, value string, replace bool) (string, error) {
	recorded, err := t.Recorded(ctx, fact)
	if err != nil || recorded == value || recorded != "" && !replace {
		return recorded, err
	}
	options := t.Options(t.factID(fact))
	options.Memo, options.StaticSummary = map[string]any{memoValue: value}, "What Interlock's operations are in"
	if recorded != "" {
		options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	}
	if _, err := t.Client.ExecuteWorkflow(ctx, options, core.WorkflowWorld); err != nil {
		return "", err
	}
	// Another worker may have been first.
	return t.Recorded(ctx, fact)
}

func (t Temporal) factID(fact string) string { return "world/" + t.TaskQueue + "/" + fact }

// Recorded returns the value of a fact, or "" if there is none.
func (t Temporal) Recorded(ctx context.Context, fact string) (value string, err error) {
	info, err := t.Describe(ctx, &Run{ID: t.factID(fact)})
	if err != nil || !IsOpen(info) {
		return "", IgnoreNotFound(err)
	}
	err = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[memoValue], &value)
	return value, err
}

// dryRunID is the id of the workflow that marks a namespace as a dry run's. It names no task queue, since they all share their operations' ids.
const dryRunID = "world/dry-run"

// MarkDryRun gives the namespace to dry runs for good.
func (t Temporal) MarkDryRun(ctx context.Context) error {
	options := t.Options(dryRunID)
	options.StaticSummary = "Only dry runs may use this namespace"
	_, err := t.Client.ExecuteWorkflow(ctx, options, core.WorkflowWorld)
	return err
}

// MarkedDryRun reports whether that was done.
func (t Temporal) MarkedDryRun(ctx context.Context) (bool, error) {
	info, err := t.Describe(ctx, &Run{ID: dryRunID})
	return IsOpen(info), IgnoreNotFound(err)
}

// HasWorkflows reports whether Interlock has open workflows in the namespace, on any task queue. Every worker opens one.
func (t Temporal) HasWorkflows(ctx context.Context) (bool, error) {
	types := strings.Join(slices.Concat(config.Kinds(), helperTypes, []string{core.WorkflowPresence}), "', '")
	query := fmt.Sprintf("WorkflowType IN ('%s') AND ExecutionStatus = 'Running'", types)
	page, err := t.Client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 1})
	return len(page.GetExecutions()) > 0, err
}
