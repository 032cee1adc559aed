package sandbox

import (
	"cmp"
	"strings"
	"time"
)

const (
	defaultType  = "c5.large"
	defaultImage = "ami-0a1b"
)

// Ending is why an instance was terminated.
type Ending string

// The ways for an instance to end. AWS drains nothing for any of them.
const (
	EndedByCall    Ending = "TerminateInstances"
	EndedWithFleet Ending = "its fleet was cancelled with termination"
	EndedAsExcess  Ending = "AWS picked it as excess"
	Interrupted    Ending = "a spot interruption"
	ScaledIn       Ending = "its Auto Scaling group let it go"
)

// Instance is an EC2 instance.
type Instance struct {
	ID, FleetID, State, Image, Type, SubnetID, Zone string
	Spot                                            bool
	Weight                                          float64
	// Checked is set once it passes its status checks.
	Checked bool
	// Impaired is set while it fails them again.
	Impaired bool
	// Marked is set once it has had a rebalance recommendation.
	Marked bool
	// Busy is set while it has work that its end would lose.
	Busy   bool
	Tags   Tags
	Ending Ending
	// Group is its Auto Scaling group, and Lifecycle its state there.
	Group, Lifecycle string
	// Source is what its group launched it from, and Protected keeps that group from picking it.
	Source    Source
	Protected bool
	// LetGo is set once a call has had its group terminate it, and Shed if that call also made the group smaller.
	LetGo, Shed bool
	// Reboots counts those that commands have caused.
	Reboots int
	// Address is its own private address. The sandbox gives it one if it has none.
	Address string
	// Secondary are more addresses of its first interface, as pods have.
	// Interfaces has the address of each further interface, as ECS tasks have.
	Secondary, Interfaces []string
	// Managed is set if an AWS service runs it. Listings then show it only with IncludeManagedResources.
	Managed bool
	// AgedOut is set once EC2 no longer shows it, however short a time it has lingered.
	AgedOut bool

	launched, since, impairedSince time.Time
}

// Up reports whether the instance counts towards its fleet's capacity.
func (i Instance) Up() bool { return i.State == "pending" || i.State == "running" }

// Passing reports whether the instance is running, and passes its status checks.
func (i Instance) Passing() bool { return i.State == "running" && i.Checked && !i.Impaired }

// inTransit reports whether time alone will change its state.
func (i Instance) inTransit() bool {
	return i.State == "pending" || i.State == "running" && !i.Checked || i.State == "stopping" || i.State == "shutting-down"
}

// Image says how the instances of an AMI behave. Any other AMI works.
type Image struct {
	// Limited keeps a fleet from having more than Limit instances of it.
	Limited bool
	Limit   int
	// Invalid fails a fleet outright.
	Invalid bool
	// Impaired instances never pass their status checks.
	Impaired bool
	// NoAgent instances cannot be reached by SSM.
	NoAgent bool
	// NeverJoins instances pass their status checks, but join no ECS cluster and are never healthy targets.
	NeverJoins bool
	Windows    bool
}

// vCPUs follows AWS's naming, in which large is 2 and Nxlarge is 4N.
func vCPUs(instanceType string) float64 {
	_, size, _ := strings.Cut(instanceType, ".")
	return cmp.Or(map[string]float64{"xlarge": 4, "2xlarge": 8, "4xlarge": 16}[size], 2)
}

const mibPerVCPU = 2048

func (c *Cloud) launch(fleet Fleet, launch Launch, subnet string, spot bool) Instance {
	api := ec2API
	if fleet.spot() {
		api = spotAPI
	}
	instance := Instance{
		ID: c.hexID("i"), FleetID: fleet.ID, State: "pending", Image: launch.Image, Type: launch.InstanceType, SubnetID: subnet, Zone: zoneOf(subnet),
		Spot: spot, Weight: cmp.Or(launch.Weight, 1), Tags: Tags{api.instanceTag: fleet.ID}, launched: c.now, since: c.now,
		Address: c.newAddress(),
	}
	switch fleet.Unit {
	case "vcpu":
		instance.Weight = vCPUs(instance.Type)
	case "memory-mib":
		instance.Weight = vCPUs(instance.Type) * mibPerVCPU
	}
	c.putInstance(instance)
	return instance
}

// standalone fills in what a scenario has left out of an instance in no fleet.
func (c *Cloud) standalone(instance Instance) Instance {
	if instance.ID == "" {
		instance.ID = c.hexID("i")
	}
	if instance.Address == "" {
		instance.Address = c.newAddress()
	}
	instance.Type, instance.Image = cmp.Or(instance.Type, defaultType), cmp.Or(instance.Image, defaultImage)
	instance.SubnetID, instance.Zone = cmp.Or(instance.SubnetID, defaultSubnet(instance.Zone)), cmp.Or(instance.Zone, zoneOf(instance.SubnetID))
	instance.FleetID, instance.Weight, instance.Tags, instance.since = "", cmp.Or(instance.Weight, 1), instance.Tags.with(nil), c.now
	if instance.Group != "" {
		instance.Tags["aws:autoscaling:groupName"], instance.Lifecycle = instance.Group, inService
		if _, known := c.scaling.hooks[instance.Group]; !known {
			c.scaling.hooks[instance.Group] = nil
		}
	}
	return instance
}

func (c *Cloud) end(instance Instance, why Ending) {
	if instance.Ending == "" {
		instance.State, instance.Ending, instance.since = "shutting-down", why, c.now
		c.putInstance(instance)
	}
}

func (c *Cloud) advanceInstances() {
	due := c.inTransit.due(c.now.Add(-c.options.BootTime))
	for _, instance := range c.instances.among(c.now, due, func(i Instance) bool { return c.now.Sub(i.since) >= c.options.BootTime }) {
		switch {
		case instance.State == "pending":
			instance.State = "running"
			c.enrol(instance)
			c.attach(instance)
		case instance.State == "running" && !instance.Checked && !c.images[instance.Image].Impaired:
			instance.Checked = true
		case instance.State == "stopping":
			instance.State = "stopped"
		case instance.State == "shutting-down":
			instance.State = "terminated"
			c.dropTargets(instance.ID)
		default:
			continue
		}
		instance.since = c.now
		c.putInstance(instance)
	}
}
