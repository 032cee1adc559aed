package decide

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

const joinTime = 15 * time.Minute

// Joining reports whether an instance may still be on its way into a cluster or a target group.
func Joining(life model.Life, now time.Time) bool { return now.Sub(life.Launched) < joinTime }

// Joined has a drain empty what its instance has joined since it was searched for. It is
// Met once the instance is too old to join more. The host is nil if ECS shows none.
func Joined(s model.Subject, host *model.ContainerHost, targets []model.Registration, now time.Time) model.StageResult {
	switch {
	case host != nil && s.Container == nil:
		result := setback(model.Mootf("%s has joined the ECS cluster %s", s.InstanceID, host.Cluster), model.StageDrainHost, model.StageTasks)
		result.Container = host
		return result
	case slices.ContainsFunc(targets, func(target model.Registration) bool { return !onRecord(s, target) }):
		result := setback(model.Mootf("%s has joined a target group", s.InstanceID), model.StageDeregister, model.StageConnections)
		result.Targets = targets
		return result
	case Joining(s.Life, now):
		return Quiet()
	}
	return met()
}

func onRecord(s model.Subject, target model.Registration) bool {
	return slices.ContainsFunc(s.Targets, func(t model.Registration) bool { return t.Group == target.Group && t.Port == target.Port })
}
