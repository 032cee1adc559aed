package client

import (
	"context"
	"errors"
	"reflect"

	"go.temporal.io/api/workflow/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Status returns where an operation stands, whatever its phase. It starts and changes nothing.
//
// If Temporal answers and no worker does, it returns the summary that the operation last published, with [ErrUnreachable].
func (c *Client) Status(ctx context.Context, id string) (Status, error) {
	if core.IsPauseID(id) {
		return c.pauseStatus(ctx, id)
	}
	if err := c.stuckShard(ctx, id); err != nil {
		return Status{}, err
	}
	report, found := c.unfollowed(ctx, id)
	if found {
		return drainStatus(id, report), nil
	}
	status, err := c.read(ctx, &remote.Run{ID: id})
	stuck, isStuck := errors.AsType[*StuckError](err)
	if isStuck {
		return stuck.Status, nil // The status says it all.
	}
	return status, err
}

// Watch calls onStatus with what [Client.Status] would return, and again whenever its summary or its progress changes.
// It returns nil when the operation ends. If onEvent is not nil, it is given each new event.
func (c *Client) Watch(ctx context.Context, id string, onStatus func(Status), onEvent func(Event)) error {
	if err := c.stuckShard(ctx, id); err != nil {
		return err
	}
	report, found := c.unfollowed(ctx, id)
	if found && report.Phase.Closed() {
		onStatus(drainStatus(id, report))
		return nil
	}
	run, err := c.open(ctx, id)
	if err != nil {
		return err
	}
	shown, err := c.read(ctx, run)
	if shown.ID != "" {
		onStatus(shown)
	}
	if err != nil {
		return err
	}
	op := c.follow(run)
	op.ref.Seq = shown.Seq
	op.OnEvent = onEvent
	return op.Until(ctx, func(status Status) bool {
		if status.Summary != shown.Summary || !reflect.DeepEqual(status.Progress, shown.Progress) {
			onStatus(status)
		}
		shown = status
		return status.Phase.Closed()
	})
}

// read returns a workflow's status. With an error it is zero, unless only the worker is missing.
func (c *Client) read(ctx context.Context, run *remote.Run) (Status, error) {
	info, err := c.describe(ctx, run)
	if err != nil {
		return Status{}, withID(run.ID, err)
	}
	status, err := c.askWorker(ctx, run)
	if errors.Is(err, ErrUnreachable) {
		return core.NewStatus(remote.Summary(info), "This is how it last stood: no worker is there to say more."), err
	}
	if err != nil {
		return Status{}, err
	}
	return status, nil
}

func (c *Client) askWorker(ctx context.Context, run *remote.Run) (Status, error) {
	if err := c.CheckWorker(ctx); err != nil {
		return Status{}, err
	}
	status, err := c.poll(ctx, run)
	if err == nil && isDrain(run.ID) && status.Phase == Running {
		return c.informed(ctx, run)
	}
	return status, err
}

func (c *Client) describe(ctx context.Context, run *remote.Run) (*workflow.WorkflowExecutionInfo, error) {
	return remote.Call(ctx, c.temporal, func(ctx context.Context) (*workflow.WorkflowExecutionInfo, error) {
		return c.temporal.Describe(ctx, run)
	})
}

// List returns every operation that Temporal still has in the namespace, in order of id.
// It needs no worker, and may lag a little.
func (c *Client) List(ctx context.Context) ([]Listed, error) {
	listed, err := c.temporal.List(ctx)
	return listed, c.temporal.Explain(ctx, err)
}
