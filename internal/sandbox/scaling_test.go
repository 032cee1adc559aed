package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

var worker = sandbox.Instance{Group: "workers"}

func startGroup(t *testing.T, hooks ...sandbox.Hook) (*sandbox.Cloud, *autoscaling.Client) {
	t.Helper()
	cloud, _ := start(t, sandbox.Options{})
	cloud.AddGroup(worker.Group, hooks...)
	return cloud, autoscaling.NewFromConfig(plain(cloud))
}

func completion(hook, id, result string) *autoscaling.CompleteLifecycleActionInput {
	return &autoscaling.CompleteLifecycleActionInput{AutoScalingGroupName: &worker.Group, LifecycleHookName: &hook, InstanceId: &id, LifecycleActionResult: &result}
}

func heartbeat(action sandbox.Action) *autoscaling.RecordLifecycleActionHeartbeatInput {
	return &autoscaling.RecordLifecycleActionHeartbeatInput{AutoScalingGroupName: &action.Group, LifecycleHookName: &action.Hook, LifecycleActionToken: &action.Token}
}

func TestAnInstanceWaitsForEveryTerminatingHook(t *testing.T) {
	cloud, client := startGroup(t, sandbox.Hook{Name: "a"}, sandbox.Hook{Name: "b"}, sandbox.Hook{Name: "in", Launching: true})
	id := cloud.AddInstance(worker)
	assert.Equal(t, worker.Group, cloud.Instance(id).Tags["aws:autoscaling:groupName"])
	bodies := cloud.ScaleIn(sandbox.Region, id)
	require.Len(t, bodies, 2)
	assert.Contains(t, bodies[0], `"LifecycleActionToken":"`+cloud.Actions()[0].Token)
	assert.Zero(t, cloud.QueueDepth())

	require.NoError(t, errOf(client.CompleteLifecycleAction(t.Context(), completion("a", id, "CONTINUE"))))
	require.ErrorContains(t, errOf(client.CompleteLifecycleAction(t.Context(), completion("a", id, "CONTINUE"))), "ValidationError: No active Lifecycle Action found with instance ID")
	reply, err := client.DescribeAutoScalingInstances(t.Context(), &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: []string{id, "i-0"}})
	require.NoError(t, err)
	require.Len(t, reply.AutoScalingInstances, 1)
	assert.Equal(t, "Terminating:Wait", *reply.AutoScalingInstances[0].LifecycleState)

	require.NoError(t, errOf(client.CompleteLifecycleAction(t.Context(), completion("b", id, "CONTINUE"))))
	assert.Equal(t, sandbox.ScaledIn, cloud.Instance(id).Ending)
}

func TestALaunchingHookDecidesAnInstancesFate(t *testing.T) {
	cloud, client := startGroup(t, sandbox.Hook{Name: "in", Launching: true})
	for result, lifecycle := range map[string]string{"CONTINUE": "InService", "ABANDON": "Terminating:Proceed"} {
		id, bodies := cloud.ScaleOut(sandbox.Region, worker)
		assert.Contains(t, bodies[0], "EC2 Instance-launch Lifecycle Action")
		assert.Equal(t, "Pending:Wait", cloud.Instance(id).Lifecycle)
		require.NoError(t, errOf(client.CompleteLifecycleAction(t.Context(), completion("in", id, result))))
		assert.Equal(t, lifecycle, cloud.Instance(id).Lifecycle)
		assert.Equal(t, result == "CONTINUE", cloud.Instance(id).Up())
	}

	cloud.AddGroup(worker.Group, sandbox.Hook{Name: "in", Launching: true, Heartbeat: time.Millisecond})
	id, _ := cloud.ScaleOut(sandbox.Region, worker)
	soon(t, func() bool { return cloud.Instance(id).Ending == sandbox.ScaledIn })
}

