package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const targetsPerCall = 100

type targetGroup struct{ arn, vpcID string }

// TargetGroups returns the ARNs of the target groups that can send traffic to the instances of a VPC, or with "" of any.
func (r *Region) TargetGroups(ctx context.Context, vpcID string, since time.Time) ([]string, error) {
	groups, _, err := r.targetGroups.Since(ctx, since)
	return inVPC(groups, vpcID), err
}

func inVPC(groups []targetGroup, vpcID string) (ids []string) {
	for _, group := range groups {
		if group.vpcID == vpcID || vpcID == "" {
			ids = append(ids, group.arn)
		}
	}
	return ids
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
			if group.TargetType == types.TargetTypeEnumInstance || group.TargetType == types.TargetTypeEnumIp {
				groups = append(groups, targetGroup{aws.ToString(group.TargetGroupArn), aws.ToString(group.VpcId)})
			}
		}
		return page.NextMarker, nil
	})
	return groups, err
}

// Registrations returns what some target groups list, by instance id or address, and the groups that ELB says do not exist.
func (r *Region) Registrations(ctx context.Context, groupARNs []string, since time.Time) (found map[string][]observed.Registration, absent []string, err error) {
	groups, err := r.targets.Since(ctx, groupARNs, since)
	if err != nil {
		return nil, nil, err
	}
	found = map[string][]observed.Registration{}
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

func (r *Region) readTargets(ctx context.Context, groupARNs []string) (map[string]map[string][]observed.Registration, error) {
	groups := map[string]map[string][]observed.Registration{}
	for _, arn := range groupARNs {
		read := r.readTargetGroup
		if strings.HasPrefix(arn, observed.ClassicPrefix) {
			read = r.readClassicBalancer
		}
		targets, err := read(ctx, arn)
		if isGroupMissing(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		groups[arn] = targets
	}
	return groups, nil
}

func isGroupMissing(err error) bool {
	return HasCode(err, "TargetGroupNotFound", "LoadBalancerNotFound")
}

func (r *Region) readTargetGroup(ctx context.Context, arn string) (map[string][]observed.Registration, error) {
	reply, err := r.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
	if err != nil {
		return nil, err
	}
	if reply.TargetHealthDescriptions == nil {
		return nil, unanswered("ELB DescribeTargetHealth")
	}
	targets := map[string][]observed.Registration{}
	for _, described := range reply.TargetHealthDescriptions {
		if described.Target == nil || described.TargetHealth == nil {
			return nil, unanswered("ELB DescribeTargetHealth")
		}
		if described.TargetHealth.Reason == types.TargetHealthReasonEnumNotRegistered {
			continue
		}
		// A target in unhealthy.draining is still registered, and gets traffic again if it recovers.
		id, state := aws.ToString(described.Target.Id), described.TargetHealth.State
		registration := observed.Registration{
			Group: arn, Port: number(described.Target.Port), Draining: state == types.TargetHealthStateEnumDraining,
			Unwell: state == types.TargetHealthStateEnumInitial || strings.HasPrefix(string(state), "unhealthy"),
		}
		if !config.IsInstanceID(id) {
			registration.Address = id
		}
		targets[id] = append(targets[id], registration)
	}
	return targets, nil
}

// Deregister takes instances out of target groups, and returns each one's error. The delay starts then.
func (r *Region) Deregister(ctx context.Context, of map[string][]observed.Registration) map[string]error {
	errs := byTargetGroup(of, func(group string, targets []types.TargetDescription) error {
		if name, isClassic := strings.CutPrefix(group, observed.ClassicPrefix); isClassic {
			return r.deregisterClassic(ctx, name, targets)
		}
		return errOf(r.elb.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &group, Targets: targets}))
	})
	for id, err := range errs {
		if HasCode(err, "InvalidTarget", "InvalidInstance") {
			errs[id] = core.Pendingf(core.TargetsDraining, "ELB does not know %s as a target, as happens once an instance has gone", id).Err()
		}
	}
	return errs
}

// Register puts instances back, and returns each one's error.
func (r *Region) Register(ctx context.Context, of map[string][]observed.Registration) map[string]error {
	return byTargetGroup(of, func(group string, targets []types.TargetDescription) error {
		if name, isClassic := strings.CutPrefix(group, observed.ClassicPrefix); isClassic {
			return r.registerClassic(ctx, name, targets)
		}
		return errOf(r.elb.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: targets}))
	})
}

// byTargetGroup passes over the registrations that are somebody else's to end, and the groups that have gone.
func byTargetGroup(of map[string][]observed.Registration, call func(group string, targets []types.TargetDescription) error) map[string]error {
	groups := map[string]map[string][]types.TargetDescription{}
	for id, registrations := range of {
		for _, registration := range registrations {
			if !registration.Ours() {
				continue
			}
			if groups[registration.Group] == nil {
				groups[registration.Group] = map[string][]types.TargetDescription{}
			}
			target := types.TargetDescription{Id: new(cmp.Or(registration.Address, id)), Port: count(registration.Port)}
			groups[registration.Group][id] = append(groups[registration.Group][id], target)
		}
	}
	errs := map[string]error{}
	for group, members := range groups {
		for id, err := range inGroups(slices.Sorted(maps.Keys(members)), targetsPerCall, func(ids []string) error {
			return call(group, slices.Concat(convert(ids, func(id string) []types.TargetDescription { return members[id] })...))
		}) {
			if err != nil && !isGroupMissing(err) {
				errs[id] = err
			}
		}
	}
	return errs
}
