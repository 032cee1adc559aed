package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// spotFleets is the older of the two fleet APIs.
type spotFleets struct{ *ec2.Client }

func (api spotFleets) describe(ctx context.Context, ids ...string) ([]observed.Fleet, error) {
	pages := ec2.NewDescribeSpotFleetRequestsPaginator(api, &ec2.DescribeSpotFleetRequestsInput{SpotFleetRequestIds: ids})
	return all(ctx, pages, func(page *ec2.DescribeSpotFleetRequestsOutput) []observed.Fleet {
		return convert(page.SpotFleetRequestConfigs, spotFleetOf)
	})
}

func spotFleetOf(request types.SpotFleetRequestConfig) observed.Fleet {
	fleet := observed.Fleet{
		ID: aws.ToString(request.SpotFleetRequestId), State: observed.FleetState(request.SpotFleetRequestState),
		Tags: tagMap(request.Tags), Created: aws.ToTime(request.CreateTime),
	}
	config := request.SpotFleetRequestConfig
	if config == nil {
		return fleet
	}
	fleet.Type, fleet.Unit = string(config.Type), string(config.TargetCapacityUnitType)
	fleet.Templated = len(config.LaunchTemplateConfigs) > 0
	fleet.Target.OnDemand = number(config.OnDemandTargetCapacity)
	fleet.Target.Spot = number(config.TargetCapacity) - fleet.Target.OnDemand
	fleet.Fulfilled = fulfilled(config.FulfilledCapacity, config.OnDemandFulfilledCapacity)
	fleet.Rebalances = config.SpotMaintenanceStrategies != nil && config.SpotMaintenanceStrategies.CapacityRebalance != nil
	fleet.StopsInstances, fleet.TargetGroups = stops(string(config.InstanceInterruptionBehavior)), attachedTo(config.LoadBalancersConfig)
	for _, spec := range config.LaunchSpecifications {
		fleet.Weights = append(fleet.Weights, weightOf(spec.InstanceType, spec.SubnetId, spec.WeightedCapacity))
	}
	for _, template := range config.LaunchTemplateConfigs {
		if len(template.Overrides) == 0 {
			fleet.Weights = append(fleet.Weights, weightOf("", nil, nil))
		}
		for _, override := range template.Overrides {
			fleet.Weights = append(fleet.Weights, weightOf(override.InstanceType, override.SubnetId, override.WeightedCapacity))
		}
	}
	return fleet
}

func attachedTo(config *types.LoadBalancersConfig) (groups []string) {
	if config != nil && config.TargetGroupsConfig != nil {
		groups = convert(config.TargetGroupsConfig.TargetGroups, func(group types.TargetGroup) string { return aws.ToString(group.Arn) })
	}
	if config != nil && config.ClassicLoadBalancersConfig != nil {
		for _, balancer := range config.ClassicLoadBalancersConfig.ClassicLoadBalancers {
			groups = append(groups, observed.ClassicPrefix+aws.ToString(balancer.Name))
		}
	}
	return groups
}

func stops(interruptionBehavior string) bool {
	return interruptionBehavior == "stop" || interruptionBehavior == "hibernate"
}

func fulfilled(total, onDemand *float64) observed.Capacity[float64] {
	return observed.Capacity[float64]{Spot: max(aws.ToFloat64(total)-aws.ToFloat64(onDemand), 0), OnDemand: aws.ToFloat64(onDemand)}
}

func (api spotFleets) instanceIDs(ctx context.Context, id string) (ids []string, err error) {
	err = follow(func(token *string) (*string, error) {
		page, err := api.DescribeSpotFleetInstances(ctx, &ec2.DescribeSpotFleetInstancesInput{SpotFleetRequestId: &id, NextToken: token})
		if err != nil {
			return nil, err
		}
		ids = append(ids, activeIDs(page.ActiveInstances)...)
		return page.NextToken, nil
	})
	return ids, err
}

func (api spotFleets) history(ctx context.Context, id string, from time.Time) (events []fleetEvent, err error) {
	err = follow(func(token *string) (*string, error) {
		page, err := api.DescribeSpotFleetRequestHistory(ctx, &ec2.DescribeSpotFleetRequestHistoryInput{SpotFleetRequestId: &id, StartTime: &from, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, record := range page.HistoryRecords {
			events = append(events, fleetEvent{aws.ToTime(record.Timestamp), record.EventType == types.EventTypeError, record.EventInformation})
		}
		return page.NextToken, nil
	})
	return events, err
}

func (api spotFleets) launch(ctx context.Context, launch Launch) (string, error) {
	var config types.SpotFleetRequestConfigData
	if err := json.Unmarshal(launch.Request, &config); err != nil {
		return "", fmt.Errorf("read the Spot Fleet request: %w", err)
	}
	config.ClientToken, config.Type = &launch.Token, types.FleetTypeMaintain
	config.TargetCapacity = count(launch.Target.Total())
	if config.OnDemandTargetCapacity != nil {
		config.OnDemandTargetCapacity = count(launch.Target.OnDemand)
	}
	config.ExcessCapacityTerminationPolicy = cmp.Or(config.ExcessCapacityTerminationPolicy, types.ExcessCapacityTerminationPolicyNoTermination)
	config.TagSpecifications = withTags(config.TagSpecifications, types.ResourceTypeSpotFleetRequest, launch.Tags)
	reply, err := api.RequestSpotFleet(ctx, &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: &config})
	if err != nil {
		return "", err
	}
	return aws.ToString(reply.SpotFleetRequestId), nil
}

func (api spotFleets) resize(ctx context.Context, fleet observed.Fleet, target observed.Target, request []byte) error {
	input := ec2.ModifySpotFleetRequestInput{
		SpotFleetRequestId: &fleet.ID, TargetCapacity: count(target.Total()), ExcessCapacityTerminationPolicy: types.ExcessCapacityTerminationPolicyNoTermination,
	}
	if target.OnDemand != fleet.Target.OnDemand {
		input.OnDemandTargetCapacity = count(target.OnDemand)
	}
	var err error
	if input.LaunchTemplateConfigs, err = templateConfigs[types.LaunchTemplateConfig](request); err != nil {
		return err
	}
	reply, err := api.ModifySpotFleetRequest(ctx, &input)
	if err == nil && !aws.ToBool(reply.Return) {
		return failedInside("ModifySpotFleetRequest", "", "it did not return true")
	}
	return err
}

func (api spotFleets) cancel(ctx context.Context, id string) error {
	const operation = "CancelSpotFleetRequests"
	reply, err := api.CancelSpotFleetRequests(ctx, &ec2.CancelSpotFleetRequestsInput{SpotFleetRequestIds: []string{id}, TerminateInstances: aws.Bool(false)})
	switch {
	case err != nil:
		return err
	case len(reply.UnsuccessfulFleetRequests) > 0 && reply.UnsuccessfulFleetRequests[0].Error != nil:
		failure := reply.UnsuccessfulFleetRequests[0].Error
		return failedInside(operation, string(failure.Code), aws.ToString(failure.Message))
	case len(reply.SuccessfulFleetRequests) == 0:
		return failedInside(operation, "", "its reply does not name the fleet")
	}
	return nil
}
