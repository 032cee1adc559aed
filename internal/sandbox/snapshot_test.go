package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func TestAnInstanceShowsItsAddressAndVolumes(t *testing.T) {
	cloud, client := start(t, sandbox.Options{ReadLag: 1000 * time.Hour})
	public, private := cloud.AddInstance(sandbox.Instance{}), cloud.AddInstance(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	cloud.SetVolume(public, "vol-data", "attaching")
	cloud.SetVolume(public, "vol-data", "attached")
	reply, err := client.DescribeInstances(t.Context(), byFilter(public, private))
	require.NoError(t, err)

	instance := reply.Reservations[0].Instances[0]
	assert.NotNil(t, instance.PublicIpAddress)
	assert.Nil(t, reply.Reservations[1].Instances[0].PublicIpAddress)
	states := map[string]types.AttachmentStatus{}
	for _, mapping := range instance.BlockDeviceMappings {
		states[*mapping.Ebs.VolumeId] = mapping.Ebs.Status
	}
	assert.Equal(t, map[string]types.AttachmentStatus{sandbox.RootVolume(public): "attached", "vol-data": "attaching"}, states, "the read lags")
}

func TestFiltersTakeWildcardsUnlessEscaped(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	for _, tags := range []sandbox.Tags{{"Role": "db*"}, {"Role": "db1"}, {"Role": `db\`}, nil} {
		cloud.AddInstance(sandbox.Instance{Tags: tags})
	}
	for value, matches := range map[string]int{"*": 3, "db?": 3, `db\*`: 1, `db\\`: 1, `db\?`: 0, "d.*": 0} {
		reply, err := client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{Filters: filter("tag:Role", value)})
		require.NoError(t, err)
		assert.Len(t, reply.Reservations, matches, value)
	}
}

func TestAGatewayKeepsItsCreationTime(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	before := time.Now()
	cloud.SetGateway("nat-1", "pending")
	after := time.Now()
	cloud.SetGateway("nat-1", "available")
	reply, err := client.DescribeNatGateways(t.Context(), &ec2.DescribeNatGatewaysInput{})
	require.NoError(t, err)
	assert.WithinRange(t, *reply.NatGateways[0].CreateTime, before, after)
}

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
