package op

import (
	"encoding/json"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Kind is all that a worker needs in order to run, and to plan, one kind of spec.
type Kind interface {
	// Name is that of the kind, and the type of its workflow.
	Name() string
	// Register gives the kind's workflows to a worker.
	Register(registry worker.WorkflowRegistry, runtime Runtime)
	// PlanSpec says what a spec of this kind would do, and changes nothing.
	PlanSpec(ctx workflow.Context, spec config.Spec) (core.Plan, error)
}

// Definition makes a [Kind] of a runbook.
type Definition[S config.Spec, R Runbook[S]] struct {
	// New returns the runbook of an operation that is only starting.
	New  func() R
	Plan func(workflow.Context, S) (core.Plan, error)
	// Helpers, if set, registers the kind's other workflows.
	Helpers func(worker.WorkflowRegistry, Runtime)
}

// Name implements Kind.
func (Definition[S, R]) Name() string {
	var spec S
	return spec.Kind()
}

// Register implements Kind.
func (d Definition[S, R]) Register(registry worker.WorkflowRegistry, runtime Runtime) {
	operation := func(ctx workflow.Context, spec json.RawMessage, earlier *carried[R]) (core.Status, error) {
		return d.run(ctx, runtime, spec, earlier)
	}
	registry.RegisterWorkflowWithOptions(operation, Named(d.Name()))
	if d.Helpers != nil {
		d.Helpers(registry, runtime)
	}
}

// PlanSpec implements Kind.
func (d Definition[S, R]) PlanSpec(ctx workflow.Context, spec config.Spec) (core.Plan, error) {
	return d.Plan(ctx, spec.(S))
}

// Named gives a workflow the type that its histories have, whatever its function is called.
func Named(workflowType string) workflow.RegisterOptions {
	return workflow.RegisterOptions{Name: workflowType}
}
