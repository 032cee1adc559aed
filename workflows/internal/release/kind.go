package release

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a Release.
var Kind op.Kind = op.Definition[*config.Release, *runbook]{
	New:  func() *runbook { return &runbook{} },
	Plan: plan,
	Helpers: func(registry worker.WorkflowRegistry, _ op.Runtime) {
		registry.RegisterWorkflowWithOptions(keepRecord, op.Named(core.WorkflowReleaseRecord))
	},
}

func plan(ctx workflow.Context, spec *config.Release) (core.Plan, error) {
	record, err := op.Try(ctx, readStep, release.ReadRecord, spec.ID())
	if err != nil {
		return core.Plan{}, err
	}
	if spec.Undo != nil {
		return record.PlanUndo(*spec.Undo), nil
	}
	request, err := record.For(*spec).ToPlan(*spec)
	if err != nil {
		return core.Plan{}, err
	}
	plans, err := op.Try(ctx, validateStep, release.PlanSteps, core.Wait[release.PlanRequest]{For: request})
	return record.Plan(*spec, plans), err
}

var _ = showToWorkflowcheck

// showToWorkflowcheck is never run. The kernel calls a runbook through an interface, where workflowcheck cannot follow.
func showToWorkflowcheck(_ workflow.Context, o *op.Op, r *runbook) {
	r.Apply(o, nil, false)
	r.Resume(op.Halt{}, nil)
	_ = r.Accepts(nil)
	_ = r.Reconcile(o)
	_ = r.Control(o, "", core.Control{})
	_, _ = r.OnAbort(o)
	_ = r.WhileHalted(o)
}
