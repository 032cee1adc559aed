package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// RecordAbort tags a service with the deployment during which its operation was aborted, or with "" for none.
func (c *Cluster) RecordAbort(ctx context.Context, service observed.Service, deploymentID string) error {
	tags := []types.Tag{{Key: aws.String(observed.TagAborted), Value: &deploymentID}}
	return errOf(c.ecs.TagResource(ctx, &ecs.TagResourceInput{ResourceArn: &service.ARN, Tags: tags}))
}
