package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// The tags by which EC2 marks a fleet's instances.
const (
	spotFleetTag = "aws:ec2spot:fleet-request-id"
	ec2FleetTag  = "aws:ec2:fleet-id"
)

const instanceNotFound = "InvalidInstanceID.NotFound"

// FleetInstances returns a fleet's instances in order of id, with their units.
// Both the fleet's list and the instances' tags may lag, so either counts.
func (r *Region) FleetInstances(ctx context.Context, fleet model.Fleet) ([]model.Instance, error) {
	found, err := r.taggedInstances(ctx, fleet.ID)
	if err != nil {
		return nil, err
	}
	listed, err := r.apiOf(fleet.ID).instanceIDs(ctx, fleet.ID)
	if err != nil {
		return nil, err
	}
	untagged, err := r.Instances(ctx, slices.DeleteFunc(listed, func(id string) bool { return found[id].ID != "" }))
	if err != nil {
		return nil, err
	}
	maps.Copy(found, untagged)

	instances := slices.SortedFunc(maps.Values(found), func(a, b model.Instance) int { return cmp.Compare(a.ID, b.ID) })
	for i := range instances {
		instances[i].FleetID = fleet.ID
		if instances[i].Units, err = r.units(ctx, fleet, instances[i]); err != nil {
			return nil, err
		}
	}
	return instances, nil
}

func (r *Region) taggedInstances(ctx context.Context, fleetID string) (map[string]model.Instance, error) {
	tag := ec2FleetTag
	if model.IsSpotFleet(fleetID) {
		tag = spotFleetTag
	}
	return r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("tag:"+tag, fleetID)})
}

// Members is Instances for some that are thought to be in one fleet. Where the
// tag is missing, the fleet's own list can confirm that.
func (r *Region) Members(ctx context.Context, fleetID string, ids []string) (map[string]model.Instance, error) {
	found, err := r.Instances(ctx, ids)
	untagged := func(instance model.Instance) bool { return instance.FleetID == "" && !instance.Gone() }
	if err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(found)), untagged) {
		return found, err
	}
	listed, err := r.apiOf(fleetID).instanceIDs(ctx, fleetID)
	for _, id := range listed {
		if instance, asked := found[id]; asked && untagged(instance) {
			instance.FleetID = fleetID
			found[id] = instance
		}
	}
	return found, err
}

// Instances returns those of the instances that EC2 lists. It asks by filter,
// because one unknown id would fail a request by id.
func (r *Region) Instances(ctx context.Context, ids []string) (map[string]model.Instance, error) {
	found := map[string]model.Instance{}
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		some, err := r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("instance-id", chunk...)})
		if err != nil {
			return nil, err
		}
		maps.Copy(found, some)
	}
	return found, nil
}

// Unknown reports whether EC2 says in so many words that there is no such instance.
func (r *Region) Unknown(ctx context.Context, id string) (bool, error) {
	_, err := r.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	if HasCode(err, instanceNotFound) {
		return true, nil
	}
	return false, err
}

func (r *Region) describeInstances(ctx context.Context, input *ec2.DescribeInstancesInput) (map[string]model.Instance, error) {
	reservations, err := all(ctx, ec2.NewDescribeInstancesPaginator(r.ec2, input),
		func(page *ec2.DescribeInstancesOutput) []types.Reservation { return page.Reservations })
	found := map[string]model.Instance{}
	for _, reservation := range reservations {
		for _, instance := range convert(reservation.Instances, instanceOf) {
			found[instance.ID] = instance
		}
	}
	return found, err
}

func instanceOf(described types.Instance) model.Instance {
	instance := model.Instance{
		ID: aws.ToString(described.InstanceId), Type: string(described.InstanceType), SubnetID: aws.ToString(described.SubnetId),
		Spot:     described.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
		Windows:  described.Platform != "", // It is set for nothing else, and in either case.
		Launched: aws.ToTime(described.LaunchTime), Tags: tagMap(described.Tags),
	}
	instance.FleetID = cmp.Or(instance.Tags[spotFleetTag], instance.Tags[ec2FleetTag])
	if described.State != nil {
		instance.State = string(described.State.Name)
	}
	return instance
}

// AddChecks sets ChecksPassed on the instances whose status checks are seen to be ok.
func (r *Region) AddChecks(ctx context.Context, instances []model.Instance) error {
	const maxIDs = 100
	var running []string
	for _, instance := range instances {
		if instance.State == "running" {
			running = append(running, instance.ID)
		}
	}
	ok := func(check *types.InstanceStatusSummary) bool {
		return check != nil && check.Status == types.SummaryStatusOk
	}
	passed := map[string]bool{}
	for chunk := range slices.Chunk(running, maxIDs) {
		statuses, err := all(ctx, ec2.NewDescribeInstanceStatusPaginator(r.ec2, &ec2.DescribeInstanceStatusInput{InstanceIds: chunk}),
			func(page *ec2.DescribeInstanceStatusOutput) []types.InstanceStatus { return page.InstanceStatuses })
		if err != nil && !HasCode(err, instanceNotFound) {
			return err
		}
		for _, status := range statuses {
			passed[aws.ToString(status.InstanceId)] = ok(status.InstanceStatus) && ok(status.SystemStatus)
		}
	}
	for i := range instances {
		instances[i].ChecksPassed = passed[instances[i].ID]
	}
	return nil
}

// instanceSize is what an instance type counts for, by a fleet's unit.
type instanceSize map[types.TargetCapacityUnitType]float64

func (r *Region) units(ctx context.Context, fleet model.Fleet, instance model.Instance) (float64, error) {
	unit := types.TargetCapacityUnitType(fleet.Unit)
	if unit == "" || unit == types.TargetCapacityUnitTypeUnits {
		return decide.Units(instance, fleet.Weights), nil
	}
	if size, known := r.sizes.Load(instance.Type); known {
		return size.(instanceSize)[unit], nil
	}
	reply, err := r.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(instance.Type)}})
	if err != nil || len(reply.InstanceTypes) == 0 || reply.InstanceTypes[0].VCpuInfo == nil || reply.InstanceTypes[0].MemoryInfo == nil {
		return 0, err
	}
	size := instanceSize{
		types.TargetCapacityUnitTypeVcpu:      float64(number(reply.InstanceTypes[0].VCpuInfo.DefaultVCpus)),
		types.TargetCapacityUnitTypeMemoryMib: float64(aws.ToInt64(reply.InstanceTypes[0].MemoryInfo.SizeInMiB)),
	}
	r.sizes.Store(instance.Type, size)
	return size[unit], nil
}

// Terminate ends one instance. In a batch, one bad id would fail the rest.
func (r *Region) Terminate(ctx context.Context, id string) error {
	reply, err := r.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
	switch {
	case HasCode(err, instanceNotFound):
		return model.Pendingf(model.InstanceNotListed, "EC2 does not know %s", id).Err()
	case err == nil && len(reply.TerminatingInstances) == 0:
		return failedInside("TerminateInstances", "", "its reply does not name the instance")
	}
	return err
}
