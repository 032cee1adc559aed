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

func addInstances(cloud *sandbox.Cloud, n int, like sandbox.Instance) (ids []string) {
	for range n {
		ids = append(ids, cloud.AddInstance(like))
	}
	return ids
}

func byFilter(ids ...string) *ec2.DescribeInstancesInput {
	return &ec2.DescribeInstancesInput{Filters: filter("instance-id", ids...)}
}

func TestAnInstanceStopsAndStarts(t *testing.T) {
	cloud, client := start(t, sandbox.Options{BootTime: time.Hour})
	id := cloud.AddInstance(sandbox.Instance{Zone: "us-east-1c"})
	describe := func() types.Instance {
		reply, err := client.DescribeInstances(t.Context(), byFilter(id))
		require.NoError(t, err)
		return reply.Reservations[0].Instances[0]
	}
	instance := describe()
	assert.Equal(t, "us-east-1c", *instance.Placement.AvailabilityZone)
	assert.NotEmpty(t, *instance.VpcId)
	assert.WithinDuration(t, time.Now().Add(-time.Hour), *instance.LaunchTime, time.Minute)

	cloud.StopInstance(id)
	assert.Equal(t, types.InstanceStateNameStopping, describe().State.Name)
	cloud.Tune(func(o *sandbox.Options) { o.BootTime = 0 })
	assert.Equal(t, types.InstanceStateNameStopped, describe().State.Name)
	cloud.StartInstance(id)
	soon(t, func() bool { return cloud.Instance(id).Checked })
	assert.WithinDuration(t, time.Now(), *describe().LaunchTime, time.Minute)
}

func TestAMendedImageLetsItsFleetGoOn(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	cloud.SetImage("ami-1", sandbox.Image{Impaired: true, Limited: true, Limit: 1})
	fleet := cloud.AddSpotFleet("ami-1", 2, nil)
	soon(t, func() bool { return len(cloud.Instances(fleet)) == 1 && cloud.Instances(fleet)[0].State == "running" })
	assert.False(t, cloud.Instances(fleet)[0].Checked)
	cloud.SetImage("ami-1", sandbox.Image{})
	soon(t, func() bool { return len(cloud.Instances(fleet)) == 2 && cloud.Instances(fleet)[0].Checked })
}

func TestUnknownIDsFailADescriptionButNotAFilter(t *testing.T) {
	cloud, client := start(t, sandbox.Options{ReadLag: 1000 * time.Hour})
	ids := addInstances(cloud, 201, sandbox.Instance{})
	_, err := client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{"i-a", ids[0], "i-b"}})
	require.ErrorContains(t, err, "InvalidInstanceID.NotFound: The instance IDs 'i-a, i-b' do not exist")

	reply, err := client.DescribeInstances(t.Context(), byFilter("i-a", ids[0], ids[0]))
	require.NoError(t, err)
	assert.Len(t, reply.Reservations, 1)
	assert.Equal(t, "FilterLimitExceeded", codeOf(t, errOf(client.DescribeInstances(t.Context(), byFilter(ids...)))))
}

func TestImpairedInstancesAreFoundByFilter(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	ids := addInstances(cloud, 3, sandbox.Instance{})
	impaired := func(check string) []types.InstanceStatus {
		reply, err := client.DescribeInstanceStatus(t.Context(), &ec2.DescribeInstanceStatusInput{Filters: filter(check, "impaired")})
		require.NoError(t, err)
		return reply.InstanceStatuses
	}
	cloud.Impair(ids[1], true)
	found := impaired("instance-status.status")
	require.Len(t, found, 1)
	assert.Equal(t, ids[1], *found[0].InstanceId)
	assert.WithinDuration(t, time.Now(), *found[0].InstanceStatus.Details[0].ImpairedSince, time.Minute, "not its launch, an hour ago")
	assert.Empty(t, impaired("system-status.status"))

	cloud.Impair(ids[1], false)
	assert.Empty(t, impaired("instance-status.status"))
}

