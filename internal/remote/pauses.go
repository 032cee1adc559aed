package remote

import (
	"context"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/internal/core"
)

// Pause stores a pause. It holds from then on even if no worker runs yet, since [Temporal.Pauses] asks by a query.
func (t Temporal) Pause(ctx context.Context, control core.Control) error {
	options := t.Options(core.PausesID(t.TaskQueue))
	options.StaticSummary = "What is paused, by whom and why"
	_, err := t.Client.SignalWithStartWorkflow(ctx, options.ID, core.SignalPause, control, options, core.WorkflowPause)
	return err
}

// Resume ends a pause, if there is one.
func (t Temporal) Resume(ctx context.Context, control core.Control) error {
	return IgnoreNotFound(t.Signal(ctx, core.PausesID(t.TaskQueue), core.SignalResume, control))
}

// Pauses returns all that were stored before the call. While there are none, it costs no query.
func (t Temporal) Pauses(ctx context.Context) (core.Pauses, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	id := core.PausesID(t.TaskQueue)
	info, err := t.Describe(ctx, &Run{ID: id})
	if err != nil || !IsOpen(info) {
		return nil, IgnoreNotFound(err)
	}
	pauses, err := QueryOpen[core.Pauses](ctx, t, id, core.QueryPauses)
	return pauses, IgnoreNotFound(err)
}

// currentPause returns the row of a pause, which may have ended.
func (t Temporal) currentPause(ctx context.Context, id string) (core.Summary, error) {
	pauses, err := t.Pauses(ctx)
	for _, pause := range pauses {
		if row := pause.Summary(t.TaskQueue); row.ID == id {
			return row, nil
		}
	}
	return core.Summary{ID: id, Kind: core.WorkflowPause, Phase: core.Succeeded, Reason: core.Resumed, Message: "the pause has ended"}, err
}

// pauseRows returns a row for each pause that a listed workflow keeps.
func pauseRows(info *workflow.WorkflowExecutionInfo) (rows []core.Summary, err error) {
	var pauses core.Pauses
	if memo := info.GetMemo().GetFields()[core.MemoPauses]; memo != nil {
		err = converter.GetDefaultDataConverter().FromPayload(memo, &pauses)
	}
	for _, pause := range pauses {
		rows = append(rows, pause.Summary(info.GetTaskQueue()))
	}
	return rows, err
}
