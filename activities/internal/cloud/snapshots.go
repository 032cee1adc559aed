package cloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/model"
)

// Snapshots returns those of the snapshots that EC2 lists.
func (r *Region) Snapshots(ctx context.Context, ids []string) ([]model.EBSSnapshot, error) {
	return r.describeSnapshots(ctx, filter("snapshot-id", ids...))
}

func (r *Region) describeSnapshots(ctx context.Context, filters []types.Filter) ([]model.EBSSnapshot, error) {
	return all(ctx, ec2.NewDescribeSnapshotsPaginator(r.ec2, &ec2.DescribeSnapshotsInput{OwnerIds: []string{"self"}, Filters: filters}),
		func(page *ec2.DescribeSnapshotsOutput) []model.EBSSnapshot {
			return convert(page.Snapshots, func(s types.Snapshot) model.EBSSnapshot {
				return model.EBSSnapshot{ID: aws.ToString(s.SnapshotId), VolumeID: aws.ToString(s.VolumeId), State: string(s.State), Message: aws.ToString(s.StateMessage)}
			})
		})
}

// TakeSnapshots returns a snapshot's id for each volume. CreateSnapshot has no client token, so a
// repeat finds its work by a tag. If that read lags, the cost is a spare snapshot.
func (r *Region) TakeSnapshots(ctx context.Context, order model.SnapshotOrder, owner string) (ids []string, err error) {
	taken, err := r.describeSnapshots(ctx, filter("tag:"+model.TagLaunch, order.Token))
	if err != nil {
		return nil, err
	}
	tags := []types.Tag{
		{Key: aws.String(model.TagOwner), Value: &owner}, {Key: aws.String(model.TagMigration), Value: &order.OperationID},
		{Key: aws.String(model.TagLaunch), Value: &order.Token},
	}
	for _, volumeID := range order.VolumeIDs {
		if i := slices.IndexFunc(taken, func(s model.EBSSnapshot) bool { return s.VolumeID == volumeID }); i >= 0 {
			ids = append(ids, taken[i].ID)
			continue
		}
		reply, err := r.ec2.CreateSnapshot(ctx, &ec2.CreateSnapshotInput{
			VolumeId: &volumeID, Description: aws.String("Before " + order.OperationID),
			TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeSnapshot, Tags: tags}},
		})
		switch {
		case HasCode(err, "SnapshotCreationPerVolumeRateExceeded", "ConcurrentSnapshotLimitExceeded"):
			return nil, model.Pendingf(model.Throttled, "EC2 takes no other snapshot of %s just now", volumeID).Err()
		case err != nil:
			return nil, err
		case aws.ToString(reply.SnapshotId) == "":
			return nil, unanswered("EC2 CreateSnapshot")
		}
		ids = append(ids, *reply.SnapshotId)
	}
	return ids, nil
}
