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

	taskProvisioning = "PROVISIONING"
	taskPending      = "PENDING"
	taskRunning      = "RUNNING"
	taskStopped      = "STOPPED"
)

// Host is an ECS container instance.
type Host struct {
	ARN, Cluster, InstanceID string
	// Status is ACTIVE, DRAINING, or INACTIVE once it is deregistered, as a connected one is when its instance is terminated.
	Status string
	Agent  Agent
	// CPU and Memory are all that it has for tasks.
	CPU, Memory int
}

// Task is an ECS task.
type Task struct {
	ARN, Cluster string
	// InstanceID is empty on Fargate, and until the task is placed.
	InstanceID string
	// Service is empty for a standalone task, which DRAINING leaves alone.
	Service string
	// A Daemon stops after every other task of its host. A Protected task is not told to stop.
	Daemon, Protected bool
	// Stuck is set if no replacement can be placed, so that DRAINING never stops it.
	Stuck bool
	// Address, if set, is that of its own interface. ECS deregisters its targets when it is told to stop.
	Address string
	// Hold keeps it running after it is told to stop.
	Hold bool
	// Desired and Last are its desiredStatus and lastStatus.
	Desired, Last string
	// Killed is set once a command has killed its containers.
	Killed bool
	// Run is set if RunTask started it.
	Run *TaskRun

	// Only the tasks of a Service have a TaskDefinition, a Deployment's id and a Health, which is their healthStatus.
	TaskDefinition, Deployment, Health string
	// StopTimeout is its definition's, and DeregistrationDelay its service's target group's.
	StopTimeout, DeregistrationDelay time.Duration

	cpu, memory int
	fargate     bool
	managed     bool
	// target is the key of its target in targetGroup, once it has started.
	targetGroup, target string
	hostPort            int
	cause               stopCause
	// exited is set once its agent has reported an exit code.
	exited bool
	// since is when Desired last changed, and changed when Last or Health did.
	created, started, since, changed time.Time
}

func (t Task) alive() bool { return t.Last != taskStopped }

func (t Task) wanted() bool { return t.Desired != taskStopped }

// scheduled reports whether it belongs to a Service, rather than having been added by hand.
func (t Task) scheduled() bool { return t.Deployment != "" }

func (t Task) unplaced() bool { return t.scheduled() && t.Last == taskProvisioning }

func (t Task) booting() bool { return t.scheduled() && t.wanted() && t.Last == taskPending }

func (t Task) healthy() bool { return t.Last == taskRunning && t.Health != healthUnhealthy }

// failing reports whether the scheduler will stop it for its health.
func (t Task) failing() bool {
	return t.scheduled() && t.wanted() && t.Health == healthUnhealthy && !t.Protected
}

// stopping reports whether time alone will stop it, if its agent is well.
func (t Task) stopping() bool { return !t.wanted() && t.alive() && !t.Hold }

// signalled is when a task that was told to stop has left its target group, and is due its signal.
func (t Task) signalled() time.Time {
	if t.started.IsZero() {
		return t.since
	}
	return t.since.Add(t.DeregistrationDelay)
}

// movable reports whether DRAINING has yet to tell it to stop, and may. The scheduler moves its own.
func (t Task) movable() bool {
	return t.wanted() && t.Service != "" && !t.scheduled() && !t.Protected && !t.Stuck
}

// containers is the state of ECS.
type containers struct {
	clusters map[string]bool
	// hosts are kept by the ids of their instances, which hostByARN gives.
	hosts     store[Host]
	hostByARN map[string]string
	tasks     store[Task]
	// services and definitions are kept by ARN, and so are a service's events.
	services    store[ecsService]
	definitions store[definition]
	events      map[string][]serviceEvent
	images      map[string]ContainerImage
	// unknownFields are those that a task definition is registered without.
	unknownFields []string
	// enrols is the cluster, if any, that new instances join.
	enrols string

	hostsByCluster, servicesByCluster               index
	tasksByCluster, tasksByService, tasksByInstance index
	// revisions holds the definitions of each family.
	revisions index
	// booting, failing and stopping hold the tasks that are so.
	booting, failing, stopping schedule
	// stirred holds the hosts that may have something to do, and stirredClusters the clusters whose services may.
	stirred, stirredClusters schedule
}

func newContainers() containers {
	return containers{clusters: map[string]bool{}, hostByARN: map[string]string{}, events: map[string][]serviceEvent{}, images: map[string]ContainerImage{}}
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
	c.putHost(c.newHost(cluster, instanceID, roomy, roomy))
	c.ecs.hosts.backdate(instanceID)
}

// EnrolHosts has each instance that is added, or that a fleet starts, join a cluster from now on.
func (c *Cloud) EnrolHosts(cluster string) {
	defer c.lock()()
	c.ecs.enrols = cluster
}

func (c *Cloud) enrol(instance Instance) (joined bool) {
	group, _ := c.scaling.groups.get(c.now, instance.Group)
	cluster := cmp.Or(group.Cluster, c.ecs.enrols)
	_, known := c.ecs.hosts.get(c.now, instance.ID)
	if known || cluster == "" || c.images[instance.Image].NeverJoins {
		return false
	}
	c.putHost(c.newHost(cluster, instance.ID, roomy, roomy))
	return true
}

func (c *Cloud) newHost(cluster, instanceID string, cpu, memory int) Host {
	return Host{ARN: ecsARN("container-instance", cluster, c.longID()), Cluster: cluster, InstanceID: instanceID, Status: hostActive, CPU: cpu, Memory: memory}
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
	task.ARN, task.Cluster = cmp.Or(task.ARN, ecsARN("task", host.Cluster, c.longID())), host.Cluster
	task.Desired, task.Last = cmp.Or(task.Desired, taskRunning), cmp.Or(task.Last, taskRunning)
	task.started = c.now
	if task.Daemon {
		task.Service = cmp.Or(task.Service, "daemon")
	}
	c.putTask(task)
	c.ecs.tasks.backdate(task.ARN)
	return task.ARN
}

// EditTask changes a task. One that it stops has exited.
func (c *Cloud) EditTask(arn string, edit func(*Task)) {
	defer c.lock()()
	task := must(c.ecs.tasks.get(c.now, arn))
	edit(&task)
	task.exited = !task.alive()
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

func clusterARN(name string) string { return arnOf("ecs", Region, "cluster/"+name) }

func (c *Cloud) tasksOf(at time.Time, instanceID string, keep func(Task) bool) []Task {
	// At an earlier time a task may not have been placed yet.
	return c.ecs.tasks.among(at, c.ecs.tasksByInstance[instanceID], func(t Task) bool { return t.InstanceID == instanceID && keep(t) })
}

func (c *Cloud) setHostStatus(host Host, status string) {
	if host.Status != status {
		host.Status = status
		c.putHost(host)
	}
}

func (c *Cloud) advanceHosts() {
	for _, host := range c.ecs.hosts.among(c.now, c.ecs.stirred.due(c.now), every) {
		c.ecs.stirredClusters.add(c.now, host.Cluster)
		if host.Agent.reportsKills() {
			c.endTasks(host, func(t Task) bool { return t.Killed }, essentialExited)
		}
		// Without its agent, ECS never hears that an instance has gone.
		instance, _ := c.instances.get(c.now, host.InstanceID)
		switch {
		case host.Agent.connected() && (instance.Ending != "" || instance.State == "stopped"):
			c.endTasks(host, every, hostDied(instance))
		case host.Status == hostDraining:
			c.drain(host)
		}
		if host.Agent.connected() && instance.State == "terminated" {
			c.setHostStatus(host, hostInactive)
		}
	}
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
