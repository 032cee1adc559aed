package drain

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// rehearsedAtOnce is the size of a shard's batches, so that a dry run reads no more than a live one.
const rehearsedAtOnce = 200

// Submit gives notices to the shards. A dry run records what they would lead to instead.
func (a *Activities) Submit(ctx context.Context, region string, notices []drain.Notice) error {
	if !a.Settings.DryRun {
		return a.Temporal.Order(ctx, drain.Order{Action: drain.OrderSubmit, Region: region, Notices: notices})
	}
	for instances := range slices.Chunk(drain.Noticed(notices, time.Now()), rehearsedAtOnce) {
		if err := a.RecordAudit(ctx, a.rehearse(ctx, region, instances)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Activities) rehearse(ctx context.Context, region string, instances []drain.Instance) (entries []core.AuditEntry) {
	f := a.newForecast(region, instances)
	f.admit(ctx)
	f.drain(ctx)
	f.planDisruptionBudgets(ctx)

	for _, in := range instances {
		entry := drain.NoticeEntry(region, in, f.now)
		entry.Message, entry.Evidence = f.plans[in.ID].Rehearsal(f.evidence[in.ID]...)
		switch err, why := f.errs[in.ID], f.ignored[in.ID]; {
		// EC2 tells of every instance in the account that stops.
		case why != "" && in.Causes.All(func(c drain.Cause) bool { return c.Kind == drain.CauseStateChange }):
			continue
		case why != "":
			entry.Message = "it would leave " + in.ID + " alone: " + why
		case err != nil:
			entry.Message += "; the rest is not known: " + failure.Judge(err).Message
		}
		a.Logger.Info(entry.Message, entry.LogFields()...)
		entries = append(entries, entry)
	}
	return entries
}

// planDisruptionBudgets adds what a live worker would learn from its evictions.
func (f *forecast) planDisruptionBudgets(ctx context.Context) {
	if f.Cluster == nil {
		return
	}
	results := each(f.batch, func(_ int, in drain.Instance) (drain.Result, error) {
		node := f.Cluster.View(in.NodeKey())
		if node == nil || in.Causes.Due(f.now).CordonOnly() {
			return drain.Passed(), nil
		}
		budgets, err := f.Cluster.SpentBudgets(ctx, *node, f.now)
		return drain.Result{Verdict: drain.HeldByBudgets(budgets)}, err
	})
	for i, result := range results {
		drain.PlanStop(f.plans[f.batch.Instances[i].ID], result.Verdict)
	}
}
