package client

import (
	"context"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/activity"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/internal/core"
)

// These names are in the histories of users' workflows, so they never change.
const (
	submitActivity = "interlock.Submit"
	waitActivity   = "interlock.Wait"
)

// activityPollInterval is longer than a person's, since a workflow may wait for days.
const activityPollInterval = time.Second

// RegisterActivities adds to your own Temporal worker the activities that [StartFromWorkflow] needs.
func (c *Client) RegisterActivities(registry temporalworker.ActivityRegistry) {
	registry.RegisterActivityWithOptions(c.submitForWorkflow, activity.RegisterOptions{Name: submitActivity})
	registry.RegisterActivityWithOptions(c.waitForWorkflow, activity.RegisterOptions{Name: waitActivity})
}

func (c *Client) submitForWorkflow(ctx context.Context, text json.RawMessage) (activityResult, error) {
	spec, err := parseSpec(text)
	if err != nil {
		return resultOf(Ref{}, Status{}, err)
	}
	// Each attempt has the same request id, so that a retry does not run the operation again.
	info := activity.GetInfo(ctx)
	requestID := info.WorkflowExecution.RunID + "/" + core.Digest(info.ActivityID)
	op, err := c.Submit(ctx, spec, requestID)
	if err != nil {
		return resultOf(Ref{}, Status{}, err)
	}
	return resultOf(op.ref, Status{}, nil)
}

func (c *Client) waitForWorkflow(ctx context.Context, ref Ref) (activityResult, error) {
	// An earlier attempt may have read a receipt, or a run, that is gone by now.
	if activity.HasHeartbeatDetails(ctx) {
		var reached Ref
		if err := activity.GetHeartbeatDetails(ctx, &reached); err != nil {
			return activityResult{}, err
		}
		ref = reached
	}
	op := c.forOneWait().Resume(ref)
	op.onPoll = func() { activity.RecordHeartbeat(ctx, op.ref) }
	status, err := op.Wait(ctx)
	return resultOf(op.ref, status, err)
}

// forOneWait returns a client that hears no other operation's answers. On a busy worker
// those never stop, and a stuck workflow would never be reported.
func (c *Client) forOneWait() *Client {
	return &Client{temporal: c.temporal, onOutage: c.onOutage, polls: c.polls, pollInterval: activityPollInterval}
}
