package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/model"
)

// defaultStopTimeout is the agent's, unless a host sets ECS_CONTAINER_STOP_TIMEOUT, which no call shows.
const defaultStopTimeout = 30 * time.Second

// taskDefinition returns nil if ECS says that there is none.
func (r *Region) taskDefinition(ctx context.Context, name string) (*ecs.DescribeTaskDefinitionOutput, error) {
	reply, err := r.ecs.DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags}})
	switch {
	case hasMessage(err, "Unable to describe task definition"):
		return nil, nil
	case err == nil && reply.TaskDefinition == nil:
		return nil, unanswered("ECS DescribeTaskDefinition")
	}
	return reply, err
}

// inUse is taskDefinition for one that a service or a task has, and that must exist.
func (r *Region) inUse(ctx context.Context, arn string) (*ecs.DescribeTaskDefinitionOutput, error) {
	reply, err := r.taskDefinition(ctx, arn)
	if err == nil && reply == nil {
		err = unanswered("ECS DescribeTaskDefinition")
	}
	return reply, err
}

// revision reads a task definition once, since none ever changes.
func (r *Region) revision(ctx context.Context, arn string) (revision model.Revision, err error) {
	if known, found := r.revisions.Load(arn); found {
		return known.(model.Revision), nil
	}
	reply, err := r.inUse(ctx, arn)
	if err != nil {
		return revision, err
	}
	containers := reply.TaskDefinition.ContainerDefinitions
	// Containers that depend on each other stop in turn.
	inTurn := slices.ContainsFunc(containers, func(c types.ContainerDefinition) bool { return len(c.DependsOn)+len(c.Links)+len(c.VolumesFrom) > 0 })
	for _, container := range containers {
		timeout := defaultStopTimeout
		if container.StopTimeout != nil {
			timeout = time.Duration(*container.StopTimeout) * time.Second
		}
		if inTurn {
			timeout += revision.StopTimeout
		}
		revision.StopTimeout = max(revision.StopTimeout, timeout)
		// Only essential containers count towards a task's health.
		revision.HealthChecked = revision.HealthChecked || container.HealthCheck != nil && (container.Essential == nil || *container.Essential)
	}
	r.revisions.Store(arn, revision)
	return revision, nil
}

// ResolveRevision returns the ARN of an active task definition.
func (r *Region) ResolveRevision(ctx context.Context, name string) (arn string, err error) {
	reply, err := r.taskDefinition(ctx, name)
	if err != nil {
		return "", err
	}
	if reply == nil || reply.TaskDefinition.Status != types.TaskDefinitionStatusActive {
		return "", model.Blockedf(model.InvalidRevision, "there is no active task definition %s", name).WithRemedy("Check the spec's `taskDefinition`.").Err()
	}
	return aws.ToString(reply.TaskDefinition.TaskDefinitionArn), nil
}

// RegisterImage returns a revision that is the current one with another image in one container.
func (r *Region) RegisterImage(ctx context.Context, current, container, image string) (arn string, err error) {
	base, err := r.inUse(ctx, current)
	if err != nil {
		return "", err
	}
	containers := base.TaskDefinition.ContainerDefinitions
	names := convert(containers, func(c types.ContainerDefinition) string { return aws.ToString(c.Name) })
	i := slices.Index(names, container)
	if i < 0 {
		return "", model.Blockedf(model.InvalidRevision, "%s has no container %.60q, only %s", current, container, model.Some(names)).WithRemedy("Check the spec's `container`.").Err()
	}
	if aws.ToString(containers[i].Image) == image {
		return current, nil
	}
	containers[i].Image = &image
	// The request has the same fields as the description, less those that ECS sets.
	definition, err := json.Marshal(struct {
		*types.TaskDefinition
		Tags []types.Tag
	}{base.TaskDefinition, slices.DeleteFunc(base.Tags, func(tag types.Tag) bool { return strings.HasPrefix(aws.ToString(tag.Key), "aws:") })})
	if err != nil {
		return "", err
	}
	return r.RegisterRevision(ctx, current, definition)
}

// RegisterRevision returns a revision of a definition. There is no client token, so a tag shows whether the
// current one, or the family's latest, is that already.
func (r *Region) RegisterRevision(ctx context.Context, current string, definition json.RawMessage) (arn string, err error) {
	var input ecs.RegisterTaskDefinitionInput
	if err := json.Unmarshal(definition, &input); err != nil {
		return "", fmt.Errorf("read the task definition: %w", err)
	}
	// Other tools copy a revision's tags to the next, so the tag says which revision it is for.
	hash := func(revision int32) string { return fmt.Sprint(model.Digest(definition), ":", revision) }
	isHash := func(tag types.Tag) bool { return aws.ToString(tag.Key) == model.TagHash }
	var latest int32
	for _, name := range []string{current, aws.ToString(input.Family)} {
		known, err := r.taskDefinition(ctx, name)
		if err != nil {
			return "", err
		}
		if latest = 0; known == nil {
			continue
		}
		latest = known.TaskDefinition.Revision
		if slices.ContainsFunc(known.Tags, func(tag types.Tag) bool { return isHash(tag) && aws.ToString(tag.Value) == hash(latest) }) {
			return aws.ToString(known.TaskDefinition.TaskDefinitionArn), nil
		}
	}
	input.Tags = append(slices.DeleteFunc(input.Tags, isHash), types.Tag{Key: aws.String(model.TagHash), Value: aws.String(hash(latest + 1))})
	reply, err := r.ecs.RegisterTaskDefinition(ctx, &input)
	if err != nil {
		return "", err
	}
	if reply.TaskDefinition == nil {
		return "", unanswered("ECS RegisterTaskDefinition")
	}
	return aws.ToString(reply.TaskDefinition.TaskDefinitionArn), nil
}
