package drain

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

// budget returns a pool's budget, which grants nothing if its workflow is not running.
func (a *Activities) budget(ctx context.Context, region, pool string) (drain.Budget, error) {
	budget, err := remote.QueryOpen[drain.Budget](ctx, a.Temporal, drain.BudgetID(region, pool), drain.QueryBudget)
	budget.Region, budget.Pool = region, pool
	return budget, remote.IgnoreNotFound(err)
}

// budgetReader returns a pool's budget.
type budgetReader func(pool string) (drain.Budget, error)

// budgetReader reads each budget once, however many drains count against it.
func (a *Activities) budgetReader(ctx context.Context, region string) budgetReader {
	return onceEach(func(pool string) (drain.Budget, error) { return a.budget(ctx, region, pool) })
}

// holders returns the reports of a budget's first holders. No slot is granted on their word, so a failure returns none.
func (a *Activities) holders(ctx context.Context, budget drain.Budget, since time.Time) (holders []drain.Report) {
	const most = 20
	ids := budget.Holders[:min(len(budget.Holders), most)]
	reports, _ := a.sharedReports(budget.Region).Since(ctx, ids, since)
	for _, id := range ids {
		if report, known := reports[id]; known {
			holders = append(holders, report)
		}
	}
	return holders
}

// ReserveBudgetSlots asks for a slot in each drain's next budget, and waits for it.
func (a *Activities) ReserveBudgetSlots(ctx context.Context, wait Wait) (drain.Results, error) {
	batch, waiting := wait.For, map[string][]string{}
	for _, in := range batch.Instances {
		waiting[in.NextBudget()] = append(waiting[in.NextBudget()], in.ID)
	}
	var queued sync.Map // the budgets that have been seen to know of all these drains
	enqueue := func(pool string) (drain.Budget, error) {
		_, known := queued.Load(pool)
		if !known {
			if err := a.request(ctx, batch, pool, waiting[pool]); err != nil {
				return drain.Budget{}, err
			}
		}
		budget, err := a.budget(ctx, batch.Region, pool)
		switch {
		case err != nil:
		case !slices.ContainsFunc(waiting[pool], budget.Lacks):
			queued.Store(pool, true)
		case known:
			// The drain may have been taken back, and this wait not told yet. To ask again would take a slot that nobody gives up.
			err = core.Stalef("the budget of %s no longer knows of the drain", pool).Err()
		}
		return budget, err
	}
	return await(ctx, a.Pace(wait.Idle), wait, func(since time.Time) ([]drain.Result, error) {
		budgetOf, unpaused := onceEach(enqueue), a.unpaused(ctx, batch, since)
		otherBudget := a.budgetReader(ctx, batch.Region)
		return each(batch, func(i int, in drain.Instance) (drain.Result, error) {
			if !unpaused[i].Passed() {
				return unpaused[i], nil
			}
			budget, err := budgetOf(in.NextBudget())
			if err != nil {
				return drain.Result{}, err
			}
			granted := drain.WithinBudget(in, budget, nil)
			if !granted.Passed() {
				return awaitSlot(in, budget, a.holders(ctx, budget, since), otherBudget)
			}
			lockedOut, err := lockedOutBy(in, budget, otherBudget)
			if err != nil {
				return drain.Result{}, err
			}
			if lockedOut != "" {
				return drain.GivesWay(in, budget, lockedOut), a.requeue(ctx, budget, in.ID)
			}
			return granted, nil
		}), nil
	})
}

// lockedOutBy returns the instance, if any, to which a drain has come back to give its slot.
func lockedOutBy(in drain.Instance, budget drain.Budget, budgetOf budgetReader) (string, error) {
	for _, pool := range in.LaterBudgets() {
		later, err := budgetOf(pool)
		if err != nil {
			return "", err
		}
		if other := drain.LockedOut(in.ID, budget, later); other != "" {
			return other, nil
		}
	}
	return "", nil
}

// awaitSlot explains a drain's wait. It sends the drain back if a holder that it waits for also waits for it.
func awaitSlot(in drain.Instance, budget drain.Budget, holders []drain.Report, budgetOf budgetReader) (drain.Result, error) {
	for _, pool := range in.EarlierBudgets(holders) {
		earlier, err := budgetOf(pool)
		if err != nil {
			return drain.Result{}, err
		}
		if other := drain.LockedOut(in.ID, earlier, budget); other != "" {
			return drain.GoBack(in, earlier, other), nil
		}
	}
	return drain.WithinBudget(in, budget, holders), nil
}

// requeue gives up an instance's slot for the last turn in the queue.
func (a *Activities) requeue(ctx context.Context, budget drain.Budget, instanceID string) error {
	change := drain.BudgetChange{Release: []string{instanceID}, Request: []string{instanceID}}
	return a.Temporal.Signal(ctx, drain.BudgetID(budget.Region, budget.Pool), drain.SignalBudgetChange, change)
}

