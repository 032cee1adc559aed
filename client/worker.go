package client

import (
	"context"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/remote"
)

// workerTrust is how long a passed check holds, so that many requests in a row need only one.
const workerTrust = 30 * time.Second

// CheckWorker returns nil if a worker serves the task queue, and it and the client can read each other's data.
// Otherwise the error is [ErrNoWorker] or [ErrEncryption], unless Temporal does not answer.
//
// The client makes this check before it sends anything, so that nothing starts at some surprising later time.
func (c *Client) CheckWorker(ctx context.Context) error {
	if err := c.findWorker(ctx); err != nil {
		c.workerFound.Store(nil)
		return err
	}
	c.workerFound.Store(new(time.Now()))
	return nil
}

// requireWorker is CheckWorker, unless that has just passed.
func (c *Client) requireWorker(ctx context.Context) error {
	found := c.workerFound.Load()
	if found != nil && time.Since(*found) < workerTrust {
		return nil
	}
	return c.CheckWorker(ctx)
}

func (c *Client) findWorker(ctx context.Context) error {
	// One that has only just started needs a moment to be listed.
	const tries = 10
	for range tries {
		workers, err := c.temporal.Workers(ctx)
		if err != nil {
			return err
		}
		if len(workers) > 0 {
			return agreeOnEncryption(c.keyIDs, workers)
		}
		sleep(ctx, pollInterval)
	}
	const message = "no worker serves the task queue %q in the namespace %q%s\nStart one with `interlock worker`."
	return remote.Errorf(ErrNoWorker, message, c.temporal.TaskQueue, c.temporal.Namespace, c.temporal.At())
}

// requireKeys is requireWorker for a control that has to be stored even while no worker runs.
func (c *Client) requireKeys(ctx context.Context) error {
	err := c.requireWorker(ctx)
	if errors.Is(err, ErrEncryption) {
		return err
	}
	return nil
}
