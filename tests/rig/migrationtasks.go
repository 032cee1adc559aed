package rig

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// The service that [Rig.WithTasks] adds.
const (
	TaskCluster = "apps"
	TaskService = "api"
	// TaskDefinition has a sidecar before the container that migrates, which logs to CloudWatch.
	TaskDefinition = `{"family": "api", "cpu": "256", "memory": "512",
		"executionRoleArn": "arn:aws:iam::111122223333:role/ecsTaskExecutionRole",
		"containerDefinitions": [{"name": "proxy", "image": "proxy:1"}, {"name": "app", "image": "app:1", "logConfiguration":
			{"logDriver": "awslogs", "options": {"awslogs-group": "/ecs/api", "awslogs-stream-prefix": "ecs"}}}]}`
)

// TaskMigration is a Migration that runs in the container "app" of any service's task definition. It makes its
// operation the rig's. Each of fields, such as "image: app:2", is added to its task.
func (r *Rig) TaskMigration(version, cluster, service string, fields ...string) Spec {
	r.ID = "migration/" + r.Region + "/prod-db/schema/" + version
	task := append([]string{"cluster: " + cluster, "service: " + service, "container: app", "command: [migrate, up]"}, fields...)
	return Spec{
		"kind": "Migration", "region": r.Region, "scope": "prod-db", "name": "schema", "version": version,
		"task": "{" + strings.Join(task, ", ") + "}",
	}
}

// TaskRuns has an item for each time that a migration's container really started, whatever ECS remembers.
// That is its variable STAGE, or else "real".
func (r *Rig) TaskRuns() (stages []string) {
	for _, task := range r.Cloud.TaskRuns() {
		if task.Run.Began {
			stages = append(stages, cmp.Or(task.Run.Environment["STAGE"], "real"))
		}
	}
	return stages
}

// TasksEnd has each migration's container behave so, from now on. The zero result succeeds.
func (r *Rig) TasksEnd(result sandbox.TaskResult) {
	r.Cloud.OnTask(func(sandbox.TaskRun) sandbox.TaskResult { return result })
}

// AwaitTaskRuns waits until n migrations' containers have started.
func (r *Rig) AwaitTaskRuns(n int) {
	r.Helper()
	r.Eventually(fmt.Sprint(n, " task runs"), func() bool { return len(r.TaskRuns()) >= n })
}

// TaskRig is a rig with one service, whose settings its migrations' tasks take.
type TaskRig struct{ *Rig }

// WithTasks adds that service.
func (r *Rig) WithTasks(service sandbox.Service) TaskRig {
	service.Cluster, service.Name = TaskCluster, TaskService
	service.TaskDefinition = r.Cloud.AddTaskDefinitionJSON(TaskDefinition)
	r.Cloud.AddService(service)
	return TaskRig{r}
}

// Version is [Rig.TaskMigration] for the rig's service.
func (r TaskRig) Version(version string, fields ...string) Spec {
	return r.TaskMigration(version, TaskCluster, TaskService, fields...)
}

// SeeTaskThrough waits for success. It answers a halt as an operator would who finds that ECS never had the task.
func (r *Rig) SeeTaskThrough() {
	r.Helper()
	for r.Try("", "wait", r.ID).Exit == ExitHalted {
		status := r.Status()
		require.Equal(r, core.OutcomeUnknown, status.Reason, status.Message)
		require.Empty(r, r.Cloud.TaskRuns(), "it halted over a task that ECS has: %s", status.Message)
		r.Interlock(0, "override", r.ID, "--proof", "NotRun", "--reason", "ECS never had it", "--wait=false")
	}
	assert.Equal(r, core.Applied, r.Control(0, "wait").Reason)
}

// lifeOfATaskMigration must run a new image exactly once, and leave the service as it was.
func lifeOfATaskMigration(base *Rig) {
	r := base.WithTasks(sandbox.Service{Fargate: true})
	r.Submit(r.Version("42", "image: app:2"))
	r.SeeTaskThrough()
	require.Equal(r, []string{"real"}, r.TaskRuns())
	assert.Equal(r, "app:2", r.Cloud.TaskRuns()[0].Run.Image)
	assert.Len(r, r.Cloud.Service(TaskCluster, TaskService).Deployments, 1)
}
