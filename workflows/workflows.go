// Package workflows holds Interlock's Temporal workflows. An operation's
// workflow type is its spec's kind, and the spec is its argument.
package workflows

import (
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows/internal/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/drain"
	"github.com/interlock-ops/interlock/workflows/internal/drainv1"
	"github.com/interlock-ops/interlock/workflows/internal/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/migration"
	"github.com/interlock-ops/interlock/workflows/internal/op"
	"github.com/interlock-ops/interlock/workflows/internal/ready"
	"github.com/interlock-ops/interlock/workflows/internal/release"
	"github.com/interlock-ops/interlock/workflows/internal/roll"
	"github.com/interlock-ops/interlock/workflows/internal/scaledown"
)

// kinds has a line for each kind of spec.
var kinds = []op.Kind{
	deploy.Kind,
	drain.Kind,
	fleet.Kind,
	migration.Kind,
	ready.Kind,
	release.Kind,
	roll.Kind,
	scaledown.Kind,
}

// Options are what a worker knows and a workflow cannot find out.
type Options struct {
	// Region serves a spec that names none.
	Region string
	// SearchAttributes says whether the namespace has Interlock's.
	SearchAttributes bool
	// DryRun has operations record their plans, and do nothing else.
	DryRun bool
	// Limits refuse a spec before anything is done about it.
	Limits config.Limits
	// Ended, if set, is told the kind and the phase of each operation that ends, unless its spec was refused at once. It must not block.
	Ended func(kind, phase string)
}

// Register gives the workflows to a worker or a replayer, which must also have [Interceptor].
func Register(registry worker.WorkflowRegistry, options Options) {
	runtime := op.Runtime{
		Env:    op.Env{Region: options.Region, SearchAttributes: options.SearchAttributes, DryRun: options.DryRun},
		Limits: options.Limits,
		Ended:  options.Ended,
	}
	for _, kind := range kinds {
		kind.Register(registry, runtime)
	}
	registry.RegisterWorkflowWithOptions(drainv1.RunShard, op.Named(core.WorkflowDrainShard))
	registry.RegisterWorkflowWithOptions(keepFact, op.Named(core.WorkflowWorld))
	registry.RegisterWorkflowWithOptions(keepUnreadable, op.Named(core.WorkflowUnreadable))
	registry.RegisterWorkflowWithOptions(keepWebhook, op.Named(core.WorkflowWebhook))
	registry.RegisterWorkflowWithOptions(keepPauses, op.Named(core.WorkflowPause))
	registry.RegisterWorkflowWithOptions(showPresence, op.Named(core.WorkflowPresence))
	registry.RegisterWorkflowWithOptions(keepAudit, op.Named(core.WorkflowAudit))
	registry.RegisterWorkflowWithOptions(reports{runtime}.plan, op.Named(core.WorkflowPlan))
	registry.RegisterWorkflowWithOptions(reports{runtime}.examine, op.Named(core.WorkflowDoctor))
}

// Interceptor lets operations read their signals in the order sent.
func Interceptor() interceptor.WorkerInterceptor { return op.Interceptor() }
