package activities

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Operations let one workflow reach another.
type Operations struct{ *outside }

// ForwardSpec applies a spec under its right id.
func (o *Operations) ForwardSpec(ctx context.Context, apply model.Apply) (struct{}, error) {
	_, err := o.temporal.Apply(ctx, apply)
	return struct{}{}, err
}

// MirrorStatus returns another operation's status, once it has answered the request, if one is named.
func (o *Operations) MirrorStatus(ctx context.Context, wait model.Wait[model.Request]) (model.Status, error) {
	return poll.ForChange(ctx, o.pace(false), wait, func(time.Time) (model.Status, error) {
		status, err := o.temporal.Status(ctx, &remote.Run{ID: wait.For.ID})
		if err != nil || wait.For.RequestID == "" {
			return status, err
		}
		switch receipt, answered := status.Receipt(wait.For.RequestID); {
		case !answered && !status.Phase.Closed():
			return status, model.Mootf("%s has yet to read the spec", wait.For.ID).Err()
		case answered && !receipt.Accepted:
			status.Phase, status.Reason, status.Message, status.Halt = model.Failed, model.ForwardRefused, receipt.Message, nil
		}
		return status, nil
	})
}

// ReadFleetRecord returns a Fleet operation's record, which is empty if it is not running.
func (o *Operations) ReadFleetRecord(ctx context.Context, name model.FleetName) (model.FleetRecord, error) {
	record, err := remote.QueryOpen[model.FleetRecord](ctx, o.temporal, name.OperationID(), model.QueryFleet)
	return record, remote.IgnoreNotFound(err)
}
