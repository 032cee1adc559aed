package cloud

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The tags by which EC2 marks a fleet's instances.
const (
	spotFleetTag = "aws:ec2spot:fleet-request-id"
	ec2FleetTag  = "aws:ec2:fleet-id"
)

const (
	instanceNotFound = "InvalidInstanceID.NotFound"
	longestPage      = 1000
)

// FleetInstances returns a fleet's instances in order of id, with their units. All fleets share the
// reads by tag. A fleet's own list has a small quota, so it is read only where those seem to lack some.
func (r *Region) FleetInstances(ctx context.Context, described observed.Fleet) ([]observed.Instance, error) {
	instances, err := r.taggedInstances(ctx, described.ID)
	if err == nil {
		instances, err = r.weighed(ctx, described, instances)
	}
	if err != nil || fleet.AllListed(described, instances) {
		return instances, err
	}
	listed, err := r.ListedInstances(ctx, described.ID)
	if err != nil {
		return nil, err
	}
	untagged, err := r.Instances(ctx, slices.DeleteFunc(listed, func(id string) bool {
		_, tagged := slices.BinarySearchFunc(instances, id, func(i observed.Instance, id string) int { return cmp.Compare(i.ID, id) })
		return tagged
	}))
	if err != nil {
		return nil, err
	}
	return r.weighed(ctx, described, slices.AppendSeq(instances, maps.Values(untagged)))
}

// weighed returns a sorted copy.
func (r *Region) weighed(ctx context.Context, described observed.Fleet, instances []observed.Instance) (_ []observed.Instance, err error) {
	instances = slices.SortedFunc(slices.Values(instances), func(a, b observed.Instance) int { return cmp.Compare(a.ID, b.ID) })
	for i := range instances {
		instances[i].FleetID = described.ID
		if instances[i].Units, err = r.units(ctx, described, instances[i]); err != nil {
			return nil, err
		}
	}
	return instances, nil
}

func (r *Region) taggedInstances(ctx context.Context, fleetID string) ([]observed.Instance, error) {
	tagged, err := r.tagged.Since(ctx, []string{fleetID}, time.Now())
	return tagged[fleetID], err
}

func (r *Region) readTagged(ctx context.Context, fleetIDs []string) (map[string][]observed.Instance, error) {
	byTag, byFleet := map[string][]string{}, map[string][]observed.Instance{}
	for _, id := range fleetIDs {
		tag := ec2FleetTag
		if observed.IsSpotFleet(id) {
			tag = spotFleetTag
		}
		byTag[tag] = append(byTag[tag], id)
	}
	for tag, ids := range byTag {
		for chunk := range slices.Chunk(ids, maxFilterValues) {
			instances, err := r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("tag:"+tag, chunk...), MaxResults: aws.Int32(longestPage)})
			if err != nil {
				return nil, err
			}
			for _, instance := range instances {
				byFleet[instance.Tags[tag]] = append(byFleet[instance.Tags[tag]], instance)
			}
		}
	}
	return byFleet, nil
}

// ListedInstances returns the ids on a fleet's own list, which can show what a missing tag does not.
func (r *Region) ListedInstances(ctx context.Context, fleetID string) ([]string, error) {
	return r.apiOf(fleetID).instanceIDs(ctx, fleetID)
}

// PoolSize counts the instances that are up in a fleet, or else in an Auto Scaling group.
func (r *Region) PoolSize(ctx context.Context, pool string) (size int, err error) {
	var instances []observed.Instance
	if group, grouped := strings.CutPrefix(pool, drain.PoolOfGroup); grouped {
		var found map[string]observed.Instance
		found, err = r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("tag:"+observed.TagGroup, wildcards.Replace(group))})
		instances = slices.Collect(maps.Values(found))
	} else {
		instances, err = r.taggedInstances(ctx, pool)
	}
	for _, instance := range instances {
		if instance.Up() {
			size++
		}
	}
	return size, err
}

// wildcards makes a name stand for itself in a filter.
var wildcards = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)

// InstancesSince is Instances, by reads that began at since or later and that callers share.
func (r *Region) InstancesSince(ctx context.Context, ids []string, since time.Time) (map[string]observed.Instance, error) {
	return r.instances.Since(ctx, ids, since)
}

// WatchedSince is InstancesSince for a caller that is in no hurry.
func (r *Region) WatchedSince(ctx context.Context, ids []string, since time.Time) (map[string]observed.Instance, error) {
	return r.watched.Since(ctx, ids, since)
}

// Instances returns those of the instances that EC2 lists. It asks by filter,
// because one unknown id would fail a request by id.
func (r *Region) Instances(ctx context.Context, ids []string) (map[string]observed.Instance, error) {
	found := map[string]observed.Instance{}
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		some, err := r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("instance-id", chunk...)})
		if err != nil {
			return nil, err
		}
		maps.Copy(found, some)
	}
	return found, nil
}

// Candidates returns the instance with an id, or with none those that have all the tags.
func (r *Region) Candidates(ctx context.Context, id string, tags map[string]string) (map[string]observed.Instance, error) {
	if id != "" {
		return r.Instances(ctx, []string{id})
	}
	var filters []types.Filter
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		filters = append(filters, filter("tag:"+key, wildcards.Replace(tags[key]))...)
	}
	return r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters})
}

