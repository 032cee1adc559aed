package sandbox

import (
	"cmp"
	"strconv"
	"time"
)

const (
	targetHealthy   = "healthy"
	targetUnhealthy = "unhealthy"
	targetDraining  = "draining"
	targetUnused    = "unused"

	// groupPort is every target group's own, which a request means if it names none.
	groupPort = 80
)

// Target is a port of an instance, or of an address on it, that a load balancer sends traffic to.
type Target struct {
	// GroupARN is the name of the load balancer if that is Classic.
	GroupARN string
	Classic  bool
	// InstanceID is the instance that it is really on, whatever it was registered by.
	InstanceID string
	// Address is set if it was registered by IP. Secondary is set if that is a pod's or a task's, not the instance's own.
	Address   string
	Secondary bool
	Port      int
	// State is healthy, unhealthy or unhealthy.draining while it is registered, then draining, and at last unused.
	State string

	// drained is when it stops draining.
	drained time.Time
}

// ID is what the load balancer knows it by.
func (t Target) ID() string { return cmp.Or(t.Address, t.InstanceID) }

func (t Target) key() string { return t.GroupARN + " " + t.ID() + " " + strconv.Itoa(t.Port) }

func (t Target) listed() bool { return t.State != targetUnused }

// Registered reports whether it gets traffic, or will once it is healthy.
func (t Target) Registered() bool { return t.listed() && t.State != targetDraining }

// The kinds of targetGroup. The first two are AWS's target types.
const (
	byInstance = "instance"
	byAddress  = "ip"
	classic    = "classic"
)

// targetGroup is also a Classic Load Balancer, whose arn is its name.
type targetGroup struct {
	arn, name, kind string
	delay           time.Duration
}

// balancing is the state of Elastic Load Balancing.
type balancing struct {
	groups              store[targetGroup]
	targets             store[Target]
	byGroup, byInstance index
	draining            schedule
}

// AddTargetGroup creates a target group of instances, with a deregistration delay.
func (c *Cloud) AddTargetGroup(name string, delay time.Duration) (arn string) {
	return c.addTargetGroup(name, byInstance, delay)
}

// AddIPTargetGroup creates a target group of addresses, with a deregistration delay.
func (c *Cloud) AddIPTargetGroup(name string, delay time.Duration) (arn string) {
	return c.addTargetGroup(name, byAddress, delay)
}

// AddClassic creates a Classic Load Balancer that drains connections for so long. Its name serves as a group's ARN does.
func (c *Cloud) AddClassic(name string, delay time.Duration) string {
	return c.addTargetGroup(name, classic, delay)
}

func (c *Cloud) addTargetGroup(name, kind string, delay time.Duration) string {
	defer c.lock()()
	arn := name
	if kind != classic {
		arn = arnOf("elasticloadbalancing", Region, "targetgroup/"+name+"/"+c.longID()[:16])
	}
	c.elb.groups.put(c.now, arn, targetGroup{arn, name, kind, delay})
	return arn
}

// target is an instance's port as the group would know it, not yet registered.
func (g targetGroup) target(instance Instance, port int) Target {
	target := Target{GroupARN: g.arn, InstanceID: instance.ID, Port: port, State: targetUnused}
	switch g.kind {
	case byAddress:
		target.Address = instance.Address
	case classic:
		target.Classic, target.Port = true, groupPort
	}
	return target
}

// Register makes an instance's port a target: by its own address in a group of addresses, and with no port in a Classic.
func (c *Cloud) Register(groupARN, instanceID string, port int) {
	defer c.lock()()
	group := must(c.elb.groups.get(c.now, groupARN))
	target := group.target(must(c.instances.get(c.now, instanceID)), port)
	c.registerTarget(target)
	c.elb.targets.backdate(target.key())
}

// RegisterAddress makes a target of any address that an instance has.
func (c *Cloud) RegisterAddress(groupARN, address string, port int) {
	defer c.lock()()
	group := must(c.elb.groups.get(c.now, groupARN))
	target := c.targetNamed(must(group, group.kind == byAddress), address, port)
	c.registerTarget(must(target, target.InstanceID != ""))
	c.elb.targets.backdate(target.key())
}

// targetNamed is what a group means by an instance's id or an address, not yet registered.
func (c *Cloud) targetNamed(group targetGroup, id string, port int) Target {
	if group.kind != byAddress {
		return group.target(Instance{ID: id}, port)
	}
	instance := c.holderOf(id)
	target := group.target(instance, port)
	target.Address, target.Secondary = id, id != instance.Address
	return target
}

// SetTargetState sets the state of a group's targets with an instance's id or an address, as health checks or
// a controller would. With draining they leave after the group's delay, and with unused at once.
func (c *Cloud) SetTargetState(groupARN, id, state string) {
	defer c.lock()()
	group := must(c.elb.groups.get(c.now, groupARN))
	targets := c.elb.targets.among(c.now, c.elb.byGroup[groupARN], func(t Target) bool { return t.ID() == id })
	for _, target := range must(targets, len(targets) > 0) {
		target.State, target.drained = state, c.now.Add(group.delay)
		c.putTarget(target)
	}
}

func (c *Cloud) registerTarget(target Target) {
	instance, _ := c.instances.get(c.now, target.InstanceID)
	target.State = targetHealthy
	if c.images[instance.Image].NeverJoins {
		target.State = targetUnhealthy
	}
	c.putTarget(target)
}

func (c *Cloud) registerAll(targets []Target) {
	for _, target := range targets {
		if !target.Registered() {
			c.registerTarget(target)
		}
	}
}

func (c *Cloud) deregisterAll(group targetGroup, targets []Target) {
	for _, target := range targets {
		if target.Registered() {
			target.State, target.drained = targetDraining, c.now.Add(group.delay)
			c.putTarget(target)
		}
	}
}

// deregisterTask is ECS's doing, whichever call led to it.
func (c *Cloud) deregisterTask(task Task) {
	own := func(t Target) bool { return t.Address == task.Address }
	for _, target := range c.elb.targets.among(c.now, c.elb.byInstance[task.InstanceID], own) {
		group, _ := c.elb.groups.get(c.now, target.GroupARN)
		c.asECS(func() { c.deregisterAll(group, []Target{target}) })
	}
}

// Targets returns an instance's targets as they truly are, oldest first, with those that are deregistered.
func (c *Cloud) Targets(instanceID string) []Target {
	defer c.lock()()
	return c.elb.targets.among(c.now, c.elb.byInstance[instanceID], every)
}

// dropTargets is AWS deregistering an instance that is gone. Its addresses stay registered, and fail their health checks.
func (c *Cloud) dropTargets(instanceID string) {
	for _, target := range c.elb.targets.among(c.now, c.elb.byInstance[instanceID], Target.listed) {
		switch {
		case target.Address == "":
			target.State = targetUnused
		case target.Registered():
			target.State = targetUnhealthy
		}
		c.putTarget(target)
	}
}

func (c *Cloud) advanceTargets() {
	c.retire(c.elb.targets.among(c.now, c.elb.draining.due(c.now), func(t Target) bool {
		return t.State == targetDraining && !c.now.Before(t.drained)
	}))
}

func (c *Cloud) retire(targets []Target) {
	for _, target := range targets {
		target.State = targetUnused
		c.putTarget(target)
	}
}
