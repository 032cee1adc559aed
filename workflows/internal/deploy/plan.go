package deploy

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func plan(ctx workflow.Context, spec *config.Deploy) (core.Plan, error) {
	request := core.Wait[deploy.ObserveRequest]{For: deploy.AboutService(*spec)}
	state, err := op.Try(ctx, "look at the service", deploy.ObserveService, request)
	if err != nil {
		return core.Plan{}, err
	}
	var preview deploy.RevisionPreview
	switch {
	case deploy.Deployable(observed.ServiceOf(*spec), state.Service).State != core.Met:
		return deploy.Plan(*spec, state.ServiceState, preview), nil
	case spec.Undo != nil:
		preview, err = previewUndo(ctx, *spec, state.ServiceState)
	case spec.Rolls() && has(ctx, previewsPlans):
		preview, err = op.Try(ctx, "look at the task definition", deploy.PreviewRevision, *spec)
	}
	plan := deploy.Plan(*spec, state.ServiceState, preview)
	problem, judged := errors.AsType[*core.Problem](err)
	if judged && problem.State == core.Blocked {
		plan.Changes, plan.Halts = []core.Change{}, &problem.Verdict
		return plan, nil
	}
	// What the checks say now keeps no deployment from starting.
	halts := plan.Halts
	checks.Plan(ctx, &plan, spec.Region, spec.Checks)
	plan.Halts = halts
	return plan, err
}

func previewUndo(ctx workflow.Context, spec config.Deploy, state deploy.ServiceState) (preview deploy.RevisionPreview, err error) {
	name := observed.ServiceOf(spec)
	way, err := op.Try(ctx, "find the revision to return to", deploy.FindWayBack, deploy.UndoRequest{ServiceName: name, Undo: *spec.Undo})
	if err != nil {
		return preview, err
	}
	if err := deploy.MovedOn(*deploy.NewUndo(state, way), state.Service).Err(); err != nil {
		return preview, err
	}
	preview.ARN = way.To
	request := deploy.ComparisonRequest{Region: spec.Region, From: state.Primary().TaskDefinition, To: way.To}
	preview.Differences, err = op.Try(ctx, "compare the task definitions", deploy.CompareRevisions, request)
	return preview, err
}
