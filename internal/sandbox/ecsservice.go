package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Service is an ECS service that the scheduler looks after.
type Service struct {
	Cluster, Name string
	// TaskDefinition may be given as family:revision. It is returned as an ARN.
	TaskDefinition string
	Desired        int
	// MinPercent and MaxPercent are 100 and 200 unless AddService is given others.
	MinPercent, MaxPercent int
	// Breaker turns the circuit breaker on, and Rollback has it go back to the last completed deployment.
	Breaker, Rollback bool
	Fargate           bool
	// Managed has its tasks say that their hosts are Managed Instances.
	Managed   bool
	Placement Placement
	// TargetGroup is an ARN from AddTargetGroup or AddIPTargetGroup, or a name from AddClassic. ECS registers the tasks there.
	TargetGroup string
	Strategy    Strategy
	// Controller is ECS by default.
	Controller string
	Tags       Tags
	// Deployments are newest first, but for the PRIMARY one, which always leads. Setting them does nothing.
	Deployments []Deployment
}

const ecsController = "ECS"

func serviceARN(cluster, name string) string { return ecsARN("service", cluster, name) }

func (s Service) arn() string { return serviceARN(s.Cluster, s.Name) }

// minHealthy rounds up and maxTasks down, as ECS does.
func (s Service) minHealthy() int { return (s.Desired*s.MinPercent + 99) / 100 }
func (s Service) maxTasks() int   { return s.Desired * s.MaxPercent / 100 }

// ecsService is a service with the scheduler's own notes.
type ecsService struct {
	Service
	// rollouts are in the order of Deployments.
	rollouts []rollout
	created  time.Time
	history  []pastDeployment
}

func (s ecsService) primary() rollout { return s.rollouts[0] }

type serviceEvent struct {
	at          time.Time
	id, message string
}

// AddService creates a service that has been steady for an hour, and its cluster if need be. Its tasks must fit.
func (c *Cloud) AddService(service Service) {
	defer c.lock()()
	d := must(c.findDefinition(c.now, service.TaskDefinition))
	service.TaskDefinition, service.Tags, service.Controller = d.ARN, maps.Clone(service.Tags), cmp.Or(service.Controller, ecsController)
	service.MinPercent, service.MaxPercent = cmp.Or(service.MinPercent, 100), cmp.Or(service.MaxPercent, 200)

	long := c.now.Add(-time.Hour)
	first := c.newRollout(d.ARN, service.TargetGroup, long)
	first.complete(long)
	s := ecsService{Service: service, rollouts: []rollout{first}, created: long}
	c.ecs.clusters[s.Cluster] = true
	c.putService(s)
	c.ecs.services.backdate(s.arn())

	room := c.vacanciesIn(s.Cluster)
	for range s.Desired {
		task := c.newTask(s)
		instanceID, fits := room.claim(task)
		if !fits {
			panic("sandbox: no room for the tasks of " + s.Name)
		}
		task.InstanceID, task.Last, task.Health, task.created, task.started = instanceID, taskRunning, d.health(), long, long
		task = c.joinBalancer(task)
		c.putTask(task)
		c.ecs.tasks.backdate(task.ARN)
		if task.target != "" {
			c.elb.targets.backdate(task.target)
		}
	}
}

// EditService changes a service, as somebody else's call would. Another TaskDefinition starts a deployment.
func (c *Cloud) EditService(cluster, name string, edit func(*Service)) {
	defer c.lock()()
	s := must(c.ecs.services.get(c.now, serviceARN(cluster, name)))
	s.Tags, s.Deployments = s.Tags.with(nil), slices.Clone(s.Deployments)
	edit(&s.Service)
	s.TaskDefinition = must(c.findDefinition(c.now, s.TaskDefinition)).ARN
	c.changeService(s, false)
}

// Service returns a service as it truly is.
func (c *Cloud) Service(cluster, name string) Service {
	defer c.lock()()
	return must(c.ecs.services.get(c.now, serviceARN(cluster, name))).Service
}

// ServiceTasks returns the tasks that the scheduler gave a service as they truly are, oldest first, with those that have stopped.
func (c *Cloud) ServiceTasks(cluster, name string) []Task {
	defer c.lock()()
	return c.ecs.tasks.among(c.now, c.ecs.tasksByService[serviceARN(cluster, name)], Task.scheduled)
}

// changeService stores a service that somebody changed, with a new deployment if it needs one or is forced to.
func (c *Cloud) changeService(s ecsService, force bool) {
	if force || s.TaskDefinition != s.primary().definition {
		s.rollouts = slices.Concat([]rollout{c.newRollout(s.TaskDefinition, s.nextGroup(), c.now)}, s.rollouts)
	}
	c.putService(s)
}

// newTask returns a task of the primary deployment, with no host yet.
func (c *Cloud) newTask(s ecsService) Task {
	d, _ := c.ecs.definitions.get(c.now, s.TaskDefinition)
	group, _ := c.elb.groups.get(c.now, s.primary().targetGroup)
	return Task{
		ARN: ecsARN("task", s.Cluster, c.longID()), Cluster: s.Cluster, Service: s.Name, Desired: taskRunning, Last: taskProvisioning,
		TaskDefinition: d.ARN, Deployment: s.primary().id, Health: healthUnknown, StopTimeout: d.StopTimeout, DeregistrationDelay: group.delay,
		cpu: d.CPU, memory: d.Memory, fargate: s.Fargate, managed: s.Managed, targetGroup: group.arn, created: c.now,
	}
}

// announce adds an event to a service, unless its latest says the same.
func (c *Cloud) announce(s ecsService, format string, args ...any) {
	message, events := "(service "+s.Name+") "+fmt.Sprintf(format, args...), c.ecs.events[s.arn()]
	if len(events) == 0 || events[len(events)-1].message != message {
		c.ecs.events[s.arn()] = append(events, serviceEvent{c.now, c.uuid(), message})
	}
}
