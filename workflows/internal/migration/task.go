package migration

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// observer returns the activity that reads a spec's ledger.
func observer(spec config.Migration) core.Activity[core.Wait[migration.ObserveRequest], migration.Observation] {
	if spec.Task != nil {
		return migration.ObserveTaskLedger
	}
	return migration.ObserveLedger
}

func planTask(ctx workflow.Context, plan *core.Plan, spec config.Migration) error {
	preview, err := op.Try(ctx, "read the service", migration.PreviewTask, spec)
	if problem, judged := errors.AsType[*core.Problem](err); judged && problem.Reason.Refusal() {
		plan.Halts = &problem.Verdict
		return nil
	}
	if err != nil {
		return err
	}
	migration.PlanTask(plan, *spec.Task, preview)
	return nil
}

// stopTask does for a task what SSM does for commands at their timeout. How the task then ends decides the outcome.
func (r *runbook) stopTask(o *op.Op, open migration.LedgerEntry, arn string) error {
	request := migration.StopRequest{Ledger: migration.LedgerOf(r.spec), Number: open.Number, TaskARN: arn}
	if err := op.Destroy(o, "stop the task at its timeout", migration.StopTimedOutTask, request); err != nil {
		return err
	}
	return op.ErrAgain
}

// leaveTask is an abort's part in a task. It records an end that ECS shows now, since ECS will soon forget it.
func (r *runbook) leaveTask(o *op.Op, open migration.LedgerEntry, run migration.Run) (left string, err error) {
	if run.Seen() {
		if outcome, _ := migration.RunOutcome(open, run); outcome != nil {
			// An abort has to end even if the ledger cannot be written.
			err := r.record(o, open, *outcome, run)
			if _, halts := op.Halts(err); !halts {
				return "", err
			}
		}
	}
	left = "the outcome of " + migration.RunName(open.Claim) + " is not recorded"
	if run.UnderWay() {
		left = "the task of " + migration.RunName(open.Claim) + " is not stopped, not even at its timeout"
	}
	return left + "; the next apply of any version records its outcome, or halts if ECS cannot tell it. " +
		"ECS forgets a task about an hour after it stops", nil
}
