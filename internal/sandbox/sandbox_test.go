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

// The product's tests mean little unless the sandbox is as awkward as it claims.

func start(t *testing.T, options sandbox.Options) (*sandbox.Cloud, *ec2.Client) {
	t.Helper()
	cloud, err := sandbox.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	return cloud, ec2.NewFromConfig(plain(cloud))
}

// plain points a client at a cloud, with no retries to hide a fault.
func plain(cloud *sandbox.Cloud) aws.Config {
	config := cloud.Config()
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return config
}

// soon waits for something that takes the cloud a little time.
func soon(t *testing.T, happened func() bool) {
	t.Helper()
	require.Eventually(t, happened, 10*time.Second, time.Millisecond)
}

func request(token string, target int32) *ec2.RequestSpotFleetInput {
	return &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: &types.SpotFleetRequestConfigData{
		ClientToken: &token, IamFleetRole: aws.String("arn:role"), TargetCapacity: &target,
		LaunchSpecifications: []types.SpotFleetLaunchSpecification{{ImageId: aws.String("ami-1")}},
	}}
}

func TestALostReplyLaunchesTwiceWithoutAToken(t *testing.T) {
	for token, fleets := range map[string]int{"": 2, "token": 1} {
		cloud, client := start(t, sandbox.Options{})
		cloud.Inject(sandbox.Fault{Mode: sandbox.FailAfter, Times: 1})
		_, err := client.RequestSpotFleet(t.Context(), request(token, 1))
		require.Error(t, err)
		_, err = client.RequestSpotFleet(t.Context(), request(token, 1))
		require.NoError(t, err)
		assert.Len(t, cloud.Fleets(), fleets)
	}
}

func TestATokenIsForOneRequest(t *testing.T) {
	_, client := start(t, sandbox.Options{})
	_, err := client.RequestSpotFleet(t.Context(), request("token", 1))
	require.NoError(t, err)
	_, err = client.RequestSpotFleet(t.Context(), request("token", 2))
	assert.ErrorContains(t, err, "IdempotentParameterMismatch")
}

func TestReadsLag(t *testing.T) {
	cloud, client := start(t, sandbox.Options{ReadLag: 1000 * time.Hour})
	_, err := client.DescribeSpotFleetRequests(t.Context(), &ec2.DescribeSpotFleetRequestsInput{SpotFleetRequestIds: []string{cloud.AddSpotFleet("ami-1", 1, nil)}})
	assert.ErrorContains(t, err, "InvalidSpotFleetRequestId.NotFound")
}

func TestDeadFleetsStayListedInPages(t *testing.T) {
	cloud, client := start(t, sandbox.Options{PageSize: 1})
	dead := cloud.AddSpotFleet("ami-1", 0, nil)
	cloud.AddSpotFleet("ami-1", 0, nil)
	cloud.CancelFleet(dead, true)
	page, err := client.DescribeSpotFleetRequests(t.Context(), &ec2.DescribeSpotFleetRequestsInput{})
	require.NoError(t, err)
	require.Len(t, page.SpotFleetRequestConfigs, 1)
	assert.Equal(t, types.BatchStateCancelled, page.SpotFleetRequestConfigs[0].SpotFleetRequestState)
	assert.NotNil(t, page.NextToken)

	reply, err := client.CancelSpotFleetRequests(t.Context(), &ec2.CancelSpotFleetRequestsInput{SpotFleetRequestIds: []string{dead}, TerminateInstances: aws.Bool(false)})
	require.NoError(t, err, "the failure is inside the 200")
	assert.Equal(t, types.CancelBatchErrorCodeFleetRequestNotInCancellableState, reply.UnsuccessfulFleetRequests[0].Error.Code)
}

func TestAModifyingFleetShowsItsOldTarget(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	id := cloud.AddSpotFleet("ami-1", 1, nil)
	cloud.Tune(func(o *sandbox.Options) { o.FleetTime = time.Hour })
	modify := &ec2.ModifySpotFleetRequestInput{SpotFleetRequestId: &id, TargetCapacity: aws.Int32(5)}
	_, err := client.ModifySpotFleetRequest(t.Context(), modify)
	require.NoError(t, err)
	_, err = client.ModifySpotFleetRequest(t.Context(), modify)
	require.ErrorContains(t, err, "FleetNotInModifiableState")
	page, err := client.DescribeSpotFleetRequests(t.Context(), &ec2.DescribeSpotFleetRequestsInput{})
	require.NoError(t, err)
	assert.EqualValues(t, 1, *page.SpotFleetRequestConfigs[0].SpotFleetRequestConfig.TargetCapacity)
}

func TestOneBadIDFailsATermination(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	id := cloud.AddSpotFleet("ami-1", 1, nil)
	instance := cloud.Instances(id)[0].ID
	_, err := client.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{instance, "i-0"}})
	require.ErrorContains(t, err, "InvalidInstanceID.NotFound")
	assert.Equal(t, instance, cloud.Instances(id)[0].ID)

	cloud.Interrupt(instance)
	assert.NotEqual(t, instance, cloud.Instances(id)[0].ID, "a fleet replaces what it loses")
}

func TestQuotas(t *testing.T) {
	_, client := start(t, sandbox.Options{Throttle: true})
	var err error
	calls := 0
	for ; err == nil && calls < 1000; calls++ {
		_, err = client.DescribeSpotFleetRequests(t.Context(), &ec2.DescribeSpotFleetRequestsInput{})
	}
	require.ErrorContains(t, err, "RequestLimitExceeded")
	assert.Greater(t, calls, 50)
}
