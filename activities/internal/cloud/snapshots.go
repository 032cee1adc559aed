package cloud

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Snapshots returns those of the snapshots that EC2 lists.
func (r *Region) Snapshots(ctx context.Context, ids []string) ([]observed.EBSSnapshot, error) {
	return r.describeSnapshots(ctx, filter("snapshot-id", ids...))
}

func (r *Region) describeSnapshots(ctx context.Context, filters []types.Filter) ([]observed.EBSSnapshot, error) {
	return all(ctx, ec2.NewDescribeSnapshotsPaginator(r.ec2, &ec2.DescribeSnapshotsInput{OwnerIds: []string{"self"}, Filters: filters}),
		func(page *ec2.DescribeSnapshotsOutput) []observed.EBSSnapshot {
			return convert(page.Snapshots, func(s types.Snapshot) observed.EBSSnapshot {
				return observed.EBSSnapshot{
					ID: aws.ToString(s.SnapshotId), VolumeID: aws.ToString(s.VolumeId), State: string(s.State),
					Message: aws.ToString(s.StateMessage), Description: aws.ToString(s.Description),
				}
			})
		})
}

// TakeSnapshots returns a snapshot's id for each volume. Those of one instance are of one moment, since a
// database's data and its log are worth nothing apart.
//
// Neither call has a client token, so a repeat finds its work by a tag. If that read lags, the cost is spare snapshots.
func (r *Region) TakeSnapshots(ctx context.Context, request migration.SnapshotRequest, owner string) (ids []string, err error) {
	taken, err := r.describeSnapshots(ctx, filter("tag:"+observed.TagLaunch, request.Token))
	if err != nil {
		return nil, err
	}
	sets, err := r.volumeSets(ctx, request.VolumeIDs)
	if err != nil {
		return nil, err
	}
	tags := []types.TagSpecification{{ResourceType: types.ResourceTypeSnapshot, Tags: []types.Tag{
		{Key: aws.String(observed.TagOwner), Value: &owner}, {Key: aws.String(observed.TagMigration), Value: &request.OperationID},
		{Key: aws.String(observed.TagLaunch), Value: &request.Token},
	}}}
	for _, set := range sets {
		found := set.among(taken)
		if found == nil {
			// The random word tells the snapshots of one call from those of a repeat.
			description := fmt.Sprintf("Set %.8s, before %.200s", strings.ToLower(rand.Text()), request.OperationID)
			found, err = r.snapshotSet(ctx, set, description, tags)
		}
		if HasCode(err, "SnapshotCreationPerVolumeRateExceeded", "ConcurrentSnapshotLimitExceeded") {
			return nil, core.Pendingf(core.Throttled, "EC2 takes no other snapshot of %s just now", core.Some(set.volumeIDs)).Err()
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, found...)
	}
	return ids, nil
}

// volumeSet is some volumes of one instance, or a single volume that need not be on any.
type volumeSet struct {
	instanceID string
	volumeIDs  []string
}

// among returns the id of a snapshot of each volume, all from one call, or nil.
func (s volumeSet) among(snapshots []observed.EBSSnapshot) []string {
	byCall := map[string][]string{}
	for _, snapshot := range snapshots {
		if !slices.Contains(s.volumeIDs, snapshot.VolumeID) {
			continue
		}
		ids := byCall[snapshot.Description]
		ids = append(ids, snapshot.ID)
		if len(ids) == len(s.volumeIDs) {
			slices.Sort(ids)
			return ids
		}
		byCall[snapshot.Description] = ids
	}
	return nil
}

// volumeSets groups volumes by their instance, which need not be the one that runs the migration.
func (r *Region) volumeSets(ctx context.Context, volumeIDs []string) (sets []volumeSet, err error) {
	if len(volumeIDs) == 1 {
		return []volumeSet{{volumeIDs: volumeIDs}}, nil
	}
	reply, err := r.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{VolumeIds: volumeIDs})
	if err != nil {
		return nil, err
	}
	if len(reply.Volumes) != len(volumeIDs) {
		return nil, unanswered("EC2 DescribeVolumes")
	}
	for _, volume := range reply.Volumes {
		var instanceID string
		for _, attachment := range volume.Attachments {
			// A Multi-Attach volume has several, in no fixed order.
			instanceID = max(instanceID, aws.ToString(attachment.InstanceId))
		}
		i := slices.IndexFunc(sets, func(set volumeSet) bool { return set.instanceID == instanceID })
		if i < 0 || instanceID == "" {
			i = len(sets)
			sets = append(sets, volumeSet{instanceID: instanceID})
		}
		sets[i].volumeIDs = append(sets[i].volumeIDs, aws.ToString(volume.VolumeId))
	}
	return sets, nil
}

func (r *Region) snapshotSet(ctx context.Context, set volumeSet, description string, tags []types.TagSpecification) ([]string, error) {
	if len(set.volumeIDs) == 1 {
		reply, err := r.ec2.CreateSnapshot(ctx, &ec2.CreateSnapshotInput{VolumeId: &set.volumeIDs[0], Description: &description, TagSpecifications: tags})
		if err != nil {
			return nil, err
		}
		if aws.ToString(reply.SnapshotId) == "" {
			return nil, unanswered("EC2 CreateSnapshot")
		}
		return []string{*reply.SnapshotId}, nil
	}

	instance, err := r.specify(ctx, set)
	if err != nil {
		return nil, err
	}
	reply, err := r.ec2.CreateSnapshots(ctx, &ec2.CreateSnapshotsInput{InstanceSpecification: instance, Description: &description, TagSpecifications: tags})
	if err != nil {
		return nil, err
	}
	ids := set.among(convert(reply.Snapshots, func(s types.SnapshotInfo) observed.EBSSnapshot {
		return observed.EBSSnapshot{ID: aws.ToString(s.SnapshotId), VolumeID: aws.ToString(s.VolumeId)}
	}))
	if ids == nil {
		return nil, unanswered("EC2 CreateSnapshots")
	}
	return ids, nil
}

// specify names a set as CreateSnapshots wants it: as an instance, less its other volumes.
func (r *Region) specify(ctx context.Context, set volumeSet) (*types.InstanceSpecification, error) {
	reply, err := r.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{set.instanceID}, IncludeManagedResources: aws.Bool(true)})
	if err != nil {
		return nil, err
	}
	if len(reply.Reservations) == 0 || len(reply.Reservations[0].Instances) == 0 {
		return nil, unanswered("EC2 DescribeInstances")
	}
	instance := reply.Reservations[0].Instances[0]
	specification := &types.InstanceSpecification{InstanceId: &set.instanceID}
	for _, device := range instance.BlockDeviceMappings {
		switch {
		case device.Ebs == nil || slices.Contains(set.volumeIDs, aws.ToString(device.Ebs.VolumeId)):
		case aws.ToString(device.DeviceName) == aws.ToString(instance.RootDeviceName):
			specification.ExcludeBootVolume = aws.Bool(true)
		default:
			specification.ExcludeDataVolumeIds = append(specification.ExcludeDataVolumeIds, aws.ToString(device.Ebs.VolumeId))
		}
	}
	return specification, nil
}
