package client

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/remote"
)

const (
	submitTimeout = 2 * time.Minute
	// waitTimeout bounds one attempt. The next goes on from its last heartbeat, so a wait has no limit.
	waitTimeout = 24 * time.Hour
	// heartbeatTimeout outlasts a poll that gets no answer.
	heartbeatTimeout = time.Minute
	longestBackoff   = 10 * time.Second
)

// WorkflowOperation is an [Operation] for use in a Temporal workflow. It is plain data, so it can be
// passed through continue-as-new.
type WorkflowOperation struct {
	Ref Ref `json:"ref"`
}

// StartFromWorkflow is [Client.Submit] for a Temporal workflow, whose worker needs [Client.RegisterActivities].
// The operation is no child: it may be open already, and it goes on if the workflow is cancelled or ends.
//
// It keeps trying while Temporal does not answer. It fails with [ErrInvalid], [ErrNoWorker] or [ErrEncryption].
// If the operation refuses the spec, [WorkflowOperation.Wait] says so.
func StartFromWorkflow(ctx workflow.Context, spec config.Spec) (*WorkflowOperation, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, remote.Classify(ErrInvalid, err)
	}
	ctx = withRetries(ctx, workflow.ActivityOptions{StartToCloseTimeout: submitTimeout})
	var result activityResult
	err = workflow.ExecuteActivity(ctx, submitActivity, json.RawMessage(text)).Get(ctx, &result)
	if err != nil {
		return nil, err
	}
	if result.Error != nil {
		return nil, result.Error.restore(result.Status)
	}
	return &WorkflowOperation{Ref: result.Ref}, nil
}

// Wait is [Operation.Wait] for a workflow, and returns the same errors. It waits out an outage of any length.
//
// With [ErrHalted], the status has the reason and the remedy. Call Wait again to go on waiting while a
// person answers. It returns at the next halt, or at the outcome.
func (op *WorkflowOperation) Wait(ctx workflow.Context) (Status, error) {
	ctx = withRetries(ctx, workflow.ActivityOptions{StartToCloseTimeout: waitTimeout, HeartbeatTimeout: heartbeatTimeout})
	var result activityResult
	err := workflow.ExecuteActivity(ctx, waitActivity, op.Ref).Get(ctx, &result)
	if err != nil {
		return Status{}, err
	}
	op.Ref = result.Ref
	if result.Error != nil {
		return result.Status, result.Error.restore(result.Status)
	}
	return result.Status, nil
}

// withRetries replaces the caller's activity options, except for the task queue.
func withRetries(ctx workflow.Context, options workflow.ActivityOptions) workflow.Context {
	options.RetryPolicy = &temporal.RetryPolicy{MaximumInterval: longestBackoff}
	return workflow.WithActivityOptions(ctx, options)
}
