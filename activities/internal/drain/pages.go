package drain

import (
	"context"
	"errors"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

// mostPages is how many drains may be listed for each to get a workflow. In a storm that would cost too much.
const mostPages = 50

// openPages gives a workflow, and so a page in the Web UI, to each drain that a notice began.
func (a *Activities) openPages(ctx context.Context) (errs error) {
	rows, err := a.Temporal.ListDrains(ctx)
	if err != nil || len(rows) > mostPages {
		return err
	}
	for _, row := range rows {
		// A maintenance may be weeks away.
		if !row.Phase.Closed() && row.Reason != core.Scheduled {
			errs = errors.Join(errs, a.openPage(ctx, row.ID))
		}
	}
	return errs
}

func (a *Activities) openPage(ctx context.Context, id string) error {
	region, instanceID, isDrain := drain.ParseOperationID(id)
	info, err := a.Temporal.Describe(ctx, &remote.Run{ID: id})
	if !isDrain || remote.IgnoreNotFound(err) != nil || remote.IsOpen(info) {
		return remote.IgnoreNotFound(err)
	}
	reports, err := a.Temporal.Drains(ctx, region, []string{instanceID})
	if err != nil || !reports[instanceID].NeedsPage() {
		return err
	}
	_, err = a.Temporal.Follow(ctx, region, instanceID)
	return err
}
