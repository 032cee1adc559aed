package sandbox

import (
	"cmp"
	"slices"
	"time"
)

const (
	hostActive   = "ACTIVE"
	hostDraining = "DRAINING"
	hostInactive = "INACTIVE"

	taskRunning = "RUNNING"
	taskStopped = "STOPPED"
)

// Host is an ECS container instance.
type Host struct {
	ARN, Cluster, InstanceID string
	// Status is ACTIVE, DRAINING, or INACTIVE once its instance is terminated.
	Status string
}

// Task is an ECS task.
type Task struct {
	ARN, InstanceID string
	// Service is empty for a standalone task, which DRAINING leaves alone.
	Service string
	// A Daemon stops after every other task of its host. A Protected task is not told to stop.
	Daemon, Protected bool
	// Stuck is set if no replacement can be placed, so that DRAINING never stops it.
	Stuck bool
	// Hold keeps it running after it is told to stop.
	Hold bool
	// Desired and Last are its desiredStatus and lastStatus.
	Desired, Last string

	// since is when Desired last changed.
	since time.Time
}

func (t Task) alive() bool { return t.Last != taskStopped }

// stopping reports whether time alone will stop it.
func (t Task) stopping() bool { return t.Desired == taskStopped && t.alive() && !t.Hold }

// movable reports whether DRAINING has yet to tell it to stop, and may.
func (t Task) movable() bool {
	return t.Desired != taskStopped && t.Service != "" && !t.Protected && !t.Stuck
}

// containers is the state of ECS.
type containers struct {
	clusters map[string]bool
	// hosts are kept by the ids of their instances, which hostByARN gives.
	hosts     store[Host]
	hostByARN map[string]string
	tasks     store[Task]

	hostsByCluster, tasksByInstance index
	// stopping holds the tasks that were told to, and stirred the hosts that may have something to do.
	stopping, stirred schedule
}

// AddCluster creates an ECS cluster with no hosts.
func (c *Cloud) AddCluster(name string) {
	defer c.lock()()
	c.ecs.clusters[name] = true
}

// AddHost registers an instance with a cluster, which it creates if need be.
func (c *Cloud) AddHost(cluster, instanceID string) {
	defer c.lock()()
	must(c.instances.get(c.now, instanceID))
	c.ecs.clusters[cluster] = true
	c.putHost(Host{ARN: ecsARN("container-instance", cluster, c.longID()), Cluster: cluster, InstanceID: instanceID, Status: hostActive})
	c.ecs.hosts.backdate(instanceID)
}

// Host returns an instance's container instance as it truly is.
func (c *Cloud) Host(instanceID string) Host {
	defer c.lock()()
	return must(c.ecs.hosts.get(c.now, instanceID))
}

// SetHostStatus sets a host's status, as somebody at the console would.
func (c *Cloud) SetHostStatus(instanceID, status string) {
	defer c.lock()()
	c.setHostStatus(must(c.ecs.hosts.get(c.now, instanceID)), status)
}

// AddTask places a task on a host, and returns its ARN. By default it is running.
func (c *Cloud) AddTask(task Task) string {
	defer c.lock()()
	host := must(c.ecs.hosts.get(c.now, task.InstanceID))
	task.ARN = cmp.Or(task.ARN, ecsARN("task", host.Cluster, c.longID()))
	task.Desired, task.Last = cmp.Or(task.Desired, taskRunning), cmp.Or(task.Last, taskRunning)
	if task.Daemon {
		task.Service = cmp.Or(task.Service, "daemon")
	}
	c.putTask(task)
	c.ecs.tasks.backdate(task.ARN)
	return task.ARN
}

// EditTask changes a task.
func (c *Cloud) EditTask(arn string, edit func(*Task)) {
	defer c.lock()()
	task := must(c.ecs.tasks.get(c.now, arn))
	edit(&task)
	c.putTask(task)
}

// Tasks returns an instance's tasks as they truly are, oldest first, with those that have stopped.
func (c *Cloud) Tasks(instanceID string) []Task {
	defer c.lock()()
	return c.tasksOf(c.now, instanceID, every)
}

func ecsARN(kind, cluster, id string) string {
	return arnOf("ecs", Region, kind+"/"+cluster+"/"+id)
}

func (c *Cloud) tasksOf(at time.Time, instanceID string, keep func(Task) bool) []Task {
	return c.ecs.tasks.among(at, c.ecs.tasksByInstance[instanceID], keep)
}

func (c *Cloud) setHostStatus(host Host, status string) {
	if host.Status != status {
		host.Status = status
		c.putHost(host)
	}
}

func (c *Cloud) advanceHosts() {
	for _, host := range c.ecs.hosts.among(c.now, c.ecs.stirred.due(c.now), every) {
		instance, _ := c.instances.get(c.now, host.InstanceID)
		switch {
		case instance.Ending != "" || instance.State == "stopped":
			c.stopTasks(c.tasksOf(c.now, host.InstanceID, Task.alive))
		case host.Status == hostDraining:
			c.drain(host)
		}
		if instance.State == "terminated" {
			c.setHostStatus(host, hostInactive)
		}
	}
	due := c.ecs.stopping.due(c.now.Add(-c.options.StopTime))
	c.stopTasks(c.ecs.tasks.among(c.now, due, func(t Task) bool { return t.stopping() && c.now.Sub(t.since) >= c.options.StopTime }))
}

// drain tells a host's service tasks to stop, and its daemons once they are all that is left.
func (c *Cloud) drain(host Host) {
	tasks := c.tasksOf(c.now, host.InstanceID, Task.alive)
	busy := slices.ContainsFunc(tasks, func(t Task) bool { return !t.Daemon })
	for _, task := range tasks {
		if task.movable() && (!task.Daemon || !busy) {
			task.Desired = taskStopped
			c.putTask(task)
		}
	}
}

func (c *Cloud) stopTasks(tasks []Task) {
	for _, task := range tasks {
		task.Last = taskStopped
		c.putTask(task)
	}
}
