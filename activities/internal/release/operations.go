package release

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/internal/remote"
)

// start applies each spec, unless an earlier attempt has.
func (a *Activities) start(ctx context.Context, applies []core.Apply) ([]core.Ref, error) {
	runs := make([]core.Ref, len(applies))
	err := each(ctx, len(applies), func(ctx context.Context, i int) error {
		run, err := a.Temporal.AnsweredBy(ctx, applies[i].Request)
		if err == nil && run == nil {
			run, err = a.Temporal.Apply(ctx, applies[i])
		}
		if err != nil {
			return err
		}
		runs[i] = core.Ref{ID: run.ID, RunID: run.RunID}
		return nil
	})
	return runs, err
}

// ObserveOperations waits until one of some operations has moved on.
func (a *Activities) ObserveOperations(ctx context.Context, wait core.Wait[release.Operations]) (release.Operations, error) {
	followers := make([]follower, len(wait.For))
	for i, operation := range wait.For {
		followers[i] = follower{temporal: a.Temporal, operation: operation}
	}
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(time.Time) (release.Operations, error) {
		seen := slices.Clone(wait.For)
		err := each(ctx, len(followers), func(ctx context.Context, i int) error {
			err := followers[i].look(ctx)
			seen[i] = followers[i].operation
			return err
		})
		return seen, err
	})
}

// follower reads the status of one operation again and again.
type follower struct {
	temporal  remote.Temporal
	operation release.Operation
	// events is the length of the run's history when its status was last read.
	events int64
}

func (f *follower) look(ctx context.Context) error {
	run := &remote.Run{ID: f.operation.ID, RunID: f.operation.RunID}
	info, err := f.temporal.Describe(ctx, run)
	if errors.Is(err, remote.ErrNotFound) {
		f.operation = f.operation.Lost()
		return nil
	}
	if err != nil {
		return err
	}
	// A query costs a worker's time, and in Temporal Cloud money.
	unchanged := run.RunID == f.operation.RunID && info.GetHistoryLength() == f.events
	if unchanged {
		return nil
	}

	status, err := f.status(ctx, run)
	if err != nil {
		return err
	}
	f.operation, f.events = f.operation.Observed(status), info.GetHistoryLength()
	// Until then, a release that does not know its run cannot tell that this is the one.
	if f.operation.Accepted {
		f.operation.RunID = run.RunID
	}
	return nil
}

// status includes how far a workflow that was terminated had come, since its deploy may have to be taken back.
func (f *follower) status(ctx context.Context, run *remote.Run) (core.Status, error) {
	status, err := f.temporal.Status(ctx, run)
	if err != nil || status.Reason != core.WorkflowEnded {
		return status, err
	}
	last, err := remote.Query[core.Status](ctx, f.temporal, *run, core.QueryStatus)
	// One that no worker ever ran cannot answer, and has changed nothing.
	if errors.As(err, new(*serviceerror.WorkflowNotReady)) {
		return status, nil
	}
	last.Summary, last.Halt = status.Summary, nil
	return last, err
}

// control sends each control to the run that it is meant for, if that still has the release's spec.
func (a *Activities) control(ctx context.Context, controls []release.Control) error {
	return each(ctx, len(controls), func(ctx context.Context, i int) error {
		control := controls[i]
		run := &remote.Run{ID: control.To.ID, RunID: control.To.RunID}
		status, err := a.Temporal.Status(ctx, run)
		if err != nil || status.Phase.Closed() || control.To.SupersededBy(status) {
			return remote.IgnoreNotFound(err)
		}
		// This fails if the run has just ended or continued as new, and the next attempt sees which.
		return a.Temporal.Client.SignalWorkflow(ctx, run.ID, run.RunID, control.Signal, control.Payload)
	})
}
