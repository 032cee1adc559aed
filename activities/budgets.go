package activities

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Budgets join the drain shards to the workflows that keep each pool's budget.
type Budgets struct{ *outside }

// budget returns a pool's budget, which grants nothing if its workflow is not running.
func (o *outside) budget(ctx context.Context, region, pool string) (model.Budget, error) {
	budget, err := remote.QueryOpen[model.Budget](ctx, o.temporal, model.BudgetID(region, pool), model.QueryBudget)
	return budget, remote.IgnoreNotFound(err)
}

// byPool has each subject judged by what one call returns for all of its pool's.
func byPool[T any](batch model.DrainBatch, call func(pool string, ids []string) (T, error), rule func(model.Subject, T) model.StageResult) []model.StageResult {
	ids, calls := map[string][]string{}, map[string]func() (T, error){}
	for _, s := range batch.Subjects {
		pool := s.Place.Pool
		ids[pool], calls[pool] = append(ids[pool], s.InstanceID), sync.OnceValues(func() (T, error) { return call(pool, ids[pool]) })
	}
	return each(batch.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
		answer, err := calls[s.Place.Pool]()
		if err != nil {
			return model.StageResult{}, err
		}
		return rule(s, answer), nil
	})
}

// AwaitBudget asks for a place for each drain, and waits for it.
func (b *Budgets) AwaitBudget(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch := wait.For
	var queued sync.Map // the pools whose budget has been seen to know of all these drains
	return watch(ctx, b.pace(wait.Idle), wait, func(time.Time) ([]model.StageResult, error) {
		return byPool(batch, func(pool string, ids []string) (budget model.Budget, err error) {
			_, known := queued.Load(pool)
			if !known {
				if err := b.request(ctx, batch, pool, ids); err != nil {
					return budget, err
				}
			}
			switch budget, err = b.budget(ctx, batch.Region, pool); {
			case err != nil:
			case !slices.ContainsFunc(ids, budget.Lacks):
				queued.Store(pool, true)
			case known:
				// The drain may have been taken back, and this wait not told yet. To ask again would take a place that nobody gives up.
				err = model.Mootf("the budget of %s no longer knows of the drain", pool).Err()
			}
			return budget, err
		}, decide.WithinBudget), nil
	})
}

func (b *Budgets) request(ctx context.Context, batch model.DrainBatch, pool string, ids []string) (err error) {
	size := batch.Pools[pool].Size
	if size == 0 {
		if size, err = b.measure(ctx, batch.Region, pool); err != nil {
			return err
		}
	}
	id, change := model.BudgetID(batch.Region, pool), model.BudgetChange{Limit: batch.Pools[pool].Policy.Budget.Of(size), Request: ids}
	_, err = b.temporal.Client.SignalWithStartWorkflow(ctx, id, model.SignalBudgetChange, change,
		b.temporal.Options(id), model.WorkflowBudget, model.Budget{Region: batch.Region, Pool: pool})
	return err
}

// measure counts a pool. A count that is too low only makes its budget smaller.
func (b *Budgets) measure(ctx context.Context, region, pool string) (int, error) {
	switch name, inECS := strings.CutPrefix(pool, model.PoolOfECS); {
	case inECS:
		return b.account.Region(region).Cluster(name).Size(ctx)
	case pool != model.PoolOfNodes:
		return b.account.Region(region).PoolSize(ctx, pool)
	case b.cluster != nil:
		return b.cluster.Size(), nil
	}
	return 0, nil
}

// CountAgainstBudget tells pools of their forced drains. A budget that starts later asks the shards.
func (b *Budgets) CountAgainstBudget(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return b.tell(ctx, wait.For, func(ids []string) model.BudgetChange { return model.BudgetChange{Force: ids} }), nil
}

// ReleaseBudget gives up the places of drains that have ended.
func (b *Budgets) ReleaseBudget(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return b.tell(ctx, wait.For, func(ids []string) model.BudgetChange { return model.BudgetChange{Release: ids} }), nil
}

func (b *Budgets) tell(ctx context.Context, batch model.DrainBatch, change func(ids []string) model.BudgetChange) model.StageResults {
	return model.StageResults{Results: byPool(batch, func(pool string, ids []string) (model.StageResult, error) {
		return passed(), remote.IgnoreNotFound(b.temporal.Signal(ctx, model.BudgetID(batch.Region, pool), model.SignalBudgetChange, change(ids)))
	}, func(_ model.Subject, result model.StageResult) model.StageResult { return result })}
}

// RecoverHolders asks the shards who holds a place in a pool, for a budget that has just started.
func (b *Budgets) RecoverHolders(ctx context.Context, budget model.Budget) (holders []string, err error) {
	shards, err := remote.QueryShards[model.PoolDrains](ctx, b.temporal, budget.Region, model.QueryPoolDrains, budget.Pool)
	for _, shard := range shards {
		if shard != nil {
			holders = append(holders, shard.Granted...)
		}
	}
	return holders, err
}

// AuditHolders returns the holders whose release was lost: EC2 shows that the
// instance has gone, or Temporal that no shard is draining it.
func (b *Budgets) AuditHolders(ctx context.Context, budget model.Budget) (ended []string, err error) {
	shards, err := remote.QueryShards[model.PoolDrains](ctx, b.temporal, budget.Region, model.QueryPoolDrains, budget.Pool)
	if err != nil {
		return nil, err
	}
	instances, err := b.account.Region(budget.Region).Instances(ctx, budget.Holders)
	if err != nil {
		return nil, err
	}
	for _, id := range budget.Holders {
		if shard := shards[model.ShardOf(id)]; instances[id].Gone() || shard == nil || !slices.Contains(shard.Asked, id) {
			ended = append(ended, id)
		}
	}
	return ended, nil
}
