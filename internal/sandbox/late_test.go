package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestALateWriteLandsAfterItsRetryOrInTheEnd(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	cloud.Inject(sandbox.Fault{Mode: sandbox.Late, Times: 1, Delay: time.Hour})
	_, err := client.RequestSpotFleet(t.Context(), request("", 1))
	require.Error(t, err)
	assert.Empty(t, cloud.Fleets())
	_, err = client.RequestSpotFleet(t.Context(), request("", 2))
	require.NoError(t, err)
	require.Len(t, cloud.Fleets(), 2)
	assert.Equal(t, sandbox.Capacity{Spot: 1}, cloud.Fleets()[1].Target)

	cloud.Inject(sandbox.Fault{Mode: sandbox.Late, Delay: time.Millisecond})
	_, err = client.RequestSpotFleet(t.Context(), request("", 3))
	require.Error(t, err)
	soon(t, func() bool { return len(cloud.Fleets()) == 3 })
}

func TestAStaleReadShowsThePast(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	cloud.Inject(sandbox.Fault{Mode: sandbox.Stale, Times: 1, Delay: time.Hour})
	_, err := client.RequestSpotFleet(t.Context(), request("", 1))
	require.NoError(t, err)
	for want := range 2 {
		listed, err := client.DescribeSpotFleetRequests(t.Context(), &ec2.DescribeSpotFleetRequestsInput{})
		require.NoError(t, err)
		assert.Len(t, listed.SpotFleetRequestConfigs, want)
	}
}
