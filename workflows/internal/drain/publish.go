package drain

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// log writes one line for each new event. The SDK's logger is silent on replay.
func (s *shard) log(ctx workflow.Context) {
	logger := workflow.GetLogger(ctx)
	for _, d := range s.Drains {
		for _, event := range d.TakeUnlogged() {
			write := logger.Debug
			switch {
			case event.Reason == core.WorkLost:
				write = logger.Warn
			case event.Type == core.EventDestroyed, event.Changed:
				write = logger.Info
			}
			write(event.Message, "instance", d.ID, "event", string(event.Type), "reason", string(event.Reason))
		}
	}
}

// publish copies the drains to where listings and the Web UI look. It returns when it next has to, or zero.
func (s *shard) publish(ctx workflow.Context) (next time.Time) {
	now := workflow.Now(ctx)
	workflow.SetCurrentDetails(ctx, s.details(now))
	// Each listing is an event in the history, so a long one is published less often.
	if now.Before(s.QuietUntil) {
		return s.QuietUntil
	}
	listing, expires := s.Listing(now)
	digest := ""
	if len(listing.Rows) > 0 {
		digest = core.Digest(listing)
	}
	if digest == s.Published {
		return expires
	}
	if err := workflow.UpsertMemo(ctx, map[string]any{drain.MemoListing: listing}); err != nil {
		workflow.GetLogger(ctx).Error("Cannot publish the drains", "error", err)
	}
	const perRow = 40 * time.Millisecond
	s.Published, s.QuietUntil = digest, now.Add(time.Second/2+time.Duration(len(listing.Rows))*perRow)
	return expires
}

// details is a shard as the Web UI shows it.
func (s *shard) details(now time.Time) string {
	const shown = 30
	var lines []string
	open := 0
	for _, d := range s.Drains {
		if !d.Ended.IsZero() {
			continue
		}
		open++
		if open <= shown {
			report := d.Report(now)
			lines = append(lines, fmt.Sprintf("- **%s** %s", report.Phase, core.Escape(report.Verdict.Message)))
		}
	}
	const layout = "## %s\n\nFor any of them: `interlock status drain/%s/INSTANCE`.\n\n%s"
	return fmt.Sprintf(layout, core.Count(open, "open drain"), s.Region, strings.Join(lines, "\n"))
}
