package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// mostPauses keeps them all within a memo.
const mostPauses = 200

// pauseKeeper is a running Pause workflow.
type pauseKeeper struct {
	pauses    core.Pauses
	unaudited []core.AuditEntry
	// audited counts this run's entries.
	audited int
	// refusal is why the last control was refused, if it was.
	refusal error
}

// keepPauses is the Pause workflow, which ends once nothing is paused. First is the pause
// of somebody who has started it from Temporal's own tools, and earlier is set after continue-as-new.
func keepPauses(ctx workflow.Context, first json.RawMessage, earlier core.Pauses) error {
	k, inbox := &pauseKeeper{pauses: earlier}, op.InboxOf(ctx)
	ctx, _ = workflow.NewDisconnectedContext(ctx) // A cancel is read from the inbox.
	err := errors.Join(
		workflow.SetQueryHandler(ctx, core.QueryPauses, func() (core.Pauses, error) { return k.pauses, nil }),
		inbox.AcceptUpdates(k.validate, core.SignalPause, core.SignalResume),
	)
	if err != nil {
		return err
	}
	if len(earlier) == 0 && (len(first) > 0 || !inbox.Waiting()) {
		k.answer(ctx, op.Message{Signal: core.SignalPause, Payload: first})
	}

	for {
		for m, ok := inbox.Take(); ok; m, ok = inbox.Take() {
			k.answer(ctx, m)
		}
		k.publish(ctx)
		inbox.FinishUpdates(ctx)
		switch {
		case inbox.Waiting():
		case len(k.pauses) == 0 && k.audited == 0 && k.refusal != nil:
			return temporal.NewNonRetryableApplicationError("nothing was paused: "+k.refusal.Error(), string(core.InvalidSpec), nil)
		case len(k.pauses) == 0:
			return nil
		case workflow.GetInfo(ctx).GetContinueAsNewSuggested():
			return workflow.NewContinueAsNewError(ctx, core.WorkflowPause, nil, k.pauses)
		default:
			_ = workflow.Await(ctx, inbox.Waiting) // The context is never cancelled.
		}
	}
}

func (k *pauseKeeper) validate(m op.Message) error {
	control, err := op.ReadControl(m.Payload)
	if err != nil {
		return err
	}
	pause := core.Pause{Operation: control.Operation}
	_, paused := k.pauses.Of(pause.Operation)
	switch {
	case m.Signal == core.SignalAbort:
	case m.Signal == core.SignalResume && !paused:
		return fmt.Errorf("%s is not paused", pause.Scope())
	case m.Signal == core.SignalResume:
	case m.Signal != core.SignalPause:
		return errors.New("this workflow takes only pause and resume")
	case pause.Operation != "" && !core.IsOperationID(pause.Operation):
		return fmt.Errorf("%q is not the id of an operation, such as fleet/us-east-1/render", pause.Operation)
	case !paused && len(k.pauses) >= mostPauses && pause.Operation != "":
		return fmt.Errorf("%d operations are paused already; pause them all instead", mostPauses)
	}
	return nil
}

func (k *pauseKeeper) answer(ctx workflow.Context, m op.Message) {
	if k.refusal = k.validate(m); k.refusal != nil {
		m.Answer("", k.refusal)
		return
	}
	control, _ := op.ReadControl(m.Payload) // It has just been validated.
	const longestReason = 300
	pause := core.Pause{
		Operation: control.Operation, By: cmp.Or(core.OneLine(control.By), "a signal"), Since: workflow.Now(ctx).UTC(),
		Reason: cmp.Or(core.Clip(core.OneLine(control.Reason), longestReason), "no reason was given"),
	}
	said := pause.Scope() + " is resumed by " + pause.By
	k.pauses = k.pauses.Without(pause.Operation)
	switch m.Signal {
	case core.SignalPause:
		k.pauses, said = append(k.pauses, pause), pause.String()
	case core.SignalAbort:
		k.pauses, said = nil, "every pause is ended by "+pause.By
	}

	run := workflow.GetInfo(ctx).WorkflowExecution
	k.audited++
	entry := core.AuditEntry{
		ID: core.Digest([]string{run.RunID, fmt.Sprint(k.audited), said}), At: pause.Since, Operation: cmp.Or(pause.Operation, run.ID),
		Type: core.EventControl, Message: said, Requester: core.Requester{By: pause.By},
	}
	workflow.GetLogger(ctx).Info(said, entry.LogFields()...)
	k.unaudited = append(k.unaudited, entry)
	m.Answer(said, nil)
}

func (k *pauseKeeper) publish(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, k.details())
	if len(k.unaudited) == 0 {
		return
	}
	if err := workflow.UpsertMemo(ctx, map[string]any{core.MemoPauses: k.pauses}); err != nil {
		workflow.GetLogger(ctx).Error("Cannot publish the pauses", "error", err)
	}
	op.Audit(ctx, k.unaudited)
	k.unaudited = nil
}

func (k *pauseKeeper) details() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n", core.Count(len(k.pauses), "pause"))
	if k.refusal != nil {
		fmt.Fprintf(&b, "**The last request was refused: %s**\n\n", core.Escape(k.refusal.Error()))
	}
	for _, pause := range k.pauses {
		resume := core.Way{Signal: core.SignalResume, Payload: core.Control{Operation: pause.Operation}}
		fmt.Fprintf(&b, "- Since %s, **%s**. To go on, %s.\n", pause.Since.Format(time.RFC3339), core.Escape(pause.String()), resume.Markdown())
	}
	return b.String()
}
