package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// keepUnreadable is the workflow that holds the queue's unreadable messages.
// Its history has them all, and its query and details the start of the latest.
func keepUnreadable(ctx workflow.Context, kept core.Unreadable) error {
	const latest, bodySize, shown = 50, 4 << 10, 200
	if err := workflow.SetQueryHandler(ctx, core.QueryUnreadable, func() (core.Unreadable, error) { return kept, nil }); err != nil {
		return err
	}
	arrivals := workflow.GetSignalChannel(ctx, core.SignalUnreadable)
	for !workflow.GetInfo(ctx).GetContinueAsNewSuggested() || arrivals.Len() > 0 {
		var details strings.Builder
		fmt.Fprintf(&details, "## %s could not be read\n\nEach is in this workflow's history.\n\n", core.Count(kept.Count, "message"))
		for _, m := range slices.Backward(kept.Latest) {
			fmt.Fprintf(&details, "- %s, **%s**: %s\n", m.Sent.Format(time.RFC3339), core.Escape(m.Fault), core.Escape(core.Clip(m.Body, shown)))
		}
		workflow.SetCurrentDetails(ctx, details.String())
		if err := workflow.Await(ctx, func() bool { return arrivals.Len() > 0 }); err != nil {
			return err
		}
		var messages []core.UnreadableMessage
		arrivals.ReceiveAsync(&messages)
		for _, m := range messages {
			if !slices.ContainsFunc(kept.Latest, func(known core.UnreadableMessage) bool { return known.ID == m.ID }) {
				m.Body = core.Clip(m.Body, bodySize)
				kept.Count, kept.Latest = kept.Count+1, core.LastOf(append(kept.Latest, m), latest)
			}
		}
	}
	return workflow.NewContinueAsNewError(ctx, core.WorkflowUnreadable, kept)
}
