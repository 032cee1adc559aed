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

	// Max is 0 for a group that has no limits, and never picks an instance to terminate.
	Min, Max int
	// Zones are those that it balances its instances over. With none, it has the Template's.
	Zones []string
	// Source, if it names a launch template, decides the Image.
	Source    Source
	Suspended []string
	Tags      Tags
	// Mixed gives it a mixed instances policy, with so many Percent On-Demand. Weighted gives that weights.
	Mixed, Weighted bool
	OnDemandPercent int
	// NotifiesIn, if set, has the notices of its hooks go to the queue, with that region.
	NotifiesIn string
	// ELBHealthChecks has it replace an instance that reboots.
	ELBHealthChecks bool
	WarmPool        bool
	// Refresh is the status of its latest instance refresh, if it has had one.
	Refresh string
}

// Source is a launch configuration, or a version of a launch template.
type Source struct{ Configuration, Template, Version string }

// KeepGroup has a group launch instances whenever it has too few, so add its first members beforehand.
// Unless it has a Max, it ends none when it has too many: ScaleIn does that.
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

// EditGroup changes a group, as its owner or an autoscaler would.
func (c *Cloud) EditGroup(name string, edit func(*Group)) {
	defer c.lock()()
	group := must(c.scaling.groups.get(c.now, name)).editable()
	edit(&group)
	c.putGroup(group)
}

// editable returns a copy that shares nothing with the stored version.
func (g Group) editable() Group {
	g.Tags, g.Suspended, g.Zones = g.Tags.with(nil), slices.Clone(g.Suspended), slices.Clone(g.Zones)
	return g
}

// Members returns the instances that count towards a group's size, oldest first.
func (c *Cloud) Members(name string) []Instance {
	defer c.lock()()
	return c.membersOf(c.now, name, Instance.counted)
}

// SetZoneDry has every launch of a group in a zone fail for want of capacity, or no longer.
func (c *Cloud) SetZoneDry(zone string, dry bool) {
	defer c.lock()()
	c.scaling.dryZones[zone] = dry
	c.stirGroups()
}

func (c *Cloud) stirGroups() {
	for _, name := range c.scaling.groups.ids {
		c.scaling.stirredGroups.add(c.now, name)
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

// attach registers an instance with its group's load balancers.
func (c *Cloud) attach(instance Instance) {
	group, _ := c.scaling.groups.get(c.now, instance.Group)
	fleet, _ := c.fleets.get(c.now, instance.FleetID)
	for _, balancer := range c.elb.groups.among(c.now, slices.Concat(group.TargetGroups, group.Classics, fleet.Balancers), every) {
		c.registerTarget(balancer.target(instance, groupPort))
	}
}