func (a *Activities) request(ctx context.Context, batch drain.Batch, pool string, ids []string) error {
	limit, err := a.limit(ctx, batch, pool)
	if err != nil {
		return err
	}
	id, change := drain.BudgetID(batch.Region, pool), drain.BudgetChange{Limit: limit, Request: ids}
	_, err = a.Temporal.Client.SignalWithStartWorkflow(ctx, id, drain.SignalBudgetChange, change,
		a.Temporal.DrainOptions(id), core.WorkflowBudget, drain.Budget{Region: batch.Region, Pool: pool})
	return err
}

// limit is how many slots a budget has. A cluster has no policy of its own, and takes the worker's.
func (a *Activities) limit(ctx context.Context, batch drain.Batch, id string) (limit int, err error) {
	pool, known := batch.Pools[id]
	if !known {
		pool.Policy = a.Settings.Drain
	}
	if pool.Size == 0 {
		pool.Size, err = a.size(ctx, batch.Region, id)
	}
	return pool.Policy.Budget.Of(pool.Size), err
}

// size counts a pool or a cluster. A count that is too low only makes its budget smaller.
func (a *Activities) size(ctx context.Context, region, pool string) (int, error) {
	switch name, inECS := strings.CutPrefix(pool, drain.PoolOfECS); {
	case inECS:
		return a.Account.Region(region).Cluster(name).Size(ctx)
	case pool != drain.PoolOfNodes:
		return a.Account.Region(region).PoolSize(ctx, pool)
	case a.Cluster != nil:
		return a.Cluster.Size(), nil
	}
	return 0, nil
}

// CountBudgetSlots tells budgets of the slots that were taken without asking. A budget that starts later asks the shards.
func (a *Activities) CountBudgetSlots(ctx context.Context, wait Wait) (drain.Results, error) {
	taken := func(slot drain.Slot) bool { return slot.State == drain.SlotTaken }
	return a.signalBudgets(ctx, wait.For, taken, func(ids []string) drain.BudgetChange { return drain.BudgetChange{Force: ids} }), nil
}

// ReleaseBudgetSlots gives up all the slots and turns of some drains.
func (a *Activities) ReleaseBudgetSlots(ctx context.Context, wait Wait) (drain.Results, error) {
	every := func(drain.Slot) bool { return true }
	return a.signalBudgets(ctx, wait.For, every, func(ids []string) drain.BudgetChange { return drain.BudgetChange{Release: ids} }), nil
}

func (a *Activities) signalBudgets(ctx context.Context, batch drain.Batch, chosen func(drain.Slot) bool, change func(ids []string) drain.BudgetChange) drain.Results {
	ids := map[string][]string{}
	for _, in := range batch.Instances {
		for _, slot := range in.Slots {
			if chosen(slot) {
				ids[slot.Budget] = append(ids[slot.Budget], in.ID)
			}
		}
	}
	signal := onceEach(func(pool string) (struct{}, error) {
		err := a.Temporal.Signal(ctx, drain.BudgetID(batch.Region, pool), drain.SignalBudgetChange, change(ids[pool]))
		return struct{}{}, remote.IgnoreNotFound(err)
	})
	return drain.Results{Results: each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		for _, slot := range in.Slots {
			if !chosen(slot) {
				continue
			}
			if _, err := signal(slot.Budget); err != nil {
				return drain.Result{}, err
			}
		}
		return drain.Passed(), nil
	})}
}

// RecoverHolders asks the shards who holds a slot, for a budget that has just started.
func (a *Activities) RecoverHolders(ctx context.Context, budget drain.Budget) (holders []string, err error) {
	shards, err := remote.QueryShards[drain.PoolDrains](ctx, a.Temporal, budget.Region, drain.QueryPoolDrains, budget.Pool)
	for _, shard := range shards {
		if shard != nil {
			holders = append(holders, shard.Granted...)
		}
	}
	return holders, err
}

// AuditHolders returns the holders whose release was lost, since no shard has a slot for them.
// That an instance has gone frees nothing: its pool may not have recovered.
func (a *Activities) AuditHolders(ctx context.Context, budget drain.Budget) (ended []string, err error) {
	shards, err := remote.QueryShards[drain.PoolDrains](ctx, a.Temporal, budget.Region, drain.QueryPoolDrains, budget.Pool)
	if err != nil {
		return nil, err
	}
	for _, id := range budget.Holders {
		if shard := shards[drain.ShardOf(id)]; shard == nil || !slices.Contains(shard.Asked, id) {
			ended = append(ended, id)
		}
	}
	return ended, nil
}
