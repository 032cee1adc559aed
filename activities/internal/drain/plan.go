package drain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// PlanDrain says what a Drain would find, and do. It takes the steps that only read, and then asks each source of the table.
func (a *Activities) PlanDrain(ctx context.Context, spec config.Drain) (core.Plan, error) {
	plan, now := core.NewPlan(spec.ID()), time.Now()
	// With a Since long past, EC2 is asked outright about an instance that it does not list.
	in := drain.Instance{ID: spec.InstanceID, Causes: drain.Causes{drain.Request(spec, "plan", now)}}
	batch := drain.Batch{Region: spec.Region, Instances: []drain.Instance{in}, Pools: map[string]drain.Pool{}}

	for _, step := range []func(context.Context, Wait) (drain.Results, error){a.AdmitInstances, a.PlaceInstances} {
		answer, err := step(ctx, Wait{For: batch})
		if err != nil {
			return plan, err
		}
		result := answer.Results[0]
		switch {
		case result.State.Name == observed.StateUnknown:
			drain.PlanStop(&plan, core.Blockedf(core.InstanceNotFound, "EC2 knows no instance %s", in.ID))
			return plan, nil
		case result.Placement == nil:
			drain.PlanStop(&plan, result.Verdict)
			return plan, nil
		}
		in.State, in.Placement, in.Causes[0].Admitted = cmp.Or(result.State, in.State), *result.Placement, true
		batch.Instances[0] = in
		maps.Copy(batch.Pools, answer.Pools)
	}
	if in.State.Gone() || spec.Follow {
		plan.Sees = append(plan.Sees, in.ID+" is "+in.State.Name)
		return plan, nil
	}

	permitted := a.permitAndLocate(ctx, batch, now)[0]
	drain.PlanStop(&plan, permitted.Verdict)
	in.Served = permitted.Served
	batch.Instances[0] = in
	plan.Sees = append(plan.Sees, fmt.Sprintf("%s is %s, in %s", in.ID, in.State.Name, cmp.Or(core.Some(in.Budgets()), "no pool")))
	if err := a.planBudgets(ctx, batch, spec.Then, &plan); err != nil {
		return plan, err
	}

	sources := drain.SourcesInUse(in.Causes, in.Policy(batch.Pools), now)
	for _, row := range sources {
		if err := a.source(row.Name).plan(ctx, batch, &plan); err != nil {
			return plan, err
		}
	}
	if spec.Then == config.ThenTerminate {
		drain.PlanTermination(&plan, in, sources)
	}
	return plan, nil
}

func (a *Activities) planBudgets(ctx context.Context, batch drain.Batch, then config.Then, plan *core.Plan) error {
	in := batch.Instances[0]
	for _, pool := range in.Budgets() {
		budget, err := a.budget(ctx, batch.Region, pool)
		if err != nil {
			return err
		}
		if budget.Limit, err = a.limit(ctx, batch, pool); err != nil {
			return err
		}
		drain.PlanBudget(plan, in, budget, a.holders(ctx, budget, time.Now()), then)
	}
	return nil
}
