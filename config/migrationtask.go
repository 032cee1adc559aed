package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// MigrationTask is a migration that runs as a one-off ECS task.
type MigrationTask struct {
	Cluster string `json:"cluster"`
	// Service gives the task its network settings and its capacity, and by default its task definition.
	Service string `json:"service"`
	// Container is the one that migrates. Its exit code is the migration's result.
	Container string `json:"container"`
	// TaskDefinition is a family, family:revision or an ARN, to run in place of the service's.
	TaskDefinition string `json:"taskDefinition,omitempty"`
	// Image is for Container, in a copy of the task definition.
	Image string `json:"image,omitempty"`
	TaskOverrides
}

// TaskOverrides change what a task's container runs.
type TaskOverrides struct {
	// Command takes the place of the container's. It is a program and its arguments, which no shell reads.
	Command []string `json:"command,omitempty"`
	// Environment adds to the container's environment variables.
	Environment map[string]string `json:"environment,omitempty"`
}

// with returns the task as a dry run changes it.
func (t MigrationTask) with(changes TaskOverrides) *MigrationTask {
	if len(changes.Command) > 0 {
		t.Command = changes.Command
	}
	if len(changes.Environment) > 0 {
		environment := map[string]string{}
		maps.Copy(environment, t.Environment)
		maps.Copy(environment, changes.Environment)
		t.Environment = environment
	}
	return &t
}

// variables returns the environment in the form of a script's parameters.
func (o TaskOverrides) variables() map[string][]string {
	variables := map[string][]string{}
	for name, value := range o.Environment {
		variables[name] = []string{value}
	}
	return variables
}

// maxOverridesSize is ECS's limit on the JSON of a task's overrides.
const maxOverridesSize = 8192

// overridesSize is the length of the overrides as RunTask takes them.
func (t MigrationTask) overridesSize() int {
	const (
		envelope    = len(`{"containerOverrides":[{"name":"","command":,"environment":[]}]}`)
		perVariable = len(`{"name":"","value":},`)
	)
	command, _ := json.Marshal(t.Command) // Text always encodes.
	size := envelope + len(t.Container) + len(command)
	for name, value := range t.Environment {
		quoted, _ := json.Marshal(value)
		size += perVariable + len(name) + len(quoted)
	}
	return size
}

var imageReference = regexp.MustCompile(`^[A-Za-z0-9][\w./:@#-]{0,254}$`)

func (m *Migration) readTask(spec decode.Value) {
	forbid(spec, "does not apply with task, which runs on no instance of yours", "instanceId", "tags", "ready")
	forbid(spec, "does not apply with task; give task.command", "commands", "document", "documentVersion")
	forbid(spec, "does not apply with task; give task.environment", "parameters")
	forbid(spec, "does not apply with task; put them in the task definition's secrets", "secrets")
	for _, item := range spec.Get("snapshots").Items() {
		if item.Text() == AllVolumes {
			item.Faultf("does not apply with task, which has no instance; name each volume")
		}
	}

	v, task := spec.Get("task"), m.Task
	for _, key := range []string{"cluster", "service", "container"} {
		if name := v.Get(key); name.Require() && !clusterPattern.MatchString(name.Text()) {
			name.Faultf("%.80q must be a name and not an ARN, of letters, digits, dashes and underscores", name.Text())
		}
	}
	checkIfWritten(v.Get("taskDefinition"), taskDefinitionPattern, "a family, family:revision or an ARN")
	checkIfWritten(v.Get("image"), imageReference, "the name of an image, such as app:1.2")
	task.check(v)
	if !slices.ContainsFunc([]string{"command", "environment", "image", "taskDefinition"}, func(key string) bool {
		return v.Get(key).Present()
	}) {
		v.Faultf("needs a command, environment, image or taskDefinition, or it would only run the service once more")
	}
	checkOverridesSize(v, *task)
}

// checkIfWritten keeps an empty variable in a template from turning into the default, which is the old release.
func checkIfWritten(field decode.Value, pattern *regexp.Regexp, want string) {
	if field.Written() && field.Require() && !pattern.MatchString(field.Text()) {
		field.Faultf("%.80q is not %s", field.Text(), want)
	}
}

func checkOverridesSize(v decode.Value, task MigrationTask) {
	if size := task.overridesSize(); size > maxOverridesSize {
		v.Faultf("has %d characters of command and environment, and ECS allows %d", size, maxOverridesSize)
	}
}

func (o TaskOverrides) check(v decode.Value) {
	command := v.Get("command")
	if command.Written() && (len(o.Command) == 0 || strings.TrimSpace(o.Command[0]) == "") {
		command.Faultf("must be a program and its arguments, as in [./migrate, up]")
	}
	for _, argument := range command.Items() {
		if strings.ContainsRune(argument.Text(), 0) {
			argument.Faultf("holds a NUL character, which no program can be given")
		}
	}
	for _, name := range v.Get("environment").Keys() {
		switch field := v.Get("environment", name); {
		case !variablePattern.MatchString(name):
			field.Faultf("is not the name of an environment variable")
		case !field.Present():
			field.Faultf("needs a value")
		case strings.ContainsRune(field.Text(), 0):
			field.Faultf("holds a NUL character, which no environment variable can")
		}
	}
}

func (m *Migration) readTaskDryRun(v decode.Value) {
	forbid(v, "does not apply with task; give dryRun.command or dryRun.environment", "commands", "parameters")
	m.DryRun.check(v)
	checkOverridesSize(v, *m.ScriptOf(true).Task)
}
