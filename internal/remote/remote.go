// Package remote speaks to Interlock's workflows through a Temporal client, for
// package client and for the activities by which one workflow reaches another.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// ErrNotFound is returned for a workflow that Temporal does not have, or that
// had to be open and is not.
var ErrNotFound = errors.New("no such operation")

// taskTimeout bounds how long a workflow stays with a worker that died while deciding for it.
const taskTimeout = 5 * time.Second

// controlsHelp is for an operator who has only the Web UI at hand.
const controlsHelp = "The workflow stays Running while the operation is halted. " +
	"Current Details has its phase, its recent events, and a payload to paste for each thing that you can do from here."

// Temporal is one namespace, and the task queue that Interlock's workers serve there.
type Temporal struct {
	Client    client.Client
	Namespace string
	TaskQueue string
	// Address is only for messages, and may be empty.
	Address string
	// Answers may be nil.
	Answers *Answers
}

// Options are those with which every workflow of Interlock starts.
func (t Temporal) Options(id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: id, TaskQueue: t.TaskQueue, WorkflowTaskTimeout: taskTimeout}
}

// DrainOptions are Options for a drain shard or a budget.
func (t Temporal) DrainOptions(id string) client.StartWorkflowOptions {
	options := t.Options(id)
	options.TaskQueue += core.DrainQueueSuffix
	options.StaticSummary = "A part of Interlock's drain"
	return options
}

// homeQueue is the task queue of the installation that a workflow belongs to.
func homeQueue(info *workflow.WorkflowExecutionInfo) string {
	switch info.GetType().GetName() {
	case core.WorkflowDrainShardV2, core.WorkflowBudget:
		return strings.TrimSuffix(info.GetTaskQueue(), core.DrainQueueSuffix)
	}
	return info.GetTaskQueue()
}

func (t Temporal) operationOptions(id, kind string) client.StartWorkflowOptions {
	options := t.Options(id)
	options.StaticSummary, options.StaticDetails = "A "+kind+" operation of Interlock", controlsHelp
	return options
}

// Run follows one workflow through continue-as-new, and not into a later
// workflow with the same id. With no RunID it is whichever is the latest.
type Run struct{ ID, RunID string }

// Apply starts an operation or updates it, whichever is due. Either way the
// request earns a receipt.
func (t Temporal) Apply(ctx context.Context, apply core.Apply) (*Run, error) {
	var payload map[string]json.RawMessage
	err := json.Unmarshal(apply.Spec, &payload)
	if err != nil {
		return nil, fmt.Errorf("encode the spec: %w", err)
	}
	for key, value := range map[string]string{"requestId": apply.RequestID, "requestedBy": apply.By, "approvedBy": apply.ApprovedBy} {
		if value != "" {
			payload[key], _ = json.Marshal(value) // Any text can be encoded.
		}
	}
	run, err := t.Client.SignalWithStartWorkflow(ctx, apply.ID, core.SignalApply, payload, t.operationOptions(apply.ID, apply.Kind), apply.Kind, apply.Spec)
	if err != nil {
		return nil, err
	}
	return &Run{ID: apply.ID, RunID: run.GetRunID()}, nil
}

// StartUnlessOpen starts an operation, and leaves one that is running with the spec that it has.
func (t Temporal) StartUnlessOpen(ctx context.Context, spec config.Spec) error {
	_, err := t.Client.ExecuteWorkflow(ctx, t.operationOptions(spec.ID(), spec.Kind()), spec.Kind(), spec)
	return err
}

