package deploy

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a Deploy.
var Kind op.Kind = op.Definition[*config.Deploy, *runbook]{
	New:  func() *runbook { return &runbook{} },
	Plan: plan,
}

// AnswerQueries implements op.Queried.
func (r *runbook) AnswerQueries(ctx workflow.Context) error {
	return workflow.SetQueryHandler(ctx, core.QueryRevision, func() (string, error) { return r.Primary, nil })
}

var _ = showToWorkflowcheck

// showToWorkflowcheck is never run. The kernel calls a runbook through an interface, where workflowcheck cannot follow.
func showToWorkflowcheck(_ workflow.Context, o *op.Op, r *runbook) {
	r.Apply(o, nil, false)
	r.Resume(op.Halt{}, nil)
	_ = r.Reconcile(o)
	_ = r.MaySupersede(o)
	_ = r.Control(o, "", core.Control{})
	_, _ = r.OnAbort(o)
	_ = r.WatchesWhileHalted()
	_ = r.WhileHalted(o)
}
