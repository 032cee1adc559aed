package client

import (
	"cmp"
	"context"
	"errors"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

var (
	// errNothingToDo has a control succeed without being sent.
	errNothingToDo = errors.New("nothing to do")
	// errOutlived is for a Drain that ended just as a control came, and left its instance out of service.
	errOutlived = remote.Errorf(ErrEnded, "the operation has just ended, and its drain goes on; try again")
)

// RetryOptions narrow or widen a retry. The zero value retries whatever halt the operation shows.
type RetryOptions struct {
	// HaltID, if set, has the retry refused unless that is the present halt.
	HaltID string
	// Allow permits a Deploy more steps against stuck tasks.
	Allow []config.EscalationStep
}

// Retry has a halted operation try its step again. Like every control, it returns once the operation has
// accepted it, and [Operation.Wait] then gives the outcome.
//
// If the operation has succeeded, or is open and not halted, Retry sends nothing and [Ref.RequestID] is empty.
func (c *Client) Retry(ctx context.Context, id string, options RetryOptions) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalRetry, func(status Status) (core.Control, error) {
		if status.Halt == nil && !status.Phase.Closed() || status.Phase == Succeeded {
			return core.Control{}, errNothingToDo
		}
		return core.Control{HaltID: options.HaltID, Allow: options.Allow}, nil
	})
}

// Waiver is what an override puts on the record.
type Waiver struct {
	// Proof is one of those that the halt lists. It is required.
	Proof Proof
	// Reason says why it is safe to go on without the proof. It is required.
	Reason string
	// HaltID, if set, has the override refused unless that is the present halt.
	HaltID string
	// By takes the place of Options.By.
	By string
}

// Override waives one proof of one halt.
func (c *Client) Override(ctx context.Context, id string, waiver Waiver) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalOverride, func(status Status) (core.Control, error) {
		if status.Halt == nil {
			const message = "%s is %s, so there is no proof to waive"
			return core.Control{}, remote.Errorf(ErrRefused, message, status.ID, status.Phase)
		}
		haltID := cmp.Or(waiver.HaltID, status.Halt.ID)
		return core.Control{HaltID: haltID, Proof: waiver.Proof, Reason: waiver.Reason, By: waiver.By}, nil
	})
}

// Abort ends an operation, and puts the instances of its voluntary drains back in service. A fleet keeps
// running, unmanaged. The outcome of an abort is the phase [Aborted], with [ErrFailed].
//
// If the operation has ended, Abort sends nothing and [Ref.RequestID] is empty.
func (c *Client) Abort(ctx context.Context, id string) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalAbort, func(status Status) (core.Control, error) {
		if status.Phase.Closed() {
			return core.Control{}, errNothingToDo
		}
		return core.Control{}, nil
	})
}

// AbortUnlessBegun is for a caller that gives up waiting. It aborts the operation if that has changed nothing
// yet, and returns as [Operation.Wait] does. Otherwise the error is a [*RefusedError].
// The audit trail shows the occasion, such as "when the wait timed out".
func (op *Operation) AbortUnlessBegun(ctx context.Context, occasion string) (Status, error) {
	if err := op.client.requireKeys(ctx); err != nil {
		return op.latest, err
	}
	control := core.Control{UnlessBegun: true, By: op.client.by + ", " + occasion}
	requestID, err := op.signal(ctx, core.SignalAbort, control)
	if err != nil {
		return op.latest, err
	}
	receipt, err := op.receipt(ctx, requestID)
	if err != nil {
		return op.latest, err
	}
	if !receipt.Accepted {
		return op.latest, &RefusedError{ID: op.ID(), Message: receipt.Message}
	}
	err = op.Until(ctx, func(status Status) bool { return status.Phase.Settled() })
	if err != nil {
		return op.latest, err
	}
	return op.latest, op.outcome()
}

// Answer goes with an approval or a rejection. Both fields are optional.
type Answer struct {
	// Reason is for the audit trail.
	Reason string
	// Version has the answer refused unless that version of a release is the one that asks.
	Version string
}

// Approve lets a release, or a roll after its canary, go on. One that is not waiting for that refuses it.
func (c *Client) Approve(ctx context.Context, id string, answer Answer) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalApprove, answer.compose)
}

// Reject ends such a release or roll. Its outcome is the phase [Failed], with [ErrFailed].
func (c *Client) Reject(ctx context.Context, id string, answer Answer) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalReject, answer.compose)
}

func (a Answer) compose(Status) (core.Control, error) {
	return core.Control{Reason: a.Reason, Version: a.Version}, nil
}

// Scale changes a fleet's capacity, until a spec with another capacity is applied.
func (c *Client) Scale(ctx context.Context, id string, capacity int) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalScale, func(Status) (core.Control, error) {
		return core.Control{Capacity: &capacity}, nil
	})
}

// Adopt has a Fleet operation manage a Spot Fleet or EC2 Fleet that it did not create.
func (c *Client) Adopt(ctx context.Context, id, fleetID string) (*Operation, error) {
	return c.deliver(ctx, id, core.SignalAdopt, func(Status) (core.Control, error) {
		return core.Control{FleetID: fleetID}, nil
	})
}

// Destroy cancels a fleet, drains and terminates its instances, and ends the operation. It asks for no
// confirmation. If no operation with the id is open, the error is [ErrUnmanaged].
func (c *Client) Destroy(ctx context.Context, id string) (*Operation, error) {
	fleet, isFleet := remote.FleetOf(id)
	if !isFleet {
		return nil, remote.Errorf(ErrInvalid, "%q is not of the form fleet/REGION/NAME", id)
	}
	if err := c.requireWorker(ctx); err != nil {
		return nil, err
	}
	op := c.Resume(Ref{ID: id, OwnSpec: true})
	err := op.poll(ctx)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, remote.Classify(ErrUnmanaged, err)
	case err != nil:
		return nil, err
	case op.latest.Phase.Closed():
		return nil, remote.Errorf(ErrUnmanaged, "%s is %s, so it manages no fleet", id, op.latest.Phase)
	}
	if err := op.request(ctx, core.SignalDestroy, core.Control{Name: fleet.Name}); err != nil {
		return nil, err
	}
	return op, nil
}

// composer makes the control that fits the status of its operation.
type composer func(Status) (core.Control, error)

// deliver sends a control, and sends it again to a drain whose operation ended just then.
func (c *Client) deliver(ctx context.Context, id, signal string, compose composer) (*Operation, error) {
	op, err := c.send(ctx, id, signal, compose)
	if errors.Is(err, errOutlived) {
		return c.send(ctx, id, signal, compose)
	}
	return op, err
}

func (c *Client) send(ctx context.Context, id, signal string, compose composer) (*Operation, error) {
	op, err := c.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	control, err := compose(op.latest)
	if err == nil {
		err = op.request(ctx, signal, control)
	}
	switch {
	case err == nil:
		return op, nil
	case c.outlived(ctx, id):
		return nil, errOutlived
	case errors.Is(err, errNothingToDo):
		op.ref.Seq = op.latest.Seq
		return op, nil
	}
	return nil, err
}
