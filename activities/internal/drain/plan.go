package drain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// PlanDrain says what a Drain would find, and do.
func (a *Activities) PlanDrain(ctx context.Context, spec config.Drain) (core.Plan, error) {
	// With a Since long past, EC2 is asked outright about an instance that it does not list.
	in := drain.Instance{ID: spec.InstanceID, Causes: drain.Causes{drain.Request(spec, "plan", time.Now())}}
	f := a.newForecast(spec.Region, []drain.Instance{in})
	f.admit(ctx)
	plan := f.plans[in.ID]
	if spec.Follow && len(f.batch.Instances) > 0 {
		plan.Sees = append(plan.Sees, in.ID+" is "+f.batch.Instances[0].State.Name)
		return *plan, nil
	}
	f.drain(ctx)
	return *plan, f.errs[in.ID]
}

// forecast takes some drains through the steps that only read, and then asks each source of the table.
type forecast struct {
	*Activities
	now time.Time
	// batch has the drains that would get this far. The maps are by instance id.
	batch    drain.Batch
	plans    map[string]*core.Plan
	evidence map[string][]core.Evidence
	errs     map[string]error
	// ignored says why none of an instance's causes would count.
	ignored map[string]string
}

func (a *Activities) newForecast(region string, instances []drain.Instance) *forecast {
	f := &forecast{
		Activities: a, now: time.Now(), batch: drain.Batch{Region: region, Instances: instances, Pools: map[string]drain.Pool{}},
		plans: map[string]*core.Plan{}, evidence: map[string][]core.Evidence{}, errs: map[string]error{}, ignored: map[string]string{},
	}
	for _, in := range instances {
		f.plans[in.ID] = new(core.NewPlan(drain.OperationID(region, in.ID)))
	}
	return f
}

func (f *forecast) admit(ctx context.Context) {
	for _, step := range []func(*admission, context.Context, drain.Instance) (drain.Result, error){(*admission).admit, (*admission).place} {
		admitting := &admission{Activities: f.Activities, batch: f.batch, since: f.now, pools: f.batch.Pools}
		results := each(f.batch, func(_ int, in drain.Instance) (drain.Result, error) { return step(admitting, ctx, in) })
		var admitted []drain.Instance
		for i, in := range f.batch.Instances {
			if f.learn(&in, results[i]) {
				admitted = append(admitted, in)
			}
		}
		f.batch.Instances = admitted
	}
}

// learn takes in the result of an admission's step, and reports whether the drain would go on.
func (f *forecast) learn(in *drain.Instance, result drain.Result) bool {
	plan := f.plans[in.ID]
	f.evidence[in.ID] = append(f.evidence[in.ID], result.Evidence...)
	in.State = cmp.Or(result.State, in.State)
	in.Causes, f.ignored[in.ID] = in.Causes.Updated(result.Updates)
	switch {
	case len(in.Causes) == 0:
	case in.State.Name == observed.StateUnknown:
		drain.PlanStop(plan, core.Blockedf(core.InstanceNotFound, "EC2 knows no instance %s", in.ID))
	case result.Placement == nil:
		drain.PlanStop(plan, result.Verdict)
	case in.State.Gone():
		plan.Sees = append(plan.Sees, in.ID+" is "+in.State.Name)
	default:
		in.Placement = *result.Placement
		return true
	}
	return false
}

func (f *forecast) drain(ctx context.Context) {
	for i, permitted := range f.permitAndLocate(ctx, f.batch, f.now) {
		in := &f.batch.Instances[i]
		plan := f.plans[in.ID]
		drain.PlanStop(plan, permitted.Verdict)
		in.Served = permitted.Served
		f.evidence[in.ID] = append(f.evidence[in.ID], permitted.Evidence...)
		plan.Sees = append(plan.Sees, fmt.Sprintf("%s is %s, in %s", in.ID, in.State.Name, cmp.Or(core.Some(in.Budgets()), "no pool")))
		if isVoluntary(*in, f.now) {
			f.errs[in.ID] = f.planBudgets(ctx, *in)
		}
	}

	for _, row := range drain.Sources() {
		part, _ := where(f.batch, func(_ int, in drain.Instance) bool {
			due := in.Causes.Due(f.now)
			return f.errs[in.ID] == nil && !due.CordonOnly() && row.AppliesTo(due, in.Policy(f.batch.Pools), f.now)
		})
		if len(part.Instances) == 0 {
			continue
		}
		for n, result := range f.source(row.Name).plan(ctx, part, f.plans) {
			f.errs[part.Instances[n].ID] = result.Verdict.Err()
		}
	}
	for _, in := range f.batch.Instances {
		drain.PlanFinish(f.plans[in.ID], in, in.Policy(f.batch.Pools), f.now)
	}
}

func (f *forecast) planBudgets(ctx context.Context, in drain.Instance) error {
	for _, pool := range in.Budgets() {
		budget, err := f.budget(ctx, f.batch.Region, pool)
		if err != nil {
			return err
		}
		if budget.Limit, err = f.limit(ctx, f.batch, pool); err != nil {
			return err
		}
		drain.PlanBudget(f.plans[in.ID], in, budget, f.holders(ctx, budget, time.Now()))
	}
	return nil
}
