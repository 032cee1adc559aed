package deploy

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// These are the bounds of ECS's own circuit breaker.
const fewestFailures, mostFailures = 3, 200

// keepsFailing returns a Blocked verdict if the primary deployment's tasks have failed again and again
// since some time, and nothing shows that they can run. Otherwise it returns nil.
func keepsFailing(view observed.ServiceView, since time.Time) *core.Verdict {
	isCurrent := func(t observed.Task) bool { return !t.Stopping() && current(t, view.Service) }
	healthy := observed.ServingTasks(view, isCurrent)
	if since.IsZero() || healthy >= view.Desired {
		return nil
	}
	// It takes more than one wave of tasks, since a short outage of a registry can end them all.
	wave := max(observed.CountTasks(view.Tasks, isCurrent), min(view.Desired, mostFailures))
	enough := max(wave+1, fewestFailures)
	if view.Breaker {
		// The service's owner has told ECS how many failures to bear, so ECS decides if it counts these.
		if view.Primary().Failed >= enough {
			return nil
		}
		enough *= 2
	}
	failed := failedSince(view, since)
	if len(failed) < enough {
		return nil
	}
	// With a task that outlives so many others, the fault is more likely to be a host's.
	began := failed[enough-1].StoppingAt
	if observed.ServingTasks(view, func(t observed.Task) bool { return isCurrent(t) && t.StartedAt.Before(began) }) > 0 {
		return nil
	}
	reason, why := whyStopped(failed[0])
	verdict := core.Blockedf(reason, "%s has %d of %d healthy, and %d of its tasks have failed (%s)",
		path.Base(view.Primary().TaskDefinition), healthy, view.Desired, len(failed), why)
	return new(verdict.WithRemedy("ECS goes on trying. Fix the cause and retry, or apply another revision."))
}

// failedSince returns the primary deployment's tasks that have failed by their own fault, the latest first.
func failedSince(view observed.ServiceView, since time.Time) (failed []observed.Task) {
	for _, task := range slices.Concat(view.Stopped, view.Tasks) {
		if task.StartedBy == view.Primary().ID && task.Failed && !task.HostDied && task.StoppingAt.After(since) {
			failed = append(failed, task)
		}
	}
	slices.SortStableFunc(failed, func(a, b observed.Task) int { return b.StoppingAt.Compare(a.StoppingAt) })
	return failed
}

// whyStopped sorts the latest failure of a task, and quotes ECS.
func whyStopped(task observed.Task) (core.Reason, string) {
	why := "the last to stop: " + core.Clip(core.OneLine(task.StopReason), 200)
	switch {
	case strings.Contains(why, "CannotPull"):
		return core.ImagePull, why
	case strings.Contains(why, "health check"):
		return core.HealthChecks, why
	}
	return core.TasksFailing, why
}
