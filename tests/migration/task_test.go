package migration

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func onFargate(base *rig.Rig) rig.TaskRig { return base.WithTasks(sandbox.Service{Fargate: true}) }

// holdATask returns once the operation has seen its task under way.
func holdATask(r rig.TaskRig, spec rig.Spec, result sandbox.TaskResult) sandbox.Task {
	result.Hold = true
	r.TasksEnd(result)
	before := len(r.TaskRuns())
	r.Submit(spec)
	r.AwaitTaskRuns(before + 1)
	r.Await(core.Waiting, core.MigrationRunning)
	tasks := r.Cloud.TaskRuns()
	return tasks[len(tasks)-1]
}

// endTasks lets the tasks that are held succeed.
func endTasks(r rig.TaskRig) {
	r.TasksEnd(sandbox.TaskResult{Log: []string{"all done"}})
	r.Eventually("the task to stop", func() bool {
		tasks := r.Cloud.TaskRuns()
		return tasks[len(tasks)-1].Last == "STOPPED"
	})
	r.Cloud.AgeAll()
}

func TestATaskMigratesOnceWithTheNewImage(t *testing.T) {
	placement := sandbox.Placement{PlatformVersion: "1.4.0", Subnets: []string{"subnet-1", "subnet-2"}, SecurityGroups: []string{"sg-1"}, PublicIP: true}
	r := rig.New(t).WithTasks(sandbox.Service{Fargate: true, Desired: 1, Placement: placement})
	r.TasksEnd(sandbox.TaskResult{Log: []string{"using s3cr3t-value", "at postgres://app:hunter2@db/app", "applied 3 migrations"}})
	spec := r.Version("42", "image: app:2", "environment: {LICENCE: s3cr3t-value}").With("dryRun", "{environment: {STAGE: dry}}")

	plan := r.Expect(0, r.Try(spec.String(), "plan", "-f", "-")).Stdout
	assert.Contains(t, plan, "register a copy of api:1 with the image app:2")
	assert.Contains(t, plan, "with the launch type FARGATE, in subnet-1, subnet-2, with sg-1")
	assert.Zero(t, r.Writes())

	status := r.Apply(0, spec)
	assert.Equal(t, core.Applied, status.Reason)
	assert.Contains(t, status.Message, "exited 0: using [hidden] at postgres://app:[hidden]@db/app applied 3 migrations")
	require.Equal(t, []string{"dry", "real"}, r.TaskRuns())
	task := r.Cloud.TaskRuns()[1]
	placement.LaunchType = "FARGATE"
	assert.Equal(t, placement, task.Run.Placement)
	assert.Equal(t, []string{"migrate", "up"}, task.Run.Command)
	assert.Equal(t, map[string]string{"LICENCE": "s3cr3t-value"}, task.Run.Environment)
	assert.Equal(t, "app:2", task.Run.Image)
	assert.Equal(t, "api-migration:1", path.Base(task.TaskDefinition), "the service's family has no new revision")
	assert.Contains(t, fmt.Sprint(status.Resources), "ecs/app/"+path.Base(task.ARN))
	assert.NotContains(t, fmt.Sprint(r.Cloud.Parameters(), r.History(), plan), "s3cr3t")
	assert.NotContains(t, fmt.Sprint(r.Cloud.Parameters()), "applied 3")

	r.Cloud.ForgetTaskRuns()
	assert.Equal(t, core.AlreadyApplied, r.Apply(0, spec).Reason)
	changed := r.Version("42", "image: app:3", "environment: {LICENCE: s3cr3t-value}")
	assert.Equal(t, core.ContentChanged, r.Apply(rig.ExitInvalid, changed).Reason, "a new image may have new migrations")
	assert.Len(t, r.TaskRuns(), 2)
	r.ReplayHistories("task")
}

func TestASidecarsDeathIsNotTakenForTheEndOfTheMigration(t *testing.T) {
	r := onFargate(rig.New(t))
	r.TasksEnd(sandbox.TaskResult{SidecarsExit: true, Graceful: true})
	assert.Equal(t, core.Applied, r.Apply(0, r.Version("42")).Reason)
	assert.True(t, r.Cloud.TaskRuns()[0].Run.Completed)
}

