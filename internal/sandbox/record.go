package sandbox

import (
	"slices"
	"time"
)

// Record is all that has happened in a cloud.
type Record struct {
	Calls   []Call
	Changes []Change
}

// Call is one request that the cloud received.
type Call struct {
	At     time.Time
	Action string
	// Needs are the IAM actions that it takes.
	Needs []string
	// Error is the code that it was answered with, and Fault what was done to it.
	Error string
	Fault Mode
}

// Change is a resource's new state. Exactly one of the resources is set.
// StopTask leaves one even for a task that it does not change, to show which it named.
type Change struct {
	At time.Time
	// Sent is when its call was made, if that took effect late.
	Sent time.Time
	// By is the action of the call that made it, or empty if the world did.
	By string
	// Caller is the operation that the call was made for, if it named one.
	Caller         string
	Fleet          *Fleet
	Instance       *Instance
	Command        *Command
	Action         *Action
	Group          *Group
	Host           *Host
	Task           *Task
	Target         *Target
	Volume         *Volume
	Snapshot       *Snapshot
	Parameter      *Parameter
	Service        *Service
	TaskDefinition *TaskDefinition
	// Template is the id of a launch template that a call has created or deleted.
	Template *string
	// Deleted is the body of a message that has left the queue.
	Deleted *string
}

// Record returns what has happened so far.
func (c *Cloud) Record() Record {
	defer c.lock()()
	return Record{Calls: slices.Clone(c.record.Calls), Changes: slices.Clone(c.record.Changes)}
}

// Count returns how many calls had one of these actions.
func (r Record) Count(actions ...string) (n int) {
	for _, call := range r.Calls {
		if slices.Contains(actions, call.Action) {
			n++
		}
	}
	return n
}

func (c *Cloud) note(change Change) {
	change.At, change.Sent, change.By, change.Caller = c.now, c.sent, c.actor, c.caller
	c.record.Changes = append(c.record.Changes, change)
}

// Each put stores a resource, notes the change, and schedules whatever may follow from it.

func (c *Cloud) putFleet(fleet Fleet) {
	c.fleets.put(c.now, fleet.ID, fleet)
	c.note(Change{Fleet: &fleet})
	c.stirredFleets.add(c.now, fleet.ID)
}

func (c *Cloud) putInstance(instance Instance) {
	earlier, _ := c.instances.get(c.now, instance.ID)
	c.supply.track(earlier, instance)
	for _, key := range fleetTags {
		if value := instance.Tags[key]; value != earlier.Tags[key] {
			c.byFleetTag.add(value, instance.ID)
		}
	}
	if instance.Group != earlier.Group {
		c.scaling.members.add(instance.Group, instance.ID)
	}
	if c.instances.put(c.now, instance.ID, instance) && instance.FleetID != "" {
		c.members.add(instance.FleetID, instance.ID)
	}
	c.note(Change{Instance: &instance})
	if instance.inTransit() {
		c.inTransit.add(instance.since, instance.ID)
	}
	if instance.FleetID != "" {
		c.stirredFleets.add(c.now, instance.FleetID)
	}
	if instance.Group != "" {
		c.scaling.stirredGroups.add(c.now, instance.Group)
	}
	if _, isHost := c.ecs.hosts.get(c.now, instance.ID); isHost {
		c.ecs.stirred.add(c.now, instance.ID)
	}
}

func (c *Cloud) putCommand(command Command) {
	c.ssm.commands.put(c.now, command.key(), command)
	c.note(Change{Command: &command})
}

func (c *Cloud) putSnapshot(snapshot Snapshot) {
	if c.ebs.snapshots.put(c.now, snapshot.ID, snapshot) {
		c.ebs.pending.add(snapshot.Started, snapshot.ID)
	}
	c.note(Change{Snapshot: &snapshot})
}

// putParameter reports whether the name was never used before.
func (c *Cloud) putParameter(parameter Parameter) (first bool) {
	c.note(Change{Parameter: &parameter})
	return c.parameters.put(c.now, parameter.Name, parameter)
}

func (c *Cloud) putAction(action Action) {
	if c.scaling.actions.put(c.now, action.Token, action) {
		c.scaling.byInstance.add(action.InstanceID, action.Token)
	}
	c.note(Change{Action: &action})
	if action.open() {
		c.scaling.timeouts.add(action.deadline, action.Token)
	} else {
		c.scaling.stirred.add(c.now, action.InstanceID)
	}
}

func (c *Cloud) putGroup(group Group) (created bool) {
	c.note(Change{Group: &group})
	c.scaling.stirredGroups.add(c.now, group.Name)
	return c.scaling.groups.put(c.now, group.Name, group)
}

func (c *Cloud) putHost(host Host) {
	if c.ecs.hosts.put(c.now, host.InstanceID, host) {
		c.ecs.hostsByCluster.add(host.Cluster, host.InstanceID)
		c.ecs.hostByARN[host.ARN] = host.InstanceID
	}
	c.note(Change{Host: &host})
	c.ecs.stirred.add(c.now, host.InstanceID)
}

func (c *Cloud) putTask(task Task) {
	if task.Last == taskStopped {
		task.Desired = taskStopped
	}
	earlier, _ := c.ecs.tasks.get(c.now, task.ARN)
	if earlier.Desired != task.Desired {
		task.since = c.now
	}
	if earlier.Last != task.Last || earlier.Health != task.Health {
		task.changed = c.now
	}
	if c.ecs.tasks.put(c.now, task.ARN, task) {
		c.ecs.tasksByCluster.add(task.Cluster, task.ARN)
		c.ecs.tasksByService.add(serviceARN(task.Cluster, task.Service), task.ARN)
	}
	if earlier.InstanceID != task.InstanceID {
		c.ecs.tasksByInstance.add(task.InstanceID, task.ARN)
	}
	c.note(Change{Task: &task})
	if task.Address != "" && !task.wanted() {
		c.deregisterTask(task)
	}
	c.leaveBalancer(task)
	c.scheduleTask(task)
	c.ecs.stirred.add(c.now, task.InstanceID)
	c.ecs.stirredClusters.add(c.now, task.Cluster)
}

func (c *Cloud) putService(s ecsService) {
	s.Deployments, s.history = s.deployments(), s.recorded()
	if c.ecs.services.put(c.now, s.arn(), s) {
		c.ecs.servicesByCluster.add(s.Cluster, s.arn())
	}
	c.note(Change{Service: &s.Service})
	c.ecs.stirredClusters.add(c.now, s.Cluster)
}

func (c *Cloud) putTarget(target Target) {
	if c.elb.targets.put(c.now, target.key(), target) {
		c.elb.byGroup.add(target.GroupARN, target.key())
		c.elb.byInstance.add(target.InstanceID, target.key())
	}
	c.note(Change{Target: &target})
	if target.State == targetDraining {
		c.elb.draining.add(target.drained, target.key())
	}
}
