package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Apply starts the operation that a spec names, or gives the spec to the one that is open. It returns once
// the operation has accepted the spec. It is [Client.Submit] followed by [Operation.Confirm].
//
// It is safe to apply the same spec again after any error.
func (c *Client) Apply(ctx context.Context, spec config.Spec) (*Operation, error) {
	op, err := c.Submit(ctx, spec, "")
	if err != nil {
		return nil, err
	}
	if err := op.Confirm(ctx); err != nil {
		return nil, err
	}
	return op, nil
}

// Submit stores a spec in Temporal, and does not wait for the operation to read it. Once it has begun to send,
// it waits for Temporal's answer even if ctx ends. So the context's error means that nothing was sent.
//
// The request id may be empty. A caller that can run twice, such as an activity, gives the same id each time.
// If the latest operation has answered that id, even one that has ended since, Submit returns it and sends nothing.
func (c *Client) Submit(ctx context.Context, spec config.Spec, requestID string) (*Operation, error) {
	apply, err := c.encode(spec)
	if err != nil {
		return nil, err
	}
	if err := c.requireWorker(ctx); err != nil {
		return nil, err
	}
	run, err := c.answeredBy(ctx, apply.ID, requestID)
	if err != nil {
		return nil, err
	}
	apply.RequestID = requestID
	if requestID == "" {
		apply.RequestID = rand.Text()
	}
	if run == nil {
		run, err = c.store(ctx, apply)
	}
	if err != nil {
		return nil, err
	}
	return c.Resume(Ref{ID: run.ID, RunID: run.RunID, RequestID: apply.RequestID, OwnSpec: true}), nil
}

// encode checks a spec as the worker will. One that was built in Go has had no check, and no defaults for its id.
func (c *Client) encode(spec config.Spec) (core.Apply, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return core.Apply{}, remote.Classify(ErrInvalid, err)
	}
	checked, err := parseSpec(text)
	if err != nil {
		return core.Apply{}, err
	}
	if len(c.keyIDs) == 0 {
		err = remote.PlainSecret(checked)
	}
	return core.Apply{Request: core.Request{ID: checked.ID()}, Kind: checked.Kind(), Spec: text, Requester: core.Requester{By: c.by}}, err
}

func parseSpec(text json.RawMessage) (config.Spec, error) {
	spec, err := config.Parse(text, "", "")
	if err != nil {
		return nil, remote.Classify(ErrInvalid, err)
	}
	return spec, nil
}

// answeredBy returns the latest workflow with an id if it has answered a request, and otherwise nil.
func (c *Client) answeredBy(ctx context.Context, id, requestID string) (*remote.Run, error) {
	// An operation shortens a longer id, and its receipt would never be found.
	const longest = 256
	if len(requestID) > longest {
		return nil, remote.Errorf(ErrInvalid, "a request id has at most %d bytes", longest)
	}
	if requestID == "" {
		return nil, nil
	}
	return remote.Call(ctx, c.temporal, func(ctx context.Context) (*remote.Run, error) {
		return c.temporal.AnsweredBy(ctx, core.Request{ID: id, RequestID: requestID})
	})
}

// store sends nothing after an interrupt, but waits for the answer to what it has sent, so that its outcome is known.
func (c *Client) store(ctx context.Context, apply core.Apply) (*remote.Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), remote.CallTimeout)
	defer cancel()
	run, err := c.temporal.Apply(ctx, apply)
	switch {
	case err == nil:
		return run, nil
	case remote.TimedOut(ctx, err):
		const message = "%s may or may not have been applied, since Temporal%s did not answer; it is safe to apply it again"
		return nil, remote.Errorf(ErrUnreachable, message, apply.ID, c.temporal.At())
	default:
		return nil, fmt.Errorf("%s: %w", apply.ID, c.temporal.Explain(ctx, err))
	}
}
