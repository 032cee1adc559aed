package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// A run ends once it holds fullAuditRun bytes. Past mostAuditResult it has no result, since Temporal warns of a payload of 512 KiB.
const fullAuditRun, mostAuditResult = 320 << 10, 480 << 10

// keepAudit is the Audit workflow. The signals in its history are the log. A full run ends
// with them all as its result, so that a reader needs one call, and the next signal starts another.
func keepAudit(ctx workflow.Context) ([]core.AuditEntry, error) {
	var entries []core.AuditEntry
	size := 0
	arrivals := workflow.GetSignalChannel(ctx, core.SignalAudit)
	for arrivals.Len() > 0 || size < fullAuditRun && !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		if arrivals.Len() == 0 {
			workflow.SetCurrentDetails(ctx, auditDetails(entries))
		}
		if err := workflow.Await(ctx, func() bool { return arrivals.Len() > 0 }); err != nil {
			return nil, err
		}
		var batch []core.AuditEntry
		arrivals.ReceiveAsync(&batch)
		for _, entry := range batch {
			size += entry.Size()
		}
		entries = append(entries, batch...)
	}
	workflow.SetCurrentDetails(ctx, auditDetails(entries))
	if size > mostAuditResult {
		return nil, nil
	}
	return entries, nil
}

// auditDetails is the log as the Web UI shows it.
func auditDetails(entries []core.AuditEntry) string {
	const shown = 50
	var destroyed []core.AuditEntry
	for _, entry := range entries {
		if entry.Type == core.EventDestroyed || entry.Reason == core.WorkLost {
			destroyed = append(destroyed, entry)
		}
	}
	var b strings.Builder
	b.WriteString("This run's history has all its entries, and the earlier runs of this workflow id have the older ones.\n")
	writeEntries(&b, "Latest destructions and losses", core.LastOf(destroyed, shown))
	writeEntries(&b, "Latest entries", core.LastOf(entries, shown))
	return b.String()
}

// writeEntries makes a list, since the Web UI cuts a wide table off.
func writeEntries(b *strings.Builder, title string, entries []core.AuditEntry) {
	const longest = 300
	if len(entries) == 0 {
		return
	}
	fmt.Fprintf(b, "\n### %s\n\n", title)
	for _, e := range slices.Backward(entries) {
		fmt.Fprintf(b, "- %s **%s** %s", e.At.Format(time.RFC3339), core.Escape(e.Operation), core.Escape(core.Clip(e.Message, longest)))
		for _, detail := range [][2]string{{"Why", e.Why}, {"Requested by", e.By}, {"Approved by", e.ApprovedBy}} {
			if detail[1] != "" {
				fmt.Fprintf(b, " · *%s:* %s", detail[0], core.Escape(core.Clip(detail[1], longest)))
			}
		}
		b.WriteString("\n")
	}
}
