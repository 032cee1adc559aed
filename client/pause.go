package client

import (
	"context"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Pause holds the voluntary disruption of one operation, or with the id "" that of all, at the next safe point.
// The pause is in force when it returns, even if no worker is running. Spot warnings and lifecycle hooks go on.
func (c *Client) Pause(ctx context.Context, id, reason string) error {
	if strings.TrimSpace(reason) == "" || reason == core.ReasonPlaceholder {
		return remote.Errorf(ErrInvalid, "a pause needs a reason, for whoever finds it")
	}
	if err := c.mayPause(ctx, id); err != nil {
		return err
	}
	_, err := remote.Call(ctx, c.temporal, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.temporal.Pause(ctx, core.Control{Operation: id, Reason: reason, By: c.by})
	})
	return err
}

// mayPause catches a mistyped id or task queue, since a pause that holds nothing would look like any other.
func (c *Client) mayPause(ctx context.Context, id string) error {
	if err := c.requireKeys(ctx); err != nil {
		return err
	}
	if id == "" {
		return c.requireInstallation(ctx)
	}
	if !core.IsOperationID(id) {
		return remote.Errorf(ErrInvalid, "%.200q is not the id of an operation", id)
	}
	if _, found := c.unfollowed(ctx, id); found {
		return nil
	}
	_, err := c.describe(ctx, &remote.Run{ID: id})
	return withID(id, err)
}

// requireInstallation is requireWorker for a task queue whose workers may be down.
func (c *Client) requireInstallation(ctx context.Context) error {
	noWorker := c.requireWorker(ctx)
	if noWorker == nil {
		return nil
	}
	open, err := remote.Call(ctx, c.temporal, c.temporal.ListOpen)
	if err != nil || len(open) > 0 {
		return err
	}
	return noWorker
}

// Unpause ends the pause of one operation, or with the id "" the pause of all, and returns the pauses that are left.
// If there is no such pause, it sends nothing and reports false.
func (c *Client) Unpause(ctx context.Context, id string) (ended bool, left []Pause, err error) {
	if err := c.requireWorker(ctx); err != nil {
		return false, nil, err
	}
	pauses, err := remote.Call(ctx, c.temporal, c.temporal.Pauses)
	if _, paused := pauses.Of(id); err != nil || !paused {
		return false, pauses, err
	}
	pauses, err = remote.Call(ctx, c.temporal, func(ctx context.Context) (core.Pauses, error) {
		if err := c.temporal.Resume(ctx, core.Control{Operation: id, By: c.by}); err != nil {
			return nil, err
		}
		return c.temporal.Pauses(ctx)
	})
	return err == nil, pauses, err
}

// pauseStatus is the status of a pause's row in a listing.
func (c *Client) pauseStatus(ctx context.Context, id string) (Status, error) {
	summary, err := remote.Call(ctx, c.temporal, func(ctx context.Context) (Summary, error) { return c.temporal.Current(ctx, id) })
	if err != nil {
		return Status{}, err
	}
	if summary.Phase.Closed() {
		return core.NewStatus(summary, ""), nil
	}
	return core.NewStatus(summary, core.Pauses{summary.Pause}.Verdict(summary.Pause.Operation).Awaits), nil
}
