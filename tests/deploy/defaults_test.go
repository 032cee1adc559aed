package deploy

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func awaitServiceMessage(r rig.ServiceRig, text string) {
	r.Helper()
	r.Eventually(text, func() bool { return strings.Contains(r.Status().Message, text) })
}

func TestADeployIgnoresAnotherServicesTarget(t *testing.T) {
	base := rig.NewIdle(t)
	group := base.Cloud.AddTargetGroup("shared", 0)
	r := base.WithService(1, sandbox.Service{Desired: 1, TargetGroup: group})
	r.Cloud.Register(group, r.Hosts[0], 8080)
	r.Cloud.SetTargetState(group, r.Hosts[0], "unhealthy")
	assert.Equal(t, core.Deployed, r.Apply(0, r.Deploy("web:2", "").With("rollback", "true")).Reason)
}

func withStrategy(r *rig.Rig, strategy sandbox.Strategy) (service rig.ServiceRig, alternate string) {
	strategy.AlternateGroup = r.Cloud.AddIPTargetGroup("green", 0)
	blue := r.Cloud.AddIPTargetGroup("blue", 0)
	return r.WithService(0, sandbox.Service{Desired: 1, Fargate: true, TargetGroup: blue, Strategy: strategy}), strategy.AlternateGroup
}

func TestADeployFollowsECSsStages(t *testing.T) {
	r, green := withStrategy(rig.NewIdle(t), sandbox.Strategy{Name: "LINEAR", Paused: true, Shift: time.Hour, Bake: 2 * time.Hour})
	r.Submit(r.Deploy("web:2", "").With("rollback", "true"))
	awaitServiceMessage(r, "ECS waits at the stage POST_SCALE_UP for the lifecycle hook")
	edit(r, func(s *sandbox.Service) { s.Strategy.Paused = false })
	awaitServiceMessage(r, "PRODUCTION_TRAFFIC_SHIFT, which takes up to 1h")
	edit(r, func(s *sandbox.Service) { s.Strategy.Shift = 0 })
	awaitServiceMessage(r, "BAKE_TIME, which takes up to 2h")

	// ECS completes the deployment, though its task has just turned unhealthy in the alternate group.
	address := r.Tasks()[1].Address
	r.Cloud.SetTargetState(green, address, "unhealthy")
	edit(r, func(s *sandbox.Service) { s.Strategy.Bake = 0 })
	r.Eventually("the old task to stop", func() bool { return len(r.Tasks()) == 1 })
	r.AfterMore("DescribeTargetHealth")
	r.Await(core.Waiting, core.HealthChecks)
	r.Cloud.SetTargetState(green, address, "healthy")
	assert.Equal(t, core.Deployed, r.Control(0, "wait").Reason)
	r.ReplayHistories("deploy-stages")
}

func TestAStagedDeploymentIsRolledBackByECS(t *testing.T) {
	r, _ := withStrategy(rig.NewIdle(t), sandbox.Strategy{Name: "CANARY", Shift: time.Hour})
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	r.Cloud.Inject(sandbox.Fault{Action: "StopServiceDeployment", Mode: sandbox.FailAfter, Times: 1})
	r.Submit(r.Deploy("web:2", "").With("timeout", "4s").With("rollback", "true"))
	// On a slow machine the rollback may miss so short a deadline too.
	r.Eventually("the rollback", func() bool {
		status := r.Status()
		if status.Phase == core.Halted {
			r.Try("", "retry", r.ID)
		}
		return status.Reason == core.RolledBack
	})
	r.RequireOnly("web:1", 1)
	assert.Equal(t, 1, r.Cloud.Record().Count("UpdateService"))
	r.ReplayHistories("deploy-stopped")
}

func TestTheSameRevisionAgain(t *testing.T) {
	r := rig.NewIdle(t).WithService(0, sandbox.Service{Desired: 1, Fargate: true, Breaker: true})
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	latest := r.Deploy("", "").With("container", "app").With("image", "app:1")
	status := r.Apply(0, latest)
	assert.Equal(t, core.AlreadyDeployed, status.Reason)
	assert.Contains(t, status.Message, "force: true")
	assert.Zero(t, r.Writes())

	definitions, before := r.Cloud.TaskDefinitions(), r.Tasks()[0]
	r.Terms.Redeployed = []string{definitions[1].ARN}
	r.Cloud.Inject(sandbox.Fault{Action: "UpdateService", Mode: sandbox.FailAfter, Times: 1})
	assert.Equal(t, core.Deployed, r.Apply(0, latest.With("force", "true")).Reason)
	r.RequireOnly("web:1", 1)
	assert.NotEqual(t, before.ARN, r.Tasks()[0].ARN)

	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	assert.Equal(t, core.DeploymentFailed, r.Apply(rig.ExitFailed, r.Deploy("web:2", "")).Reason)
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{})
	assert.Equal(t, core.Deployed, r.Apply(0, r.Deploy("web:2", "")).Reason)
	assert.Equal(t, 3, r.Cloud.Record().Count("UpdateService"))
	r.ReplayHistories("deploy-again")
}

