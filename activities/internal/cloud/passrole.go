package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/interlock-ops/interlock/internal/core"
)

// UnpassableRoles returns the ARNs of the roles that the worker may not pass to a service, such as
// ecs-tasks.amazonaws.com. It asks IAM's policy simulator, which tries nothing. A role that is given
// by name is taken to be in the worker's account. An error means that it is not known.
func (r *Region) UnpassableRoles(ctx context.Context, roles []string, service string) (denied []string, err error) {
	if r.dryRun && len(roles) > 0 {
		return nil, core.Pendingf(core.DryRun, "a dry run's role may pass none, so they are not checked").Err()
	}
	if len(roles) == 0 {
		return nil, nil
	}
	identity, err := r.Identity(ctx)
	if err != nil {
		return nil, err
	}
	principal, err := r.principal(ctx, identity)
	if err != nil {
		return nil, err
	}
	for _, role := range roles {
		if !arn.IsARN(role) {
			role = arn.ARN{Partition: principal.Partition, Service: "iam", AccountID: principal.AccountID, Resource: "role/" + role}.String()
		}
		allowed, err := r.mayPass(ctx, principal.String(), role, service)
		if err != nil {
			return nil, err
		}
		if !allowed {
			denied = append(denied, role)
		}
	}
	return denied, nil
}

func (r *Region) mayPass(ctx context.Context, principal, role, service string) (bool, error) {
	entry := func(key, value string) types.ContextEntry {
		return types.ContextEntry{ContextKeyName: &key, ContextKeyType: types.ContextKeyTypeEnumString, ContextKeyValues: []string{value}}
	}
	reply, err := r.iam.SimulatePrincipalPolicy(ctx, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: &principal,
		ActionNames:     []string{"iam:PassRole"},
		ResourceArns:    []string{role},
		ContextEntries:  []types.ContextEntry{entry("iam:PassedToService", service), entry("aws:RequestedRegion", r.ec2.Options().Region)},
	})
	if err != nil {
		return false, err
	}
	if len(reply.EvaluationResults) == 0 {
		return false, unanswered("IAM SimulatePrincipalPolicy")
	}
	return reply.EvaluationResults[0].EvalDecision == types.PolicyEvaluationDecisionTypeAllowed, nil
}
