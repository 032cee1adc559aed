package sandbox

import (
	"fmt"
	"maps"
	"net/url"
	"time"
)

// Fleets returns every fleet as it truly is, oldest first.
func (c *Cloud) Fleets() []Fleet {
	defer c.lock()()
	return c.fleets.list(c.now, every)
}

// LiveFleets returns those that still launch instances.
func (c *Cloud) LiveFleets() []Fleet {
	defer c.lock()()
	return c.fleets.list(c.now, func(f Fleet) bool { return f.Live() && !f.Forgotten })
}

// Fleet returns one fleet as it truly is.
func (c *Cloud) Fleet(id string) Fleet {
	defer c.lock()()
	return must(c.fleets.get(c.now, id))
}

// Instances returns the instances of a fleet, or with "" of all, that nothing has ended.
func (c *Cloud) Instances(fleetID string) []Instance {
	defer c.lock()()
	return c.instances.list(c.now, func(i Instance) bool { return i.Ending == "" && (fleetID == "" || i.FleetID == fleetID) })
}

// Instance returns one instance as it truly is.
func (c *Cloud) Instance(id string) Instance {
	defer c.lock()()
	return must(c.instances.get(c.now, id))
}

// Commands returns every SSM command as it truly is, oldest first.
func (c *Cloud) Commands() []Command {
	defer c.lock()()
	return c.ssm.commands.list(c.now, every)
}

// AddSpotFleet creates somebody else's fleet, and returns its id.
func (c *Cloud) AddSpotFleet(image string, target int, tags Tags) string {
	defer c.lock()()
	request := form{values: url.Values{
		"IamFleetRole":                        {arnOf("iam", "", "role/fleet")},
		"LaunchSpecifications.1.ImageId":      {image},
		"LaunchSpecifications.1.InstanceType": {defaultType},
	}}
	id, err := c.addFleet(Fleet{
		ID: "sfr-" + c.uuid(), Target: Capacity{Spot: float64(target)}, Tags: maps.Clone(tags), Launches: []Launch{{Image: image, InstanceType: defaultType}},
		request: echoSpotRequest(request),
	})
	return must(id, err == nil)
}

// Age makes a fleet, as it now is, older than any lag.
func (c *Cloud) Age(fleetID string) {
	defer c.lock()()
	c.fleets.forgetPast(fleetID)
}

// AgeAll makes everything, as it now is, older than ReadLag.
func (c *Cloud) AgeAll() {
	defer c.lock()()
	c.agedAt = c.now
}

// CancelFleet cancels a fleet, as somebody at the console would.
func (c *Cloud) CancelFleet(id string, terminate bool) {
	defer c.lock()()
	c.cancel(must(c.fleets.get(c.now, id)), terminate)
}

// EditFleet changes a fleet behind its owner's back.
func (c *Cloud) EditFleet(id string, edit func(*Fleet)) {
	defer c.lock()()
	fleet := must(c.fleets.get(c.now, id))
	fleet.Tags = fleet.Tags.with(nil)
	edit(&fleet)
	c.putFleet(fleet)
}

// EditInstance changes an instance behind its owner's back.
func (c *Cloud) EditInstance(id string, edit func(*Instance)) {
	defer c.lock()()
	instance := must(c.instances.get(c.now, id))
	instance.Tags = instance.Tags.with(nil)
	edit(&instance)
	c.putInstance(instance)
}

// AddInstance adds a running, checked instance in no fleet, launched an hour ago,
// and returns its id. With a Group it is in service there.
func (c *Cloud) AddInstance(instance Instance) string {
	defer c.lock()()
	instance = c.standalone(instance)
	instance.State, instance.Checked, instance.launched = "running", true, c.now.Add(-time.Hour)
	c.putInstance(instance)
	c.instances.backdate(instance.ID)
	if c.enrol(instance) {
		c.ecs.hosts.backdate(instance.ID)
	}
	return instance.ID
}

// StopInstance stops an instance, if it is up.
func (c *Cloud) StopInstance(id string) {
	defer c.lock()()
	if instance := must(c.instances.get(c.now, id)); instance.Up() {
		instance.State, instance.Checked, instance.since = "stopping", false, c.now
		c.putInstance(instance)
	}
}

// StartInstance starts an instance that was stopped, which gives it a new launch time.
func (c *Cloud) StartInstance(id string) {
	defer c.lock()()
	if instance := must(c.instances.get(c.now, id)); instance.State == "stopping" || instance.State == "stopped" {
		instance.State, instance.Checked, instance.launched, instance.since = "pending", false, c.now, c.now
		c.putInstance(instance)
	}
}

// Interrupt takes a spot instance back.
func (c *Cloud) Interrupt(id string) {
	defer c.lock()()
	c.end(must(c.instances.get(c.now, id)), Interrupted)
}

// AgeOut has EC2 stop showing a terminated instance, as it does after about an hour.
func (c *Cloud) AgeOut(id string) {
	defer c.lock()()
	instance := must(c.instances.get(c.now, id))
	instance.AgedOut = true
	c.putInstance(must(instance, instance.Ending != ""))
	c.instances.forgetPast(id)
}

// Impair makes an instance fail its status checks, or pass them again.
func (c *Cloud) Impair(id string, impaired bool) {
	defer c.lock()()
	if instance := must(c.instances.get(c.now, id)); instance.Impaired != impaired {
		instance.Impaired, instance.impairedSince = impaired, c.now
		c.putInstance(instance)
	}
}

// SetBusy says whether an instance has work. It reports false, and changes nothing, if one that is not running is to have some.
func (c *Cloud) SetBusy(id string, busy bool) bool {
	defer c.lock()()
	instance := must(c.instances.get(c.now, id))
	if busy && instance.State != "running" {
		return false
	}
	if instance.Busy != busy {
		instance.Busy = busy
		c.putInstance(instance)
	}
	return true
}

// Image returns how an AMI's instances behave.
func (c *Cloud) Image(id string) Image {
	defer c.lock()()
	return c.images[id]
}

// SetImage says how an AMI's instances behave from now on.
func (c *Cloud) SetImage(id string, image Image) {
	defer c.lock()()
	c.images[id] = image
	// What the image held back may now go on.
	for _, instance := range c.instances.list(c.now, Instance.inTransit) {
		c.inTransit.add(instance.since, instance.ID)
	}
	c.stir(c.fleets.ids)
	c.stirGroups()
}

// AddTemplateVersion adds to a launch template, which it creates if need be.
func (c *Cloud) AddTemplateVersion(name string, data TemplateData) {
	defer c.lock()()
	if c.templateNamed(name) < 0 {
		c.templates = append(c.templates, &template{ID: c.hexID("lt"), Name: name})
	}
	c.templates[c.templateNamed(name)].add(data)
	c.stirGroups()
}

// Templates returns the latest version of each launch template, by name.
func (c *Cloud) Templates() map[string]TemplateData {
	defer c.lock()()
	latest := map[string]TemplateData{}
	for _, t := range c.templates {
		latest[t.Name] = t.versions[len(t.versions)-1]
	}
	return latest
}

// must is for a scenario that names something that is not there, which is a fault of the scenario.
func must[T any](value T, ok bool) T {
	if !ok {
		panic(fmt.Sprintf("sandbox: no such %T", value))
	}
	return value
}
