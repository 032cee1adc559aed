package decide

import (
	"fmt"
	"path"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

// groupName is the name in a target group's ARN, which ends in NAME/ID.
func groupName(arn string) string { return path.Base(path.Dir(arn)) }

// TargetsFound judges the search for an instance's registrations. One that is
// down gets no traffic, and could not be registered again.
func TargetsFound(s model.Subject, found []model.Registration) model.StageResult {
	// Those on record may have been registered again too lately to be found.
	if len(found)+len(s.Targets) > 0 && !s.Life.Down() {
		return model.StageResult{Verdict: model.Metf(""), Targets: found}
	}
	result := proof(model.ProofDeregistered, "no target group sends it traffic")
	result.Skip = []model.Stage{model.StageDeregister, model.StageConnections}
	return result
}

// Deregistered proves that no target group has an instance, given those that list it.
func Deregistered(s model.Subject, listed []model.Registration, clock Clock) model.StageResult {
	if len(listed) == 0 && !s.Life.Down() && !clock.shows(s.Rejoined) {
		return confirming(s.Rejoined, clock, "%s shows no target; looking again, since it was just put back in service", s.InstanceID)
	}
	if len(listed) == 0 || s.Life.Down() {
		// A notice is shorter than most delays, so connections that outlast it are no news.
		return proof(model.ProofDeregistered, "no target group sends it traffic")
	}
	names := make([]string, len(listed))
	for i, target := range listed {
		names[i] = fmt.Sprintf("%s:%d", groupName(target.Group), target.Port)
	}
	if clock.shows(s.Since) && slices.ContainsFunc(listed, func(target model.Registration) bool { return !target.Draining }) {
		return setback(model.Mootf("%s is registered in %s", s.InstanceID, model.Some(names)), model.StageFindTargets, model.StageDeregister, model.StageConnections)
	}
	return model.StageResult{Verdict: model.Pendingf(model.TargetsDraining, "%s is waiting out the deregistration delay of %s", s.InstanceID, model.Some(names)).
		WithRemedy("Set a `drain.timeout` above the delay.", model.ProofDeregistered)}
}
