package fleetrequest

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// SpotFleet checks what "aws ec2 request-spot-fleet" takes, as either --spot-fleet-request-config or
// --cli-input-json, and returns the former as canonical JSON.
func SpotFleet(request decode.Value, c Context) json.RawMessage {
	const wrapper = "SpotFleetRequestConfig"
	request, ok := c.unwrap(request)
	if !ok {
		return nil
	}
	checkDryRun(request.Get("DryRun"))
	if inner := request.Get(wrapper); inner.Present() {
		request.Only(wrapper, "DryRun")
		request = inner
	}
	// The token is Interlock's to choose, and AWS only ever reports the fulfilled capacities.
	canonical := request.Decode(new(types.SpotFleetRequestConfigData),
		wrapper, "DryRun", "ClientToken", "FulfilledCapacity", "OnDemandFulfilledCapacity")
	if nested := request.Get(wrapper); nested.Present() {
		nested.Faultf("is nested in itself; remove one level")
	}

	checkDryRun(request.Get("DryRun"))
	checkType(request.Get("Type"))
	request.Get("IamFleetRole").Require()
	c.checkCapacity(request.Get("TargetCapacity"), request.Get("OnDemandTargetCapacity"))
	checkLaunches(request.Get("LaunchSpecifications"), request.Get("LaunchTemplateConfigs"))
	if inline := request.Get("LaunchSpecifications"); c.FallsBack && len(inline.Items()) > 0 {
		inline.Faultf("cannot launch on-demand instances; use LaunchTemplateConfigs, or remove onDemandFallback")
	}
	checkTags(request.Get("TagSpecifications"), string(types.ResourceTypeSpotFleetRequest))
	c.checkHazards(request, request.Get("SpotMaintenanceStrategies"), excessPolicies{keep: "noTermination", terminate: "default"})
	c.checkInterruption(request.Get(interruption))
	c.checkExpiry(request.Get("ValidUntil"))
	return canonical
}

func checkLaunches(specifications, templates decode.Value) {
	inline, configs := specifications.Items(), templates.Items()
	switch {
	case len(inline) > 0 && len(configs) > 0:
		templates.Faultf("cannot be used together with LaunchSpecifications")
	case len(inline) == 0 && len(configs) == 0:
		templates.Faultf("is required, unless there are LaunchSpecifications")
	}
	for _, specification := range inline {
		checkWeight(specification)
	}
	for _, config := range configs {
		checkTemplateConfig(config)
	}
}
