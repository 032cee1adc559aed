package cloud

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// RunTask makes one call, and returns the task's ARN. The claim's marker is the client token, so that
// a repeat starts no second task, and the task's startedBy, so that the task can be found.
func (r *Region) RunTask(ctx context.Context, launch TaskLaunch, claim migration.LedgerClaim, overrides config.TaskOverrides) (string, error) {
	container := types.ContainerOverride{Name: &claim.Task.Container, Command: overrides.Command}
	for _, name := range slices.Sorted(maps.Keys(overrides.Environment)) {
		variable := types.KeyValuePair{Name: &name, Value: aws.String(overrides.Environment[name])}
		container.Environment = append(container.Environment, variable)
	}
	input := launch.placement
	input.TaskDefinition, input.Count = &claim.Task.Definition, aws.Int32(1)
	input.ClientToken, input.StartedBy = &claim.Marker, &claim.Marker
	input.Overrides = &types.TaskOverride{ContainerOverrides: []types.ContainerOverride{container}}

	reply, err := r.Cluster(claim.Task.Cluster).ecs.RunTask(ctx, &input)
	switch {
	// That is no refusal: ECS has a task for this token.
	case HasCode(err, "ConflictException"):
		return "", unanswered("ECS RunTask")
	case err != nil:
		return "", err
	case len(reply.Tasks) > 0 && aws.ToString(reply.Tasks[0].TaskArn) != "":
		return *reply.Tasks[0].TaskArn, nil
	case len(reply.Tasks) == 0 && len(reply.Failures) > 0:
		return "", unplaced(reply.Failures[0])
	}
	return "", unanswered("ECS RunTask")
}

func unplaced(failure types.Failure) error {
	why := core.OneLine(aws.ToString(failure.Reason) + " " + aws.ToString(failure.Detail))
	return core.Pendingf(core.NoCapacity, "ECS could not place the task: %s", why).
		WithRemedy("Make room for one more task like the service's, and retry.").Err()
}

// FindTask returns the ARN of the task that a claim started, or "" if ECS lists none.
func (r *Region) FindTask(ctx context.Context, claim migration.LedgerClaim) (string, error) {
	c := r.Cluster(claim.Task.Cluster)
	family, _, _ := strings.Cut(path.Base(claim.Task.Definition), ":")
	// ECS takes no other filter with startedBy, and by default it hides the tasks that were told to stop.
	for _, filter := range []ecs.ListTasksInput{
		{Cluster: &c.name, StartedBy: &claim.Marker},
		{Cluster: &c.name, Family: &family, DesiredStatus: types.DesiredStatusStopped},
	} {
		arns, err := all(ctx, ecs.NewListTasksPaginator(c.ecs, &filter), func(page *ecs.ListTasksOutput) []string { return page.TaskArns })
		if IsClusterMissing(err) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		tasks, err := c.knownTasks(ctx, arns)
		if err != nil {
			return "", err
		}
		for _, task := range tasks {
			if aws.ToString(task.StartedBy) == claim.Marker {
				return aws.ToString(task.TaskArn), nil
			}
		}
	}
	return "", nil
}

// knownTasks leaves out those that ECS does not know yet, or has forgotten.
func (c *Cluster) knownTasks(ctx context.Context, arns []string) (tasks []types.Task, err error) {
	for some := range slices.Chunk(arns, ecsLargeBatch) {
		reply, err := c.ecs.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &c.name, Tasks: some})
		switch {
		case IsClusterMissing(err):
			return nil, nil
		case err != nil:
			return nil, err
		case len(reply.Tasks)+missing(reply.Failures) != len(some):
			return nil, unanswered("ECS DescribeTasks")
		}
		tasks = append(tasks, reply.Tasks...)
	}
	return tasks, nil
}

// MigrationTask describes a claim's task, or returns nil if ECS says that it has none with that ARN.
func (r *Region) MigrationTask(ctx context.Context, claim migration.TaskClaim, arn string) (*migration.Task, error) {
	tasks, err := r.Cluster(claim.Cluster).knownTasks(ctx, []string{arn})
	if len(tasks) == 0 {
		return nil, err
	}
	described := tasks[0]
	task := &migration.Task{
		ARN: arn, StartedBy: aws.ToString(described.StartedBy),
		Status: aws.ToString(described.LastStatus), Stopping: aws.ToString(described.DesiredStatus) == "STOPPED",
		StopCode: string(described.StopCode), StopReason: aws.ToString(described.StoppedReason),
		CreatedAt: aws.ToTime(described.CreatedAt).UTC(), StartedAt: aws.ToTime(described.StartedAt).UTC(),
		StoppedAt: aws.ToTime(described.StoppedAt).UTC(),
	}
	for _, container := range described.Containers {
		if aws.ToString(container.Name) != claim.Container {
			continue
		}
		task.RuntimeID = aws.ToString(container.RuntimeId)
		if container.ExitCode != nil {
			task.ExitCode = new(int(*container.ExitCode))
		}
		if reason := aws.ToString(container.Reason); !strings.Contains(task.StopReason, reason) {
			task.StopReason += ": " + reason
		}
	}
	return task, nil
}

// StopMigrationTask asks ECS to stop a task that has run out of time.
func (r *Region) StopMigrationTask(ctx context.Context, claim migration.LedgerClaim, arn string) error {
	reason := "Interlock: the migration's timeout of " + claim.Timeout.String() + " has passed"
	input := &ecs.StopTaskInput{Cluster: &claim.Task.Cluster, Task: &arn, Reason: &reason}
	reply, err := r.Cluster(claim.Task.Cluster).ecs.StopTask(ctx, input)
	if err != nil {
		return err
	}
	if reply.Task == nil {
		return unanswered("ECS StopTask")
	}
	return nil
}
