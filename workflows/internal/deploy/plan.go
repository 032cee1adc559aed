package deploy

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func plan(ctx workflow.Context, spec *config.Deploy) (core.Plan, error) {
	request := core.Wait[deploy.ObserveRequest]{For: deploy.AboutService(*spec)}
	state, err := op.Try(ctx, "look at the service", deploy.ObserveService, request)
	if err != nil {
		return core.Plan{}, err
	}
	var preview deploy.RevisionPreview
	if spec.Rolls() && has(ctx, previewsPlans) {
		preview, err = op.Try(ctx, "look at the task definition", deploy.PreviewRevision, *spec)
	}
	plan := deploy.Plan(*spec, state.ServiceState, preview)
	problem, judged := errors.AsType[*core.Problem](err)
	if judged && problem.State == core.Blocked {
		plan.Changes, plan.Halts = []core.Change{}, &problem.Verdict
		return plan, nil
	}
	return plan, err
}
