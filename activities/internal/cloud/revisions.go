package cloud

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// storedDefinition is a task definition that ECS has, both as the SDK reads it and as ECS wrote it.
type storedDefinition struct {
	*types.TaskDefinition
	raw  json.RawMessage
	tags []ecsTag
}

func (d *storedDefinition) arn() string { return aws.ToString(d.TaskDefinitionArn) }

func storedFrom(call string, definition *types.TaskDefinition, body []byte) (*storedDefinition, error) {
	var reply struct {
		Definition json.RawMessage `json:"taskDefinition"`
		Tags       []ecsTag        `json:"tags"`
	}
	err := json.Unmarshal(body, &reply)
	if err != nil || definition == nil {
		return nil, unanswered(call)
	}
	return &storedDefinition{definition, reply.Definition, reply.Tags}, nil
}

// taskDefinition returns nil if ECS says that there is none.
func (r *Region) taskDefinition(ctx context.Context, name string) (*storedDefinition, error) {
	input := &ecs.DescribeTaskDefinitionInput{TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags}}
	var body []byte
	reply, err := r.ecs.DescribeTaskDefinition(ctx, input, ecs.WithAPIOptions(keepBody(&body)))
	if hasMessage(err, "Unable to describe task definition") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return storedFrom("ECS DescribeTaskDefinition", reply.TaskDefinition, body)
}

// inUse is taskDefinition for one that a service or a task has, and that must exist.
func (r *Region) inUse(ctx context.Context, arn string) (*storedDefinition, error) {
	stored, err := r.taskDefinition(ctx, arn)
	if err == nil && stored == nil {
		err = unanswered("ECS DescribeTaskDefinition")
	}
	return stored, err
}

// Definition returns the fields of a task definition that must exist, as a [Draft] has them.
func (r *Region) Definition(ctx context.Context, arn string) (json.RawMessage, error) {
	stored, err := r.inUse(ctx, arn)
	if err != nil {
		return nil, err
	}
	return stored.fields(), nil
}

// IsActive reports whether a task definition exists, and has not been deregistered.
func (r *Region) IsActive(ctx context.Context, arn string) (bool, error) {
	stored, err := r.taskDefinition(ctx, arn)
	return stored != nil && stored.Status == types.TaskDefinitionStatusActive, err
}

// revision reads a task definition once, since none ever changes.
func (r *Region) revision(ctx context.Context, arn string) (observed.Revision, error) {
	known, found := r.revisions.Load(arn)
	if found {
		return known.(observed.Revision), nil
	}
	stored, err := r.inUse(ctx, arn)
	if err != nil {
		return observed.Revision{}, err
	}
	revision := revisionOf(stored.ContainerDefinitions)
	r.revisions.Store(arn, revision)
	return revision, nil
}

func revisionOf(containers []types.ContainerDefinition) (revision observed.Revision) {
	// The agent makes the containers that log through FireLens depend on its router.
	revision.InTurn = slices.ContainsFunc(containers, func(c types.ContainerDefinition) bool {
		return len(c.DependsOn)+len(c.Links)+len(c.VolumesFrom) > 0 || c.FirelensConfiguration != nil
	})
	for _, container := range containers {
		timeout := time.Duration(aws.ToInt32(container.StopTimeout)) * time.Second
		switch {
		case timeout == 0:
			revision.Unstated++
		case revision.InTurn:
			revision.StopTimeout += timeout
		default:
			revision.StopTimeout = max(revision.StopTimeout, timeout)
		}
		// Only essential containers count towards a task's health.
		essential := container.Essential == nil || *container.Essential
		if essential && container.HealthCheck != nil {
			revision.HealthChecked = true
		}
	}
	return revision
}
