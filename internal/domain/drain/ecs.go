package drain

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// silentAgentTime is how long a forced drain waits for a disconnected agent to stop its tasks.
const silentAgentTime = 15 * time.Minute

// HostSearch is the outcome of looking for an instance in ECS.
type HostSearch struct {
	// Host is nil if no cluster that was searched has the instance.
	Host *observed.ContainerHost
	// Skipped says which setting kept clusters out of the search. It is empty if every one was searched.
	Skipped string
}

// HostFound judges such a search.
func HostFound(in Instance, search HostSearch, now time.Time) Result {
	if search.Host != nil {
		result := Passed()
		result.Host, result.Served.ECSCluster = search.Host, search.Host.Cluster
		return result
	}
	expected := in.Host == nil && !in.State.Gone()
	switch {
	case expected && in.Stranded() != nil:
		return tasksRemain("%s has tasks of %s, but is not found in this worker's ECS clusters", in.ID, in.Stranded().Service)
	case search.Skipped == "":
		return proven(core.ProofTasksStopped, "it is in no ECS cluster of its region").absentFrom(ECS)
	case expected && in.Placement.ECSTag != "":
		verdict := core.Blockedf(core.ClusterNotVisible, "%s is tagged %s, but is in none of this worker's ECS clusters", in.ID, in.Placement.ECSTag)
		return mayBeJoining(in, verdict.WithRemedy("Add its cluster to `ecs.clusters`, or leave that setting out.", core.ProofTasksStopped), now)
	}
	return notChecked(core.ProofTasksStopped, search.Skipped).absentFrom(ECS)
}

// HostJoined has a drain empty the ECS host that its instance has become since it was searched for.
// It passes once the instance is too old to join anything.
func HostJoined(in Instance, host *observed.ContainerHost, now time.Time) Result {
	if host != nil && in.Host == nil {
		return restart(core.Stalef("%s has joined the ECS cluster %s", in.ID, host.Cluster), Restart{Source: ECS})
	}
	return stillJoining(in, now)
}

func stillJoining(in Instance, now time.Time) Result {
	if Joining(in.State, now) {
		return Quiet()
	}
	return Passed()
}

// HostBusy judges a container instance by its own description, which saves
// listing its tasks. It reports false if that shows nothing wrong.
func HostBusy(in Instance, host observed.ContainerHost, clock core.Clock) (Result, bool) {
	settled := clock.Shows(in.Since)
	switch {
	case in.State.Down():
		return Result{}, false
	case host.Status == "ACTIVE" && settled:
		return reactivated(in), true
	case host.Status == "ACTIVE", host.Running > 0 && !settled:
		result := tasksRemain("%s is waiting for ECS to move its tasks", in.ID)
		result.WorkLeft = host.Running > 0
		return result, true
	}
	return Result{}, false
}

// TaskCheck is one observation of an instance's container instance.
type TaskCheck struct {
	Instance
	// Container is zero if ECS says that it is not registered.
	Container observed.ContainerHost
	// Tasks are those that have not stopped, and those that stopped because their host did.
	Tasks  []observed.Task
	Policy config.DrainPolicy
	Clock  core.Clock
}

// Running returns the tasks whose last status is not STOPPED.
func (c TaskCheck) Running() []observed.Task {
	return slices.DeleteFunc(slices.Clone(c.Tasks), observed.Task.Stopped)
}

// Stopped proves that the container instance takes no new tasks, and has none left.
func (c TaskCheck) Stopped() Result {
	result := c.stopped()
	for _, task := range c.Tasks {
		if how := c.howLost(task); how != "" {
			result.Lost = append(result.Lost, "task "+path.Base(task.ARN)+" ("+task.Group+") "+how)
		}
	}
	result.Lost = c.newLosses(result.Lost)
	return result
}

// howLost says how a task that has stopped was cut short, or returns "".
func (c TaskCheck) howLost(task observed.Task) string {
	// ECS keeps a task for an hour, so it may have died before the instance's last start, or before this drain.
	duringDrain := c.Causes.Any(func(cause Cause) bool { return !task.StoppingAt.Before(cause.At.Truncate(time.Second)) })
	switch {
	case !task.Stopped(), task.StoppingAt.Before(c.State.Launched):
		return ""
	case task.HostDied:
		return "stopped because the instance went down"
	case task.NeverExited && duringDrain:
		return "was told to stop, and was never seen to exit"
	}
	return ""
}

