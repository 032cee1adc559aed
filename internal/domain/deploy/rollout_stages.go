package deploy

import (
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// plannedWait returns the stage of a deployment that ECS is holding on purpose, for a bake time or a hook.
// It returns nil unless the new tasks are healthy, so that a bad revision gets only the spec's timeout.
func plannedWait(view observed.ServiceView) *observed.Stage {
	stage := view.Stage
	if stage == nil || stage.RollingBack {
		return nil
	}
	isCurrent := func(t observed.Task) bool { return current(t, view.Service) }
	well := observed.ServingTasks(view, isCurrent) >= view.Desired
	switch {
	// A hook may come before there is any new task.
	case stage.Hook != "" && (well || observed.CountTasks(view.Tasks, isCurrent) == 0):
		return stage
	case stage.Bakes && well:
		return stage
	}
	return nil
}

func describeStage(stage observed.Stage) string {
	switch {
	case stage.RollingBack:
		return "ECS is rolling the deployment back"
	case stage.Hook != "":
		return fmt.Sprintf("ECS waits at the stage %s for the lifecycle hook %s, until %s at the latest",
			stage.Name, stage.Hook, stage.HookExpires.Format(time.RFC3339))
	case stage.Length > 0:
		return fmt.Sprintf("ECS is at the stage %s, which takes up to %s", stage.Name, config.Duration(stage.Length))
	}
	return "ECS is at the stage " + stage.Name
}
