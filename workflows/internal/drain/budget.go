package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// auditInterval is how often a budget checks on its holders, however much news it has.
const auditInterval = time.Minute

// RunBudget is the Budget workflow. It grants one pool's drains in the order
// asked, and ends when nobody holds or wants a place.
func RunBudget(ctx workflow.Context, budget model.Budget) error {
	if err := workflow.SetQueryHandler(ctx, model.QueryBudget, func() (model.Budget, error) { return budget, nil }); err != nil {
		return err
	}
	changes := workflow.GetSignalChannel(ctx, model.SignalBudgetChange)
	// Nothing is granted until it is known who holds a place from an earlier workflow.
	for recovered := workflow.GetInfo(ctx).ContinuedExecutionRunID != ""; !recovered; {
		holders, err := op.Try(ctx, "recover the holders", budgets.RecoverHolders, budget)
		if budget.Holders, recovered = holders, err == nil; !recovered {
			if err := workflow.Sleep(ctx, time.Second); err != nil {
				return err
			}
		}
	}
	var audit workflow.Future
	for {
		for {
			var change model.BudgetChange
			if !changes.ReceiveAsync(&change) {
				break
			}
			budget = apply(budget, change)
		}
		switch {
		case len(budget.Holders)+len(budget.Queue) == 0:
			return nil
		case workflow.GetInfo(ctx).GetContinueAsNewSuggested():
			return workflow.NewContinueAsNewError(ctx, model.WorkflowBudget, budget)
		}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("## %d of %d places taken\n\nBy %s, with %d waiting.",
			len(budget.Holders), budget.Limit, op.Escape(model.Some(budget.Holders)), len(budget.Queue)))

		if audit == nil {
			audit = workflow.NewTimerWithOptions(ctx, auditInterval, workflow.TimerOptions{Summary: "before checking on the holders"})
		}
		if err := workflow.Await(ctx, func() bool { return changes.Len() > 0 || audit.IsReady() }); err != nil {
			return err
		}
		if audit.IsReady() {
			audit = nil
			// A place is freed on evidence, so a failed audit frees none.
			if ended, err := op.Try(ctx, "check on the holders", budgets.AuditHolders, budget); err == nil {
				budget = apply(budget, model.BudgetChange{Release: ended})
			}
		}
	}
}

func apply(budget model.Budget, change model.BudgetChange) model.Budget {
	released := func(id string) bool { return slices.Contains(change.Release, id) }
	budget.Limit = cmp.Or(change.Limit, budget.Limit)
	budget.Holders, budget.Queue = slices.DeleteFunc(budget.Holders, released), slices.DeleteFunc(budget.Queue, released)
	for _, id := range change.Request {
		if budget.Lacks(id) {
			budget.Queue = append(budget.Queue, id)
		}
	}
	for _, id := range change.Force {
		if !slices.Contains(budget.Holders, id) {
			budget.Holders = append(budget.Holders, id)
		}
	}
	budget.Queue = slices.DeleteFunc(budget.Queue, func(id string) bool { return slices.Contains(change.Force, id) })
	granted := min(max(budget.Limit-len(budget.Holders), 0), len(budget.Queue))
	budget.Holders, budget.Queue = append(budget.Holders, budget.Queue[:granted]...), budget.Queue[granted:]
	return budget
}
