package roll

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a Roll.
var Kind op.Kind = op.Definition[*config.Roll, *runbook]{
	New:  func() *runbook { return &runbook{} },
	Plan: plan,
}

func plan(ctx workflow.Context, spec *config.Roll) (core.Plan, error) {
	plan, err := op.Try(ctx, roll.StepLook, roll.PlanRoll, *spec)
	if err == nil && len(plan.Changes) > 0 {
		checks.Plan(ctx, &plan, spec.Region, spec.Checks)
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
}