func TestATaskOnEC2WaitsForRoom(t *testing.T) {
	r := rig.New(t).WithTasks(sandbox.Service{Placement: sandbox.Placement{CapacityProviders: []string{"hosts"}}})
	host := r.Cloud.AddInstance(sandbox.Instance{})
	r.Cloud.AddHost(rig.TaskCluster, host)
	r.Cloud.SetHostCapacity(host, 1024, 100)
	r.Submit(r.Version("42"))
	assert.Contains(t, r.Await(core.Waiting, core.NoCapacity).Message, "no task was started: ECS could not place the task: RESOURCE:MEMORY")
	r.Cloud.SetHostCapacity(host, 1024, 1024)
	r.Control(0, "wait")
	require.Len(t, r.Cloud.TaskRuns(), 1)
	assert.Equal(t, host, r.Cloud.TaskRuns()[0].InstanceID)
	assert.Equal(t, sandbox.Placement{CapacityProviders: []string{"hosts"}}, r.Cloud.TaskRuns()[0].Run.Placement)
	r.ReplayHistories("task-room")
}

func TestAFailedTaskIsNotRunAgainUnasked(t *testing.T) {
	r := onFargate(rig.New(t))
	r.Cloud.SetContainerImage("app:typo", sandbox.ContainerImage{Unpullable: true})
	status := r.Apply(rig.ExitHalted, r.Version("42", "image: app:typo"))
	assert.Equal(t, core.MigrationFailed, status.Reason)
	assert.Contains(t, status.Message, "did not start: CannotPullContainerError")

	r.TasksEnd(sandbox.TaskResult{ExitCode: 3, Log: []string{"no such table"}})
	assert.Regexp(t, `the container app of ECS task \w+ exited 3: no such table`, r.Apply(rig.ExitHalted, r.Version("42")).Message)
	r.TerminateWorkflow(r.ID)
	r.Cloud.ForgetTaskRuns()
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Version("42")).Message, "exited 3: no such table", "the log outlives the task")
	assert.Len(t, r.TaskRuns(), 1)

	r.TasksEnd(sandbox.TaskResult{})
	r.Cloud.Inject(sandbox.Fault{Action: "GetLogEvents", Mode: sandbox.Denied})
	assert.Contains(t, r.Control(0, "retry").Message, "exited 0; its log is not shown: CloudWatch Logs GetLogEvents: AccessDenied")
	assert.Len(t, r.TaskRuns(), 2)
	r.ReplayHistories("task-failed")
}

func TestATaskThatCannotWorkIsNeverClaimed(t *testing.T) {
	r := onFargate(rig.New(t))
	plan := r.Expect(rig.ExitHalted, r.Try(r.Version("42", "taskDefinition: ap").String(), "plan", "-f", "-"))
	assert.Contains(t, plan.Stdout, "InvalidRevision: there is no task definition ap")
	assert.Equal(t, core.ServiceNotFound, r.Apply(rig.ExitHalted, r.TaskMigration("42", rig.TaskCluster, "ap")).Reason)
	assert.Zero(t, r.Writes())

	r.Cloud.AddTaskDefinitionJSON(strings.Replace(rig.TaskDefinition, "role/ecsTaskExecutionRole", "role/admin", 1))
	r.Cloud.Tune(func(o *sandbox.Options) { o.Statements = testbed.Statements(t, nil) })
	spec := r.Version("42", "taskDefinition: api:2")
	assert.Contains(t, r.Try(spec.String(), "plan", "-f", "-").Stdout, "may not give the task arn:aws:iam::111122223333:role/admin")
	assert.Equal(t, core.AccessDenied, r.Apply(rig.ExitHalted, spec).Reason)
	assert.Empty(t, r.Cloud.TaskRuns())
}

func TestATaskIsStoppedAtItsTimeout(t *testing.T) {
	r := onFargate(rig.New(t))
	r.Cloud.Tune(func(o *sandbox.Options) { o.BootTime = 0 })
	r.TasksEnd(sandbox.TaskResult{Hold: true, Log: []string{"waiting for a lock"}})
	status := r.Apply(rig.ExitHalted, r.Version("42").With("timeout", "1s"))
	assert.Equal(t, core.MigrationFailed, status.Reason)
	assert.Contains(t, status.Message, "exited 143 (Interlock: the migration's timeout of 1s has passed): waiting for a lock")
	assert.Contains(t, r.History(), string(migration.ProofTimedOut))
	r.ReplayHistories("task-timeout")
}

