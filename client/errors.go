package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// The outcomes other than success. Test for them with [errors.Is].
var (
	// ErrHalted means that the operation is open, and needs a person or a change in the world.
	ErrHalted = errors.New("halted")
	// ErrFailed means that the operation failed, was aborted, or lost work.
	ErrFailed = errors.New("failed")
	// ErrSuperseded means that the operation was given another spec, or a destroy, before this one had an outcome.
	ErrSuperseded = errors.New("superseded")
	// ErrRefused means that the operation did not take a spec or a control.
	ErrRefused = errors.New("refused")
)

// The reasons why a call has no outcome to report. Test for them with [errors.Is].
var (
	// ErrInvalid means that the spec or an argument is wrong.
	ErrInvalid = remote.ErrInvalid
	// ErrNotFound means that Temporal has no operation with the id.
	ErrNotFound = remote.ErrNotFound
	// ErrEnded means that the operation ended before it read the request.
	ErrEnded = errors.New("the operation has ended")
	// ErrUnmanaged means that no open operation has the fleet. The fleet itself may still exist.
	ErrUnmanaged = errors.New("no open operation manages the fleet")
	// ErrEncryption means that the keys cannot be read, or do not match any worker's. Nothing was sent.
	ErrEncryption = errors.New("the encryption keys do not match")
	// ErrUnreachable means that Temporal or the worker did not answer.
	ErrUnreachable = remote.ErrUnreachable
	// ErrNoWorker is an [ErrUnreachable] for a task queue that no worker serves. Nothing was sent.
	ErrNoWorker = fmt.Errorf("no worker serves the task queue: %w", ErrUnreachable)
)

// OutcomeError is an outcome other than success.
type OutcomeError struct {
	Status Status
	// Err is [ErrHalted], [ErrFailed], [ErrSuperseded] or [ErrRefused].
	Err error
}

func (e *OutcomeError) Error() string {
	status := e.Status
	if errors.Is(e.Err, ErrSuperseded) {
		return status.ID + " was given something else to do before this spec had an outcome"
	}
	return fmt.Sprintf("%s is %s (%s): %s", status.ID, status.Phase, status.Reason, core.OneLine(status.Message))
}

func (e *OutcomeError) Unwrap() error { return e.Err }

// Outcome returns an [*OutcomeError] if a status shows a halt, a failure or a refusal, and otherwise nil.
func Outcome(status Status) error {
	switch {
	case refusedSpec(status):
		return &OutcomeError{Status: status, Err: ErrRefused}
	// A drain that has lost work is steady for as long as it holds its instance.
	case status.Phase == Failed, status.Phase == Aborted, status.Reason == core.WorkLost:
		return &OutcomeError{Status: status, Err: ErrFailed}
	case status.Phase == Halted:
		return &OutcomeError{Status: status, Err: ErrHalted}
	default:
		return nil
	}
}

func refusedSpec(status Status) bool { return status.Phase == Failed && status.Reason.Refusal() }

// RefusedError is an [ErrRefused] from an operation that goes on as before.
type RefusedError struct {
	ID string `json:"id"`
	// Message says why.
	Message string `json:"message"`
}

func (e *RefusedError) Error() string { return e.ID + " refused: " + e.Message }

func (e *RefusedError) Unwrap() error { return ErrRefused }

// StuckError is an [ErrHalted] for a workflow that no worker can run, as when its history does not replay.
// The operation reads no controls meanwhile.
type StuckError struct {
	// Status has the remedy in Next.
	Status Status
}

func (e *StuckError) Error() string {
	return fmt.Sprintf("%s: %s\n%s", core.WorkflowStuck, core.OneLine(e.Status.Message), e.Status.Next)
}

func (e *StuckError) Unwrap() error { return ErrHalted }

// PendingError means that Temporal has stored a request, and the operation has not answered it.
// The operation will still act on it.
type PendingError struct {
	ID string
	// Err is why the client stopped asking. It is nil if the operation is only in a long step.
	Err error
}

func (e *PendingError) Error() string {
	switch {
	case e.Err == nil:
		return e.ID + " is in the middle of a step, and will read the request after it"
	case errors.Is(e.Err, context.Canceled), errors.Is(e.Err, context.DeadlineExceeded):
		return fmt.Sprintf("%s has the request, and will act on it; follow it with `interlock wait %[1]s`", e.ID)
	default:
		return fmt.Sprintf("the request for %s is stored, and will be acted on, but: %v", e.ID, e.Err)
	}
}

func (e *PendingError) Unwrap() error { return e.Err }

// withID names the operation in an ErrNotFound.
func withID(id string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return remote.Errorf(ErrNotFound, "%v: %s\nList them with `interlock status`.", err, core.OneLine(id))
	}
	return err
}
