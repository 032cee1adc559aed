package client

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Confirm returns nil once the operation has accepted the spec that [Client.Submit] stored.
// The error is [ErrRefused], [ErrEnded], or a [*PendingError] after which Confirm may be called again.
func (op *Operation) Confirm(ctx context.Context) error {
	if op.ref.Accepted || op.ref.RequestID == "" {
		return nil
	}
	receipt, err := op.receipt(ctx, op.ref.RequestID)
	// A worker reads the spec before any request, and may not allow it.
	if err != nil && op.ref.OwnSpec && refusedSpec(op.latest) {
		return Outcome(op.latest)
	}
	if err != nil {
		return err
	}
	if !receipt.Accepted {
		return &RefusedError{ID: op.ID(), Message: receipt.Message}
	}
	op.ref.Accept(receipt)
	return nil
}

// request sends a control, and returns once the operation has accepted it.
func (op *Operation) request(ctx context.Context, signal string, control core.Control) error {
	requestID, err := op.signal(ctx, signal, control)
	if err != nil {
		return err
	}
	op.ref.RequestID = requestID
	return op.Confirm(ctx)
}

// signal stores a control under a new request id.
func (op *Operation) signal(ctx context.Context, signal string, control core.Control) (requestID string, err error) {
	control.RequestID = rand.Text()
	if control.By == "" {
		control.By = op.client.by
	}
	err = op.client.temporal.Control(ctx, op.ID(), signal, control)
	if errors.Is(err, ErrNotFound) {
		ended := remote.Errorf(ErrEnded, "%s has ended; apply its spec to start it again", op.ID())
		return "", remote.Classify(ErrRefused, ended)
	}
	return control.RequestID, err
}

// receipt waits for the operation to answer a request.
func (op *Operation) receipt(ctx context.Context, requestID string) (Receipt, error) {
	began := time.Now()
	onOutage := op.client.onOutage
	// An operation reads its controls between steps, and a step may be slow.
	for deadline := began.Add(outageTimeout); time.Now().Before(deadline); sleep(ctx, op.client.pollInterval) {
		err := op.poll(ctx)
		if err != nil && ctx.Err() != nil {
			return Receipt{}, &PendingError{ID: op.ID(), Err: ctx.Err()}
		}
		// A worker that is frozen or cut off still takes queries, so silence does not show that no other would answer.
		if op.isTransient(err, began) {
			if onOutage != nil && errors.Is(err, ErrUnreachable) {
				onOutage(op.ID(), err)
				onOutage = nil
			}
			deadline = time.Now().Add(outageTimeout)
			continue
		}
		if err != nil {
			return Receipt{}, &PendingError{ID: op.ID(), Err: err}
		}
		receipt, answered := op.latest.Receipt(requestID)
		if answered {
			return receipt, nil
		}
		if op.latest.Phase.Closed() {
			return Receipt{}, remote.Errorf(ErrEnded, "%s ended before it read the request: %s", op.ID(), op.latest.Message)
		}
	}
	return Receipt{}, &PendingError{ID: op.ID()}
}
