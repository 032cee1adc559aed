package cloud

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/interlock-ops/interlock/internal/core"
)

// job is what one statement or more of the shipped IAM policy are for.
type job struct {
	name     string
	optional bool
	grants   []grant
}

// grant is some actions of one service, and a resource that stands for those they are used on. That is any if empty.
type grant struct {
	service, actions, resource string
}

// jobs leaves out iam:PassRole, since only a spec says which roles are passed.
func jobs(partition, region, account, queue string) []job {
	own := func(service, resource string) string {
		return arn.ARN{Partition: partition, Service: service, Region: region, AccountID: account, Resource: resource}.String()
	}
	all := []job{
		{name: "gates and drains", grants: []grant{
			{"ec2", "DescribeInstances DescribeInstanceStatus DescribeSpotFleetRequests DescribeFleets DescribeSubnets DescribeRouteTables " +
				"DescribeNatGateways DescribeTransitGatewayAttachments DescribeVpcEndpoints TerminateInstances", ""},
			{"autoscaling", "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLifecycleHooks RecordLifecycleActionHeartbeat CompleteLifecycleAction", ""},
			{"elasticloadbalancing", "DescribeTargetGroups DescribeTargetHealth DeregisterTargets RegisterTargets " +
				"DescribeLoadBalancers DescribeInstanceHealth DeregisterInstancesFromLoadBalancer RegisterInstancesWithLoadBalancer", ""},
			{"ecs", "ListClusters ListContainerInstances DescribeContainerInstances UpdateContainerInstancesState " +
				"ListTasks DescribeTasks GetTaskProtection ListServices DescribeServices", ""},
			{"ssm", "DescribeInstanceInformation ListCommands ListCommandInvocations GetCommandInvocation CancelCommand", ""},
			{"ssm", "SendCommand", own("ec2", "instance/i-0")},
		}},
		{name: "checks of alarms", optional: true, grants: []grant{{"cloudwatch", "DescribeAlarms", ""}}},
		{name: "fleets", optional: true, grants: []grant{
			{"ec2", "RequestSpotFleet ModifySpotFleetRequest CancelSpotFleetRequests DescribeSpotFleetInstances DescribeSpotFleetRequestHistory " +
				"CreateFleet ModifyFleet DeleteFleets DescribeFleetInstances DescribeFleetHistory RunInstances CreateTags DescribeInstanceTypes " +
				"DescribeLaunchTemplates DescribeLaunchTemplateVersions CreateLaunchTemplate DeleteLaunchTemplate", ""},
			{"ssm", "GetParameter", "arn:" + partition + ":ssm:" + region + "::parameter/aws/service/image"},
			{"sqs", "GetQueueAttributes", ""},
			{"cloudwatch", "GetMetricData", ""},
		}},
		{name: "rolls", optional: true, grants: []grant{
			{"autoscaling", "DescribeInstanceRefreshes DescribeScalingActivities CreateOrUpdateTags DeleteTags SuspendProcesses ResumeProcesses " +
				"UpdateAutoScalingGroup SetDesiredCapacity LaunchInstances TerminateInstanceInAutoScalingGroup", ""},
			{"ec2", "CreateFleet DescribeLaunchTemplateVersions", ""},
			{"ssm", "GetParameter", "arn:" + partition + ":ssm:" + region + "::parameter/aws/service/image"},
		}},
		{name: "migrations", optional: true, grants: []grant{
			{"ssm", "GetParameter GetParameters GetParametersByPath PutParameter", own("ssm", "parameter/interlock/migrations/scope")},
			{"ssm", "DescribeDocument", ""},
			{"ec2", "CreateSnapshot CreateSnapshots DescribeSnapshots DescribeVolumes", ""},
		}},
		{name: "migrations in ECS tasks", optional: true, grants: []grant{
			{"ecs", "RunTask StopTask DescribeTaskDefinition RegisterTaskDefinition TagResource", ""},
			{"logs", "GetLogEvents", own("logs", "log-group:group:log-stream:stream")},
		}},
		{name: "deploys", optional: true, grants: []grant{
			{"ecs", "DescribeTaskDefinition RegisterTaskDefinition TagResource UpdateService StopTask DeregisterContainerInstance", ""},
			{"ecs", "ListServiceDeployments DescribeServiceDeployments DescribeServiceRevisions StopServiceDeployment", ""},
			{"elasticloadbalancing", "DescribeTargetGroupAttributes", ""},
		}},
	}
	if parsed, err := url.Parse(queue); queue != "" && err == nil {
		holder, name, _ := strings.Cut(strings.Trim(parsed.Path, "/"), "/")
		resource := arn.ARN{Partition: partition, Service: "sqs", Region: region, AccountID: holder, Resource: name}
		all = append(all, job{name: "the interruption queue", grants: []grant{{"sqs", "ReceiveMessage DeleteMessage GetQueueAttributes", resource.String()}}})
	}
	return all
}

// Access has IAM's policy simulator say what an identity may do, which tries nothing. The queue, if any, is in this region.
func (r *Region) Access(ctx context.Context, identity, queue string) (found []core.Access, err error) {
	principal, err := r.principal(ctx, identity)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs(principal.Partition, r.ec2.Options().Region, principal.AccountID, queue) {
		access := core.Access{Job: job.name, Optional: job.optional}
		for _, grant := range job.grants {
			var actions []string
			for action := range strings.FieldsSeq(grant.actions) {
				actions = append(actions, grant.service+":"+action)
			}
			missing, err := r.simulate(ctx, principal.String(), actions, grant.resource)
			if err != nil {
				return nil, err
			}
			access.Needed, access.Missing = append(access.Needed, actions...), append(access.Missing, missing...)
		}
		found = append(found, access)
	}
	return found, nil
}

// principal returns the user or the role behind an identity. A session's ARN lacks its role's path.
func (r *Region) principal(ctx context.Context, identity string) (arn.ARN, error) {
	parsed, err := arn.Parse(identity)
	session, assumed := strings.CutPrefix(parsed.Resource, "assumed-role/")
	if err != nil || !assumed {
		return parsed, err
	}
	name, _, _ := strings.Cut(session, "/")
	reply, err := r.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return parsed, err
	}
	if reply.Role == nil {
		return parsed, unanswered("IAM GetRole")
	}
	return arn.Parse(aws.ToString(reply.Role.Arn))
}

// simulate returns the actions that the simulator does not say are allowed.
func (r *Region) simulate(ctx context.Context, principal string, actions []string, resource string) (missing []string, err error) {
	// The shipped policy allows some actions only on instances with such a tag.
	managed := requestContext(r.ec2.Options().Region, map[string]string{"interlock:managed": "true"})
	input := &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &principal, ActionNames: actions, ContextEntries: managed}
	if resource != "" {
		input.ResourceArns = []string{resource}
	}
	results, err := all(ctx, iam.NewSimulatePrincipalPolicyPaginator(r.iam, input),
		func(page *iam.SimulatePrincipalPolicyOutput) []types.EvaluationResult { return page.EvaluationResults })
	return slices.DeleteFunc(slices.Clone(actions), func(action string) bool {
		return slices.ContainsFunc(results, func(result types.EvaluationResult) bool {
			return strings.EqualFold(aws.ToString(result.EvalActionName), action) && result.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed
		})
	}), err
}
