package drain

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// auditInterval is how often a budget checks on its holders, however many requests it gets.
const auditInterval = time.Minute

// runBudget is the Budget workflow. It grants the slots of one pool or cluster
// in the order asked, and ends when nobody holds or wants one.
func runBudget(ctx workflow.Context, budget drain.Budget) (err error) {
	if err := workflow.SetQueryHandler(ctx, drain.QueryBudget, func() (drain.Budget, error) { return budget, nil }); err != nil {
		return err
	}
	changes := workflow.GetSignalChannel(ctx, drain.SignalBudgetChange)
	if workflow.GetInfo(ctx).ContinuedExecutionRunID == "" {
		if budget.Holders, err = recoverHolders(ctx, budget); err != nil {
			return err
		}
	}

	var audit workflow.Future
	for {
		for {
			var change drain.BudgetChange
			if !changes.ReceiveAsync(&change) {
				break
			}
			budget.Apply(change)
		}
		if len(budget.Holders)+len(budget.Queue) == 0 {
			return nil
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, core.WorkflowBudget, budget)
		}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("## %d of %d places taken\n\nBy %s, with %d waiting.",
			len(budget.Holders), budget.Limit, core.Escape(core.Some(budget.Holders)), len(budget.Queue)))

		if audit == nil {
			audit = workflow.NewTimerWithOptions(ctx, auditInterval, workflow.TimerOptions{Summary: "before checking on the holders"})
		}
		if err := workflow.Await(ctx, func() bool { return changes.Len() > 0 || audit.IsReady() }); err != nil {
			return err
		}
		if audit.IsReady() {
			audit = nil
			// A slot is freed on evidence, so a failed audit frees none.
			if ended, err := op.Try(ctx, "check on the holders", drain.AuditHolders, budget); err == nil {
				budget.Apply(drain.BudgetChange{Release: ended})
			}
		}
	}
}

// recoverHolders tries until it knows who holds a slot from an earlier workflow. Nothing is granted before that.
func recoverHolders(ctx workflow.Context, budget drain.Budget) ([]string, error) {
	for {
		if holders, err := op.Try(ctx, "recover the holders", drain.RecoverHolders, budget); err == nil {
			return holders, nil
		}
		if err := workflow.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}
