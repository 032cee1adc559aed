package decide

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// HostFound judges the search for an instance's container instance, which is nil if no cluster has one.
func HostFound(s model.Subject, host *model.ContainerHost, now time.Time) model.StageResult {
	switch {
	case host != nil:
		return model.StageResult{Verdict: model.Metf(""), Container: host}
	case s.Container == nil && s.Stranded() != nil && !s.Life.Gone():
		return tasksRemain("%s has tasks of %s, but is not found in this worker's ECS clusters", s.InstanceID, s.Stranded().Service)
	case s.Container == nil && s.Place.ECSTag != "" && !s.Life.Gone():
		return unseen(s, s.Place.ECSTag, "in none of this worker's ECS clusters", "Add its cluster to `ecs.clusters`.", model.ProofTasksStopped, now)
	}
	result := proof(model.ProofTasksStopped, "it is in none of this worker's ECS clusters")
	result.Skip = []model.Stage{model.StageDrainHost, model.StageTasks}
	return result
}

// HostBusy judges a container instance by its own description, which saves
// listing its tasks. It reports false if that shows nothing wrong.
func HostBusy(s model.Subject, host model.ContainerHost, clock Clock) (model.StageResult, bool) {
	switch {
	case s.Life.Down():
	case host.Status == "ACTIVE" && clock.shows(s.Since):
		return reactivated(s), true
	case host.Status == "ACTIVE", host.Running > 0 && !clock.shows(s.Since):
		return tasksRemain("%s is waiting for ECS to move its tasks", s.InstanceID), true
	}
	return model.StageResult{}, false
}

// TasksStopped proves that a container instance takes no new tasks, and that
// none of these is left: the ones whose last status is not STOPPED. The host is
// zero if ECS says that it is not registered.
func TasksStopped(s model.Subject, host model.ContainerHost, tasks []model.Task) model.StageResult {
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = path.Base(task.ARN) + " (" + describeTask(task) + ")"
	}
	switch {
	case s.Life.Down():
		result := proof(model.ProofTasksStopped, s.InstanceID+" is "+s.Life.State)
		for _, name := range names {
			result.Unsaved = append(result.Unsaved, "task "+name+" had not stopped when the instance went down")
		}
		result.Unsaved, result.Cut = unlisted(s, result.Unsaved), true
		return result
	case host.Status == "ACTIVE":
		return reactivated(s)
	case len(tasks) > 0:
		return tasksRemain("%s still has %s: %s", s.InstanceID, model.Count(len(tasks), "ECS task"), model.Some(names))
	case host.ARN == "":
		return proof(model.ProofTasksStopped, "ECS says that it is no longer registered, and lists no task of it")
	case host.Running > 0 || host.Status != "DRAINING":
		return tasksRemain("ECS lists no task of %s, but shows it as %s with %d", s.InstanceID, host.Status, host.Running)
	}
	return proof(model.ProofTasksStopped, "it is DRAINING in "+host.Cluster+", and every task is STOPPED")
}

// FullyListed holds back a result that rests on ECS's listings until they can be trusted. A task that was just told
// to stop has left one listing, and may not be in the other yet. The host was read by the time given.
func FullyListed(result model.StageResult, s model.Subject, host model.ContainerHost, read time.Time, clock Clock) model.StageResult {
	if s.Life.Down() || host.ARN == "" {
		return result
	}
	if vacated := cmp.Or(s.Vacated, read); result.Passed() && (s.Vacated.IsZero() || !clock.shows(vacated)) {
		result = confirming(vacated, clock, "%s shows no task to wait for; looking again, since ECS's listings lag", s.InstanceID)
	}
	if s.Vacated.IsZero() && host.Status == "DRAINING" && host.Running == 0 {
		result.Vacated = read
	}
	return result
}

// confirming has a stage look again once every read shows what happened at t.
func confirming(t time.Time, clock Clock, format string, args ...any) model.StageResult {
	return model.StageResult{Verdict: model.Pendingf(model.Confirming, format, args...), Again: t.Add(clock.Lag).Sub(clock.Now)}
}

func reactivated(s model.Subject) model.StageResult {
	return setback(model.Mootf("%s is ACTIVE in ECS", s.InstanceID), model.StageFindHost, model.StageDrainHost, model.StageTasks)
}

func tasksRemain(format string, args ...any) model.StageResult {
	return model.StageResult{Verdict: model.Pendingf(model.TasksRemain, format, args...).
		WithRemedy("ECS moves a service's task only if it has room elsewhere, and never a standalone or protected one.", model.ProofTasksStopped)}
}

func describeTask(task model.Task) string {
	switch {
	case task.Desired == "STOPPED":
		return task.Group + ", told to stop and still " + task.Last
	case !strings.HasPrefix(task.Group, "service:"):
		return task.Group + ", standalone"
	case task.Protected:
		return task.Group + ", protected"
	}
	return task.Group + ", not replaced yet"
}