func TestAHostsRaisedStopTimeoutIsWaitedOut(t *testing.T) {
	r := rig.NewIdle(t).WithService(1, sandbox.Service{Desired: 1})
	r.Apply(0, r.Deploy(r.Revision("app:3", 0), ""))
	r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{Stdout: "1h\n"} })
	r.Agents(sandbox.AgentMissesSignals, r.Hosts...)
	r.Cloud.StopTaskEarlier(r.Tasks()[0].ARN, 5*time.Minute)
	r.Submit(r.Deploy("", "[killContainers, replaceInstance]"))
	r.Eventually("the host's answer", func() bool { return strings.Contains(r.History(), r.Hosts[0]+" gives containers 1h to stop") })
	awaitServiceMessage(r, "; 1 stopping")
	assert.Equal(t, []string{"read " + r.Hosts[0]}, rungs(r))
	r.Agents(sandbox.AgentWell, r.Hosts...)
	r.Control(0, "wait")
	r.ReplayHistories("deploy-patient")
}

func TestARungWhoseScriptFailsSaysSo(t *testing.T) {
	r := rig.NewIdle(t).WithService(1, sandbox.Service{Desired: 1})
	var fixed atomic.Bool
	r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result {
		if fixed.Load() {
			return sandbox.Result{}
		}
		return sandbox.Result{ExitCode: 1, Stderr: "docker: not found"}
	})
	r.Agents(sandbox.AgentMissesSignals, r.Hosts...)
	status := r.Apply(rig.ExitHalted, r.Deploy("web:2", "[killContainers]"))
	failure := "killContainers failed on " + r.Hosts[0] + ": SSM command .* exit code 1: docker: not found"
	assert.Regexp(t, failure, status.Message)
	assert.Regexp(t, failure, r.History())
	fixed.Store(true)
	r.Control(0, "retry")
	r.RequireOnly("web:2", 1)
	r.ReplayHistories("deploy-script")
}

func TestManagedInstancesGetNoHostRung(t *testing.T) {
	r := rig.NewIdle(t).WithService(1, sandbox.Service{Desired: 1, Managed: true})
	r.Agents(sandbox.AgentHung, r.Hosts...)
	status := r.Apply(rig.ExitHalted, r.Deploy("web:2", "[stopTask, killContainers]"))
	assert.Equal(t, core.TasksStuck, status.Reason)
	assert.NotContains(t, status.Next, "--allow")
	assert.Empty(t, r.Cloud.Commands())
	r.ReplayHistories("deploy-managed")
}

func TestAPlanNamesARoleThatCannotBePassed(t *testing.T) {
	r := rig.NewIdle(t).WithService(0, sandbox.Service{Desired: 1, Fargate: true})
	const taskRole = "arn:aws:iam::" + sandbox.Account + ":role/shop/web"
	withRoles := r.Deploy("", "").With("definition",
		"{family: web, taskRoleArn: '"+taskRole+"', executionRoleArn: pull, containerDefinitions: [{name: app, image: 'app:3'}]}")
	plan := func(exit int, s rig.Spec, denied ...string) core.Plan {
		r.WithPolicy(slices.DeleteFunc(slices.Clone(testbed.Policy(t)), func(action string) bool { return slices.Contains(denied, action) }))
		return rig.Decode[core.Plan](t, r.Expect(exit, r.Try(s.String(), "plan", "-f", "-", "-o", "json")).Stdout)
	}
	assert.Nil(t, plan(0, withRoles).Halts)
	halts := plan(rig.ExitHalted, withRoles, "iam:PassRole").Halts
	require.NotNil(t, halts)
	assert.Regexp(t, "may not pass "+taskRole+".* arn:aws:iam::"+sandbox.Account+":role/pull to ECS", halts.Message)
	assert.Contains(t, strings.Join(plan(0, withRoles, "iam:SimulatePrincipalPolicy").Sees, "\n"), "iam:PassRole is not checked")
	assert.Equal(t, core.InvalidRevision, plan(rig.ExitHalted, r.Deploy("web:9", "")).Halts.Reason)
	assert.Zero(t, r.Writes())
	r.ReplayHistories("deploy-plan")
}
