package client

import (
	"context"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

const (
	// pollInterval is how often an operation is asked for changes.
	pollInterval = 200 * time.Millisecond
	// pollsPerSecond is shared by all the operations that one client follows. It limits the rate and not
	// the number under way, so that one that is slow to answer holds up no other.
	pollsPerSecond = 40
	// outageTimeout lets a wait outlast a restart of Temporal or of the worker.
	outageTimeout = time.Minute
	// proofOfLife is how often an operation that has not changed is asked all the same, which needs a worker.
	proofOfLife = 20 * time.Second
	// stuckTimeout lets a wait outlast a workflow task that two workers in a row have died with.
	stuckTimeout = 10 * time.Second
)

// poll reads an operation's status once, and moves run on to its current run. With a *StuckError there is a status too.
func (c *Client) poll(ctx context.Context, run *remote.Run) (Status, error) {
	// Wait would fail ahead of a deadline that it cannot meet, which would read as an outage.
	if !sleep(ctx, c.polls.Reserve().Delay()) {
		return Status{}, ctx.Err()
	}
	status, err := remote.Call(ctx, c.temporal, func(ctx context.Context) (Status, error) {
		return c.temporal.Status(ctx, run)
	})
	if status.Reason == core.WorkflowStuck {
		return status, &StuckError{Status: status}
	}
	if err == nil {
		c.answered.Store(new(time.Now()))
	}
	return status, withID(run.ID, err)
}

// isTransient reports whether a failure to read a status is worth waiting out, for a wait that began at some time.
// While other operations answer, the worker is only busy.
func (c *Client) isTransient(err error, began time.Time) bool {
	// The time before the wait does not count, since the client may have been idle.
	silence := time.Since(began)
	answered := c.answered.Load()
	if answered != nil {
		silence = min(silence, time.Since(*answered))
	}
	if isStuck(err) {
		return silence <= stuckTimeout
	}
	return errors.Is(err, ErrUnreachable) && silence <= outageTimeout
}

// stuck returns an error only if a workflow is stuck. Any other trouble is met again by whatever the caller does next.
func (c *Client) stuck(ctx context.Context, id string) error {
	_, err := remote.Call(ctx, c.temporal, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.temporal.Stuck(ctx, id)
	})
	problem, stuck := errors.AsType[*core.Problem](err)
	if !stuck {
		return nil
	}
	summary := Summary{ID: id, Phase: Halted, Reason: problem.Reason, Message: problem.Message}
	return &StuckError{Status: core.NewStatus(summary, problem.Remedy)}
}

func isStuck(err error) bool { return errors.As(err, new(*StuckError)) }

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
