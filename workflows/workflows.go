// Package workflows holds Interlock's Temporal workflows. An operation's
// workflow type is its spec's kind, and the spec is its argument.
package workflows

import (
	"encoding/json"
	"errors"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/drain"
	"github.com/interlock-ops/interlock/workflows/internal/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/migration"
	"github.com/interlock-ops/interlock/workflows/internal/op"
	"github.com/interlock-ops/interlock/workflows/internal/scaledown"
)

// Options are what a worker knows and a workflow cannot find out.
type Options struct {
	// Region serves a spec that names none.
	Region string
	// SearchAttributes says whether the namespace has Interlock's.
	SearchAttributes bool
	// Limits refuse a spec before anything is done about it.
	Limits config.Limits
	// Ended, if set, is told the kind and the phase of each operation that ends, unless its spec was refused at once. It must not block.
	Ended func(kind, phase string)
}

// Register gives the workflows to a worker or a replayer, which must also have [Interceptor].
func Register(registry worker.WorkflowRegistry, options Options) {
	w := workflows{op.Host{Env: op.Env{Region: options.Region, SearchAttributes: options.SearchAttributes}, Limits: options.Limits, Ended: options.Ended}}
	named := func(name string) workflow.RegisterOptions { return workflow.RegisterOptions{Name: name} }
	registry.RegisterWorkflowWithOptions(w.deploy, named(config.KindDeploy))
	registry.RegisterWorkflowWithOptions(w.drain, named(config.KindDrain))
	registry.RegisterWorkflowWithOptions(w.fleet, named(config.KindFleet))
	registry.RegisterWorkflowWithOptions(w.migration, named(config.KindMigration))
	registry.RegisterWorkflowWithOptions(w.ready, named(config.KindReady))
	registry.RegisterWorkflowWithOptions(w.scaleDown, named(config.KindScaleDown))
	registry.RegisterWorkflowWithOptions(drain.RunShard, named(model.WorkflowDrainShard))
	registry.RegisterWorkflowWithOptions(drain.RunBudget, named(model.WorkflowBudget))
	registry.RegisterWorkflowWithOptions(keepUnreadable, named(model.WorkflowUnreadable))
	registry.RegisterWorkflowWithOptions(keepWebhookTold, named(model.WorkflowWebhook))
	registry.RegisterWorkflowWithOptions(w.plan, named(model.WorkflowPlan))
	registry.RegisterWorkflowWithOptions(w.examine, named(model.WorkflowDoctor))
	registry.RegisterWorkflowWithOptions(findFleets, named(model.WorkflowFindFleets))
	registry.RegisterWorkflowWithOptions(w.findLeaks, named(model.WorkflowFindLeaks))
	registry.RegisterWorkflowWithOptions(w.exportFleet, named(model.WorkflowExportFleet))
}

// Interceptor lets operations read their signals in the order sent.
func Interceptor() interceptor.WorkerInterceptor { return op.Interceptor() }

type workflows struct{ host op.Host }

func (w workflows) fleet(ctx workflow.Context, spec json.RawMessage, carried *op.Carried[*fleet.Runbook]) (model.Status, error) {
	runbook := carried.Or(&fleet.Runbook{})
	if err := errors.Join(
		workflow.SetQueryHandler(ctx, model.QueryFleet, func() (model.FleetRecord, error) { return runbook.Record, nil }),
		workflow.SetQueryHandler(ctx, model.QueryDrainPolicy, runbook.DrainPolicy),
	); err != nil {
		return model.Status{}, err
	}
	return op.Run[*config.Fleet](ctx, w.host, spec, carried, runbook)
}

func (w workflows) ready(ctx workflow.Context, spec json.RawMessage, carried *op.Carried[*ready]) (model.Status, error) {
	return op.Run[*config.Ready](ctx, w.host, spec, carried, &ready{})
}

func (w workflows) drain(ctx workflow.Context, spec json.RawMessage, carried *op.Carried[*drain.Runbook]) (model.Status, error) {
	return op.Run[*config.Drain](ctx, w.host, spec, carried, &drain.Runbook{})
}

func (w workflows) scaleDown(ctx workflow.Context, spec json.RawMessage, carried *op.Carried[*scaledown.Runbook]) (model.Status, error) {
	runbook := carried.Or(&scaledown.Runbook{})
	if err := workflow.SetQueryHandler(ctx, model.QueryRevision, func() (string, error) { return model.Digest(runbook.Record.Seen), nil }); err != nil {
		return model.Status{}, err
	}
	return op.Run[*config.ScaleDown](ctx, w.host, spec, carried, runbook)
}

func (w workflows) migration(ctx workflow.Context, spec json.RawMessage, carried *op.Carried[*migration.Runbook]) (model.Status, error) {
	return op.Run[*config.Migration](ctx, w.host, spec, carried, &migration.Runbook{})
}

func (w workflows) deploy(ctx workflow.Context, spec json.RawMessage, carried *op.Carried[*deploy.Runbook]) (model.Status, error) {
	runbook := carried.Or(&deploy.Runbook{})
	if err := workflow.SetQueryHandler(ctx, model.QueryRevision, func() (string, error) { return runbook.Primary, nil }); err != nil {
		return model.Status{}, err
	}
	return op.Run[*config.Deploy](ctx, w.host, spec, carried, runbook)
}
