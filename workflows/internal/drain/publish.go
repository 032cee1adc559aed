package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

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
	var open, ended []*drain.Drain
	for _, d := range s.Drains {
		if d.Ended.IsZero() {
			open = append(open, d)
		} else {
			ended = append(ended, d)
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\nEach of a region's shards has some of its drains. The workflow `drain/%s/INSTANCE` is the place to act on one.\n\n",
		core.Count(len(open), "open drain"), s.Region)
	for _, d := range slices.Concat(open[:min(len(open), shown)], core.LastOf(ended, shown)) {
		row := d.Row(s.Region, now)
		fmt.Fprintf(&b, "- **%s** %s: %s\n", row.Phase, core.Escape(d.ID), core.Escape(row.Message))
	}
	return b.String()
}
