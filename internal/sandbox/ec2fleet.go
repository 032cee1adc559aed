package sandbox

import (
	"slices"
	"strings"
	"time"
)

func (c *Cloud) createFleet(call request) (any, error) {
	id, err := c.once(call, call.text("ClientToken"), func() (_ string, err error) {
		spec := call.child("TargetCapacitySpecification")
		fleet := Fleet{
			ID: "fleet-" + c.uuid(), Type: call.text("Type"), Unit: spec.text("TargetCapacityUnitType"),
			TerminatesExcess:  call.text("ExcessCapacityTerminationPolicy") != "no-termination",
			onDemandByDefault: spec.text("DefaultTargetCapacityType") == "on-demand",
			request:           echoEC2Request(call.form),
			Rebalances:        call.text("SpotOptions.MaintenanceStrategies.CapacityRebalance.ReplacementStrategy") == "launch",
		}
		if fleet.Target, err = ec2Target(spec, fleet); err != nil {
			return "", err
		}
		if fleet.Tags, err = call.tagSpecifications("fleet"); err != nil {
			return "", err
		}
		if err = c.useTemplates(&fleet, call.items("LaunchTemplateConfigs")); err != nil {
			return "", err
		}
		return c.addFleet(fleet)
	})
	return struct {
		ID string `xml:"fleetId"`
	}{id}, err
}

// echoEC2Request keeps what no later call can change, but for the fleet's own tags, which are described apart.
func echoEC2Request(request form) echo {
	return request.echo(
		parameters{
			"SpotOptions.AllocationStrategy": "lowest-price", "SpotOptions.InstanceInterruptionBehavior": "terminate",
			"OnDemandOptions.AllocationStrategy": "lowest-price", "ReplaceUnhealthyInstances": "false", "TerminateInstancesWithExpiration": "false",
		},
		"ClientToken", "Context", "OnDemandOptions", "SpotOptions", "ValidFrom", "ValidUntil",
	)
}

// ec2Target gives the default market whatever the stated counts leave of the
// total. The other market keeps its count unless one is stated.
func ec2Target(spec form, fleet Fleet) (Capacity, error) {
	target := fleet.Target
	*target.market(!fleet.onDemandByDefault) = 0
	if spec.has("SpotTargetCapacity") {
		target.Spot = spec.number("SpotTargetCapacity")
	}
	if spec.has("OnDemandTargetCapacity") {
		target.OnDemand = spec.number("OnDemandTargetCapacity")
	}
	rest := spec.number("TotalTargetCapacity") - target.Total()
	if rest < 0 || !spec.has("TotalTargetCapacity") {
		return target, refuse("InvalidTargetCapacitySpecification", "The total target capacity is missing, or less than its parts.")
	}
	*target.market(!fleet.onDemandByDefault) += rest
	return target, nil
}

type ec2FleetXML struct {
	ID                string    `xml:"fleetId"`
	State             string    `xml:"fleetState"`
	Activity          string    `xml:"activityStatus,omitempty"`
	Type              string    `xml:"type"`
	Created           time.Time `xml:"createTime"`
	Tags              []tagXML  `xml:"tagSet>item"`
	Fulfilled         float64   `xml:"fulfilledCapacity"`
	OnDemandFulfilled float64   `xml:"fulfilledOnDemandCapacity"`
	Excess            string    `xml:"excessCapacityTerminationPolicy"`
	Request           echo      `xml:",any"`
	Target            struct {
		Total    int    `xml:"totalTargetCapacity"`
		Spot     int    `xml:"spotTargetCapacity"`
		OnDemand int    `xml:"onDemandTargetCapacity"`
		Default  string `xml:"defaultTargetCapacityType"`
		Unit     string `xml:"targetCapacityUnitType,omitempty"`
	} `xml:"targetCapacitySpecification"`
}

func (c *Cloud) describeFleets(call request) (any, error) {
	fleets, more, err := ec2API.describe(c, call)
	var items []ec2FleetXML
	for _, f := range fleets {
		item := ec2FleetXML{
			ID: f.ID, State: strings.Replace(f.State, "cancelled", "deleted", 1), Activity: f.activity(), Type: f.Type,
			Created: f.created.UTC(), Tags: f.Tags.xml(), Fulfilled: f.have.Total(), OnDemandFulfilled: f.have.OnDemand,
			Request: slices.Concat(f.request, f.configs), Excess: "no-termination",
		}
		if f.TerminatesExcess {
			item.Excess = "termination"
		}
		target := &item.Target
		target.Total, target.Spot, target.OnDemand, target.Default, target.Unit = int(f.Target.Total()), int(f.Target.Spot), int(f.Target.OnDemand), "spot", f.Unit
		if f.onDemandByDefault {
			target.Default = "on-demand"
		}
		items = append(items, item)
	}
	return struct {
		Items []ec2FleetXML `xml:"fleetSet>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) modifyFleet(call request) (any, error) {
	fleet, err := ec2API.find(c, c.now, call.text(ec2API.idParameter))
	if err != nil || call.failInside {
		return returned{}, err
	}
	target, err := ec2Target(call.child("TargetCapacitySpecification"), fleet)
	if err != nil {
		return nil, err
	}
	return returned{true}, c.modify(fleet, target, call.text("ExcessCapacityTerminationPolicy") != "no-termination", call.items("LaunchTemplateConfig"))
}

func (c *Cloud) deleteFleets(call request) (any, error) {
	done, failed := ec2API.cancelAll(c, call)
	return struct {
		Done   []cancellation `xml:"successfulFleetDeletionSet>item"`
		Failed []cancellation `xml:"unsuccessfulFleetDeletionSet>item"`
	}{done, failed}, nil
}
