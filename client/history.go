package client

import (
	"context"

	"github.com/interlock-ops/interlock/internal/remote"
)

// History returns an operation's audit trail, oldest first, as far back as Temporal has kept it.
func (c *Client) History(ctx context.Context, id string) ([]Event, error) {
	if err := c.requireWorker(ctx); err != nil {
		return nil, err
	}
	if err := c.stuck(ctx, id); err != nil {
		return nil, err
	}
	if isDrain(id) {
		return c.drainTrail(ctx, id)
	}
	return c.trail(ctx, id)
}

// trail returns all the events of the latest workflow with an id.
func (c *Client) trail(ctx context.Context, id string) ([]Event, error) {
	events, err := c.events(ctx, remote.Run{ID: id}, 0)
	return events, withID(id, err)
}

func (c *Client) events(ctx context.Context, run remote.Run, after int) ([]Event, error) {
	return remote.Call(ctx, c.temporal, func(ctx context.Context) ([]Event, error) {
		return c.temporal.Events(ctx, run, after)
	})
}
