package drain

import (
	"fmt"
	"time"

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
func PlanBudget(plan *core.Plan, in Instance, budget Budget, holders []Report) {
	seen := fmt.Sprintf("%s may lose %d at a time", budget.Pool, budget.Limit)
	if !in.Causes.Terminate() {
		seen += "; a kept instance holds its slot until it has gone or is back in service, and further drains wait for that"
	}
	plan.Sees = append(plan.Sees, seen)
	if len(budget.Holders) >= budget.Limit {
		PlanStop(plan, WithinBudget(in, budget, holders).Verdict)
	}
}

// PlanFinish adds the last step of a drain, with the proofs of the sources that it uses.
func PlanFinish(plan *core.Plan, in Instance, policy config.DrainPolicy, now time.Time) {
	due := in.Causes.Due(now)
	var empty []core.Proof
	for _, source := range SourcesInUse(due, policy, now) {
		empty = append(empty, source.Proof)
	}
	// A forced drain asks nobody, and what it moves has only to be gone in time.
	if due.Forced(now) {
		for i := range plan.Changes {
			plan.Changes[i].Proofs = empty
		}
	}

	for _, hook := range in.Causes.WaitingHooks(CauseLaunchHook) {
		plan.Changes = append(plan.Changes, core.Change{Action: "complete " + hook.String() + " once the instance serves", Proofs: []core.Proof{core.ProofServing}})
	}
	for _, hook := range due.WaitingHooks(CauseTerminateHook) {
		plan.Changes = append(plan.Changes, core.Change{Action: "complete " + hook.String(), Destroys: true, Proofs: empty})
	}
	switch {
	case due.Terminate():
		proofs := append([]core.Proof{core.ProofUnprotected, core.ProofWithinBudget}, empty...)
		plan.Changes = append(plan.Changes, core.Change{Action: "terminate " + in.ID, Destroys: true, Proofs: proofs})
	case len(due) > 0 && due.CordonOnly():
		plan.Changes = append(plan.Changes, core.Change{Action: "cordon any node of " + in.ID + ", and leave its pods"})
	}
}

// HeldByBudgets judges a node by the PodDisruptionBudgets of its pods that allow no disruption.
func HeldByBudgets(budgets []string) core.Verdict {
	if len(budgets) == 0 {
		return core.Metf("")
	}
	return core.Pendingf(core.PodsRemain, "these PodDisruptionBudgets allow no disruption: %s", core.Some(budgets))
}