func TestATerminatedInstanceLingers(t *testing.T) {
	cloud, client := start(t, sandbox.Options{Linger: time.Hour})
	id := cloud.AddInstance(sandbox.Instance{})
	cloud.Interrupt(id)
	byID := &ec2.DescribeInstancesInput{InstanceIds: []string{id}}
	require.NoError(t, errOf(client.DescribeInstances(t.Context(), byID)))

	cloud.Tune(func(o *sandbox.Options) { o.Linger = time.Nanosecond })
	for _, input := range []*ec2.DescribeInstancesInput{byID, byFilter(id)} {
		reply, err := client.DescribeInstances(t.Context(), input)
		require.NoError(t, err)
		assert.Empty(t, reply.Reservations)
	}
}

func TestOnlyARunningInstanceTakesWork(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	id := cloud.AddInstance(sandbox.Instance{})
	require.True(t, cloud.SetBusy(id, true))
	changes := cloud.Record().Changes
	assert.True(t, changes[len(changes)-1].Instance.Busy)

	cloud.Interrupt(id)
	assert.True(t, cloud.SetBusy(id, false))
	assert.False(t, cloud.SetBusy(id, true))
	assert.False(t, cloud.Instance(id).Busy)
}

func TestAnInstanceThatEndsBetweenPagesHidesNoOther(t *testing.T) {
	cloud, client := start(t, sandbox.Options{PageSize: 1})
	const tag = "aws:ec2:fleet-id"
	first := cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{tag: "fleet-b"}})
	cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{tag: "fleet-other"}})
	want := append([]string{first}, addInstances(cloud, 2, sandbox.Instance{Tags: sandbox.Tags{tag: "fleet-a"}})...)
	in := &ec2.DescribeInstancesInput{Filters: append(filter("instance-state-name", "running"), filter("tag:"+tag, "fleet-a", "fleet-b")...)}
	var got []string
	for pages := ec2.NewDescribeInstancesPaginator(client, in); pages.HasMorePages(); cloud.Interrupt(first) {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		got = append(got, *page.Reservations[0].Instances[0].InstanceId)
	}
	assert.Equal(t, want, got)
}

// Every call and every tick moves the world on, so that must not cost more in a large one.
func BenchmarkMovingALargeCloudOn(b *testing.B) {
	cloud, err := sandbox.Start(b.Context(), sandbox.Options{})
	require.NoError(b, err)
	defer cloud.Close()
	cloud.AddSpotFleet("ami-1", 1000, nil)
	for _, id := range addInstances(cloud, 15_000, sandbox.Instance{Group: "workers"}) {
		cloud.AddHost("prod", id)
		cloud.AddTask(sandbox.Task{InstanceID: id})
		cloud.Enqueue(sandbox.SpotWarning(sandbox.Region, id, time.Now()))
	}
	for b.Loop() {
		cloud.QueueDepth()
	}
}

// The times include the SDK's reading of the reply.
func BenchmarkListingALargeFarm(b *testing.B) {
	cloud, err := sandbox.Start(b.Context(), sandbox.Options{})
	require.NoError(b, err)
	defer cloud.Close()
	var fleets []string
	for range 500 {
		fleets = append(fleets, cloud.AddSpotFleet("ami-1", 40, nil))
	}
	ctx, client := b.Context(), ec2.NewFromConfig(plain(cloud))
	for name, list := range map[string]func() error{
		"fleets": func() error { return errOf(client.DescribeSpotFleetRequests(ctx, nil)) },
		"a page of instances": func() error {
			return errOf(client.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("tag:aws:ec2spot:fleet-request-id", fleets[300:]...), MaxResults: aws.Int32(1000)}))
		},
		"impaired instances": func() error {
			return errOf(client.DescribeInstanceStatus(ctx, &ec2.DescribeInstanceStatusInput{Filters: filter("instance-status.status", "impaired")}))
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, list())
			}
		})
	}
}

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
