package sandbox

import (
	"cmp"
	"time"
)

const (
	healthHealthy   = "HEALTHY"
	healthUnhealthy = "UNHEALTHY"
	healthUnknown   = "UNKNOWN"

	// unhealthyTime is how long an unhealthy task is left to run, so that it can be seen.
	unhealthyTime = 250 * time.Millisecond
)

// stopCause is a task's stopCode and stoppedReason.
type stopCause struct{ code, reason string }

func byScheduler(reason string) stopCause { return stopCause{"ServiceSchedulerInitiated", reason} }

func hostDied(instance Instance) stopCause {
	how := "terminated"
	if instance.Ending == "" {
		how = "stopped"
	}
	return stopCause{"TerminationNotice", "Host EC2 (instance " + instance.ID + ") " + how + "."}
}

// StopTaskEarlier has a task told to stop, as if that was some time ago.
func (c *Cloud) StopTaskEarlier(arn string, ago time.Duration) {
	defer c.lock()()
	c.tellToStop(must(c.ecs.tasks.get(c.now, arn)), byScheduler("Scaling activity"))
	task := must(c.ecs.tasks.get(c.now, arn))
	task.since = c.now.Add(-ago)
	c.putTask(task)
	c.ecs.tasks.forgetPast(arn)
}

// scheduleTask arranges the next step that time will bring a task to.
func (c *Cloud) scheduleTask(task Task) {
	switch {
	case task.stopping():
		c.ecs.stopping.add(task.signalled(), task.ARN)
	case task.booting():
		c.ecs.booting.add(task.changed, task.ARN)
	case task.failing():
		c.ecs.failing.add(task.changed, task.ARN)
	}
}

func (c *Cloud) advanceTasks() {
	for _, task := range c.dueTasks(&c.ecs.booting, c.options.BootTime, Task.booting) {
		if c.agentOf(task).connected() {
			c.startTask(task)
		}
	}
	for _, task := range c.dueTasks(&c.ecs.failing, unhealthyTime, Task.failing) {
		c.tellToStop(task, byScheduler("Task failed container health checks"))
		c.countFailure(task)
	}
	for _, task := range c.dueTasks(&c.ecs.stopping, c.options.StopTime, Task.stopping) {
		if c.now.Sub(task.signalled()) >= c.options.StopTime && c.agentOf(task) == AgentWell {
			task.exited = true
			c.endTask(task, stopCause{})
		}
	}
}

// dueTasks returns those that have waited so long in a schedule, and are still in the state that put them there.
func (c *Cloud) dueTasks(s *schedule, wait time.Duration, still func(Task) bool) []Task {
	return c.ecs.tasks.among(c.now, s.due(c.now.Add(-wait)), still)
}

func (c *Cloud) startTask(task Task) {
	d, _ := c.ecs.definitions.get(c.now, task.TaskDefinition)
	image := c.ecs.images[d.Image]
	if image.Unpullable {
		c.endTask(task, stopCause{"TaskFailedToStart", "CannotPullContainerError: failed to resolve " + d.Image + ": not found"})
		c.countFailure(task)
		return
	}
	if image.Hang {
		return
	}
	task.Last, task.Health, task.started = taskRunning, d.health(), c.now
	if image.Crash {
		task.exited = true
		c.endTask(task, essentialExited)
		c.countFailure(task)
		return
	}
	if image.Unhealthy {
		task.Health = healthUnhealthy
	}
	c.putTask(c.joinBalancer(task))
}

// health is what a sound task of the definition shows.
func (d TaskDefinition) health() string {
	if d.HealthCheck {
		return healthHealthy
	}
	return healthUnknown
}

func (c *Cloud) tellToStop(task Task, cause stopCause) {
	task.Desired, task.cause = taskStopped, cause
	if task.unplaced() {
		task.Last = taskStopped
	}
	c.putTask(task)
}

// endTask stops a task outright. One that was told to stop keeps the cause that it was given then.
func (c *Cloud) endTask(task Task, cause stopCause) {
	task.Last, task.cause = taskStopped, cmp.Or(task.cause, cause)
	c.putTask(task)
}

// endTasks does that to those of a host that keep picks. Only one that was killed is seen to exit.
func (c *Cloud) endTasks(host Host, keep func(Task) bool, cause stopCause) {
	for _, task := range c.tasksOf(c.now, host.InstanceID, func(t Task) bool { return t.alive() && keep(t) }) {
		task.exited = task.Killed
		c.endTask(task, cause)
	}
}
