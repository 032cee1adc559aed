package deploy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// NewRollout begins the way to a task definition. With again, it starts a deployment even if the service has that one.
func NewRollout(state ServiceState, target string, again bool) *Rollout {
	rollout, primary := &Rollout{Target: target}, state.Primary()
	if state.Serving != target {
		rollout.Previous = state.Serving
	}
	switch {
	case primary.TaskDefinition != target:
	case again:
		rollout.Replaces = primary.ID
	default:
		rollout.Already = settled(state.Service)
	}
	return rollout
}

// settled reports whether a service has one deployment, which is complete.
func settled(service observed.Service) bool {
	state := service.Primary().State
	return len(service.Deployments) == 1 && (state == "COMPLETED" || state == "")
}

// FailedAt reports whether ECS has given up a deployment of a task definition, and has begun no other.
func FailedAt(service observed.Service, taskDefinition string) bool {
	primary := service.Primary()
	return primary.TaskDefinition == taskDefinition && primary.State == "FAILED"
}

// Recognise finds a rollout's deployment where its id is not known: the service was at the target
// already, or the update's reply was lost. It reports whether the update has yet to be sent.
func Recognise(rollout *Rollout, state ServiceState) (unsent bool) {
	before, primary := observed.Service{Deployments: rollout.Before}, state.Primary()
	// The read that showed the target deployed was from before the update that is to be left behind.
	if rollout.Already && primary.TaskDefinition != rollout.Target && slices.Contains(rollout.Leaves, primary.TaskDefinition) {
		rollout.ID, rollout.Already = "", false
	}
	if rollout.ID != "" {
		return false
	}
	ours, found := state.Find(func(d observed.Deployment) bool {
		_, older := before.Find(func(earlier observed.Deployment) bool { return earlier.ID == d.ID })
		return d.TaskDefinition == rollout.Target && d.ID != rollout.Replaces && (d.Primary || !rollout.SentAt.IsZero() && !older)
	})
	if found {
		rollout.ID = ours.ID
		if rollout.LeavesOnly {
			rollout.Already = rollout.SentAt.IsZero() && settled(state.Service)
		}
		return false
	}
	// A forced update is not idempotent, so it is sent again only once a read would show the first.
	if rollout.Replaces != "" && state.At.Sub(rollout.SentAt) < state.Lag {
		return false
	}
	// With a trace of any other deployment, ours may have come and gone, and to send it again would be a second deployment.
	return rollout.SentAt.IsZero() || primary.ID == before.Primary().ID &&
		!slices.ContainsFunc(state.Traces, func(id string) bool { return !slices.Contains(rollout.Traces, id) })
}

func rollsBack(deployment observed.Deployment) bool {
	reason := strings.ToLower(deployment.Reason)
	return strings.Contains(reason, "rolling back") || strings.Contains(reason, "rollback")
}

// Followed judges whether a rollout's deployment is still the one that ECS is working towards. It is Blocked once it never will be.
func Followed(rollout Rollout, state ServiceState) core.Verdict {
	ours, listed := state.Find(func(d observed.Deployment) bool { return d.ID == rollout.ID })
	primary, name := state.Primary(), "the deployment of "+path.Base(rollout.Target)
	older := slices.ContainsFunc(rollout.Before, func(d observed.Deployment) bool { return d.ID == primary.ID })
	switch {
	case ours.Primary:
		return Unfailing(state.Service)
	// A read may show the service as it was before the update.
	case primary.ID == "", older && ours.State != "FAILED" && state.At.Sub(rollout.SentAt) < state.Lag && (!listed || ours.State == "COMPLETED"):
		return core.Pendingf(core.Deploying, "ECS does not show %s yet", name)
	case older || rollsBack(primary) || primary.TaskDefinition == rollout.Previous:
		return core.Blockedf(core.RolledBack, "%s was rolled back to %s: %s", name, path.Base(primary.TaskDefinition), core.OneLine(cmp.Or(failure(ours), primary.Reason, "ECS gives no reason")))
	}
	return core.Blockedf(core.Superseded, "%s was superseded by %s, of %s", name, primary.ID, path.Base(primary.TaskDefinition))
}

func failure(deployment observed.Deployment) string {
	if deployment.State != "FAILED" {
		return ""
	}
	return cmp.Or(deployment.Reason, "ECS gives no reason")
}

// Unfailing judges whether ECS is still trying to complete the primary deployment.
func Unfailing(service observed.Service) core.Verdict {
	primary := service.Primary()
	if why := failure(primary); why != "" {
		return core.Blockedf(core.DeploymentFailed, "the deployment of %s has failed: %s", path.Base(primary.TaskDefinition), core.OneLine(why)).
			WithRemedy("Fix the cause and deploy it again, or deploy another task definition.")
	}
	return core.Metf("ECS is at work on %s", primary.ID)
}