// Ping returns nil if Temporal serves the task queue. Its health check would not do: that names
// no namespace, so Temporal Cloud refuses it to a client with an API key.
func (t Temporal) Ping(ctx context.Context) error {
	_, err := t.Client.DescribeTaskQueue(ctx, t.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err
}

// IsOpen reports whether what Describe returned is of a workflow that runs.
func IsOpen(info *workflow.WorkflowExecutionInfo) bool {
	return info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// Signal sends to an open workflow.
func (t Temporal) Signal(ctx context.Context, id, signal string, payload any) error {
	return notFound(t.Client.SignalWorkflow(ctx, id, "", signal, payload))
}

// Describe returns what Temporal itself knows of a workflow, and moves run on to its current run.
func (t Temporal) Describe(ctx context.Context, run *Run) (*workflow.WorkflowExecutionInfo, error) {
	described, err := t.describe(ctx, run)
	return described.GetWorkflowExecutionInfo(), err
}

func (t Temporal) describe(ctx context.Context, run *Run) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	for {
		described, err := t.Client.DescribeWorkflowExecution(ctx, run.ID, run.RunID)
		if err != nil {
			return nil, notFound(err)
		}
		info := described.GetWorkflowExecutionInfo()
		run.RunID = info.GetExecution().GetRunId()
		if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
			return described, nil
		}
		last, err := t.Client.GetWorkflowHistory(ctx, run.ID, run.RunID, false, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT).Next()
		if err != nil {
			return nil, notFound(err)
		}
		run.RunID = last.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
	}
}

// Status asks an operation for its status. Only a worker can answer, unless the workflow is stuck or was terminated.
func (t Temporal) Status(ctx context.Context, run *Run) (core.Status, error) {
	described, err := t.describe(ctx, run)
	if err != nil {
		return core.Status{}, err
	}
	info := described.GetWorkflowExecutionInfo()
	if isStuck(described) {
		return core.NewStatus(stuckSummary(info), stuckRemedy), nil
	}
	// One that was terminated would answer as it last stood, if it ever ran at all.
	if summary := Summary(info); summary.Reason == core.WorkflowEnded {
		return core.NewStatus(summary, "Its resources are as it left them. Apply the spec again to take them back."), nil
	}
	request := client.QueryWorkflowWithOptionsRequest{WorkflowID: run.ID, RunID: run.RunID, QueryType: core.QueryStatus}
	return queryAt[core.Status](ctx, t, revisionOf(described), request)
}

// published is the summary that a workflow last gave of itself.
func published(info *workflow.WorkflowExecutionInfo) core.Summary {
	summary := core.Summary{
		ID: info.GetExecution().GetWorkflowId(), Kind: kindOf(info),
		Phase: core.Running, Message: "no worker has taken it yet", Since: info.GetStartTime().AsTime(),
	}
	if memo := info.GetMemo().GetFields()[core.MemoSummary]; memo != nil {
		if err := converter.GetDefaultDataConverter().FromPayload(memo, &summary); err != nil {
			summary.Message = "its summary cannot be read: " + err.Error()
		}
	}
	return summary
}

// Summary reads an operation's summary from what Temporal lists about it.
func Summary(info *workflow.WorkflowExecutionInfo) core.Summary {
	if hasProblems(info) {
		return stuckSummary(info)
	}
	return unlessEnded(published(info), info)
}

// unlessEnded corrects the summary of a workflow that Temporal ended, which had no chance to say so.
func unlessEnded(summary core.Summary, info *workflow.WorkflowExecutionInfo) core.Summary {
	how := map[enums.WorkflowExecutionStatus]string{
		enums.WORKFLOW_EXECUTION_STATUS_TERMINATED: "was terminated",
		enums.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:  "timed out",
	}[info.GetStatus()]
	if how != "" {
		summary.Phase, summary.Reason, summary.Since = core.Failed, core.WorkflowEnded, info.GetCloseTime().AsTime()
		summary.Message = "its workflow " + how + " in Temporal"
	}
	return summary
}

// Events returns an operation's audit trail after a given event, across its
// runs, as far back as Temporal has kept them.
func (t Temporal) Events(ctx context.Context, run Run, after int) ([]core.Event, error) {
	events, runID := []core.Event{}, run.RunID
	for {
		trail, err := query[core.Trail](ctx, t, client.QueryWorkflowWithOptionsRequest{WorkflowID: run.ID, RunID: runID, QueryType: core.QueryHistory, Args: []any{after}})
		if errors.Is(err, ErrNotFound) && runID != run.RunID {
			return events, nil
		}
		if err != nil {
			return nil, err
		}
		if events, runID = append(trail.Events, events...), trail.PreviousRunID; runID == "" {
			return events, nil
		}
	}
}

func notFound(err error) error {
	var missing *serviceerror.NotFound
	if errors.As(err, &missing) {
		return ErrNotFound
	}
	return err
}
