package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func described(t *testing.T, client *ec2.Client, input *ec2.DescribeInstancesInput) (instances []types.Instance) {
	t.Helper()
	reply, err := client.DescribeInstances(t.Context(), input)
	require.NoError(t, err)
	for _, reservation := range reply.Reservations {
		instances = append(instances, reservation.Instances...)
	}
	return instances
}

func TestAnInstanceShowsItsAddressesUntilItIsTerminated(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	id := cloud.AddInstance(sandbox.Instance{Address: "10.0.1.5", Secondary: []string{"10.0.1.6"}, Interfaces: []string{"10.0.1.7"}})
	instance := described(t, client, byFilter(id))[0]
	assert.Equal(t, "10.0.1.5", *instance.PrivateIpAddress)
	assert.Equal(t, "ip-10-0-1-5.ec2.internal", *instance.PrivateDnsName)

	type place struct {
		device  int32
		primary bool
	}
	places := map[string]place{}
	for _, attached := range instance.NetworkInterfaces {
		for _, address := range attached.PrivateIpAddresses {
			places[*address.PrivateIpAddress] = place{*attached.Attachment.DeviceIndex, *address.Primary}
		}
	}
	assert.Equal(t, map[string]place{"10.0.1.5": {0, true}, "10.0.1.6": {0, false}, "10.0.1.7": {1, true}}, places)

	cloud.Interrupt(id)
	assert.Nil(t, described(t, client, byFilter(id))[0].PrivateIpAddress)
}

func TestAListingByTagKeyHidesManagedInstances(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	tags := sandbox.Tags{"kubernetes.io/cluster/prod": "owned"}
	cloud.AddInstance(sandbox.Instance{})
	cloud.AddInstance(sandbox.Instance{Tags: tags})
	managed := cloud.AddInstance(sandbox.Instance{Tags: tags, Managed: true})

	byKey := filter("tag-key", "kubernetes.io/cluster/*")
	assert.Len(t, described(t, client, &ec2.DescribeInstancesInput{Filters: byKey}), 1)
	assert.Len(t, described(t, client, &ec2.DescribeInstancesInput{Filters: byKey, IncludeManagedResources: new(true)}), 2)
	assert.Len(t, described(t, client, &ec2.DescribeInstancesInput{InstanceIds: []string{managed}}), 1)
}

func TestOnlyAnInstanceThatNeverExistedIsNotFound(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	id := cloud.AddInstance(sandbox.Instance{})
	cloud.Interrupt(id)
	cloud.AgeOut(id)
	assert.Empty(t, described(t, client, &ec2.DescribeInstancesInput{InstanceIds: []string{id}}))

	_, err := client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{"i-0"}})
	assert.Equal(t, "InvalidInstanceID.NotFound", codeOf(t, err))
}

func TestTheCallerMayBeOfAnotherAccount(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{Account: "444455556666"})
	reply, err := sts.NewFromConfig(plain(cloud)).GetCallerIdentity(t.Context(), &sts.GetCallerIdentityInput{})
	require.NoError(t, err)
	assert.Equal(t, "444455556666", *reply.Account)
	assert.Contains(t, *reply.Arn, ":444455556666:")
}
