package sandbox

import (
	"cmp"
	"strings"
	"time"
)

const defaultType = "c5.large"

// Ending is why an instance was terminated.
type Ending string

// The ways for an instance to end. AWS drains nothing for any of them.
const (
	EndedByCall    Ending = "TerminateInstances"
	EndedWithFleet Ending = "its fleet was cancelled with termination"
	EndedAsExcess  Ending = "AWS picked it as excess"
	Interrupted    Ending = "a spot interruption"
)

// Instance is an EC2 instance.
type Instance struct {
	ID, FleetID, State, Image, Type, SubnetID string
	Spot                                      bool
	Weight                                    float64
	// Checked is set once it passes its status checks.
	Checked bool
	Tags    Tags
	Ending  Ending

	launched, since time.Time
}

// Up reports whether the instance counts towards its fleet's capacity.
func (i Instance) Up() bool { return i.State == "pending" || i.State == "running" }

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
	Windows bool
}

// vCPUs follows AWS's naming, in which large is 2 and Nxlarge is 4N.
func vCPUs(instanceType string) float64 {
	_, size, _ := strings.Cut(instanceType, ".")
	return cmp.Or(map[string]float64{"xlarge": 4, "2xlarge": 8, "4xlarge": 16}[size], 2)
}

const mibPerVCPU = 2048

func (c *Cloud) launch(fleet Fleet, launch Launch, spot bool) Instance {
	api := ec2API
	if fleet.spot() {
		api = spotAPI
	}
	subnet, _, _ := strings.Cut(cmp.Or(launch.SubnetID, PublicSubnet), ",")
	instance := Instance{
		ID: c.hexID("i"), FleetID: fleet.ID, State: "pending", Image: launch.Image, Type: launch.InstanceType, SubnetID: subnet,
		Spot: spot, Weight: cmp.Or(launch.Weight, 1), Tags: Tags{api.instanceTag: fleet.ID}, launched: c.now, since: c.now,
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

func (c *Cloud) end(instance Instance, why Ending) {
	if instance.Ending == "" {
		instance.State, instance.Ending, instance.since = "shutting-down", why, c.now
		c.putInstance(instance)
	}
}

func (c *Cloud) advanceInstances() {
	for _, instance := range c.instances.list(c.now, func(i Instance) bool { return c.now.Sub(i.since) >= c.options.BootTime }) {
		switch {
		case instance.State == "pending":
			instance.State = "running"
		case instance.State == "running" && !instance.Checked && !c.images[instance.Image].Impaired:
			instance.Checked = true
		case instance.State == "shutting-down":
			instance.State = "terminated"
		default:
			continue
		}
		instance.since = c.now
		c.putInstance(instance)
	}
}
