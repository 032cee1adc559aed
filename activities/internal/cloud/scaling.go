package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// This file has the calls that change an Auto Scaling group.

func groupTag(group, key string) types.Tag {
	return types.Tag{ResourceId: &group, ResourceType: aws.String("auto-scaling-group"), Key: &key}
}

// TagGroup sets a tag on a group, and not on its instances.
func (r *Region) TagGroup(ctx context.Context, group, key, value string) error {
	tag := groupTag(group, key)
	tag.Value, tag.PropagateAtLaunch = &value, aws.Bool(false)
	return errOf(r.groups.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{tag}}))
}

// UntagGroup removes one.
func (r *Region) UntagGroup(ctx context.Context, group, key string) error {
	return errOf(r.groups.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: []types.Tag{groupTag(group, key)}}))
}

// Suspend suspends one process. It takes no list, since to Auto Scaling an empty one means all.
func (r *Region) Suspend(ctx context.Context, group, process string) error {
	return errOf(r.groups.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &group, ScalingProcesses: []string{process}}))
}

// Resume resumes one.
func (r *Region) Resume(ctx context.Context, group, process string) error {
	return errOf(r.groups.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &group, ScalingProcesses: []string{process}}))
}

// SetMax sets a group's maximum size. One below the desired capacity has the group terminate instances of its own choice.
func (r *Region) SetMax(ctx context.Context, group string, size int) error {
	return errOf(r.groups.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &group, MaxSize: aws.Int32(int32(size))}))
}

// SetDesired sets its desired capacity. One below the number of its instances does the same.
func (r *Region) SetDesired(ctx context.Context, group string, size int) error {
	return errOf(r.groups.SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &group, DesiredCapacity: aws.Int32(int32(size))}))
}

// Launched is what came of a launch. The code and the message are those of the first failure, if some instances are missing.
type Launched struct {
	InstanceIDs   []string
	Code, Message string
}

// LaunchInZone launches instances in a group, which raises its desired capacity by as many. A token is served once.
func (r *Region) LaunchInZone(ctx context.Context, group, zone string, count int, token string) (launched Launched, err error) {
	reply, err := r.groups.LaunchInstances(ctx, &autoscaling.LaunchInstancesInput{
		AutoScalingGroupName: &group, AvailabilityZones: []string{zone}, RequestedCapacity: aws.Int32(int32(count)), ClientToken: &token,
	})
	if err != nil {
		return launched, err
	}
	for _, collection := range reply.Instances {
		launched.InstanceIDs = append(launched.InstanceIDs, collection.InstanceIds...)
	}
	switch {
	case len(launched.InstanceIDs) >= count:
	case len(reply.Errors) > 0:
		launched.Code, launched.Message = aws.ToString(reply.Errors[0].ErrorCode), aws.ToString(reply.Errors[0].ErrorMessage)
	case len(launched.InstanceIDs) == 0:
		return launched, unanswered("Auto Scaling LaunchInstances")
	}
	return launched, nil
}

// TerminateInGroup has an instance's group terminate it, which runs the group's lifecycle hooks.
func (r *Region) TerminateInGroup(ctx context.Context, instanceID string, shrink bool) error {
	reply, err := r.groups.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &instanceID, ShouldDecrementDesiredCapacity: &shrink,
	})
	if err == nil && reply.Activity == nil && len(reply.Activities) == 0 {
		return unanswered("Auto Scaling TerminateInstanceInAutoScalingGroup")
	}
	return err
}