func TestWhatECSCannotTellIsNeverGuessed(t *testing.T) {
	t.Parallel()
	for message, end := range map[string]func(rig.TaskRig, sandbox.Task){
		"but only after it was told to stop": func(r rig.TaskRig, task sandbox.Task) { r.Cloud.StopTaskEarlier(task.ARN, 0) },
		"stopped with no exit code": func(r rig.TaskRig, task sandbox.Task) {
			r.Cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Last = "STOPPED" })
		},
	} {
		t.Run(message, func(t *testing.T) {
			r := onFargate(rig.New(t))
			end(r, holdATask(r, r.Version("42"), sandbox.TaskResult{Graceful: true}))
			status := r.Control(rig.ExitHalted, "wait")
			assert.Equal(t, core.OutcomeUnknown, status.Reason)
			assert.Contains(t, status.Message, message)
			assert.Len(t, r.TaskRuns(), 1)

			r.TasksEnd(sandbox.TaskResult{})
			r.Control(0, "override", "--proof", "NotRun", "--reason", "its transaction was rolled back")
			assert.Len(t, r.TaskRuns(), 2)
		})
	}
}

func TestATaskThatECSHasForgottenIsNotRunAgain(t *testing.T) {
	r := onFargate(rig.New(t))
	holdATask(r, r.Version("42"), sandbox.TaskResult{})
	r.TerminateWorkflow(r.ID)
	endTasks(r)
	r.Cloud.ForgetTaskRuns()

	status := r.Apply(rig.ExitHalted, r.Version("42"))
	assert.Equal(t, core.OutcomeUnknown, status.Reason)
	assert.Contains(t, status.Message, "ECS forgets a task")
	assert.Equal(t, 1, r.Cloud.Record().Count("RunTask"))
	r.Control(0, "override", "--proof", "Applied", "--reason", "the table is there")
	assert.Len(t, r.TaskRuns(), 1)
	r.ReplayHistories("task-forgotten")
}

func TestAnAbortLeavesATaskToTheNextApply(t *testing.T) {
	r := onFargate(rig.New(t))
	holdATask(r, r.Version("42"), sandbox.TaskResult{})
	r.Cloud.AgeAll()
	assert.Contains(t, r.Control(rig.ExitFailed, "abort").Message, "the task of version 42 is not stopped")
	assert.Equal(t, "RUNNING", r.Cloud.TaskRuns()[0].Desired)

	// Commands on an instance wait their turn in the same ledger, and record the task's end.
	db := r.WithDatabase(sandbox.Instance{})
	r.Submit(db.Version("43", rig.Logged, "echo 7 rows changed"))
	r.Await(core.Waiting, core.MigrationRunning)
	assert.Empty(t, db.Runs())
	endTasks(r)
	assert.Contains(t, r.Control(0, "wait").Message, "ended as Success: 7 rows changed")
	assert.NotContains(t, r.History(), "all done", "the secrets in another version's output are unknown")
	assert.Equal(t, core.AlreadyApplied, r.Apply(0, r.Version("42")).Reason)
	assert.Len(t, r.TaskRuns(), 1)
	r.ReplayHistories("task-abort")
}

func TestKill9AtEachStepOfATask(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	d := r.UseDev(r.Cloud.Env()...)
	spec := r.Version("42", "image: app:2")
	begin := func() { r.Submit(spec) }
	// The last is the outcome, since the claim has been written by then.
	for _, action := range []string{"RegisterTaskDefinition", "RunTask", "PutParameter"} {
		call := r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
		begin()
		r.Eventually(action, func() bool { return call.Hits() > 0 })
		d.Kill()
		begin = func() { d.Start(r.Rig) }
	}
	begin()
	assert.Equal(t, core.Applied, r.Control(0, "wait").Reason)
	assert.Equal(t, 1, r.Cloud.Record().Count("RunTask"))
	assert.Equal(t, []string{"real"}, r.TaskRuns())
	assert.Len(t, r.Cloud.TaskDefinitions(), 2)
}
