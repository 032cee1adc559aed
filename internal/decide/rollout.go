package decide

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Recognise finds a rollout's deployment where its id is not known: the service was at the target
// already, or the update's reply was lost. It reports whether the update has yet to be sent.
func Recognise(rollout *model.Rollout, survey model.ServiceSurvey) (unsent bool) {
	if rollout.ID != "" {
		return false
	}
	before, primary := model.Service{Deployments: rollout.Before}, survey.Primary()
	ours, found := survey.Find(func(d model.Deployment) bool {
		_, older := before.Find(func(earlier model.Deployment) bool { return earlier.ID == d.ID })
		return d.TaskDefinition == rollout.Target && (d.Primary || !rollout.SentAt.IsZero() && !older)
	})
	if found {
		rollout.ID = ours.ID
		return false
	}
	// With a trace of any other deployment, ours may have come and gone, and to send it again would be a second deployment.
	return rollout.SentAt.IsZero() || primary.ID == before.Primary().ID &&
		!slices.ContainsFunc(survey.Traces, func(id string) bool { return !slices.Contains(rollout.Traces, id) })
}

func rollsBack(deployment model.Deployment) bool {
	reason := strings.ToLower(deployment.Reason)
	return strings.Contains(reason, "rolling back") || strings.Contains(reason, "rollback")
}

// Followed judges whether a rollout's deployment is still the one that ECS is working towards. It is Blocked once it never will be.
func Followed(rollout model.Rollout, survey model.ServiceSurvey) model.Verdict {
	ours, listed := survey.Find(func(d model.Deployment) bool { return d.ID == rollout.ID })
	primary, name := survey.Primary(), "the deployment of "+path.Base(rollout.Target)
	older := slices.ContainsFunc(rollout.Before, func(d model.Deployment) bool { return d.ID == primary.ID })
	switch {
	case ours.Primary:
		return Unfailing(survey.Service)
	// A read may show the service as it was before the update.
	case primary.ID == "", older && ours.State != "FAILED" && survey.At.Sub(rollout.SentAt) < survey.Lag && (!listed || ours.State == "COMPLETED"):
		return model.Pendingf(model.Deploying, "ECS does not show %s yet", name)
	case older || rollsBack(primary) || primary.TaskDefinition == rollout.Previous:
		return model.Blockedf(model.RolledBack, "%s was rolled back to %s: %s", name, path.Base(primary.TaskDefinition), model.OneLine(cmp.Or(failure(ours), primary.Reason, "ECS gives no reason")))
	}
	return model.Blockedf(model.Superseded, "%s was superseded by %s, of %s", name, primary.ID, path.Base(primary.TaskDefinition))
}

func failure(deployment model.Deployment) string {
	if deployment.State != "FAILED" {
		return ""
	}
	return cmp.Or(deployment.Reason, "ECS gives no reason")
}

// Unfailing judges whether ECS is still trying to complete the primary deployment.
func Unfailing(service model.Service) model.Verdict {
	primary := service.Primary()
	if why := failure(primary); why != "" {
		return model.Blockedf(model.DeploymentFailed, "the deployment of %s has failed: %s", path.Base(primary.TaskDefinition), model.OneLine(why)).
			WithRemedy("Deploy another task definition.")
	}
	return model.Metf("ECS is at work on %s", primary.ID)
}

// PlanDeploy gives a service's diagnosis, and says what a spec would do about it.
func PlanDeploy(spec config.Deploy, survey model.ServiceSurvey) model.Plan {
	plan := model.NewPlan(spec.ID())
	allowed, tag := Allowed(spec, survey.Service)
	if verdict := Gravest([]model.Verdict{Deployable(model.ServiceOf(spec), survey.Service), tag}); verdict.State != model.Met {
		plan.Halts = &verdict
		return plan
	}
	plan.Sees = append(plan.Sees, survey.Progress.Message)
	for _, row := range survey.Resources {
		plan.Sees = append(plan.Sees, fmt.Sprintf("%s %s %s: %s", row.Role, row.Type, row.ID, row.Detail))
	}
	switch primary := survey.Primary().TaskDefinition; {
	case spec.TaskDefinition != "" && spec.TaskDefinition != primary && spec.TaskDefinition != path.Base(primary):
		plan.Changes = append(plan.Changes, model.Change{Action: "roll the service to " + spec.TaskDefinition})
	case spec.Rolls() && spec.TaskDefinition == "":
		plan.Changes = append(plan.Changes, model.Change{Action: "register a revision and roll the service to it, unless it runs the same already"})
	case Unfailing(survey.Service).State != model.Met:
		plan.Halts = new(Unfailing(survey.Service))
	case survey.Progress.State != model.Met:
		plan.Halts = &survey.Progress
	}
	if !survey.Blind {
		planRescue(&plan, survey, allowed)
	}
	return plan
}

// planRescue adds what [Escalate] may come to.
func planRescue(plan *model.Plan, survey model.ServiceSurvey, allowed []config.Rung) {
	for _, host := range survey.Silent {
		plan.Changes = append(plan.Changes, model.Change{Action: "drain " + host.InstanceID + ", if its agent stays disconnected", Proofs: []model.Proof{model.ProofWithinBudget}})
	}
	for _, rung := range config.Ladder() {
		if len(survey.Stuck) > 0 && slices.Contains(allowed, rung) {
			change := model.Change{Action: string(rung) + ", for what is still stuck", Destroys: true, Proofs: []model.Proof{model.ProofOwned, model.ProofStuck, model.ProofUnprotected}}
			if rung == config.RungReplaceInstance {
				change.Proofs = append(change.Proofs, model.ProofWithinBudget, model.ProofTasksStopped)
			}
			plan.Changes = append(plan.Changes, change)
		}
	}
}
