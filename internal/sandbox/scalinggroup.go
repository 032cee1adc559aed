package sandbox

import (
	"slices"
	"time"
)

// Group is an Auto Scaling group that keeps a size.
type Group struct {
	Name    string
	Desired int
	// Template is what it launches: an Image, Tags and so on, with no ID or Address.
	Template Instance
	// TargetGroups and Classics are attached. It registers what it launches there, once that is running.
	TargetGroups, Classics []string
	// Cluster, if set, is the ECS cluster that its instances join from now on.
	Cluster string
}

// KeepGroup has a group launch instances whenever it has too few, so add its first members beforehand.
// It ends none when it has too many: ScaleIn does that. The notices of its launch hooks are lost.
func (c *Cloud) KeepGroup(group Group) {
	defer c.lock()()
	if _, known := c.scaling.hooks[group.Name]; !known {
		c.scaling.hooks[group.Name] = nil
	}
	if group.Cluster != "" {
		c.ecs.clusters[group.Cluster] = true
	}
	if c.putGroup(group) {
		c.scaling.groups.backdate(group.Name)
	}
}

// Group returns a group as it truly is.
func (c *Cloud) Group(name string) Group {
	defer c.lock()()
	return c.groupAt(c.now, name)
}

// groupAt has a group that keeps no size desire whatever it has.
func (c *Cloud) groupAt(at time.Time, name string) Group {
	if group, kept := c.scaling.groups.get(at, name); kept {
		return group
	}
	return Group{Name: name, Desired: len(c.membersOf(at, name, Instance.counted))}
}

func (c *Cloud) membersOf(at time.Time, name string, keep func(Instance) bool) []Instance {
	return c.instances.named(at, c.scaling.members[name], func(i Instance) bool { return i.Group == name && keep(i) })
}

// inGroup reports whether Auto Scaling lists it.
func (i Instance) inGroup() bool { return i.Group != "" && (i.State != "terminated" || i.held()) }

// counted reports whether it counts towards its group's size.
func (i Instance) counted() bool {
	return i.Up() && i.Lifecycle != terminatingWait && i.Lifecycle != terminatingProceed
}

func (c *Cloud) replenish(group Group) {
	template := group.Template
	template.Group = group.Name
	for range group.Desired - len(c.membersOf(c.now, group.Name, Instance.counted)) {
		c.launchInGroup(Region, template)
	}
}

// attach registers an instance with its group's load balancers.
func (c *Cloud) attach(instance Instance) {
	group, _ := c.scaling.groups.get(c.now, instance.Group)
	fleet, _ := c.fleets.get(c.now, instance.FleetID)
	for _, balancer := range c.elb.groups.among(c.now, slices.Concat(group.TargetGroups, group.Classics, fleet.Balancers), every) {
		c.registerTarget(balancer.target(instance, groupPort))
	}
}
