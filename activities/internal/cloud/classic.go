package cloud

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// ClassicBalancers is [Region.TargetGroups] for Classic Load Balancers, which the calls about targets take too.
func (r *Region) ClassicBalancers(ctx context.Context, vpcID string, since time.Time) ([]string, error) {
	balancers, _, err := r.classicBalancers.Since(ctx, since)
	return inVPC(balancers, vpcID), err
}

func (r *Region) listClassicBalancers(ctx context.Context) (balancers []targetGroup, err error) {
	err = follow(func(marker *string) (*string, error) {
		page, err := r.classic.DescribeLoadBalancers(ctx, &classic.DescribeLoadBalancersInput{Marker: marker})
		if err != nil {
			return nil, err
		}
		if page.LoadBalancerDescriptions == nil {
			return nil, unanswered("ELB DescribeLoadBalancers")
		}
		for _, balancer := range page.LoadBalancerDescriptions {
			balancers = append(balancers, targetGroup{observed.ClassicPrefix + aws.ToString(balancer.LoadBalancerName), aws.ToString(balancer.VPCId)})
		}
		return page.NextMarker, nil
	})
	return balancers, err
}

func (r *Region) readClassicBalancer(ctx context.Context, group string) (map[string][]observed.Registration, error) {
	name := strings.TrimPrefix(group, observed.ClassicPrefix)
	reply, err := r.classic.DescribeInstanceHealth(ctx, &classic.DescribeInstanceHealthInput{LoadBalancerName: &name})
	if err != nil {
		return nil, err
	}
	if reply.InstanceStates == nil {
		return nil, unanswered("ELB DescribeInstanceHealth")
	}
	targets := map[string][]observed.Registration{}
	for _, state := range reply.InstanceStates {
		// It tells of both only in words. An instance whose connections drain is still InService.
		description := aws.ToString(state.Description)
		if strings.Contains(description, "not currently registered") {
			continue
		}
		targets[aws.ToString(state.InstanceId)] = []observed.Registration{{
			Group: group, Draining: strings.Contains(description, "deregistration currently in progress"), Unwell: aws.ToString(state.State) != "InService",
		}}
	}
	return targets, nil
}

func (r *Region) deregisterClassic(ctx context.Context, name string, targets []elbtypes.TargetDescription) error {
	input := &classic.DeregisterInstancesFromLoadBalancerInput{LoadBalancerName: &name, Instances: convert(targets, classicInstance)}
	return errOf(r.classic.DeregisterInstancesFromLoadBalancer(ctx, input))
}

func (r *Region) registerClassic(ctx context.Context, name string, targets []elbtypes.TargetDescription) error {
	input := &classic.RegisterInstancesWithLoadBalancerInput{LoadBalancerName: &name, Instances: convert(targets, classicInstance)}
	reply, err := r.classic.RegisterInstancesWithLoadBalancer(ctx, input)
	if err == nil && len(reply.Instances) < len(targets) {
		return unanswered("ELB RegisterInstancesWithLoadBalancer")
	}
	return err
}

func classicInstance(target elbtypes.TargetDescription) types.Instance {
	return types.Instance{InstanceId: target.Id}
}
