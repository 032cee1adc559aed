package fleet

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/workflows/internal/gates"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func plan(ctx workflow.Context, spec *config.Fleet) (core.Plan, error) {
	plan := core.NewPlan(spec.ID())
	record, err := op.Try(ctx, "read the operation's record", fleet.ReadFleetRecord, nameOf(spec))
	if err != nil {
		return plan, err
	}
	record.Declare(spec)
	record.Destroying = false

	request := firstRequest(spec, record)
	request.Inside = ready.InsideGates{} // A plan runs nothing on an instance.
	request.Checks = checks.Request{Region: spec.Region, Checks: checks.WithoutJobs(&plan, spec.Checks)}
	state, err := op.Try(ctx, "look at the fleet", fleet.ObserveFleet, core.Wait[fleet.ObserveRequest]{For: request})
	if err != nil {
		return plan, err
	}
	if err := planSpotMarks(ctx, &plan, spec.Region); err != nil {
		return plan, err
	}

	adopted, err := adoptions(ctx, spec, record, state)
	if problem, stops := errors.AsType[*core.Problem](err); stops {
		plan.Halts = &problem.Verdict
		return plan, nil
	}
	if err != nil {
		return plan, err
	}
	if launches := fleet.Plan(&plan, request, state, adopted); !launches {
		return plan, nil
	}
	planDifferences(ctx, &plan, spec, state.Resolved, slices.Concat(state.Members, adopted))
	if err := planFleetRole(ctx, &plan, spec); err != nil {
		return plan, err
	}
	err = gates.PlanEgress(ctx, &plan, egressOf(spec, state.Resolved))
	return plan, err
}

func planSpotMarks(ctx workflow.Context, plan *core.Plan, region string) error {
	marks, err := op.Try(ctx, "look for interrupted capacity", fleet.ReadSpotMarks, region)
	for _, mark := range marks {
		plan.Sees = append(plan.Sees, fmt.Sprintf("spot %s in %s was just interrupted, and is marked unavailable until %s",
			mark.Type, mark.Zone, mark.Until.Format(time.RFC3339)))
	}
	return err
}

func planFleetRole(ctx workflow.Context, plan *core.Plan, spec *config.Fleet) error {
	if spec.SpotFleet == nil || workflow.GetVersion(ctx, "plan-fleet-role", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return nil
	}
	verdict, err := op.Try(ctx, "look at the fleet's role", fleet.ForecastFleetRole, *spec)
	if err != nil {
		return err
	}
	plan.Expect(verdict)
	return nil
}
