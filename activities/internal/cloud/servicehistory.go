package cloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// DeploymentHistory returns a service's latest deployments, oldest first.
func (c *Cluster) DeploymentHistory(ctx context.Context, service string) ([]observed.PastDeployment, error) {
	const latest = 100
	listed, err := c.listDeployments(ctx, service)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	if len(listed) > latest {
		listed = listed[len(listed)-latest:]
	} else {
		expired, err := c.expiredBefore(ctx, listed[0])
		if err != nil {
			return nil, err
		}
		listed = append(expired, listed...)
	}
	revisions := convert(listed, func(d types.ServiceDeploymentBrief) string { return aws.ToString(d.TargetServiceRevisionArn) })
	definitions, err := c.definitionsOf(ctx, revisions)
	if err != nil {
		return nil, err
	}
	return convert(listed, func(d types.ServiceDeploymentBrief) observed.PastDeployment {
		definition := definitions[aws.ToString(d.TargetServiceRevisionArn)]
		return observed.PastDeployment{TaskDefinition: definition, Status: string(d.Status), Created: aws.ToTime(d.CreatedAt)}
	}), nil
}

// listDeployments reads every page, since ECS documents no order.
func (c *Cluster) listDeployments(ctx context.Context, service string) (listed []types.ServiceDeploymentBrief, err error) {
	input := &ecs.ListServiceDeploymentsInput{Cluster: &c.name, Service: &service, MaxResults: aws.Int32(ecsLargeBatch)}
	err = follow(func(token *string) (*string, error) {
		input.NextToken = token
		page, err := c.ecs.ListServiceDeployments(ctx, input)
		if err != nil {
			return nil, err
		}
		if page.ServiceDeployments == nil {
			return nil, unanswered("ECS ListServiceDeployments")
		}
		listed = append(listed, page.ServiceDeployments...)
		return page.NextToken, nil
	})
	slices.SortStableFunc(listed, func(a, b types.ServiceDeploymentBrief) int {
		return aws.ToTime(a.CreatedAt).Compare(aws.ToTime(b.CreatedAt))
	})
	return listed, err
}

// expiredBefore stands in for the deployment before the oldest that ECS still lists, if that started from one revision alone.
func (c *Cluster) expiredBefore(ctx context.Context, oldest types.ServiceDeploymentBrief) ([]types.ServiceDeploymentBrief, error) {
	described, err := c.describeDeployment(ctx, aws.ToString(oldest.ServiceDeploymentArn))
	if err != nil || len(described.SourceServiceRevisions) != 1 {
		return nil, err
	}
	source := described.SourceServiceRevisions[0].Arn
	return []types.ServiceDeploymentBrief{{TargetServiceRevisionArn: source, Status: observed.DeploymentSuccessful}}, nil
}

// definitionsOf returns the task definitions of service revisions. ECS describes none from before October 2024.
func (c *Cluster) definitionsOf(ctx context.Context, revisionARNs []string) (map[string]string, error) {
	const perCall = 20
	definitions := map[string]string{}
	slices.Sort(revisionARNs)
	for chunk := range slices.Chunk(slices.Compact(revisionARNs), perCall) {
		reply, err := c.ecs.DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: chunk})
		if err != nil {
			return nil, err
		}
		if len(reply.ServiceRevisions)+missing(reply.Failures) < len(chunk) {
			return nil, unanswered("ECS DescribeServiceRevisions")
		}
		for _, revision := range reply.ServiceRevisions {
			definitions[aws.ToString(revision.ServiceRevisionArn)] = aws.ToString(revision.TaskDefinition)
		}
	}
	return definitions, nil
}