var instanceID = regexp.MustCompile(`i-[0-9a-z]+`)

// Missing is what EC2 says when it is asked outright about instances that it does not list.
type Missing struct {
	// Unknown are those that it says in so many words do not exist.
	Unknown []string
	// Unlisted are those that it answers with nothing, as it does once an instance has aged out.
	Unlisted []string
}

// Missing asks for instances by id.
func (r *Region) Missing(ctx context.Context, ids []string) (missing Missing, err error) {
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		found, err := r.describeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: chunk})
		if HasCode(err, instanceNotFound, "InvalidInstanceID.Malformed") {
			missing.Unknown = append(missing.Unknown, instanceID.FindAllString(err.Error(), -1)...)
			continue
		}
		if err != nil {
			return Missing{}, err
		}
		for _, id := range chunk {
			if _, listed := found[id]; !listed {
				missing.Unlisted = append(missing.Unlisted, id)
			}
		}
	}
	return missing, nil
}

// TaggedOrInFleets returns the instances that are in any fleet, or have one of some tag keys.
func (r *Region) TaggedOrInFleets(ctx context.Context, keys []string) (map[string]observed.Instance, error) {
	keys = append(convert(keys, wildcards.Replace), spotFleetTag, ec2FleetTag)
	return r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("tag-key", keys...), MaxResults: aws.Int32(longestPage)})
}

func (r *Region) describeInstances(ctx context.Context, input *ec2.DescribeInstancesInput) (map[string]observed.Instance, error) {
	input.IncludeManagedResources = aws.Bool(true) // An account may hide those of EKS Auto Mode and the like.
	reservations, err := all(ctx, ec2.NewDescribeInstancesPaginator(r.ec2, input),
		func(page *ec2.DescribeInstancesOutput) []types.Reservation { return page.Reservations })
	found := map[string]observed.Instance{}
	for _, reservation := range reservations {
		for _, instance := range convert(reservation.Instances, instanceOf) {
			found[instance.ID] = instance
		}
	}
	return found, err
}

func instanceOf(described types.Instance) observed.Instance {
	instance := observed.Instance{
		ID: aws.ToString(described.InstanceId), Type: string(described.InstanceType), SubnetID: aws.ToString(described.SubnetId),
		Image:    aws.ToString(described.ImageId),
		Spot:     described.InstanceLifecycle == types.InstanceLifecycleTypeSpot,
		Windows:  described.Platform != "", // It is set for nothing else, and in either case.
		Launched: aws.ToTime(described.LaunchTime), Tags: tagMap(described.Tags),
	}
	instance.FleetID = cmp.Or(instance.Tags[spotFleetTag], instance.Tags[ec2FleetTag])
	instance.VPCID, instance.PublicAddress = aws.ToString(described.VpcId), aws.ToString(described.PublicIpAddress) != ""
	addAddresses(&instance, described)
	instance.Volumes = map[string]string{}
	for _, device := range described.BlockDeviceMappings {
		if device.Ebs != nil {
			instance.Volumes[aws.ToString(device.Ebs.VolumeId)] = string(device.Ebs.Status)
		}
	}
	if described.Placement != nil {
		instance.Zone = aws.ToString(described.Placement.AvailabilityZone)
	}
	if described.State != nil {
		instance.State = string(described.State.Name)
	}
	return instance
}

// instanceSize is what an instance type counts for, by a fleet's unit.
type instanceSize map[types.TargetCapacityUnitType]float64

func (r *Region) units(ctx context.Context, described observed.Fleet, instance observed.Instance) (float64, error) {
	unit := types.TargetCapacityUnitType(described.Unit)
	if unit == "" || unit == types.TargetCapacityUnitTypeUnits {
		return fleet.Units(instance, described.Weights), nil
	}
	if size, known := r.sizes.Load(instance.Type); known {
		return size.(instanceSize)[unit], nil
	}
	reply, err := r.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(instance.Type)}})
	if err != nil || len(reply.InstanceTypes) == 0 || reply.InstanceTypes[0].VCpuInfo == nil || reply.InstanceTypes[0].MemoryInfo == nil {
		return 0, cmp.Or(err, unanswered("EC2 DescribeInstanceTypes"))
	}
	size := instanceSize{
		types.TargetCapacityUnitTypeVcpu:      float64(number(reply.InstanceTypes[0].VCpuInfo.DefaultVCpus)),
		types.TargetCapacityUnitTypeMemoryMib: float64(aws.ToInt64(reply.InstanceTypes[0].MemoryInfo.SizeInMiB)),
	}
	r.sizes.Store(instance.Type, size)
	return size[unit], nil
}

// Terminate ends instances, and returns each one's error.
func (r *Region) Terminate(ctx context.Context, ids []string) map[string]error {
	const perCall = 100
	errs := inGroups(ids, perCall, func(ids []string) error {
		reply, err := r.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
		if err == nil && len(reply.TerminatingInstances) < len(ids) {
			return failedInside("TerminateInstances", "", "its reply does not name the instance")
		}
		return err
	})
	for id, err := range errs {
		if HasCode(err, instanceNotFound) {
			errs[id] = core.Pendingf(core.InstanceNotListed, "EC2 does not know %s", id).Err()
		}
	}
	return errs
}
