package release

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Plans has the plan of each spec that has one so far.
type Plans struct {
	Plans []core.Plan `json:"plans,omitempty"`
	// Verdict is Met if every step can work, as far as can be told before the first has run.
	core.Verdict `json:"verdict"`
}

// ToPlan returns what a release has yet to do. An operation that comes
// twice is planned only the first time, since it then starts from what the first has left.
func (r Record) ToPlan(spec config.Release) (PlanRequest, error) {
	request := PlanRequest{Region: spec.Region}
	planned := map[string]bool{}
	for _, step := range spec.Steps {
		if !r.IsDone(step) {
			request.Checks = append(request.Checks, step.Checks...)
		}
		for _, inner := range r.Left(step) {
			if planned[inner.ID()] {
				continue
			}
			planned[inner.ID()] = true
			text, err := json.Marshal(inner)
			if err != nil {
				return request, err
			}
			request.Specs = append(request.Specs, text)
		}
	}
	return request, nil
}

// Workable judges the plan of one spec. What an operation would only wait or halt for, an earlier step may yet bring about.
func Workable(plan core.Plan) core.Verdict {
	if plan.Halts == nil || !plan.Halts.Reason.Refusal() {
		return core.Metf("every step can work")
	}
	verdict := *plan.Halts
	verdict.State, verdict.Message, verdict.Waivable = core.Blocked, plan.ID+": "+verdict.Message, nil
	return verdict
}

// Plan says what a spec would do, given the plans of the specs inside it.
func (r Record) Plan(spec config.Release, plans Plans) core.Plan {
	plan := core.NewPlan(spec.ID())
	if r.Version != "" {
		plan.Sees = append(plan.Sees, "the latest version is "+r.Version)
	}
	for _, verdict := range []core.Verdict{r.InOrder(spec.Version), plans.Verdict} {
		if verdict.State != core.Met && plan.Halts == nil {
			plan.Halts = &verdict
		}
	}

	next := r.For(spec)
	unused := slices.Clone(plans.Plans)
	for _, step := range spec.Steps {
		step = step.WithDefaults()
		prefix := "step " + step.Name + ": "
		switch {
		case next.IsDone(step):
			plan.Sees = append(plan.Sees, prefix+"it has succeeded for this version")
		case step.Approve != nil:
			plan.Changes = append(plan.Changes, core.Change{Action: fmt.Sprint(prefix, "wait up to ", step.Approve.Timeout, " for approval")})
		case len(step.Checks) > 0:
			plan.Changes = append(plan.Changes, core.Change{Action: prefix + "wait for " + describeBake(step)})
		}
		for _, inner := range next.Left(step) {
			i := slices.IndexFunc(unused, func(p core.Plan) bool { return p.ID == inner.ID() })
			if i < 0 {
				plan.Changes = append(plan.Changes, core.Change{Action: prefix + "apply " + inner.ID() + ", which is not planned"})
				continue
			}
			addPlan(&plan, prefix+inner.ID()+": ", unused[i])
			unused = slices.Delete(unused, i, i+1)
		}
	}
	return plan
}

func addPlan(plan *core.Plan, prefix string, inner core.Plan) {
	for _, seen := range inner.Sees {
		plan.Sees = append(plan.Sees, prefix+seen)
	}
	if inner.Halts != nil && !slices.Contains(inner.Sees, inner.Halts.Message) {
		plan.Sees = append(plan.Sees, prefix+inner.Halts.Message)
	}
	for _, change := range inner.Changes {
		change.Action = prefix + change.Action
		plan.Changes = append(plan.Changes, change)
	}
}

// PlanUndo says what a rollback would do.
func (r Record) PlanUndo(undo config.ReleaseUndo) core.Plan {
	plan := core.NewPlan(r.ID)
	if err := r.MayUndo(undo); err != nil {
		plan.Expect(core.Blockedf(core.NothingSelected, "%s", err))
		return plan
	}
	plan.Sees = append(plan.Sees, "the latest version is "+r.Version)
	for _, deploy := range slices.Backward(r.Deploys) {
		action := fmt.Sprintf("return %s from %s to %s", deploy.Spec.ID(), path.Base(deploy.Target), path.Base(deploy.Previous))
		plan.Changes = append(plan.Changes, core.Change{Action: action})
	}
	return plan
}
