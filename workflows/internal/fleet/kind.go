package fleet

import (
	"errors"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a Fleet.
var Kind op.Kind = op.Definition[*config.Fleet, *runbook]{
	New:     func() *runbook { return &runbook{} },
	Plan:    plan,
	Helpers: registerHelpers,
}

// AnswerQueries implements op.Queried.
func (r *runbook) AnswerQueries(ctx workflow.Context) error {
	return errors.Join(
		workflow.SetQueryHandler(ctx, core.QueryFleet, func() (fleet.Record, error) { return r.Record, nil }),
		workflow.SetQueryHandler(ctx, core.QueryDrainPolicy, r.drainPolicy),
	)
}

func registerHelpers(registry worker.WorkflowRegistry, runtime op.Runtime) {
	account := inventory{region: runtime.Region}
	registry.RegisterWorkflowWithOptions(findFleets, op.Named(core.WorkflowFindFleets))
	registry.RegisterWorkflowWithOptions(account.findLeaks, op.Named(core.WorkflowFindLeaks))
	registry.RegisterWorkflowWithOptions(account.exportFleet, op.Named(core.WorkflowExportFleet))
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
