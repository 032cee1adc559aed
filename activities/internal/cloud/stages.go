package cloud

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// isStaged reports whether a service's deployments do more than replace its tasks.
func isStaged(terms *types.DeploymentConfiguration) bool {
	if terms == nil {
		return false
	}
	rolling := terms.Strategy == "" || terms.Strategy == types.DeploymentStrategyRolling
	alarmed := terms.Alarms != nil && terms.Alarms.Enable
	return !rolling || alarmed || aws.ToInt32(terms.BakeTimeInMinutes) > 0 || len(terms.LifecycleHooks) > 0
}

// Stage returns how far a service's open deployment has got, or nil if it has none.
// The service's own currentServiceDeployment may still name the last one, so it is not used.
func (c *Cluster) Stage(ctx context.Context, service string) (*observed.Stage, error) {
	listed, err := c.ecs.ListServiceDeployments(ctx, &ecs.ListServiceDeploymentsInput{
		Cluster: &c.name, Service: &service,
		Status: []types.ServiceDeploymentStatus{
			types.ServiceDeploymentStatusPending, types.ServiceDeploymentStatusInProgress,
			types.ServiceDeploymentStatusRollbackRequested, types.ServiceDeploymentStatusRollbackInProgress,
		},
	})
	switch {
	case err != nil:
		return nil, err
	case listed.ServiceDeployments == nil:
		return nil, unanswered("ECS ListServiceDeployments")
	case len(listed.ServiceDeployments) == 0:
		return nil, nil
	}
	newest := listed.ServiceDeployments[0]
	for _, brief := range listed.ServiceDeployments {
		if aws.ToTime(brief.CreatedAt).After(aws.ToTime(newest.CreatedAt)) {
			newest = brief
		}
	}
	described, err := c.describeDeployment(ctx, aws.ToString(newest.ServiceDeploymentArn))
	if err != nil {
		return nil, err
	}
	return stageOf(described), nil
}

func (c *Cluster) describeDeployment(ctx context.Context, arn string) (types.ServiceDeployment, error) {
	reply, err := c.ecs.DescribeServiceDeployments(ctx, &ecs.DescribeServiceDeploymentsInput{ServiceDeploymentArns: []string{arn}})
	if err != nil {
		return types.ServiceDeployment{}, err
	}
	if len(reply.ServiceDeployments) == 0 {
		return types.ServiceDeployment{}, unanswered("ECS DescribeServiceDeployments")
	}
	return reply.ServiceDeployments[0], nil
}

func stageOf(deployment types.ServiceDeployment) *observed.Stage {
	stage := &observed.Stage{
		DeploymentARN: aws.ToString(deployment.ServiceDeploymentArn),
		Name:          cmp.Or(string(deployment.LifecycleStage), string(deployment.Status)),
		RollingBack:   deployment.Status == types.ServiceDeploymentStatusRollbackRequested || deployment.Status == types.ServiceDeploymentStatusRollbackInProgress,
	}
	terms := cmp.Or(deployment.DeploymentConfiguration, &types.DeploymentConfiguration{})
	switch deployment.LifecycleStage {
	case types.ServiceDeploymentLifecycleStageBakeTime:
		stage.Bakes, stage.Length = true, minutes(terms.BakeTimeInMinutes, 0)
	case types.ServiceDeploymentLifecycleStageProductionTrafficShift:
		stage.Bakes, stage.Length = true, shiftTime(terms)
	default:
	}
	for _, hook := range deployment.LifecycleHookDetails {
		open := hook.Status == types.DeploymentLifecycleHookStatusAwaitingAction || hook.Status == types.DeploymentLifecycleHookStatusInProgress
		expires := aws.ToTime(hook.ExpiresAt).UTC()
		if open && expires.After(stage.HookExpires) {
			stage.Hook, stage.HookExpires = aws.ToString(hook.HookId), expires
		}
	}
	return stage
}

// shiftTime is how long a strategy bakes between its steps, all told. The defaults are ECS's.
func shiftTime(terms *types.DeploymentConfiguration) time.Duration {
	switch terms.Strategy {
	case types.DeploymentStrategyCanary:
		canary := cmp.Or(terms.CanaryConfiguration, &types.CanaryConfiguration{})
		return minutes(canary.CanaryBakeTimeInMinutes, 10)
	case types.DeploymentStrategyLinear:
		linear := cmp.Or(terms.LinearConfiguration, &types.LinearConfiguration{})
		steps := math.Ceil(100 / cmp.Or(aws.ToFloat64(linear.StepPercent), 10))
		return time.Duration(steps-1) * minutes(linear.StepBakeTimeInMinutes, 6)
	default:
		return 0
	}
}

func minutes(stated *int32, byDefault int32) time.Duration {
	return time.Duration(*cmp.Or(stated, &byDefault)) * time.Minute
}

// RollBack has ECS stop an open deployment, and shift the traffic back at once.
func (c *Cluster) RollBack(ctx context.Context, deploymentARN string) error {
	reply, err := c.ecs.StopServiceDeployment(ctx, &ecs.StopServiceDeploymentInput{
		ServiceDeploymentArn: &deploymentARN, StopType: types.StopServiceDeploymentStopTypeRollback,
	})
	switch {
	case HasCode(err, "ConflictException"):
		return core.Stalef("ECS has ended the deployment, or is rolling it back already").Err()
	case err == nil && reply.ServiceDeploymentArn == nil:
		return unanswered("ECS StopServiceDeployment")
	}
	return err
}
