package migration

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/workflows/internal/gates"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a Migration.
var Kind op.Kind = op.Definition[*config.Migration, *runbook]{
	New:  func() *runbook { return &runbook{} },
	Plan: plan,
}

func plan(ctx workflow.Context, spec *config.Migration) (core.Plan, error) {
	plan := core.NewPlan(spec.ID())
	request := migration.AboutVersion(*spec)
	request.ReadOnly = true
	ledger, err := op.Try(ctx, "read the ledger", observer(*spec), core.Wait[migration.ObserveRequest]{For: request})
	if err != nil {
		return plan, err
	}
	if wouldRun := migration.Plan(&plan, *spec, ledger); !wouldRun {
		return plan, nil
	}
	if spec.Task != nil {
		err = planTask(ctx, &plan, *spec)
	} else {
		err = gates.PlanInstance(ctx, &plan, ready.MigrationGates(*spec, ""))
	}
	return plan, err
}

var _ = showToWorkflowcheck

// showToWorkflowcheck is never run. The kernel calls a runbook through an interface, where workflowcheck cannot follow.
func showToWorkflowcheck(_ workflow.Context, o *op.Op, r *runbook) {
	r.Apply(o, nil, false)
	r.Resume(op.Halt{}, nil)
	_ = r.Reconcile(o)
	_ = r.Control(o, "", core.Control{})
	_, _ = r.OnAbort(o)
	_ = r.MayReplace()
}
