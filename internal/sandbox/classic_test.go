package sandbox_test

import (
	"testing"
	"time"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAClassicShowsADrainingInstanceAsInService(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	client, id := classic.NewFromConfig(plain(cloud)), cloud.AddInstance(sandbox.Instance{})
	name, named := cloud.AddClassic("web", time.Hour), []types.Instance{{InstanceId: &id}}
	cloud.AddTargetGroup("other", 0)
	cloud.Register(name, id, 80)
	health := func() string {
		reply, err := client.DescribeInstanceHealth(t.Context(), &classic.DescribeInstanceHealthInput{LoadBalancerName: &name, Instances: named})
		require.NoError(t, err)
		return *reply.InstanceStates[0].State + ": " + *reply.InstanceStates[0].Description
	}

	listed, err := client.DescribeLoadBalancers(t.Context(), &classic.DescribeLoadBalancersInput{})
	require.NoError(t, err)
	require.Len(t, listed.LoadBalancerDescriptions, 1)
	assert.Equal(t, named, listed.LoadBalancerDescriptions[0].Instances)
	assert.NotEmpty(t, *listed.LoadBalancerDescriptions[0].VPCId)

	_, err = client.DeregisterInstancesFromLoadBalancer(t.Context(), &classic.DeregisterInstancesFromLoadBalancerInput{LoadBalancerName: &name, Instances: named})
	require.NoError(t, err)
	assert.Equal(t, "InService: Instance deregistration currently in progress.", health())
	cloud.SetTargetState(name, id, "unused")
	assert.Equal(t, "OutOfService: Instance is not currently registered with the LoadBalancer.", health())

	_, err = client.RegisterInstancesWithLoadBalancer(t.Context(), &classic.RegisterInstancesWithLoadBalancerInput{LoadBalancerName: &name, Instances: named})
	require.NoError(t, err)
	assert.Equal(t, "InService: N/A", health())

	_, err = client.DescribeInstanceHealth(t.Context(), &classic.DescribeInstanceHealthInput{LoadBalancerName: new("none")})
	assert.Equal(t, "LoadBalancerNotFound", codeOf(t, err))
}
