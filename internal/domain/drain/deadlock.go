package drain

import (
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
)

// Drains take their slots in one order, but one that loses a slot has to ask for it again while it holds later ones.
// A drain that took the lost slot may then wait for one of those. That drain has not begun, so it gives way.

// EarlierBudgets returns the budgets in which a drain that has not begun could have to give way to the holders of its next one.
func (in Instance) EarlierBudgets(holders []Report) []string {
	stillAsks := func(holder Report) bool { return holder.DrainPhase == PhaseBudget }
	if in.Touched() || !slices.ContainsFunc(holders, stillAsks) {
		return nil
	}
	budgets := in.Budgets()
	return budgets[:max(slices.Index(budgets, in.NextBudget()), 0)]
}

// LaterBudgets returns the budgets that a drain which has not begun had asked before it went back to its next one.
func (in Instance) LaterBudgets() []string {
	if in.Touched() {
		return nil
	}
	budgets := in.Budgets()
	later := budgets[slices.Index(budgets, in.NextBudget())+1:]
	return slices.DeleteFunc(later, func(budget string) bool { return in.slotState(budget) == "" })
}

// LockedOut returns an instance that holds a slot in a later budget, and waits for the given one's in an earlier budget, or "".
func LockedOut(instanceID string, earlier, later Budget) string {
	if !slices.Contains(earlier.Holders, instanceID) {
		return ""
	}
	for _, holder := range later.Holders {
		if slices.Contains(earlier.Queue, holder) {
			return holder
		}
	}
	return ""
}

// GoBack has a drain ask an earlier budget again. It may give up its slot there only once its shard no longer counts on it.
func GoBack(in Instance, earlier Budget, lockedOut string) Result {
	return restart(GivesWay(in, earlier, lockedOut).Verdict, Restart{Budget: earlier.Pool})
}

// GivesWay is the result for a drain that goes to the end of a budget's queue.
func GivesWay(in Instance, budget Budget, lockedOut string) Result {
	return Result{Verdict: core.Pendingf(core.BudgetFull, "%s gives up its slot in %s, since %s went first and needs one", in.ID, budget.Pool, lockedOut)}
}
