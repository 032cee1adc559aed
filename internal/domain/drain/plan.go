package drain

import (
	"fmt"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// PlanChange adds to a plan something that takes the instance out of service.
func PlanChange(plan *core.Plan, format string, args ...any) {
	proofs := []core.Proof{core.ProofUnprotected, core.ProofWithinBudget}
	plan.Changes = append(plan.Changes, core.Change{Action: fmt.Sprintf(format, args...), Proofs: proofs})
}

// PlanStop notes a verdict that would hold the drain up. One that halts takes the place of one that only waits.
func PlanStop(plan *core.Plan, verdict core.Verdict) {
	if verdict.State == core.Met {
		return
	}
	if plan.Halts == nil || plan.Halts.State != core.Blocked && verdict.State == core.Blocked {
		plan.Halts = &verdict
	}
}

// PlanBudget says how a budget stands. Its Limit must be set, even if its workflow is not running.
func PlanBudget(plan *core.Plan, in Instance, budget Budget, holders []Report, then config.Then) {
	seen := fmt.Sprintf("%s may lose %d at a time", budget.Pool, budget.Limit)
	if then != config.ThenTerminate {
		seen += "; a kept instance holds its slot until it has gone or is back in service, and further drains wait for that"
	}
	plan.Sees = append(plan.Sees, seen)
	if len(budget.Holders) >= budget.Limit {
		PlanStop(plan, WithinBudget(in, budget, holders).Verdict)
	}
}

// PlanTermination adds the last step of a drain that terminates, with the proofs of the sources that it uses.
func PlanTermination(plan *core.Plan, in Instance, sources []Source) {
	proofs := []core.Proof{core.ProofUnprotected, core.ProofWithinBudget}
	for _, source := range sources {
		proofs = append(proofs, source.Proof)
	}
	plan.Changes = append(plan.Changes, core.Change{Action: "terminate " + in.ID, Destroys: true, Proofs: proofs})
}
