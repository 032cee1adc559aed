package activities

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Budgets join the drain shards to the workflows that keep each pool's budget.
type Budgets struct{ *outside }

// budget returns a pool's budget, which grants nothing if its workflow is not running.
func (o *outside) budget(ctx context.Context, pool model.FleetRef) (model.Budget, error) {
	budget, err := remote.QueryOpen[model.Budget](ctx, o.temporal, model.BudgetID(pool), model.QueryBudget)
	return budget, ignoreNotFound(err)
}

// AwaitBudget asks for a place for each drain, and waits for it.
func (b *Budgets) AwaitBudget(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	cause, id := wait.For.Cause, model.BudgetID(wait.For.Cause.Fleet)
	request := model.BudgetChange{Limit: cause.Budget, Request: wait.For.InstanceIDs()}
	var budget model.Budget
	return poll.ForChange(ctx, b.pace(wait.Idle), wait, func(time.Time) (results model.StageResults, err error) {
		if slices.ContainsFunc(request.Request, budget.Lacks) {
			_, err = b.temporal.Client.SignalWithStartWorkflow(ctx, id, model.SignalBudgetChange, request,
				b.temporal.Options(id), model.WorkflowBudget, model.Budget{Pool: cause.Fleet})
		}
		if err == nil {
			budget, err = b.budget(ctx, cause.Fleet)
		}
		for _, drain := range wait.For.Drains {
			results = append(results, decide.WithinBudget(cause, drain, budget))
		}
		return results, err
	})
}

// ReleaseBudget gives up the places of drains that have ended.
func (b *Budgets) ReleaseBudget(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	release := model.BudgetChange{Release: wait.For.InstanceIDs()}
	if err := ignoreNotFound(b.temporal.Signal(ctx, model.BudgetID(wait.For.Cause.Fleet), model.SignalBudgetChange, release)); err != nil {
		return nil, err
	}
	return slices.Repeat(model.StageResults{{Verdict: model.Metf("")}}, len(release.Release)), nil
}

// RecoverHolders asks the shards who holds a place in a pool, for a budget
// whose last workflow may have been terminated.
func (b *Budgets) RecoverHolders(ctx context.Context, budget model.Budget) (holders []string, err error) {
	drains, _, err := b.drains(ctx, budget.Pool)
	for _, drain := range drains {
		if drain.Granted {
			holders = append(holders, drain.InstanceID)
		}
	}
	return holders, err
}

// AuditHolders returns the holders whose release was lost: EC2 shows that the
// instance has gone, or its shard says that it is not being drained.
func (b *Budgets) AuditHolders(ctx context.Context, budget model.Budget) (ended []string, err error) {
	drains, answered, err := b.drains(ctx, budget.Pool)
	if err != nil {
		return nil, err
	}
	instances, err := b.account.Region(budget.Pool.Region).Instances(ctx, budget.Holders)
	if err != nil {
		return nil, err
	}
	for _, id := range budget.Holders {
		open := slices.ContainsFunc(drains, func(drain model.Drain) bool { return drain.InstanceID == id && drain.Stage != model.StageDone })
		if instances[id].Gone() || answered[model.ShardOf(id)] && !open {
			ended = append(ended, id)
		}
	}
	return ended, nil
}
