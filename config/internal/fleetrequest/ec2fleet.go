package fleetrequest

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// EC2Fleet checks what "aws ec2 create-fleet --cli-input-json" takes, and returns it as canonical
// JSON.
func EC2Fleet(request decode.Value, c Context) json.RawMessage {
	request, ok := c.unwrap(request)
	if !ok {
		return nil
	}
	if request.Get("IamFleetRole").Present() || request.Get("SpotFleetRequestConfig").Present() {
		request.Faultf("is a Spot Fleet's request; give it as spotFleet or spotFleetFile")
		return nil
	}
	canonical := request.Decode(new(ec2.CreateFleetInput), "DryRun", "ClientToken")

	checkDryRun(request.Get("DryRun"))
	checkType(request.Get("Type"))

	target := request.Get("TargetCapacitySpecification")
	c.checkCapacity(target.Get("TotalTargetCapacity"), target.Get("OnDemandTargetCapacity"), target.Get("SpotTargetCapacity"))
	if market := target.Get("DefaultTargetCapacityType"); market.Require() {
		market.OneOf("spot", "on-demand")
	}

	templates := request.Get("LaunchTemplateConfigs")
	if len(templates.Items()) == 0 {
		templates.Faultf("is required")
	}
	for _, config := range templates.Items() {
		checkTemplateConfig(config)
		for _, override := range config.Get("Overrides").Items() {
			if image := override.Get("ImageId"); image.Text() != "" {
				image.Faultf("is taken only by instant fleets; put the image in the launch template")
			}
		}
	}

	checkTags(request.Get("TagSpecifications"), string(types.ResourceTypeFleet))
	c.checkHazards(request, request.Get("SpotOptions", "MaintenanceStrategies"), excessPolicies{keep: "no-termination", terminate: "termination"})
	c.checkInterruption(request.Get("SpotOptions", interruption))
	c.checkExpiry(request.Get("ValidUntil"))
	return canonical
}
