package guarantees_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// taskMigrator migrates in ECS tasks, on one host.
type taskMigrator struct {
	migrator
	ecs *ecs.Client
}

func taskMarker(attempt int) string { return fmt.Sprint("interlock-migration-", attempt) }

func (m taskMigrator) claimTask(attempt int, timeout string) {
	m.write(attempt, "claim", fmt.Sprintf(`{"marker":%q,"version":"42","timeout":%q}`, taskMarker(attempt), timeout))
}

func (m taskMigrator) runTask(attempt int) *string {
	reply, err := m.ecs.RunTask(m.Context(), &ecs.RunTaskInput{
		Cluster: aws.String("prod"), TaskDefinition: aws.String("web"),
		StartedBy: aws.String(taskMarker(attempt)), ClientToken: aws.String(taskMarker(attempt)),
	})
	require.NoError(m, err)
	m.cloud.TaskRuns() // Each look at an instant cloud moves it on a step.
	return reply.Tasks[0].TaskArn
}

func (m taskMigrator) stopTask(arn *string) {
	_, err := m.ecs.StopTask(m.Context(), &ecs.StopTaskInput{Cluster: aws.String("prod"), Task: arn})
	require.NoError(m, err)
}

func (m taskMigrator) tasksDo(result sandbox.TaskResult) {
	m.cloud.OnTask(func(sandbox.TaskRun) sandbox.TaskResult { return result })
}

func TestEachTaskCheckerFailsOnABadHistory(t *testing.T) {
	for _, test := range []struct {
		name, broken, detail string
		play                 func(taskMigrator)
	}{
		{"repeating a call with its token", "", "", func(m taskMigrator) {
			m.runTask(1)
			m.runTask(1)
			m.write(1, "outcome", succeeded)
		}},
		{"stopping a task at its timeout, and running it again", "", "", func(m taskMigrator) {
			m.write(1, "outcome", notRun)
			m.tasksDo(sandbox.TaskResult{Hold: true})
			m.claimTask(2, "1ns")
			m.stopTask(m.runTask(2))
			m.write(2, "outcome", failed)
			m.claimTask(3, "1h")
			m.runTask(3)
		}},
		{"repeating a call whose token ECS has forgotten", "Once", "sent twice", func(m taskMigrator) {
			m.runTask(1)
			m.cloud.ForgetTaskRuns()
			m.runTask(1)
		}},
		{"a task with no claim", "Once", "no claim", func(m taskMigrator) { m.runTask(2) }},
		{"a task after a success", "Once", "after it had succeeded", func(m taskMigrator) {
			m.runTask(1)
			m.claimTask(2, "1h")
			m.runTask(2)
		}},
		{"a command beside a task", "Once", "was sent while", func(m taskMigrator) {
			m.tasksDo(sandbox.TaskResult{Hold: true})
			m.runTask(1)
			m.run(2, "43")
		}},
		{"disowning a task", "Once", "says not run", func(m taskMigrator) {
			m.runTask(1)
			m.write(1, "outcome", notRun)
		}},
		{"believing the exit code of a task that was interrupted", "Once", "says succeeded", func(m taskMigrator) {
			m.tasksDo(sandbox.TaskResult{Hold: true, Graceful: true})
			m.cloud.StopTaskEarlier(*m.runTask(1), 0)
			m.write(1, "outcome", succeeded)
		}},
		{"stopping a task that has time left", "Proven", "before its timeout", func(m taskMigrator) {
			m.tasksDo(sandbox.TaskResult{Hold: true})
			m.stopTask(m.runTask(1))
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScript(t)
			m := taskMigrator{migrator{s, s.cloud.AddInstance(sandbox.Instance{})}, ecs.NewFromConfig(s.cloud.Config())}
			s.cloud.AddHost("prod", m.id)
			s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "app:1"})
			m.claimTask(1, "1h")
			test.play(m)
			s.expect(test.broken, test.detail)
		})
	}
}
