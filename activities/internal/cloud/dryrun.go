package cloud

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// dryRunPassed is the error code with which EC2 says that a dry run would have been allowed.
const dryRunPassed = "DryRunOperation"

// The prefixes of the condition keys that hold an instance's tags.
const (
	ec2TagKey    = "ec2:ResourceTag/"
	ssmTagKey    = "ssm:resourceTag/"
	globalTagKey = "aws:ResourceTag/"
)

// The remedies for the actions that the shipped policy limits by tag.
const (
	terminateRemedy = "With the default CloudFormation template, tag the instance interlock:managed=true, or set the parameter AnyInstance to true. " +
		"Otherwise fix the worker's credentials, or grant it ec2:TerminateInstances."
	groupRemedy = "With the default CloudFormation template, tag the Auto Scaling group interlock:managed=true, or set the parameter AnyInstance to true. " +
		"Otherwise fix the worker's credentials, or grant it that action."
	commandsRemedy = "With the default CloudFormation template, tag the instance interlock:commands=true, or set the parameter AnyInstance to true. " +
		"Otherwise fix the worker's credentials, or grant it ssm:SendCommand."
)

func deniedRemedy(call string) string {
	switch call {
	case "EC2 TerminateInstances":
		return terminateRemedy
	case "Auto Scaling CreateOrUpdateTags", "Auto Scaling TerminateInstanceInAutoScalingGroup":
		return groupRemedy
	case "SSM SendCommand":
		return commandsRemedy
	}
	return "Fix the worker's credentials, or grant it that action."
}

// MayTerminate asks EC2, in a dry run, whether the worker may terminate instances. It returns each one's error.
func (r *Region) MayTerminate(ctx context.Context, ids []string) map[string]error {
	const perCall = 100
	errs := inGroups(ids, perCall, func(ids []string) error {
		_, err := r.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids, DryRun: aws.Bool(true)})
		switch {
		case HasCode(err, dryRunPassed):
			return nil
		case err == nil:
			return unanswered("EC2 TerminateInstances, as a dry run")
		}
		return err
	})
	for id, err := range errs {
		switch {
		case HasCode(err, instanceNotFound):
			errs[id] = core.Pendingf(core.InstanceNotListed, "EC2 does not know %s", id).Err()
		case HasCode(err, "UnauthorizedOperation"):
			errs[id] = core.Blockedf(core.AccessDenied, "the worker is not allowed to terminate %s", id).WithRemedy(terminateRemedy).Err()
		}
	}
	return errs
}

// Principal returns the worker's user or role.
func (r *Region) Principal(ctx context.Context) (arn.ARN, error) {
	identity, err := r.Identity(ctx)
	if err != nil {
		return arn.ARN{}, err
	}
	return r.principal(ctx, identity)
}

// MaySendCommands asks IAM's policy simulator, since SSM has no dry run. It is Blocked only
// if no statement allows the call although the simulator had every key that it needed.
func (r *Region) MaySendCommands(ctx context.Context, principal arn.ARN, instance observed.Instance) (core.Verdict, error) {
	region := r.ec2.Options().Region
	resource := arn.ARN{Partition: principal.Partition, Service: "ec2", Region: region, AccountID: principal.AccountID, Resource: "instance/" + instance.ID}
	reply, err := r.iam.SimulatePrincipalPolicy(ctx, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: aws.String(principal.String()), ActionNames: []string{"ssm:SendCommand"}, ResourceArns: []string{resource.String()},
		ContextEntries: requestContext(region, instance.Tags),
	})
	if err != nil {
		return core.Verdict{}, err
	}
	if len(reply.EvaluationResults) == 0 {
		return core.Verdict{}, unanswered("IAM SimulatePrincipalPolicy")
	}
	if surelyDenied(reply.EvaluationResults[0]) {
		return core.Blockedf(core.AccessDenied, "the worker is not allowed to run commands on %s", instance.ID).WithRemedy(commandsRemedy), nil
	}
	return core.Metf("IAM's policy simulator does not rule out commands on %s", instance.ID), nil
}

func surelyDenied(result types.EvaluationResult) bool {
	// The simulator denies for any service control policy that has a condition, whether or not that holds.
	byOrganization := result.OrganizationsDecisionDetail != nil && !result.OrganizationsDecisionDetail.AllowedByOrganizations
	missing := slices.Clone(result.MissingContextValues)
	for _, specific := range result.ResourceSpecificResults {
		missing = append(missing, specific.MissingContextValues...)
	}
	unsure := slices.ContainsFunc(missing, mayBeInRequest)
	return result.EvalDecision != types.PolicyEvaluationDecisionTypeAllowed && !byOrganization && !unsure
}

// mayBeInRequest reports whether a real SendCommand may have a key that the simulator was not given.
// It has no other service's keys, and a tag that was not given is one that the instance lacks.
func mayBeInRequest(key string) bool {
	service, name, _ := strings.Cut(strings.ToLower(key), ":")
	return (service == "aws" || service == "ssm") && !strings.HasPrefix(name, "resourcetag/")
}

// requestContext has the condition keys of a call about an instance with these tags.
func requestContext(region string, tags map[string]string) []types.ContextEntry {
	entry := func(key, value string) types.ContextEntry {
		return types.ContextEntry{ContextKeyName: &key, ContextKeyType: types.ContextKeyTypeEnumString, ContextKeyValues: []string{value}}
	}
	entries := []types.ContextEntry{entry("aws:RequestedRegion", region)}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		for _, prefix := range []string{ec2TagKey, ssmTagKey, globalTagKey} {
			entries = append(entries, entry(prefix+key, tags[key]))
		}
	}
	return entries
}
