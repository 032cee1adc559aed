package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
)

// leaseTerm is half the shortest heartbeat timeout, which leaves a write the other half to arrive before another worker can begin.
const leaseTerm = 2 * time.Second

// lease lets an activity write only if Temporal has just said that its attempt still stands.
// The SDK's own heartbeat would not do: it may be put off, and does not tell how it fared.
func lease(ctx context.Context) fence.Guard {
	temporal, token := activity.GetClient(ctx), activity.GetInfo(ctx).TaskToken
	return fence.Lease(leaseTerm, func(ctx context.Context) error {
		if temporal.RecordActivityHeartbeat(ctx, token) != nil {
			return core.Pendingf(core.WorkerLost, "the worker held back a write, since Temporal did not confirm that the step is still its own").Err()
		}
		return nil
	})
}

// fencedClient checks the writes to Temporal, since a stale order to a shard leads to as much as a stale call.
type fencedClient struct{ client.Client }

func (c fencedClient) SignalWorkflow(ctx context.Context, id, runID, signal string, payload any) error {
	if err := fence.Check(ctx); err != nil {
		return err
	}
	return c.Client.SignalWorkflow(ctx, id, runID, signal, payload)
}

func (c fencedClient) SignalWithStartWorkflow(
	ctx context.Context, id, signal string, payload any, options client.StartWorkflowOptions, workflow any, args ...any,
) (client.WorkflowRun, error) {
	if err := fence.Check(ctx); err != nil {
		return nil, err
	}
	return c.Client.SignalWithStartWorkflow(ctx, id, signal, payload, options, workflow, args...)
}

func (c fencedClient) ExecuteWorkflow(ctx context.Context, options client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error) {
	if err := fence.Check(ctx); err != nil {
		return nil, err
	}
	return c.Client.ExecuteWorkflow(ctx, options, workflow, args...)
}
