package drain

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Kind is how a worker runs a Drain.
var Kind op.Kind = op.Definition[*config.Drain, *runbook]{
	New:     func() *runbook { return &runbook{} },
	Plan:    plan,
	Helpers: registerHelpers,
}

func registerHelpers(registry worker.WorkflowRegistry, _ op.Runtime) {
	registry.RegisterWorkflowWithOptions(runShard, op.Named(core.WorkflowDrainShardV2))
	registry.RegisterWorkflowWithOptions(runBudget, op.Named(core.WorkflowBudget))
	registry.RegisterWorkflowWithOptions(findNodes, op.Named(drain.WorkflowFindNodes))
}

func findNodes(ctx workflow.Context, query drain.NodeQuery) (drain.FoundNodes, error) {
	return op.Try(ctx, "find the nodes", drain.FindNodes, query)
}

func plan(ctx workflow.Context, spec *config.Drain) (core.Plan, error) {
	return op.Try(ctx, "look at the instance", drain.PlanDrain, *spec)
}

var _ = showToWorkflowcheck

// showToWorkflowcheck is never run. The kernel calls a runbook through an interface, where workflowcheck cannot follow.
func showToWorkflowcheck(_ workflow.Context, o *op.Op, r *runbook) {
	r.Apply(o, nil, false)
	r.Resume(op.Halt{}, nil)
	_ = r.Reconcile(o)
	_ = r.Control(o, "", core.Control{})
	_, _ = r.OnAbort(o)
	_ = r.WatchesWhileHalted()
	_ = r.WhileHalted(o)
	_ = r.Begun(o)
}
