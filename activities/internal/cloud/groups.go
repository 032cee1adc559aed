package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Group returns an Auto Scaling group. One that does not exist wants nothing.
func (r *Region) Group(ctx context.Context, name string, since time.Time) (observed.Group, error) {
	groups, err := r.scalingGroups.Since(ctx, []string{name}, since)
	return groups[name], err
}

// Groups returns those of some groups that exist, by name.
func (r *Region) Groups(ctx context.Context, names []string, since time.Time) (map[string]observed.Group, error) {
	return r.scalingGroups.Since(ctx, names, since)
}

// GroupsTagged returns the groups that have a tag, by name.
func (r *Region) GroupsTagged(ctx context.Context, key string) (map[string]observed.Group, error) {
	tagged := []types.Filter{{Name: aws.String("tag-key"), Values: []string{key}}}
	return r.describeGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{Filters: tagged})
}

func (r *Region) readGroups(ctx context.Context, names []string) (map[string]observed.Group, error) {
	const perCall = 50
	groups := map[string]observed.Group{}
	for chunk := range slices.Chunk(names, perCall) {
		some, err := r.describeGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: chunk})
		if err != nil {
			return nil, err
		}
		maps.Copy(groups, some)
	}
	return groups, nil
}

func (r *Region) describeGroups(ctx context.Context, input autoscaling.DescribeAutoScalingGroupsInput) (map[string]observed.Group, error) {
	groups := map[string]observed.Group{}
	err := follow(func(token *string) (*string, error) {
		input.NextToken = token
		page, err := r.groups.DescribeAutoScalingGroups(ctx, &input)
		if err != nil {
			return nil, err
		}
		if page.AutoScalingGroups == nil {
			return nil, unanswered("Auto Scaling DescribeAutoScalingGroups")
		}
		for _, group := range convert(page.AutoScalingGroups, groupOf) {
			groups[group.Name] = group
		}
		return page.NextToken, nil
	})
	return groups, err
}

