// Package operations has the activities by which an operation reaches another, the pauses and the audit log.
package operations

import (
	"context"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Operations has the activities that reach other operations.
type Operations struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Operations{set} }

// Register implements clients.Kind.
func (o *Operations) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, core.ForwardSpec, o.ForwardSpec)
	clients.Serve(registry, core.MirrorStatus, o.MirrorStatus)
	clients.Serve(registry, core.RecordAudit, withoutResult(o.RecordAudit))
	clients.Serve(registry, core.SendPause, withoutResult(o.Temporal.Pause))
	clients.Serve(registry, core.SendResume, withoutResult(o.Temporal.Resume))
	clients.Serve(registry, core.CheckPause, withoutResult(o.CheckPause))
}

func withoutResult[In any](run func(context.Context, In) error) func(context.Context, In) (struct{}, error) {
	return func(ctx context.Context, in In) (struct{}, error) { return struct{}{}, run(ctx, in) }
}

// CheckPause fails while a pause holds an operation.
func (o *Operations) CheckPause(ctx context.Context, id string) error {
	pauses, err := o.Pauses(ctx, time.Now())
	if err != nil {
		return err
	}
	return pauses.Verdict(id).Err()
}

// ForwardSpec applies a spec under its right id.
func (o *Operations) ForwardSpec(ctx context.Context, apply core.Apply) (struct{}, error) {
	_, err := o.Temporal.Apply(ctx, apply)
	return struct{}{}, err
}

// MirrorStatus returns another operation's status, once it has answered the request, if one is named.
func (o *Operations) MirrorStatus(ctx context.Context, wait core.Wait[core.Request]) (core.Status, error) {
	return poll.ForChange(ctx, o.Pace(false), wait, func(time.Time) (core.Status, error) {
		status, err := o.Temporal.Status(ctx, &remote.Run{ID: wait.For.ID})
		if err != nil || wait.For.RequestID == "" {
			return status, err
		}
		switch receipt, answered := status.Receipt(wait.For.RequestID); {
		case !answered && !status.Phase.Closed():
			return status, core.Stalef("%s has yet to read the spec", wait.For.ID).Err()
		case answered && !receipt.Accepted:
			status.Phase, status.Reason, status.Message, status.Halt = core.Failed, core.ForwardRefused, receipt.Message, nil
		}
		return status, nil
	})
}
