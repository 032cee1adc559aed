package config_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func taskSpec(fields string) string {
	return migrationHead + "task: {cluster: prod, service: web, container: app, " + fields + "}\n"
}

func loadMigration(t *testing.T, text string) *config.Migration {
	t.Helper()
	specs, err := load(text)
	require.NoError(t, err, text)
	return specs[0].(*config.Migration)
}

func TestATasksDryRunIsTheRealOneWithItsChanges(t *testing.T) {
	spec := loadMigration(t, taskSpec("command: [up, 010, ''], environment: {A: 1, B: ''}")+"dryRun: {environment: {A: 2}}")
	command := []string{"up", "010", ""}
	assert.Equal(t, config.TaskOverrides{Command: command, Environment: map[string]string{"A": "2", "B": ""}}, spec.ScriptOf(true).Task.TaskOverrides)
	assert.Equal(t, config.TaskOverrides{Command: command, Environment: map[string]string{"A": "1", "B": ""}}, spec.ScriptOf(false).Task.TaskOverrides)
	assert.Equal(t, []string{"", "1", "2"}, spec.ParameterValues())

	sent, err := json.Marshal(spec)
	require.NoError(t, err)
	parsed, err := config.Parse(sent, config.KindMigration, "")
	require.NoError(t, err)
	assert.Equal(t, spec, parsed)
}

func TestMigrationTaskFaults(t *testing.T) {
	sound, long := taskSpec("command: [up]"), strings.Repeat("a", 8200)
	testRefusals(t, []refusal{
		{"no container", migrationHead + "task: {cluster: a, service: b, command: [up]}", "task.container", "is required"},
		{"a cluster's ARN", strings.Replace(sound, "cluster: prod", "cluster: 'arn:aws:ecs'", 1), "task.cluster", "not an ARN"},
		{"the service as it is", taskSpec(""), "task", "only run the service once more"},
		{"an empty variable for the image", taskSpec("command: [up], image: "), "task.image", "is required"},
		{"an image with a space", taskSpec("image: app 2"), "task.image", "the name of an image"},
		{"revision 0", taskSpec("taskDefinition: web:0"), "task.taskDefinition", "family:revision"},
		{"a line for a shell", taskSpec("command: migrate up"), "task.command", "must be a list"},
		{"an empty command", taskSpec("command: []"), "task.command", "a program and its arguments"},
		{"a NUL", taskSpec(`command: [up, "\0"]`), "task.command[1]", "NUL"},
		{"no variable's name", taskSpec("environment: {a-b: c}"), "task.environment.a-b", "environment variable"},
		{"a variable that would be dropped", taskSpec("environment: {A: }"), "task.environment.A", "needs a value"},
		{"more than ECS takes", taskSpec("command: [" + long + "]"), "task", "ECS allows 8192"},
		{"a dry run of that size", sound + "dryRun: {environment: {A: " + long + "}}", "dryRun", "ECS allows 8192"},
		{"an instance too", sound + "instanceId: i-1", "instanceId", "does not apply with task"},
		{"gates", sound + "ready: {cloudInit: true}", "ready", "does not apply with task"},
		{"commands too", sound + "commands: [a]", "commands", "give task.command"},
		{"parameters", sound + "parameters: {A: b}", "parameters", "give task.environment"},
		{"secrets", sound + "secrets: {A: {parameter: /a}}", "secrets", "the task definition's secrets"},
		{"all volumes of nothing", sound + "snapshots: [all]", "snapshots[0]", "name each volume"},
		{"a dry run that is real", sound + "dryRun: {command: [up]}", "dryRun", "would run twice"},
		{"an instance's dry run", sound + "dryRun: {command: [a], commands: [a]}", "dryRun.commands", "give dryRun.command"},
		{"a task's dry run", inlineSpec + "dryRun: {command: [a], commands: [a]}", "dryRun.command", "only with task"},
	})
}

func TestATaskIsHeldToTheLimits(t *testing.T) {
	noCommands, onlyStaging := config.Limits{NoInlineCommands: true}, config.Limits{Clusters: []string{"staging"}}
	image := taskSpec("image: app:2")
	require.NoError(t, noCommands.Spec(loadMigration(t, image)))
	require.ErrorContains(t, onlyStaging.Spec(loadMigration(t, image)), "limits.clusters")
	require.ErrorContains(t, noCommands.Spec(loadMigration(t, taskSpec("command: [up]"))), "limits.inlineCommands")
	require.ErrorContains(t, noCommands.Spec(loadMigration(t, image+"dryRun: {command: [sh]}")), "limits.inlineCommands")
}

func TestPlainSecretsOfATaskAreFound(t *testing.T) {
	for text, place := range map[string]string{
		taskSpec("environment: {PGPASSWORD: hunter2}"):                             "task.environment.PGPASSWORD",
		taskSpec("command: [up, --password=hunter2]"):                              "task.command[1]",
		taskSpec("image: a") + "dryRun: {environment: {DB: 'pg://a:hunter2@db'}}":  "dryRun.environment.DB",
		taskSpec("image: a") + "dryRun: {command: [sh, -c, 'API_KEY=hunter2 up']}": "dryRun.command[2]",
	} {
		err := loadMigration(t, text).PlainSecret()
		require.ErrorContains(t, err, place+" seems to hold a secret", text)
		assert.Contains(t, err.Error(), "the task definition's `secrets`")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
