package scaledown

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a ScaleDown.
var Kind op.Kind = op.Definition[*config.ScaleDown, *runbook]{
	New:  func() *runbook { return &runbook{} },
	Plan: plan,
}

// AnswerQueries implements op.Queried.
func (r *runbook) AnswerQueries(ctx workflow.Context) error {
	return workflow.SetQueryHandler(ctx, core.QueryRevision, func() (string, error) {
		return core.Digest(r.Record.Seen), nil
	})
}

func plan(ctx workflow.Context, spec *config.ScaleDown) (core.Plan, error) {
	set, err := op.Try(ctx, "look at the StatefulSet", scaledown.ObserveSet, core.Wait[config.ScaleDown]{For: *spec})
	plan := scaledown.Plan(*spec, set)
	if err != nil {
		return plan, err
	}
	checks.Plan(ctx, &plan, "", spec.Checks)
	return plan, nil
}

var _ = showToWorkflowcheck

// showToWorkflowcheck is never run. The kernel calls a runbook through an interface, where workflowcheck cannot follow.
func showToWorkflowcheck(_ workflow.Context, o *op.Op, r *runbook) {
	r.Apply(o, nil, false)
	r.Resume(op.Halt{}, nil)
	_ = r.Reconcile(o)
	_ = r.Control(o, "", core.Control{})
	_, _ = r.OnAbort(o)
	_ = r.WhileHalted(o)
	_ = r.WatchesWhileHalted()
}
