package rig

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
)

// ReleaseAlarm is the CloudWatch alarm that a [ReleaseRig] bakes on.
const ReleaseAlarm = "shop-5xx"

// ReleaseRig is a rig with a database and some Fargate services. Each runs revision 1 of the family with its name.
type ReleaseRig struct {
	MigrationRig
	Services []string
}

// WithShop makes the release shop the rig's operation.
func (r *Rig) WithShop(services ...string) ReleaseRig {
	shop := ReleaseRig{r.WithDatabase(sandbox.Instance{}), services}
	r.ID = "release/" + r.Region + "/shop"
	r.Cloud.AddCluster(ServiceCluster)
	for _, name := range services {
		r.Cloud.AddService(sandbox.Service{Cluster: ServiceCluster, Name: name, TaskDefinition: shop.Build(name), Desired: 1, Fargate: true})
	}
	shop.SetAlarm("OK")
	return shop
}

// SetAlarm puts the alarm in a state.
func (r ReleaseRig) SetAlarm(state string) {
	r.Cloud.SetAlarm(sandbox.Alarm{Name: ReleaseAlarm, State: state})
}

// Build registers a service's next task definition, whose image has the same name, such as web:2.
func (r ReleaseRig) Build(service string) string {
	revision := 1
	for _, definition := range r.Cloud.TaskDefinitions() {
		if definition.Family == service {
			revision++
		}
	}
	image := fmt.Sprint(service, ":", revision)
	return path.Base(r.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: service, Image: image, CPU: 256, Memory: 512, StopTimeout: time.Second}))
}

// Shop is a Release spec with some steps, each in YAML's flow style.
func (r ReleaseRig) Shop(version string, steps ...string) Spec {
	return Spec{"kind": "Release", "region": r.Region, "name": "shop", "version": version, "steps": "[" + strings.Join(steps, ", ") + "]"}
}

// Migrate is a step that runs commands once for a version.
func (r ReleaseRig) Migrate(version string, commands ...string) string {
	const step = "{name: schema, apply: [{kind: Migration, scope: prod-db, name: schema, version: %q, instanceId: %s, commands: %s, ready: {cloudInit: false}}]}"
	return fmt.Sprintf(step, version, r.Instance, YAMLList(commands...))
}

// Deploys is a step that deploys some task definitions side by side.
func (ReleaseRig) Deploys(step string, definitions ...string) string {
	var specs []string
	for _, definition := range definitions {
		service, _, _ := strings.Cut(definition, ":")
		specs = append(specs, fmt.Sprintf("{kind: Deploy, cluster: %s, service: %s, taskDefinition: %q}", ServiceCluster, service, definition))
	}
	return fmt.Sprintf("{name: %s, apply: [%s]}", step, strings.Join(specs, ", "))
}

// Bake is a step that watches the alarm for some time.
func (ReleaseRig) Bake(length string) string {
	return fmt.Sprintf("{name: bake, checks: [{name: errors, alarm: %s}], failAfter: 300ms, for: %s}", ReleaseAlarm, length)
}

// Whole is a version that migrates, deploys each service in a step of its own, and ends with
// some more steps. The checkers hold it to that order.
func (r ReleaseRig) Whole(version string, more ...string) Spec {
	order := guarantees.Release{Migration: version}
	steps := []string{r.Migrate(version, "echo "+version+` >> "$DIR/log"`, Held)}
	for _, service := range r.Services {
		definition := r.Build(service)
		order.Steps = append(order.Steps, []string{definition})
		steps = append(steps, r.Deploys(service, definition))
	}
	r.Terms.Released = append(r.Terms.Released, order)
	return r.Shop(version, append(steps, more...)...)
}

// Running returns the task definition of each task that has not stopped, service by service.
func (r ReleaseRig) Running() (definitions []string) {
	for _, service := range r.Services {
		for _, task := range r.Cloud.ServiceTasks(ServiceCluster, service) {
			if task.Last != "STOPPED" {
				definitions = append(definitions, path.Base(task.TaskDefinition))
			}
		}
	}
	return definitions
}

// Outcome waits for the end. It answers a halt as an operator would who finds that the migration's command never came.
func (r ReleaseRig) Outcome(exit int) core.Status {
	r.Helper()
	for r.Try("", "wait", r.ID).Exit == ExitHalted {
		require.Equal(r, core.OutcomeUnknown, r.Status().Reason, r.Status().Message)
		r.Interlock(0, "override", r.ID, "--proof", "NotRun", "--reason", "SSM never had it", "--wait=false")
	}
	return r.Control(exit, "wait")
}

// lifeOfARelease migrates and deploys, and goes back since the alarm is firing.
func lifeOfARelease(base *Rig) {
	r := base.WithShop("web")
	r.Cloud.Tune(func(o *sandbox.Options) { o.CommandTime = 150 * time.Millisecond })
	r.SetAlarm("ALARM")
	old := r.Cloud.ServiceTasks(ServiceCluster, "web")[0].ARN
	r.Cloud.EditTask(old, func(task *sandbox.Task) { task.Protected = true })
	go r.unprotectOnceAsked(old)
	r.Submit(r.Whole("42", r.Bake("1h")).With("rollback", "true"))
	assert.Equal(r, core.RolledBack, r.Outcome(ExitFailed).Reason)
	assert.Equal(r, []string{"web:1"}, r.Running())
	assert.Equal(r, []string{"42"}, r.Runs())
}