func (c TaskCheck) stopped() Result {
	host, tasks := c.Container, c.Running()
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = path.Base(task.ARN) + " (" + describeTask(task) + ")"
	}
	giveUp := func(result Result, why string) Result {
		for _, name := range names {
			result.Lost = append(result.Lost, "task "+name+" had not stopped "+why)
		}
		return result
	}
	switch {
	case c.State.Down():
		result := proven(core.ProofTasksStopped, "%s is %s", c.ID, c.State.Name)
		result.Cut = true
		return giveUp(result, "when the instance went down")
	case host.Status == "ACTIVE":
		return reactivated(c.Instance)
	case c.agentNeverAnswers(tasks):
		return giveUp(proven(core.ProofTasksStopped, "it is DRAINING, and its agent is disconnected"), "since its agent was disconnected")
	case len(tasks) > 0:
		result := tasksRemain("%s still has %s: %s", c.ID, core.Count(len(tasks), "ECS task"), core.Some(names))
		result.WorkLeft = true
		return result
	case host.ARN == "":
		// ECS drops a host that has died, and may be quicker to show that than EC2.
		result := proven(core.ProofTasksStopped, "ECS says that it is no longer registered, and lists no task of it")
		result.Cut = true
		return result
	case host.Running > 0 || host.Status != "DRAINING":
		return tasksRemain("ECS lists no task of %s, but shows it as %s with %d", c.ID, host.Status, host.Running)
	}
	return proven(core.ProofTasksStopped, "it is DRAINING in %s, and every task is STOPPED", host.Cluster)
}

// agentNeverAnswers reports whether a forced drain has only tasks left that were long ago told to stop, by an agent that is not there.
func (c TaskCheck) agentNeverAnswers(tasks []observed.Task) bool {
	limit := min(silentAgentTime, time.Duration(c.Policy.Timeout))
	silent := c.Container.ARN != "" && !c.Container.Connected && c.Causes.Forced(c.Clock.Now)
	allStopping := len(tasks) > 0 && !slices.ContainsFunc(tasks, func(task observed.Task) bool { return !task.Stopping() })
	return silent && allStopping && !c.Vacated.IsZero() && c.Clock.Now.Sub(c.Vacated) >= limit
}

// FullyListed holds back a result that rests on ECS's listings until they can be trusted. A task that was just told
// to stop has left one listing, and may not be in the other yet. The host was read by the time given.
func (c TaskCheck) FullyListed(result Result, read time.Time) Result {
	if c.State.Down() || c.Container.ARN == "" {
		return result
	}
	vacated := cmp.Or(c.Vacated, read)
	if result.Passed() && (c.Vacated.IsZero() || !c.Clock.Shows(vacated)) {
		lost := result.Lost
		result = confirming(vacated, c.Clock, "%s shows no task to wait for; looking again, since ECS's listings lag", c.ID)
		result.Lost = lost
	}
	if c.Vacated.IsZero() && c.Container.Status == "DRAINING" && c.Container.Running == 0 {
		result.Vacated = read
	}
	return result
}

// OnlyStranded reports whether every task left on a draining host is one that its drain may leave behind.
func (c TaskCheck) OnlyStranded() bool {
	stranded, left := c.Stranded(), c.Running()
	if stranded == nil || c.State.Down() || c.Container.Status != "DRAINING" || len(left) == 0 {
		return false
	}
	return !slices.ContainsFunc(left, func(t observed.Task) bool {
		return !t.Stopping() || t.Group != "service:"+stranded.Service.Name || !slices.Contains(stranded.Tasks, t.ARN)
	})
}

// Abandonable proves that a host may go with such tasks on it: none is protected, and their service has its minimum elsewhere.
func (c TaskCheck) Abandonable(protected map[string]bool, view observed.ServiceView) Result {
	left, ready := c.Running(), observed.HealthyTasks(view)
	least := (view.Desired*view.MinPercent + 99) / 100
	for _, task := range left {
		if protected[task.ARN] {
			return tasksRemain("%s still has the protected task %s", c.ID, path.Base(task.ARN))
		}
	}
	switch {
	case view.Name == "":
		return tasksRemain("ECS does not show the service of the tasks on %s", c.ID)
	case ready < least:
		verdict := core.Pendingf(core.BelowMinimum, "%s stays while %s has %s, and its minimum is %d", c.ID, view.Name, core.Count(ready, "healthy task"), least)
		return Result{Verdict: verdict.WithRemedy("Give the cluster another host, or allow a gentler step.", core.ProofTasksStopped)}
	}
	const detail = "it is DRAINING, with only %s of %s left, which has %d healthy against a minimum of %d"
	return proven(core.ProofTasksStopped, detail, core.Count(len(left), "stuck task"), view.Name, ready, least)
}

func reactivated(in Instance) Result {
	return restart(core.Stalef("%s is ACTIVE in ECS", in.ID), Restart{Source: ECS})
}

func tasksRemain(format string, args ...any) Result {
	const remedy = "ECS moves a service's task only if it has room elsewhere, and never a standalone or protected one."
	return Result{Verdict: core.Pendingf(core.TasksRemain, format, args...).WithRemedy(remedy, core.ProofTasksStopped)}
}

func describeTask(task observed.Task) string {
	switch {
	case task.Stopping():
		return task.Group + ", told to stop and still " + task.Last
	case !strings.HasPrefix(task.Group, "service:"):
		return task.Group + ", standalone"
	case task.Protected:
		return task.Group + ", protected"
	}
	return task.Group + ", not replaced yet"
}

// Stranded are stuck tasks that need not stop before their host is terminated.
type Stranded struct {
	Service observed.ServiceName `json:"service"`
	Tasks   []string             `json:"tasks"`
}