func TestHeartbeatsPutOffATimeout(t *testing.T) {
	const timeout = time.Second
	cloud, client := startGroup(t, sandbox.Hook{Name: "out", Heartbeat: timeout})
	id := cloud.AddInstance(worker)
	cloud.ScaleIn(sandbox.Region, id)
	beat := heartbeat(cloud.Actions()[0])
	for until := time.Now().Add(timeout * 3 / 2); time.Now().Before(until); time.Sleep(timeout / 20) {
		require.NoError(t, errOf(client.RecordLifecycleActionHeartbeat(t.Context(), beat)))
	}
	soon(t, func() bool { return cloud.Instance(id).Ending == sandbox.ScaledIn })
	assert.Equal(t, "TimedOut", cloud.Actions()[0].Result)
	assert.Positive(t, cloud.Actions()[0].Heartbeats)
	assert.ErrorContains(t, errOf(client.RecordLifecycleActionHeartbeat(t.Context(), beat)), "No active Lifecycle Action found with token")
}

func TestHooksAreDescribed(t *testing.T) {
	_, client := startGroup(t, sandbox.Hook{Name: "short", Heartbeat: 30 * time.Second, Target: "arn:queue"}, sandbox.Hook{Name: "in", Launching: true})
	reply, err := client.DescribeLifecycleHooks(t.Context(), &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &worker.Group})
	require.NoError(t, err)
	short, in := reply.LifecycleHooks[0], reply.LifecycleHooks[1]
	assert.Equal(t, []int32{30, 3000, 3600, 172800}, []int32{*short.HeartbeatTimeout, *short.GlobalTimeout, *in.HeartbeatTimeout, *in.GlobalTimeout})
	assert.Equal(t, "arn:queue", *short.NotificationTargetARN)
	assert.Equal(t, "autoscaling:EC2_INSTANCE_LAUNCHING", *in.LifecycleTransition)
	_, err = client.DescribeLifecycleHooks(t.Context(), &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: aws.String("other")})
	assert.Equal(t, "ValidationError", codeOf(t, err))
}

func TestGroupInstancesComeFiftyAtATime(t *testing.T) {
	cloud, client := startGroup(t)
	ids := addInstances(cloud, 51, worker)
	_, err := client.DescribeAutoScalingInstances(t.Context(), &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: ids})
	assert.Equal(t, "ValidationError", codeOf(t, err))
	first, err := client.DescribeAutoScalingInstances(t.Context(), nil)
	require.NoError(t, err)
	rest, err := client.DescribeAutoScalingInstances(t.Context(), &autoscaling.DescribeAutoScalingInstancesInput{NextToken: first.NextToken})
	require.NoError(t, err)
	assert.Equal(t, ids[50], *rest.AutoScalingInstances[0].InstanceId)
	assert.Nil(t, rest.NextToken)
}

func TestOnlyAGroupThatKeepsItsSizeReplacesInstances(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	describe := func(name string) (desired int32, members int, attached []string) {
		input := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name, "unknown"}}
		reply, err := autoscaling.NewFromConfig(plain(cloud)).DescribeAutoScalingGroups(t.Context(), input)
		require.NoError(t, err)
		require.Len(t, reply.AutoScalingGroups, 1)
		found := reply.AutoScalingGroups[0]
		return *found.DesiredCapacity, len(found.Instances), found.TargetGroupARNs
	}
	cloud.Interrupt(cloud.AddInstance(sandbox.Instance{Group: "plain"}))
	desired, members, _ := describe("plain")
	assert.Zero(t, desired)
	assert.Zero(t, members)

	web, first := cloud.AddTargetGroup("web", 0), cloud.AddInstance(sandbox.Instance{Group: "kept"})
	cloud.SetImage("ami-bad", sandbox.Image{NeverJoins: true})
	cloud.KeepGroup(sandbox.Group{Name: "kept", Desired: 1, Template: sandbox.Instance{Image: "ami-bad"}, TargetGroups: []string{web}})
	cloud.Interrupt(first)
	desired, members, attached := describe("kept")
	assert.Equal(t, []any{int32(1), 1, []string{web}}, []any{desired, members, attached})
	replacement := cloud.Instances("")[0].ID
	assert.Equal(t, "unhealthy", cloud.Targets(replacement)[0].State)

	cloud.ScaleIn(sandbox.Region, replacement)
	assert.Zero(t, cloud.Group("kept").Desired)
	assert.Empty(t, cloud.Instances(""))
}
