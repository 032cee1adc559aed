package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// reports has the workflows that only read. They are workflows because only the worker has credentials.
type reports struct{ runtime op.Runtime }

func (r reports) plan(ctx workflow.Context, input json.RawMessage) (core.Plan, error) {
	spec, err := config.Parse(input, "", r.runtime.Region)
	if err != nil {
		return core.Plan{}, err
	}
	objection := core.Forbidden(op.Objection(ctx, r.runtime, spec))
	if forbidden, is := errors.AsType[*core.Problem](objection); is {
		plan := core.NewPlan(spec.ID())
		plan.Halts = &forbidden.Verdict
		return plan, nil
	}
	for _, kind := range kinds {
		if kind.Name() == spec.Kind() {
			plan, err := kind.PlanSpec(ctx, spec)
			return plan, withVerdict(err)
		}
	}
	return core.Plan{}, fmt.Errorf("there is no plan for a %s", spec.Kind())
}

// withVerdict keeps a problem's verdict through Temporal, for the release that has asked for a plan.
func withVerdict(err error) error {
	problem, judged := errors.AsType[*core.Problem](err)
	if !judged {
		return err
	}
	return temporal.NewNonRetryableApplicationError(problem.Message, core.ProblemType, nil, problem.Verdict)
}

func (r reports) examine(ctx workflow.Context, region string) ([]core.Check, error) {
	attributes := core.Check{Name: "Search attributes", Result: core.CheckPassed, Detail: "registered"}
	if !r.runtime.SearchAttributes {
		attributes.Result, attributes.Detail = core.CheckSkipped, "the worker could not register them, so the Web UI cannot filter by phase"
	}
	cluster, err := op.Try(ctx, "examine Kubernetes", core.ExamineKubernetes, struct{}{})
	if err != nil {
		return nil, err
	}
	checks := append([]core.Check{attributes}, cluster...)
	switch region = cmp.Or(region, r.runtime.Region); {
	case region != "":
		more, err := op.Try(ctx, "examine AWS", core.ExamineAWS, region)
		return append(checks, more...), err
	case cluster[0].Result == core.CheckSkipped:
		return append(checks, core.Check{Name: "AWS", Result: core.CheckFailed, Detail: "no region is known; give --region, or set AWS_REGION"}), nil
	default:
		return append(checks, core.Check{Name: "AWS", Result: core.CheckSkipped, Detail: "no region is known, so the worker serves only Kubernetes"}), nil
	}
}
