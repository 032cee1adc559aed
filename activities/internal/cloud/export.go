package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Export reads a fleet afresh, with the request that would launch its like, in the canonical form that
// a spec's has. That leaves out what Interlock itself decides. The fleet is nil if EC2 does not list it.
func (r *Region) Export(ctx context.Context, id string) (fleet *observed.Fleet, request fleet.Request, err error) {
	if observed.IsSpotFleet(id) {
		fleet, request.SpotFleet, err = spotFleets{r.ec2}.export(ctx, id)
	} else {
		fleet, request.EC2Fleet, err = ec2Fleets{r.ec2}.export(ctx, id)
	}
	if HasCode(err, fleetNotFound...) {
		err = nil
	}
	return fleet, request, err
}

func (api spotFleets) export(ctx context.Context, id string) (*observed.Fleet, json.RawMessage, error) {
	reply, err := api.DescribeSpotFleetRequests(ctx, &ec2.DescribeSpotFleetRequestsInput{SpotFleetRequestIds: []string{id}})
	if err != nil || len(reply.SpotFleetRequestConfigs) == 0 {
		return nil, nil, err
	}
	fleet, config := spotFleetOf(reply.SpotFleetRequestConfigs[0]), reply.SpotFleetRequestConfigs[0].SpotFleetRequestConfig
	if config == nil {
		return nil, nil, unanswered("EC2 DescribeSpotFleetRequests")
	}
	config.TargetCapacity, config.OnDemandTargetCapacity = nil, positive(fleet.Target.OnDemand)
	config.TagSpecifications = usersTags(types.ResourceTypeSpotFleetRequest, fleet.Tags)
	request, err := canonical(config)
	return &fleet, request, err
}

func (api ec2Fleets) export(ctx context.Context, id string) (*observed.Fleet, json.RawMessage, error) {
	reply, err := api.DescribeFleets(ctx, &ec2.DescribeFleetsInput{FleetIds: []string{id}})
	if err != nil || len(reply.Fleets) == 0 {
		return nil, nil, err
	}
	// The SDK has one type to read a fleet and another to ask for one, with the same fields.
	var input ec2.CreateFleetInput
	if err := recast(reply.Fleets[0], &input); err != nil {
		return nil, nil, err
	}
	fleet, spec := ec2FleetOf(reply.Fleets[0]), input.TargetCapacitySpecification
	if spec == nil {
		return nil, nil, unanswered("EC2 DescribeFleets")
	}
	spec.TotalTargetCapacity, spec.SpotTargetCapacity, spec.OnDemandTargetCapacity = nil, nil, positive(fleet.Target.OnDemand)
	if fleet.OnDemandByDefault {
		spec.SpotTargetCapacity, spec.OnDemandTargetCapacity = positive(fleet.Target.Spot), nil
	}
	input.TagSpecifications = usersTags(types.ResourceTypeFleet, fleet.Tags)
	request, err := canonical(input)
	return &fleet, request, err
}

func positive(n int) *int32 {
	if n <= 0 {
		return nil
	}
	return count(n)
}

func usersTags(resource types.ResourceType, tags map[string]string) []types.TagSpecification {
	tags = maps.Clone(tags)
	maps.DeleteFunc(tags, func(key, _ string) bool {
		return strings.HasPrefix(key, "interlock:") || strings.HasPrefix(key, "aws:")
	})
	if len(tags) == 0 {
		return nil
	}
	return withTags(nil, resource, tags)
}

func recast(from, to any) error {
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, to)
	}
	if err != nil {
		return fmt.Errorf("convert a %T: %w", from, err)
	}
	return nil
}

func canonical(request any) (json.RawMessage, error) {
	var fields map[string]any
	if err := recast(request, &fields); err != nil {
		return nil, err
	}
	// A live fleet's ValidFrom has passed, and each resize sets the excess policy.
	for _, key := range []string{"ClientToken", "Type", "ValidFrom", "ExcessCapacityTerminationPolicy", "FulfilledCapacity", "OnDemandFulfilledCapacity"} {
		delete(fields, key)
	}
	return json.Marshal(pruned(fields))
}

// pruned returns a JSON value without what says nothing, which may leave nil.
func pruned(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = pruned(field)
		}
		// The SDK writes an enum that is unset as empty text. In these two fields that is a value.
		maps.DeleteFunc(value, func(key string, field any) bool {
			return field == nil || field == "" && key != "NoDevice" && key != "Value"
		})
		// A reply may name a template both ways, and a request may not.
		if value["LaunchTemplateId"] != nil {
			delete(value, "LaunchTemplateName")
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		if items := slices.DeleteFunc(convert(value, pruned), func(item any) bool { return item == nil }); len(items) > 0 {
			return items
		}
		return nil
	}
	return value
}