func groupOf(described types.AutoScalingGroup) observed.Group {
	group := observed.Group{
		Name:    aws.ToString(described.AutoScalingGroupName),
		Desired: number(described.DesiredCapacity), Min: number(described.MinSize), Max: number(described.MaxSize),
		Members: map[string]float64{}, Tags: map[string]string{},
		TargetGroups: described.TargetGroupARNs, Zones: described.AvailabilityZones,
		Weighted:        cmp.Or(aws.ToString(described.DesiredCapacityType), "units") != "units",
		ELBHealthChecks: strings.Contains(aws.ToString(described.HealthCheckType), "ELB"),
		WarmPool:        described.WarmPoolConfiguration != nil,
	}
	if described.Operator != nil {
		group.Operator = aws.ToString(described.Operator.Principal)
	}
	for _, name := range described.LoadBalancerNames {
		group.TargetGroups = append(group.TargetGroups, observed.ClassicPrefix+name)
	}
	for _, process := range described.SuspendedProcesses {
		group.Suspended = append(group.Suspended, aws.ToString(process.ProcessName))
	}
	for _, tag := range described.Tags {
		group.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	for _, member := range described.Instances {
		instance := observed.GroupInstance{
			ID: aws.ToString(member.InstanceId), Zone: aws.ToString(member.AvailabilityZone), State: string(member.LifecycleState),
			Source: sourceOf(member.LaunchConfigurationName, member.LaunchTemplate),
		}
		group.Instances = append(group.Instances, instance)
		if instance.InService() {
			group.Members[instance.ID] = memberWeight(member.WeightedCapacity)
		}
	}
	if described.MixedInstancesPolicy == nil {
		group.Sources = []observed.LaunchSource{sourceOf(described.LaunchConfigurationName, described.LaunchTemplate)}
	} else {
		addMixedPolicy(&group, *described.MixedInstancesPolicy)
	}
	return group
}

func memberWeight(text *string) float64 {
	weight, err := strconv.ParseFloat(aws.ToString(text), 64)
	if err != nil {
		return 1 // The group has no weights.
	}
	return weight
}

func sourceOf(configuration *string, template *types.LaunchTemplateSpecification) observed.LaunchSource {
	if template == nil {
		return observed.LaunchSource{Configuration: aws.ToString(configuration)}
	}
	return observed.LaunchSource{
		TemplateID: aws.ToString(template.LaunchTemplateId), TemplateName: aws.ToString(template.LaunchTemplateName), Version: aws.ToString(template.Version),
	}
}

func addMixedPolicy(group *observed.Group, policy types.MixedInstancesPolicy) {
	const allOnDemand = 100
	if split := policy.InstancesDistribution; split != nil {
		share := number(cmp.Or(split.OnDemandPercentageAboveBaseCapacity, aws.Int32(allOnDemand)))
		allSpot := share == 0 && number(split.OnDemandBaseCapacity) == 0
		group.MixesPurchases = share != allOnDemand && !allSpot
	}
	if policy.LaunchTemplate == nil {
		return
	}
	overrides := policy.LaunchTemplate.Overrides
	if len(overrides) == 0 {
		overrides = []types.LaunchTemplateOverrides{{}}
	}
	for _, override := range overrides {
		source := sourceOf(nil, cmp.Or(override.LaunchTemplateSpecification, policy.LaunchTemplate.LaunchTemplateSpecification))
		source.Image = aws.ToString(override.ImageId)
		if !slices.Contains(group.Sources, source) {
			group.Sources = append(group.Sources, source)
		}
		group.Weighted = group.Weighted || memberWeight(override.WeightedCapacity) != 1
	}
}

// ResolveSources returns what a group would launch now, with $Latest, $Default and SSM parameters looked up.
func (r *Region) ResolveSources(ctx context.Context, group observed.Group) ([]observed.LaunchSource, error) {
	sources, pinned := slices.Clone(group.Sources), map[string]string{}
	for i, source := range sources {
		named := ec2types.FleetLaunchTemplateSpecification{Version: &source.Version}
		switch {
		case source.TemplateID != "":
			named.LaunchTemplateId = &source.TemplateID
		case source.TemplateName != "":
			named.LaunchTemplateName = &source.TemplateName
		default:
			continue // A launch configuration never changes.
		}
		version, err := r.templateVersion(ctx, named)
		if err != nil {
			return nil, err
		}
		image := cmp.Or(source.Image, aws.ToString(version.LaunchTemplateData.ImageId))
		resolved, err := r.pinImage(ctx, pinned, image)
		if err != nil {
			return nil, err
		}
		sources[i] = observed.LaunchSource{
			TemplateID: aws.ToString(version.LaunchTemplateId), TemplateName: aws.ToString(version.LaunchTemplateName),
			Version: strconv.FormatInt(aws.ToInt64(version.VersionNumber), 10), Image: cmp.Or(resolved, image),
		}
	}
	return sources, nil
}

// ActiveRefresh returns the id of the group's instance refresh that is under way, or "".
func (r *Region) ActiveRefresh(ctx context.Context, group string) (string, error) {
	// The latest comes first, and a group runs one at a time.
	reply, err := r.groups.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &group, MaxRecords: aws.Int32(1)})
	switch {
	case err != nil:
		return "", err
	case reply.InstanceRefreshes == nil:
		return "", unanswered("Auto Scaling DescribeInstanceRefreshes")
	}
	over := []types.InstanceRefreshStatus{
		types.InstanceRefreshStatusSuccessful, types.InstanceRefreshStatusFailed, types.InstanceRefreshStatusCancelled,
		types.InstanceRefreshStatusRollbackSuccessful, types.InstanceRefreshStatusRollbackFailed,
	}
	for _, refresh := range reply.InstanceRefreshes {
		if !slices.Contains(over, refresh.Status) {
			return aws.ToString(refresh.InstanceRefreshId), nil
		}
	}
	return "", nil
}

// LaunchFailure returns what Auto Scaling says of the group's latest activity, if that failed.
func (r *Region) LaunchFailure(ctx context.Context, group string) (string, error) {
	reply, err := r.groups.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group, MaxRecords: aws.Int32(1)})
	if err != nil || len(reply.Activities) == 0 || reply.Activities[0].StatusCode != types.ScalingActivityStatusCodeFailed {
		return "", err
	}
	return core.OneLine(cmp.Or(aws.ToString(reply.Activities[0].StatusMessage), "it gives no reason")), nil
}
