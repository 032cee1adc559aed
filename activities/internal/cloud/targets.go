package cloud

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/interlock-ops/interlock/internal/model"
)

const (
	targetGroupNotFound = "TargetGroupNotFound"
	targetsPerCall      = 100
)

type targetGroup struct{ arn, vpcID string }

// TargetGroups returns the ARNs of the target groups that can hold instances of these VPCs.
func (r *Region) TargetGroups(ctx context.Context, vpcIDs []string, since time.Time) (arns []string, err error) {
	groups, _, err := r.targetGroups.Since(ctx, since)
	for _, group := range groups {
		if slices.Contains(vpcIDs, group.vpcID) || slices.Contains(vpcIDs, "") {
			arns = append(arns, group.arn)
		}
	}
	return arns, err
}

func (r *Region) listTargetGroups(ctx context.Context) (groups []targetGroup, err error) {
	err = follow(func(marker *string) (*string, error) {
		page, err := r.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Marker: marker})
		if err != nil {
			return nil, err
		}
		if page.TargetGroups == nil {
			return nil, unanswered("ELB DescribeTargetGroups")
		}
		for _, group := range page.TargetGroups {
			if group.TargetType == types.TargetTypeEnumInstance {
				groups = append(groups, targetGroup{aws.ToString(group.TargetGroupArn), aws.ToString(group.VpcId)})
			}
		}
		return page.NextMarker, nil
	})
	return groups, err
}

// Registrations returns what some target groups list, by instance id, and the groups that ELB says do not exist.
func (r *Region) Registrations(ctx context.Context, groupARNs []string, since time.Time) (found map[string][]model.Registration, absent []string, err error) {
	groups, err := r.targets.Since(ctx, groupARNs, since)
	if err != nil {
		return nil, nil, err
	}
	found = map[string][]model.Registration{}
	for _, arn := range groupARNs {
		if groups[arn] == nil {
			absent = append(absent, arn)
		}
		for id, registrations := range groups[arn] {
			found[id] = append(found[id], registrations...)
		}
	}
	return found, absent, nil
}

func (r *Region) readTargets(ctx context.Context, groupARNs []string) (map[string]map[string][]model.Registration, error) {
	groups := map[string]map[string][]model.Registration{}
	for _, arn := range groupARNs {
		reply, err := r.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
		switch {
		case HasCode(err, targetGroupNotFound):
			continue
		case err != nil:
			return nil, err
		case reply.TargetHealthDescriptions == nil:
			return nil, unanswered("ELB DescribeTargetHealth")
		}
		groups[arn] = map[string][]model.Registration{}
		for _, described := range reply.TargetHealthDescriptions {
			if described.Target == nil || described.TargetHealth == nil {
				return nil, unanswered("ELB DescribeTargetHealth")
			}
			if id, health := aws.ToString(described.Target.Id), described.TargetHealth; health.Reason != types.TargetHealthReasonEnumNotRegistered {
				groups[arn][id] = append(groups[arn][id], model.Registration{
					Group: arn, Port: number(described.Target.Port), Draining: strings.HasSuffix(string(health.State), "draining"),
					Unwell: health.State == types.TargetHealthStateEnumInitial || health.State == types.TargetHealthStateEnumUnhealthy,
				})
			}
		}
	}
	return groups, nil
}

// Deregister takes instances out of target groups, and returns each one's error. The delay starts then.
func (r *Region) Deregister(ctx context.Context, of map[string][]model.Registration) map[string]error {
	errs := byTargetGroup(of, func(group string, targets []types.TargetDescription) error {
		return errOf(r.elb.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &group, Targets: targets}))
	})
	for id, err := range errs {
		if HasCode(err, "InvalidTarget") {
			errs[id] = model.Pendingf(model.TargetsDraining, "ELB does not know %s as a target, as happens once an instance has gone", id).Err()
		}
	}
	return errs
}

// Register puts instances back, and returns each one's error.
func (r *Region) Register(ctx context.Context, of map[string][]model.Registration) map[string]error {
	return byTargetGroup(of, func(group string, targets []types.TargetDescription) error {
		return errOf(r.elb.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: targets}))
	})
}

// byTargetGroup passes over the registrations that somebody else had ended, and the groups that have gone.
func byTargetGroup(of map[string][]model.Registration, call func(group string, targets []types.TargetDescription) error) map[string]error {
	groups := map[string]map[string][]types.TargetDescription{}
	for id, registrations := range of {
		for _, registration := range registrations {
			if registration.Draining {
				continue
			}
			if groups[registration.Group] == nil {
				groups[registration.Group] = map[string][]types.TargetDescription{}
			}
			groups[registration.Group][id] = append(groups[registration.Group][id], types.TargetDescription{Id: &id, Port: count(registration.Port)})
		}
	}
	errs := map[string]error{}
	for group, members := range groups {
		for id, err := range inGroups(slices.Sorted(maps.Keys(members)), targetsPerCall, func(ids []string) error {
			return call(group, slices.Concat(convert(ids, func(id string) []types.TargetDescription { return members[id] })...))
		}) {
			if err != nil && !HasCode(err, targetGroupNotFound) {
				errs[id] = err
			}
		}
	}
	return errs
}
