package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestASnapshotIsPendingUntilItIsDecided(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	volume := sandbox.RootVolume(cloud.AddInstance(sandbox.Instance{}))
	assert.Equal(t, "InvalidVolume.NotFound", codeOf(t, errOf(client.CreateSnapshot(t.Context(), &ec2.CreateSnapshotInput{VolumeId: aws.String("vol-0")}))))

	cloud.OnSnapshot(func(sandbox.Snapshot) string { return "pending" })
	created, err := client.CreateSnapshot(t.Context(), &ec2.CreateSnapshotInput{VolumeId: &volume, TagSpecifications: []types.TagSpecification{{
		ResourceType: types.ResourceTypeSnapshot, Tags: []types.Tag{{Key: aws.String("for"), Value: aws.String("42")}},
	}}})
	require.NoError(t, err)
	state := func(filters []types.Filter) types.SnapshotState {
		reply, err := client.DescribeSnapshots(t.Context(), &ec2.DescribeSnapshotsInput{OwnerIds: []string{"self"}, Filters: filters})
		require.NoError(t, err)
		require.Len(t, reply.Snapshots, 1)
		return reply.Snapshots[0].State
	}
	assert.Equal(t, types.SnapshotStatePending, state(filter("tag:for", "42")))
	assert.Equal(t, types.SnapshotStatePending, state(filter("volume-id", volume)))
	cloud.OnSnapshot(nil)
	assert.Equal(t, types.SnapshotStateCompleted, state(filter("snapshot-id", *created.SnapshotId)))
}
