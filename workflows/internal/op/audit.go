package op

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// auditTimeout bounds how long an audit log that takes no entries holds a workflow up.
const auditTimeout = 20 * time.Second

// Audit adds entries to the audit log. It is a local activity, so that they are stored within the
// workflow task that made them, and a workflow that is about to end shows its outcome no sooner.
func Audit(ctx workflow.Context, entries []core.AuditEntry) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		ScheduleToCloseTimeout: auditTimeout,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond},
	})
	if err := workflow.ExecuteLocalActivity(ctx, string(core.RecordAudit), entries).Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Error("Cannot add to the audit log, so only this log has the last events", "entries", len(entries), "error", err)
	}
}

// Requester is who has asked for what the operation is doing.
func (o *Op) Requester() core.Requester { return o.state.Requester }

// entryOf returns an event as the audit log and the worker's log have it.
func (o *Op) entryOf(event core.Event) core.AuditEntry {
	runID := workflow.GetInfo(o.ctx).WorkflowExecution.RunID
	return core.AuditEntry{
		ID: core.Digest([]string{runID, fmt.Sprint(o.state.Status.Seq), event.Message}), At: o.Now(), Operation: o.state.Status.ID,
		Type: event.Type, Phase: event.Phase, Reason: event.Reason, Message: core.OneLine(event.Message), Evidence: event.Evidence,
		Why: o.state.Request, Requester: o.state.Requester, DryRun: o.env.DryRun,
	}
}

// audit queues an entry, unless it is replayed from before there was an audit log. It asks again for
// each entry, because the answer to one question would hold for as long as the run, which may be days.
func (o *Op) audit(entry core.AuditEntry) {
	if !o.state.Audits {
		change := fmt.Sprint("audits-from-", o.state.Status.Seq)
		o.state.Audits = workflow.GetVersion(o.ctx, change, workflow.DefaultVersion, 1) == 1
	}
	if o.state.Audits {
		o.unaudited = append(o.unaudited, entry)
	}
}

// auditOnly is for a change that the operation's own history does not tell of.
func (o *Op) auditOnly(kind core.EventType, message string) {
	entry := o.entryOf(core.Event{Type: kind, Message: message})
	workflow.GetLogger(o.ctx).Info(entry.Message, entry.LogFields()...)
	o.audit(entry)
}

func (o *Op) flushAudit() {
	if len(o.unaudited) > 0 {
		Audit(o.ctx, o.unaudited)
		o.unaudited = nil
	}
}
