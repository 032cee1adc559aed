package cloud

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// Group returns an Auto Scaling group. One that does not exist wants nothing.
func (r *Region) Group(ctx context.Context, name string, since time.Time) (observed.Group, error) {
	groups, err := r.scalingGroups.Since(ctx, []string{name}, since)
	return groups[name], err
}

func (r *Region) readGroups(ctx context.Context, names []string) (map[string]observed.Group, error) {
	const perCall = 50
	groups := map[string]observed.Group{}
	for chunk := range slices.Chunk(names, perCall) {
		err := follow(func(token *string) (*string, error) {
			input := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: chunk, NextToken: token}
			page, err := r.groups.DescribeAutoScalingGroups(ctx, input)
			if err != nil {
				return nil, err
			}
			if page.AutoScalingGroups == nil {
				return nil, unanswered("Auto Scaling DescribeAutoScalingGroups")
			}
			for _, group := range page.AutoScalingGroups {
				groups[aws.ToString(group.AutoScalingGroupName)] = groupOf(group)
			}
			return page.NextToken, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func groupOf(described types.AutoScalingGroup) observed.Group {
	group := observed.Group{Desired: number(described.DesiredCapacity), Members: map[string]float64{}, TargetGroups: described.TargetGroupARNs}
	for _, name := range described.LoadBalancerNames {
		group.TargetGroups = append(group.TargetGroups, observed.ClassicPrefix+name)
	}
	for _, member := range described.Instances {
		if member.LifecycleState != types.LifecycleStateInService {
			continue
		}
		weight, err := strconv.ParseFloat(aws.ToString(member.WeightedCapacity), 64)
		if err != nil {
			weight = 1 // The group has no weights.
		}
		group.Members[aws.ToString(member.InstanceId)] = weight
	}
	return group
}
