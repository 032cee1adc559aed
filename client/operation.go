package client

import (
	"context"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Operation follows one workflow of an operation, and never a later one with the same id.
// It is not safe for concurrent use.
type Operation struct {
	// OnEvent, if set, is given each new event of the audit trail during a wait, in order.
	OnEvent func(Event)
	// OnStatus, if set, is given each status that is read during a wait, after the events that led to it.
	OnStatus func(Status)

	client *Client
	ref    Ref
	latest Status
	// onPoll is how an activity heartbeats.
	onPoll func()
}

// Ref is how far an [Operation] has been followed. It is plain data, so a caller can store it
// and go on in another process with [Client.Resume].
type Ref = core.Ref

// stuckHalt stands in for the id that the halt of a stuck workflow lacks.
const stuckHalt = string(core.WorkflowStuck)

// Open returns the latest operation with an id, whoever started it. A wait for it ends at its next
// outcome, or at once if it has one now.
func (c *Client) Open(ctx context.Context, id string) (*Operation, error) {
	if err := c.requireWorker(ctx); err != nil {
		return nil, err
	}
	run, err := c.open(ctx, id)
	if err != nil {
		return nil, err
	}
	op := c.follow(run)
	if err := op.poll(ctx); err != nil {
		return nil, err
	}
	op.ref.Seq = op.latest.SettledSeq
	return op, nil
}

// Resume returns the operation that a [Ref] was taken from. It makes no call.
func (c *Client) Resume(ref Ref) *Operation { return &Operation{client: c, ref: ref} }

func (c *Client) follow(run *remote.Run) *Operation {
	return c.Resume(Ref{ID: run.ID, RunID: run.RunID})
}

// ID returns the operation's id, such as fleet/us-east-1/render.
func (op *Operation) ID() string { return op.ref.ID }

// Ref returns what [Client.Resume] needs to go on from here.
func (op *Operation) Ref() Ref { return op.ref }

// Latest returns the status that was last read, which is zero if none was. It makes no call.
func (op *Operation) Latest() Status { return op.latest }

// Wait returns the status once the operation has an outcome for the spec or the control that was sent.
// The error is nil if it succeeded or is steady, and an [*OutcomeError] for any other outcome.
//
// After [ErrHalted], call Wait again to wait for what follows. It does not return the same halt twice.
//
// Wait rides out an outage until no operation has answered the client for a minute. If it gives up,
// or ctx ends, it returns the latest status with the error, and the operation goes on.
func (op *Operation) Wait(ctx context.Context) (Status, error) {
	err := op.Confirm(ctx)
	if err == nil {
		err = op.Until(ctx, func(status Status) bool { return op.ref.HasOutcome(status) })
	}
	stuck, isStuck := errors.AsType[*StuckError](err)
	if isStuck {
		op.ref.ReportedHalt = stuckHalt
		return stuck.Status, err
	}
	if err != nil {
		return op.latest, err
	}
	if op.latest.Halt != nil {
		op.ref.ReportedHalt = op.latest.Halt.ID
	}
	return op.latest, op.outcome()
}

func (op *Operation) outcome() error {
	if op.ref.SupersededBy(op.latest) {
		return &OutcomeError{Status: op.latest, Err: ErrSuperseded}
	}
	return Outcome(op.latest)
}

// Until reads the status again and again, until done returns true for it. It rides out outages as [Operation.Wait] does.
func (op *Operation) Until(ctx context.Context, done func(Status) bool) error {
	began := time.Now()
	for {
		err := op.refresh(ctx)
		if err == nil && op.OnStatus != nil {
			op.OnStatus(op.latest)
		}
		switch {
		case err == nil && done(op.latest):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && !op.isTransient(err, began):
			return err
		}
		if !sleep(ctx, op.client.pollInterval) {
			return ctx.Err()
		}
	}
}

// isTransient also holds for a stuck workflow that the caller knows of, and has chosen to wait for.
func (op *Operation) isTransient(err error, began time.Time) bool {
	known := isStuck(err) && op.ref.ReportedHalt == stuckHalt
	return known || op.client.isTransient(err, began)
}

// refresh reads the status and then the events, so that those leading to it are reported.
func (op *Operation) refresh(ctx context.Context) error {
	if err := op.poll(ctx); err != nil {
		return err
	}
	if op.OnEvent == nil || op.latest.Reason == core.WorkflowEnded || op.latest.Seq <= op.ref.Seq {
		return nil
	}
	events, err := op.client.events(ctx, op.run(), op.ref.Seq)
	for _, event := range events {
		op.ref.Seq = event.Seq
		op.OnEvent(event)
	}
	return err
}

// poll reads the status once. If that fails, the latest status stays as it was.
func (op *Operation) poll(ctx context.Context) error {
	if op.onPoll != nil {
		op.onPoll()
	}
	run := op.run()
	status, err := op.client.poll(ctx, &run)
	op.ref.RunID = run.RunID
	if err != nil {
		return err
	}
	op.latest = status
	if op.ref.ReportedHalt == stuckHalt {
		op.ref.ReportedHalt = ""
	}
	return nil
}

func (op *Operation) run() remote.Run { return remote.Run{ID: op.ref.ID, RunID: op.ref.RunID} }
