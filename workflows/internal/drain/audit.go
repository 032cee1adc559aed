package drain

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const (
	// mostUnaudited bounds what a shard keeps for an audit log that takes nothing.
	mostUnaudited = 10_000
	// auditPause gathers a storm's entries into few activities.
	auditPause = time.Second / 2
)

// auditing is the activity that is sending the first of a shard's entries. No drain waits for it.
type auditing struct {
	future   workflow.Future
	count    int
	failures int
	next     time.Time
}

func (a *auditing) done() bool { return a.future != nil && a.future.IsReady() }

// log writes one line for each new event, and keeps those for the audit log. The SDK's logger is silent on replay.
func (s *shard) log(ctx workflow.Context) {
	logger := workflow.GetLogger(ctx)
	for _, d := range s.Drains {
		for _, event := range d.TakeUnlogged() {
			if !drain.Audited(event) {
				logger.Debug(event.Message, "instance", d.ID, "event", string(event.Type), "reason", string(event.Reason))
				continue
			}
			entry, write := d.Entry(s.Region, event), logger.Info
			if event.Reason == core.WorkLost {
				write = logger.Warn
			}
			write(entry.Message, append(entry.LogFields(), "instance", d.ID)...)
			if len(s.Unaudited) < mostUnaudited && workflow.GetVersion(ctx, "audits", workflow.DefaultVersion, 1) == 1 {
				s.Unaudited = append(s.Unaudited, entry)
			}
		}
	}
}

// audit sends entries until none is left. It returns when it next has to, or zero.
func (s *shard) audit(ctx workflow.Context) (next time.Time) {
	a, now := &s.auditing, workflow.Now(ctx)
	if a.done() {
		if err := a.future.Get(ctx, nil); err != nil {
			a.failures++
			a.next = now.Add(op.Backoff(a.failures))
			workflow.GetLogger(ctx).Warn("Cannot add to the audit log yet", "error", err)
		} else {
			s.Unaudited, a.failures = s.Unaudited[a.count:], 0
		}
		a.future = nil
	}
	switch {
	case a.future != nil || len(s.Unaudited) == 0:
		return time.Time{}
	case now.Before(a.next):
		return a.next
	}
	batch := core.AuditBatch(s.Unaudited)
	a.future, a.count = op.Start(ctx, "add to the audit log", core.RecordAudit, batch), len(batch)
	if len(batch) == len(s.Unaudited) {
		a.next = now.Add(auditPause)
	}
	return time.Time{}
}
