package sandbox

import (
	"cmp"
	"time"
)

type classicMemberXML struct {
	ID string `xml:"InstanceId"`
}

// classicMembers leaves out the instances whose connections are draining: only their health still shows them.
func (c *Cloud) classicMembers(at time.Time, name string) (members []classicMemberXML) {
	for _, target := range c.elb.targets.among(at, c.elb.byGroup[name], Target.Registered) {
		members = append(members, classicMemberXML{target.InstanceID})
	}
	return members
}

func (c *Cloud) findClassic(name string) (targetGroup, error) {
	balancer, _ := c.elb.groups.get(c.now, name)
	if balancer.kind != classic {
		return balancer, refuse("LoadBalancerNotFound", "There is no ACTIVE Load Balancer named '%s'", name)
	}
	return balancer, nil
}

func (c *Cloud) describeClassics(call request) (any, error) {
	const most = 400
	at, names := c.readTime(), call.texts("LoadBalancerNames.member")
	for _, name := range names {
		if _, err := c.findClassic(name); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		names = c.elb.groups.ids
	}
	type member struct {
		LoadBalancerName string
		VPC              string             `xml:"VPCId"`
		Instances        []classicMemberXML `xml:"Instances>member"`
	}
	balancers := c.elb.groups.named(c.now, names, func(g targetGroup) bool { return g.kind == classic })
	items, more := pageFrom(c, call.text("Marker"), cmp.Or(call.count("PageSize"), most), balancers, func(g targetGroup) member {
		return member{g.name, vpc, c.classicMembers(at, g.name)}
	})
	return struct {
		Items      []member `xml:"LoadBalancerDescriptions>member"`
		NextMarker string   `xml:",omitempty"`
	}{items, more.NextToken}, nil
}

// classicTargets returns a request's load balancer, and the instances that it names as they stood there at a time.
func (c *Cloud) classicTargets(call request, at time.Time) (balancer targetGroup, targets []Target, err error) {
	balancer, err = c.findClassic(call.text("LoadBalancerName"))
	if err != nil {
		return balancer, nil, err
	}
	for _, item := range call.items("Instances.member") {
		id := item.text("InstanceId")
		if _, found := c.knownInstance(c.now, id); !found {
			return balancer, nil, refuse("InvalidInstance", "Could not find EC2 instance %s.", id)
		}
		targets = append(targets, c.targetAt(at, balancer, id, groupPort))
	}
	return balancer, targets, nil
}

type classicHealthXML struct {
	ID                             string `xml:"InstanceId"`
	State, ReasonCode, Description string
}

func classicHealth(target Target, instance Instance) classicHealthXML {
	out := func(reason, description string) classicHealthXML {
		return classicHealthXML{target.InstanceID, "OutOfService", reason, description}
	}
	switch {
	case target.State == targetUnused:
		return out("Instance", "Instance is not currently registered with the LoadBalancer.")
	case target.State == targetDraining:
		return classicHealthXML{target.InstanceID, "InService", "N/A", "Instance deregistration currently in progress."}
	case instance.State == "stopped":
		return out("Instance", "Instance is in stopped state.")
	case target.State != targetHealthy:
		return out("Instance", "Instance has failed at least the UnhealthyThreshold number of health checks consecutively.")
	}
	return classicHealthXML{target.InstanceID, "InService", "N/A", "N/A"}
}

func (c *Cloud) describeClassicHealth(call request) (any, error) {
	at := c.readTime()
	balancer, targets, err := c.classicTargets(call, at)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		targets = c.elb.targets.among(at, c.elb.byGroup[balancer.name], Target.listed)
	}
	var items []classicHealthXML
	for _, target := range targets {
		instance, _ := c.instances.get(at, target.InstanceID)
		if instance.State != "terminated" {
			items = append(items, classicHealth(target, instance))
		}
	}
	return struct {
		Items []classicHealthXML `xml:"InstanceStates>member"`
	}{items}, nil
}

type classicMembersReply struct {
	Instances []classicMemberXML `xml:"Instances>member"`
}

func (c *Cloud) deregisterFromClassic(call request) (any, error) {
	balancer, targets, err := c.classicTargets(call, c.now)
	if err != nil {
		return nil, err
	}
	c.deregisterAll(balancer, targets)
	return classicMembersReply{c.classicMembers(c.now, balancer.name)}, nil
}

func (c *Cloud) registerWithClassic(call request) (any, error) {
	balancer, targets, err := c.classicTargets(call, c.now)
	if err != nil {
		return nil, err
	}
	c.registerAll(targets)
	return classicMembersReply{c.classicMembers(c.now, balancer.name)}, nil
}
