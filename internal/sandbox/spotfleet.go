package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

func (c *Cloud) requestSpotFleet(call request) (any, error) {
	config := call.child("SpotFleetRequestConfig")
	id, err := c.once(call, config.text("ClientToken"), func() (_ string, err error) {
		fleet := Fleet{
			ID: "sfr-" + c.uuid(), Type: config.text("Type"), Unit: config.text("TargetCapacityUnitType"),
			Target: spotTarget(config, Capacity{}), TerminatesExcess: !strings.EqualFold(config.text("ExcessCapacityTerminationPolicy"), "noTermination"),
			request: echoSpotRequest(config), Rebalances: config.text("SpotMaintenanceStrategies.CapacityRebalance.ReplacementStrategy") == "launch",
		}
		for _, group := range config.items("LoadBalancersConfig.TargetGroupsConfig.TargetGroups") {
			fleet.Balancers = append(fleet.Balancers, group.text("Arn"))
		}
		if !strings.HasPrefix(config.text("IamFleetRole"), "arn:") {
			return "", refuse("InvalidSpotFleetRequestConfig", "Parameter: SpotFleetRequestConfig.IamFleetRole is invalid.")
		}
		if fleet.Tags, err = config.tagSpecifications("spot-fleet-request"); err != nil {
			return "", err
		}
		if err = c.useTemplates(&fleet, config.items("LaunchTemplateConfigs")); err != nil {
			return "", err
		}
		for _, spec := range config.items("LaunchSpecifications") {
			fleet.Launches = append(fleet.Launches, Launch{
				Image: spec.text("ImageId"), InstanceType: cmp.Or(spec.text("InstanceType"), defaultType), Weight: spec.number("WeightedCapacity"),
				SubnetID: cmp.Or(spec.text("SubnetId"), spec.text("NetworkInterfaceSet.1.SubnetId")), Zone: spec.text("Placement.AvailabilityZone"),
			})
		}
		return c.addFleet(fleet)
	})
	return struct {
		ID string `xml:"spotFleetRequestId"`
	}{id}, err
}

// echoSpotRequest keeps what no later call can change, but for the fleet's own tags, which are described apart.
func echoSpotRequest(config form) echo {
	return config.echo(
		parameters{
			"AllocationStrategy": "lowestPrice", "OnDemandAllocationStrategy": "lowestPrice",
			"InstanceInterruptionBehavior": "terminate", "ReplaceUnhealthyInstances": "false",
		},
		"ClientToken", "Context", "IamFleetRole", "InstancePoolsToUseCount", "LaunchSpecifications", "LoadBalancersConfig", "OnDemandMaxTotalPrice",
		"SpotMaintenanceStrategies", "SpotMaxTotalPrice", "SpotPrice", "TerminateInstancesWithExpiration", "ValidFrom", "ValidUntil",
	)
}

// spotTarget reads a target, and keeps from the present one what the request leaves out.
func spotTarget(request form, target Capacity) Capacity {
	total := target.Total()
	if request.has("TargetCapacity") {
		total = request.number("TargetCapacity")
	}
	if request.has("OnDemandTargetCapacity") {
		target.OnDemand = request.number("OnDemandTargetCapacity")
	}
	target.Spot = total - target.OnDemand
	return target
}

type spotFleetXML struct {
	ID       string    `xml:"spotFleetRequestId"`
	State    string    `xml:"spotFleetRequestState"`
	Activity string    `xml:"activityStatus,omitempty"`
	Created  time.Time `xml:"createTime"`
	Tags     []tagXML  `xml:"tagSet>item"`
	Config   struct {
		Type              string  `xml:"type"`
		Unit              string  `xml:"targetCapacityUnitType,omitempty"`
		Target            int     `xml:"targetCapacity"`
		OnDemandTarget    int     `xml:"onDemandTargetCapacity"`
		Fulfilled         float64 `xml:"fulfilledCapacity"`
		OnDemandFulfilled float64 `xml:"onDemandFulfilledCapacity"`
		Excess            string  `xml:"excessCapacityTerminationPolicy"`
		Request           echo    `xml:",any"`
	} `xml:"spotFleetRequestConfig"`
}

func (c *Cloud) describeSpotFleets(call request) (any, error) {
	fleets, more, err := spotAPI.describe(c, call)
	var items []spotFleetXML
	for _, f := range fleets {
		item := spotFleetXML{ID: f.ID, State: f.State, Activity: f.activity(), Created: f.created.UTC(), Tags: f.Tags.xml()}
		config := &item.Config
		config.Type, config.Unit, config.Target, config.OnDemandTarget = f.Type, f.Unit, int(f.Target.Total()), int(f.Target.OnDemand)
		config.Fulfilled, config.OnDemandFulfilled = f.have.Total(), f.have.OnDemand
		// EC2 capitalizes the policy here, unlike its own enum.
		config.Request, config.Excess = slices.Concat(f.request, f.configs), "NoTermination"
		if f.TerminatesExcess {
			config.Excess = "Default"
		}
		items = append(items, item)
	}
	return struct {
		Items []spotFleetXML `xml:"spotFleetRequestConfigSet>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) modifySpotFleet(call request) (any, error) {
	fleet, err := spotAPI.find(c, c.now, call.text(spotAPI.idParameter))
	if err != nil || call.failInside {
		return returned{}, err
	}
	// The policy is not remembered from the request that created the fleet.
	terminatesExcess := !strings.EqualFold(call.text("ExcessCapacityTerminationPolicy"), "noTermination")
	return returned{true}, c.modify(fleet, spotTarget(call.form, fleet.Target), terminatesExcess, call.items("LaunchTemplateConfig"))
}

func (c *Cloud) cancelSpotFleets(call request) (any, error) {
	done, failed := spotAPI.cancelAll(c, call)
	return struct {
		Done   []cancellation `xml:"successfulFleetRequestSet>item"`
		Failed []cancellation `xml:"unsuccessfulFleetRequestSet>item"`
	}{done, failed}, nil
}
