package sandbox

import (
	"strconv"
	"time"
)

const (
	targetHealthy  = "healthy"
	targetDraining = "draining"
	targetUnused   = "unused"

	// groupPort is every target group's own, which a request means if it names none.
	groupPort = 80
)

// Target is an instance's port in a target group.
type Target struct {
	GroupARN, InstanceID string
	Port                 int
	// State is healthy, draining, or unused once it is deregistered.
	State string

	// drained is when it stops draining.
	drained time.Time
}

func (t Target) key() string { return t.GroupARN + " " + t.InstanceID + " " + strconv.Itoa(t.Port) }

func (t Target) registered() bool { return t.State != targetUnused }

type targetGroup struct {
	arn, name string
	delay     time.Duration
}

// balancing is the state of Elastic Load Balancing.
type balancing struct {
	groups              store[targetGroup]
	targets             store[Target]
	byGroup, byInstance index
	draining            schedule
}

// AddTargetGroup creates a target group with a deregistration delay.
func (c *Cloud) AddTargetGroup(name string, delay time.Duration) (arn string) {
	defer c.lock()()
	arn = arnOf("elasticloadbalancing", Region, "targetgroup/"+name+"/"+c.longID()[:16])
	c.elb.groups.put(c.now, arn, targetGroup{arn, name, delay})
	return arn
}

// Register makes an instance's port a healthy target.
func (c *Cloud) Register(groupARN, instanceID string, port int) {
	defer c.lock()()
	must(c.elb.groups.get(c.now, groupARN))
	must(c.instances.get(c.now, instanceID))
	target := Target{GroupARN: groupARN, InstanceID: instanceID, Port: port, State: targetHealthy}
	c.putTarget(target)
	c.elb.targets.backdate(target.key())
}

// Targets returns an instance's targets as they truly are, oldest first, with those that are deregistered.
func (c *Cloud) Targets(instanceID string) []Target {
	defer c.lock()()
	return c.elb.targets.among(c.now, c.elb.byInstance[instanceID], every)
}

// dropTargets is AWS deregistering an instance that is gone.
func (c *Cloud) dropTargets(instanceID string) {
	c.retire(c.elb.targets.among(c.now, c.elb.byInstance[instanceID], Target.registered))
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
