package sandbox

// firstHostPort begins the range from which Docker gives a task on a bridge its port.
const firstHostPort = 32768

// joinBalancer gives a task that starts its place on the network, and registers that in its deployment's target group.
// The kind of the group stands for the task's network mode.
func (c *Cloud) joinBalancer(task Task) Task {
	group, found := c.elb.groups.get(c.now, task.targetGroup)
	if !found {
		return task
	}
	target := Target{GroupARN: group.arn, InstanceID: task.InstanceID, Port: groupPort, State: targetHealthy}
	switch group.kind {
	case byAddress:
		task.Address = c.newAddress()
		target.Address, target.Secondary = task.Address, true
	case classic:
		target.Classic = true
	default:
		target.Port = firstHostPort + len(c.elb.byInstance[task.InstanceID])
		task.hostPort = target.Port
	}
	task.target = target.key()
	c.asECS(func() { c.putTarget(target) })
	return task
}

// leaveBalancer deregisters the target of a task that was told to stop.
func (c *Cloud) leaveBalancer(task Task) {
	target, found := c.elb.targets.get(c.now, task.target)
	if !found || task.wanted() {
		return
	}
	group, _ := c.elb.groups.get(c.now, target.GroupARN)
	c.asECS(func() { c.deregisterAll(group, []Target{target}) })
}

// asECS makes a change that is ECS's doing, whichever call led to it.
func (c *Cloud) asECS(change func()) {
	actor, caller := c.actor, c.caller
	c.actor, c.caller = "", ""
	change()
	c.actor, c.caller = actor, caller
}
