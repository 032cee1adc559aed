package cloud

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Hooks returns an Auto Scaling group's lifecycle hooks.
func (r *Region) Hooks(ctx context.Context, group string, since time.Time) ([]observed.HookTerms, error) {
	hooks, err := r.hooks.Since(ctx, []string{group}, since)
	return hooks[group], err
}

func (r *Region) readHooks(ctx context.Context, groups []string) (map[string][]observed.HookTerms, error) {
	hooks := map[string][]observed.HookTerms{}
	for _, group := range groups {
		reply, err := r.groups.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
		if HasCode(err, "ValidationError") {
			continue // There is no such group, which is no reason to fail the others.
		}
		if err != nil {
			return nil, err
		}
		hooks[group] = convert(reply.LifecycleHooks, func(hook types.LifecycleHook) observed.HookTerms {
			return observed.HookTerms{
				Name: aws.ToString(hook.LifecycleHookName), Target: aws.ToString(hook.NotificationTargetARN),
				Launching: aws.ToString(hook.LifecycleTransition) == "autoscaling:EC2_INSTANCE_LAUNCHING",
				Heartbeat: time.Duration(number(hook.HeartbeatTimeout)) * time.Second, Overall: time.Duration(number(hook.GlobalTimeout)) * time.Second,
			}
		})
	}
	return hooks, nil
}

// Members returns those of the instances that are in an Auto Scaling group.
func (r *Region) Members(ctx context.Context, instanceIDs []string, since time.Time) (map[string]observed.GroupMember, error) {
	return r.members.Since(ctx, instanceIDs, since)
}

func (r *Region) readMembers(ctx context.Context, instanceIDs []string) (map[string]observed.GroupMember, error) {
	const perCall = 50
	found := map[string]observed.GroupMember{}
	for chunk := range slices.Chunk(instanceIDs, perCall) {
		members, err := r.AllMembers(ctx, chunk...)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			found[member.InstanceID] = member
		}
	}
	return found, nil
}

// AllMembers lists the instances of every Auto Scaling group, or only those named.
func (r *Region) AllMembers(ctx context.Context, instanceIDs ...string) ([]observed.GroupMember, error) {
	return all(ctx, autoscaling.NewDescribeAutoScalingInstancesPaginator(r.groups, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: instanceIDs}),
		func(page *autoscaling.DescribeAutoScalingInstancesOutput) []observed.GroupMember {
			return convert(page.AutoScalingInstances, func(member types.AutoScalingInstanceDetails) observed.GroupMember {
				return observed.GroupMember{InstanceID: aws.ToString(member.InstanceId), Group: aws.ToString(member.AutoScalingGroupName), State: aws.ToString(member.LifecycleState)}
			})
		})
}

// Heartbeat keeps a lifecycle action waiting. It reports false if the action is over.
func (r *Region) Heartbeat(ctx context.Context, instanceID string, cause drain.Cause) (waiting bool, err error) {
	return stillWaiting(errOf(r.groups.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &cause.Hook.Group, LifecycleHookName: &cause.Key, InstanceId: &instanceID, LifecycleActionToken: tokenOf(cause),
	})))
}

// Continue completes a lifecycle action. It reports false if the action was over already.
func (r *Region) Continue(ctx context.Context, instanceID string, cause drain.Cause) (waited bool, err error) {
	return stillWaiting(errOf(r.groups.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &cause.Hook.Group, LifecycleHookName: &cause.Key, InstanceId: &instanceID, LifecycleActionToken: tokenOf(cause),
		LifecycleActionResult: aws.String("CONTINUE"),
	})))
}

func tokenOf(cause drain.Cause) *string {
	if cause.Hook.Token == "" {
		return nil
	}
	return &cause.Hook.Token
}

func stillWaiting(err error) (bool, error) {
	if HasCode(err, "ValidationError") && hasMessage(err, "No active Lifecycle Action found") {
		return false, nil
	}
	return err == nil, err
}
