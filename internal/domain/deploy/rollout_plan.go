package deploy

import (
	"fmt"
	"path"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Plan gives a service's diagnosis, and says what a spec would do about it. The preview matters only if the spec rolls.
func Plan(spec config.Deploy, state ServiceState, preview RevisionPreview) core.Plan {
	plan := core.NewPlan(spec.ID())
	allowed, tag := Allowed(spec, state.Service)
	verdict := core.MostSevere([]core.Verdict{Deployable(observed.ServiceOf(spec), state.Service), tag})
	if verdict.State != core.Met {
		plan.Halts = &verdict
		return plan
	}
	plan.Sees = append(plan.Sees, state.Progress.Message)
	for _, row := range state.Resources {
		plan.Sees = append(plan.Sees, fmt.Sprintf("%s %s %s: %s", row.Role, row.Type, row.ID, row.Detail))
	}
	action, unfailing := rolloutAction(spec, state, preview.ARN), Unfailing(state.Service)
	switch {
	case action != "":
		plan.Changes = append(plan.Changes, core.Change{Action: action, Differences: preview.Differences})
		planRoles(&plan, preview)
	case unfailing.State != core.Met:
		plan.Halts = &unfailing
	case state.Progress.State != core.Met:
		plan.Halts = &state.Progress
	}
	if !state.Blind {
		planEscalation(&plan, state, allowed)
	}
	return plan
}

// rolloutAction is empty if the spec would start no deployment.
func rolloutAction(spec config.Deploy, state ServiceState, target string) string {
	present := state.Primary().TaskDefinition
	switch {
	case !spec.Rolls():
		return ""
	case target == "":
		return "register a revision, and roll the service from " + path.Base(present) + " to it"
	case target != present:
		return "roll the service from " + path.Base(present) + " to " + path.Base(target)
	case spec.Force || FailedAt(state.Service, target) && spec.Undo == nil:
		return "deploy " + path.Base(target) + " again"
	}
	return ""
}

func planRoles(plan *core.Plan, preview RevisionPreview) {
	if preview.RolesUnchecked != "" {
		plan.Sees = append(plan.Sees, "iam:PassRole is not checked, since it needs IAM's policy simulator: "+preview.RolesUnchecked)
	}
	if len(preview.UnpassableRoles) > 0 {
		plan.Halts = new(core.Blockedf(core.AccessDenied, "the worker may not pass %s to ECS", core.Some(preview.UnpassableRoles)).
			WithRemedy("Add each role to the stack's `TaskRoles`, or grant the worker `iam:PassRole` on it."))
	}
}

// planEscalation adds what [Escalate] may come to.
func planEscalation(plan *core.Plan, state ServiceState, allowed []config.EscalationStep) {
	for _, host := range state.Silent {
		if !host.Managed && slices.Contains(allowed, config.StepReplaceInstance) {
			action := "drain " + host.InstanceID + ", if its agent stays disconnected"
			plan.Changes = append(plan.Changes, core.Change{Action: action, Proofs: []core.Proof{core.ProofWithinBudget}})
		}
	}
	for _, step := range config.EscalationSteps() {
		applies := slices.ContainsFunc(state.Stuck, func(t StuckTask) bool { return slices.Contains(stepsFor(t), step) })
		if !applies || !slices.Contains(allowed, step) {
			continue
		}
		proofs := []core.Proof{core.ProofOwned, core.ProofStuck, core.ProofUnprotected}
		if step == config.StepReplaceInstance {
			proofs = append(proofs, core.ProofWithinBudget, core.ProofTasksStopped)
		}
		plan.Changes = append(plan.Changes, core.Change{Action: string(step) + ", for what is still stuck", Destroys: true, Proofs: proofs})
	}
}
