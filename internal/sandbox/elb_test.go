package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func onPort(port int32, ids ...string) (targets []types.TargetDescription) {
	for _, id := range ids {
		targets = append(targets, types.TargetDescription{Id: &id, Port: &port})
	}
	return targets
}

func TestATargetDrainsForItsGroupsDelay(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	client, id := elb.NewFromConfig(plain(cloud)), cloud.AddInstance(sandbox.Instance{})
	health := func(arn string, targets ...types.TargetDescription) []types.TargetHealthDescription {
		reply, err := client.DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &arn, Targets: targets})
		require.NoError(t, err)
		return reply.TargetHealthDescriptions
	}
	slow, quick := cloud.AddTargetGroup("slow", time.Hour), cloud.AddTargetGroup("quick", time.Millisecond)
	for _, arn := range []string{slow, quick} {
		cloud.Register(arn, id, 8080)
		require.NoError(t, errOf(client.DeregisterTargets(t.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: onPort(8080, id)})))
	}
	soon(t, func() bool { return cloud.Targets(id)[1].State == "unused" })
	assert.Empty(t, health(quick))
	assert.Equal(t, types.TargetHealthReasonEnumNotRegistered, health(quick, onPort(8080, id)...)[0].TargetHealth.Reason)
	assert.Equal(t, types.TargetHealthStateEnumDraining, health(slow)[0].TargetHealth.State)
	assert.Equal(t, onPort(8080, id)[0], *health(slow)[0].Target)

	require.NoError(t, errOf(client.RegisterTargets(t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &slow, Targets: onPort(8080, id)})))
	assert.Equal(t, types.TargetHealthStateEnumHealthy, health(slow)[0].TargetHealth.State)
	cloud.StopInstance(id)
	assert.Equal(t, types.TargetHealthReasonEnumInvalidState, health(slow)[0].TargetHealth.Reason)
	cloud.Interrupt(id)
	assert.Empty(t, health(slow))
}

func TestOneBadTargetFailsTheCall(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	client, id, arn := elb.NewFromConfig(plain(cloud)), cloud.AddInstance(sandbox.Instance{}), cloud.AddTargetGroup("web", 0)
	cloud.Register(arn, id, 80)
	var invalid *types.InvalidTargetException
	require.ErrorAs(t, errOf(client.DeregisterTargets(t.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: onPort(80, id, "i-0")})), &invalid)
	assert.Equal(t, "healthy", cloud.Targets(id)[0].State)
	cloud.StopInstance(id)
	require.ErrorAs(t, errOf(client.RegisterTargets(t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &arn, Targets: onPort(81, id)})), &invalid)
}

func TestTargetGroupsComeInPages(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{PageSize: 1})
	client := elb.NewFromConfig(plain(cloud))
	a, b := cloud.AddTargetGroup("a", 0), cloud.AddTargetGroup("b", 0)
	first, err := client.DescribeTargetGroups(t.Context(), nil)
	require.NoError(t, err)
	rest, err := client.DescribeTargetGroups(t.Context(), &elb.DescribeTargetGroupsInput{Marker: first.NextMarker})
	require.NoError(t, err)
	assert.Equal(t, b, *rest.TargetGroups[0].TargetGroupArn)
	assert.Equal(t, types.TargetTypeEnumInstance, rest.TargetGroups[0].TargetType)
	assert.NotEmpty(t, *rest.TargetGroups[0].VpcId)
	assert.Nil(t, rest.NextMarker)

	var unknown *types.TargetGroupNotFoundException
	require.ErrorAs(t, errOf(client.DescribeTargetGroups(t.Context(), &elb.DescribeTargetGroupsInput{TargetGroupArns: []string{a, "arn:gone"}})), &unknown)
	require.ErrorAs(t, errOf(client.DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: aws.String("arn:gone")})), &unknown)
}

func TestAnIPTargetIsOnRecordWithItsInstance(t *testing.T) {
	const own, tasks = "10.0.1.5", "10.0.1.6"
	cloud, _ := start(t, sandbox.Options{})
	client, arn := elb.NewFromConfig(plain(cloud)), cloud.AddIPTargetGroup("web", time.Hour)
	id := cloud.AddInstance(sandbox.Instance{Address: own, Interfaces: []string{tasks}})
	cloud.AddHost("prod", id)
	cloud.AddTask(sandbox.Task{InstanceID: id, Service: "web", Address: tasks})
	cloud.Register(arn, id, 80)
	cloud.RegisterAddress(arn, tasks, 80)
	states := func() map[string]string {
		reply, err := client.DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
		require.NoError(t, err)
		byID := map[string]string{}
		for _, health := range reply.TargetHealthDescriptions {
			byID[*health.Target.Id] = string(health.TargetHealth.State)
		}
		return byID
	}
	assert.False(t, cloud.Targets(id)[0].Secondary)
	assert.True(t, cloud.Targets(id)[1].Secondary)

	cloud.SetTargetState(arn, own, "unhealthy.draining")
	cloud.SetHostStatus(id, "DRAINING")
	assert.Equal(t, map[string]string{own: "unhealthy.draining", tasks: "draining"}, states())

	_, err := client.DeregisterTargets(t.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: onPort(80, id)})
	assert.Equal(t, "InvalidTarget", codeOf(t, err))
	_, err = client.DeregisterTargets(t.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: onPort(80, own)})
	require.NoError(t, err)
	assert.Equal(t, "draining", states()[own])
}
