package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/panics"
)

// auditRunsAtOnce bounds the runs of the audit log that are being read.
const auditRunsAtOnce = 8

// RecordAudit adds entries to the audit log. A repeat does no harm.
func (t Temporal) RecordAudit(ctx context.Context, entries []core.AuditEntry) error {
	options := t.Options(core.AuditID(t.TaskQueue))
	options.StaticSummary = "What Interlock has changed, why, and for whom"
	for len(entries) > 0 {
		batch := core.AuditBatch(entries)
		_, err := t.Client.SignalWithStartWorkflow(ctx, options.ID, core.SignalAudit, batch, options, core.WorkflowAudit)
		if err != nil {
			return err
		}
		entries = entries[len(batch):]
	}
	return nil
}

// Audit returns the entries from some time on that pass a test, oldest first. It needs no worker.
func (t Temporal) Audit(ctx context.Context, since time.Time, keep func(core.AuditEntry) bool) ([]core.AuditEntry, error) {
	runs, err := t.auditRuns(ctx, since)
	if err != nil {
		return nil, err
	}
	parts := make([][]core.AuditEntry, len(runs))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(auditRunsAtOnce)
	for i, run := range runs {
		reading.Go(func() (err error) {
			defer panics.Recover(&err)
			entries, err := t.readAuditRun(ctx, run)
			parts[i] = slices.DeleteFunc(entries, func(e core.AuditEntry) bool { return e.At.Before(since) || !keep(e) })
			// Its retention may have ended since the listing.
			return IgnoreNotFound(notFound(err))
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}

	seen := map[string]bool{}
	entries := slices.DeleteFunc(slices.Concat(parts...), func(e core.AuditEntry) bool {
		repeated := seen[e.ID]
		seen[e.ID] = true
		return repeated
	})
	slices.SortStableFunc(entries, func(a, b core.AuditEntry) int { return a.At.Compare(b.At) })
	return entries, nil
}

// auditRuns returns those that may have an entry from some time on, oldest first.
func (t Temporal) auditRuns(ctx context.Context, since time.Time) ([]*workflow.WorkflowExecutionInfo, error) {
	id := core.AuditID(t.TaskQueue)
	latest, err := t.Describe(ctx, &Run{ID: id})
	if err != nil {
		return nil, IgnoreNotFound(err)
	}
	const query = "WorkflowType = '%s' AND (ExecutionStatus = 'Running' OR CloseTime >= '%s')"
	from := cmp.Or(since, time.Unix(0, 0))
	listed, err := t.workflows(ctx, fmt.Sprintf(query, core.WorkflowAudit, from.UTC().Format(time.RFC3339)))
	// A listing lags, so it may lack the latest run.
	earlier := slices.DeleteFunc(listed, func(run *workflow.WorkflowExecutionInfo) bool {
		execution := run.GetExecution()
		return execution.GetWorkflowId() != id || execution.GetRunId() == latest.GetExecution().GetRunId()
	})
	return append(earlier, latest), err
}

// readAuditRun takes a run's result, which is one call, or else goes through its signals.
func (t Temporal) readAuditRun(ctx context.Context, run *workflow.WorkflowExecutionInfo) (entries []core.AuditEntry, err error) {
	id, runID := run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId()
	if run.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		last, err := t.Client.GetWorkflowHistory(ctx, id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT).Next()
		if err != nil {
			return nil, err
		}
		entries, err := auditEntriesIn(last.GetWorkflowExecutionCompletedEventAttributes().GetResult(), runID)
		if err != nil || len(entries) > 0 {
			return entries, err
		}
	}
	for events := t.Client.GetWorkflowHistory(ctx, id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		if signal.GetSignalName() != core.SignalAudit {
			continue
		}
		batch, err := auditEntriesIn(signal.GetInput(), runID)
		if err != nil {
			return nil, err
		}
		entries = append(entries, batch...)
	}
	return entries, nil
}

func auditEntriesIn(payloads *common.Payloads, runID string) (entries []core.AuditEntry, err error) {
	err = converter.GetDefaultDataConverter().FromPayloads(payloads, &entries)
	if err != nil {
		return nil, Errorf(ErrInvalid, "the audit log's run %s cannot be read; if the workers encrypt, set temporal.encryptionKeyFile: %w", runID, err)
	}
	return entries, nil
}
