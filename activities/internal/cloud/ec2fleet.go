package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// ec2Fleets is the newer of the two fleet APIs.
type ec2Fleets struct{ *ec2.Client }

func (api ec2Fleets) describe(ctx context.Context, ids ...string) ([]observed.Fleet, error) {
	pages := ec2.NewDescribeFleetsPaginator(api, &ec2.DescribeFleetsInput{FleetIds: ids})
	return all(ctx, pages, func(page *ec2.DescribeFleetsOutput) []observed.Fleet { return convert(page.Fleets, ec2FleetOf) })
}

func ec2FleetOf(data types.FleetData) observed.Fleet {
	fleet := observed.Fleet{
		ID: aws.ToString(data.FleetId), Type: string(data.Type), Tags: tagMap(data.Tags), Created: aws.ToTime(data.CreateTime),
		// AWS documents these states with hyphens in one place and underscores in another.
		State:     observed.FleetState(strings.ReplaceAll(string(data.FleetState), "-", "_")),
		Fulfilled: fulfilled(data.FulfilledCapacity, data.FulfilledOnDemandCapacity), Templated: true,
	}
	if options := data.SpotOptions; options != nil {
		fleet.Rebalances = options.MaintenanceStrategies != nil && options.MaintenanceStrategies.CapacityRebalance != nil
		fleet.StopsInstances = stops(string(options.InstanceInterruptionBehavior))
	}
	if spec := data.TargetCapacitySpecification; spec != nil {
		total := number(spec.TotalTargetCapacity)
		fleet.Unit, fleet.Target.OnDemand = string(spec.TargetCapacityUnitType), number(spec.OnDemandTargetCapacity)
		if spec.DefaultTargetCapacityType == types.DefaultTargetCapacityTypeOnDemand {
			fleet.OnDemandByDefault, fleet.Target.OnDemand = true, total-number(spec.SpotTargetCapacity)
		}
		fleet.Target.Spot = total - fleet.Target.OnDemand
	}
	for _, template := range data.LaunchTemplateConfigs {
		if len(template.Overrides) == 0 {
			fleet.Weights = append(fleet.Weights, weightOf("", nil, nil))
		}
		for _, override := range template.Overrides {
			fleet.Weights = append(fleet.Weights, weightOf(override.InstanceType, override.SubnetId, override.WeightedCapacity))
		}
	}
	return fleet
}

func (api ec2Fleets) instanceIDs(ctx context.Context, id string) (ids []string, err error) {
	err = follow(func(token *string) (*string, error) {
		page, err := api.DescribeFleetInstances(ctx, &ec2.DescribeFleetInstancesInput{FleetId: &id, NextToken: token})
		if err != nil {
			return nil, err
		}
		ids = append(ids, activeIDs(page.ActiveInstances)...)
		return page.NextToken, nil
	})
	return ids, err
}

func (api ec2Fleets) history(ctx context.Context, id string, from time.Time) (events []fleetEvent, err error) {
	err = follow(func(token *string) (*string, error) {
		page, err := api.DescribeFleetHistory(ctx, &ec2.DescribeFleetHistoryInput{FleetId: &id, StartTime: &from, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, record := range page.HistoryRecords {
			events = append(events, fleetEvent{aws.ToTime(record.Timestamp), strings.Contains(string(record.EventType), "error"), record.EventInformation})
		}
		return page.NextToken, nil
	})
	return events, err
}

func (api ec2Fleets) launch(ctx context.Context, launch Launch) (string, error) {
	input := ec2.CreateFleetInput{TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{}}
	if err := json.Unmarshal(launch.Request, &input); err != nil {
		return "", fmt.Errorf("read the EC2 Fleet request: %w", err)
	}
	input.ClientToken, input.Type = &launch.Token, types.FleetTypeMaintain
	spec := input.TargetCapacitySpecification
	setTarget(spec, observed.Target{}, launch.Target, spec.DefaultTargetCapacityType == types.DefaultTargetCapacityTypeOnDemand)
	input.ExcessCapacityTerminationPolicy = cmp.Or(input.ExcessCapacityTerminationPolicy, types.FleetExcessCapacityTerminationPolicyNoTermination)
	input.TagSpecifications = withTags(input.TagSpecifications, types.ResourceTypeFleet, launch.Tags)
	reply, err := api.CreateFleet(ctx, &input)
	if err != nil {
		return "", err
	}
	return aws.ToString(reply.FleetId), nil
}

// setTarget states the total, and the count of the market that is not the
// default one only if that changes. A count for the default market would
// contradict a later, lower total.
func setTarget(spec *types.TargetCapacitySpecificationRequest, from, to observed.Target, onDemandByDefault bool) {
	spec.TotalTargetCapacity, spec.SpotTargetCapacity, spec.OnDemandTargetCapacity = count(to.Total()), nil, nil
	switch {
	case onDemandByDefault && to.Spot != from.Spot:
		spec.SpotTargetCapacity = count(to.Spot)
	case !onDemandByDefault && to.OnDemand != from.OnDemand:
		spec.OnDemandTargetCapacity = count(to.OnDemand)
	}
}

func (api ec2Fleets) resize(ctx context.Context, fleet observed.Fleet, target observed.Target, request []byte) error {
	configs, err := templateConfigs[types.FleetLaunchTemplateConfigRequest](request)
	if err != nil {
		return err
	}
	var spec types.TargetCapacitySpecificationRequest
	setTarget(&spec, fleet.Target, target, fleet.OnDemandByDefault)
	reply, err := api.ModifyFleet(ctx, &ec2.ModifyFleetInput{
		FleetId: &fleet.ID, TargetCapacitySpecification: &spec, LaunchTemplateConfigs: configs,
		ExcessCapacityTerminationPolicy: types.FleetExcessCapacityTerminationPolicyNoTermination,
	})
	if err == nil && !aws.ToBool(reply.Return) {
		return failedInside("ModifyFleet", "", "it did not return true")
	}
	return err
}

func (api ec2Fleets) cancel(ctx context.Context, id string) error {
	const operation = "DeleteFleets"
	reply, err := api.DeleteFleets(ctx, &ec2.DeleteFleetsInput{FleetIds: []string{id}, TerminateInstances: aws.Bool(false)})
	switch {
	case err != nil:
		return err
	case len(reply.UnsuccessfulFleetDeletions) > 0 && reply.UnsuccessfulFleetDeletions[0].Error != nil:
		failure := reply.UnsuccessfulFleetDeletions[0].Error
		return failedInside(operation, string(failure.Code), aws.ToString(failure.Message))
	case len(reply.SuccessfulFleetDeletions) == 0:
		return failedInside(operation, "", "its reply does not name the fleet")
	}
	return nil
}
