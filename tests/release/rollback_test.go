package release

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAnAlarmDuringTheBakeTakesEveryServiceBack(t *testing.T) {
	r := rig.New(t).WithShop("api", "web")
	r.Submit(r.Whole("42", r.Bake("1h")).With("rollback", "true"))
	r.Await(core.Waiting, core.Baking)
	assert.Equal(t, []string{"api:2", "web:2"}, r.Running())
	r.SetAlarm("ALARM")

	status := r.Control(rig.ExitFailed, "wait")
	assert.Equal(t, core.RolledBack, status.Reason)
	assert.Equal(t, "in the step bake, the check errors fails: the alarm shop-5xx is in the state ALARM; "+
		"rolled back: web to web:1, api to api:1; migrations that stay applied: "+migrationID(r, "42"), status.Message)
	assert.Equal(t, []string{"api:1", "web:1"}, r.Running())
	r.ReplayHistories("release-rollback")
}

func TestWithoutRollbackAnAlarmHaltsUntilAPersonDecides(t *testing.T) {
	r := rig.New(t).WithShop("web")
	r.SetAlarm("ALARM")
	assert.Equal(t, checks.Failing, r.Apply(rig.ExitHalted, r.Whole("42", r.Bake("1h"))).Reason)
	aborted := r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, []string{"web:2"}, r.Running())

	r.Shell(r.Suggested(aborted.Message, "rollback") + " --wait")
	assert.Equal(t, []string{"web:1"}, r.Running())
	assert.Contains(t, r.Control(0, "rollback").Message, "has no deploy to take back", "a second one does not roll forward")
	assert.Equal(t, 2, r.Cloud.Record().Count("UpdateService"))
}

func TestOneBadServiceTakesTheOthersBack(t *testing.T) {
	r := rig.New(t).WithShop("api", "web", "jobs")
	r.Cloud.SetContainerImage("jobs:2", sandbox.ContainerImage{Unpullable: true})
	spec := r.Shop("1", r.Deploys("first", r.Build("api")), r.Deploys("rest", r.Build("web"), r.Build("jobs")))
	status := r.Apply(rig.ExitFailed, spec.With("rollback", "true"))
	assert.Equal(t, core.RolledBack, status.Reason)
	assert.Contains(t, status.Message, "the step rest failed at "+deployID(r, "jobs"))
	assert.Equal(t, []string{"api:1", "web:1", "jobs:1"}, r.Running())
	r.ReplayHistories("release-failure")
}

func TestWithoutRollbackAFailureStopsTheLaterSteps(t *testing.T) {
	r := rig.New(t).WithShop("api", "web", "jobs")
	r.Cloud.SetContainerImage("web:2", sandbox.ContainerImage{Unpullable: true})
	first := strings.ReplaceAll(r.Deploys("first", r.Build("api"), r.Build("web")), "kind: Deploy", "kind: Deploy, rollback: true")
	status := r.Apply(rig.ExitFailed, r.Shop("1", first, r.Deploys("rest", r.Build("jobs"))))
	assert.Equal(t, release.StepFailed, status.Reason)
	assert.True(t, strings.HasSuffix(status.Message, "`interlock rollback "+r.ID+"`: api"), status.Message)
	assert.Equal(t, []string{"api:2", "web:1", "jobs:1"}, r.Running())
}

func TestAnAbortRollsBackOnlyItsOwnVersion(t *testing.T) {
	r := rig.New(t).WithShop("web")
	r.Submit(r.Shop("1", r.Deploys("web", r.Build("web")), approval).With("rollback", "true"))
	r.Await(core.Waiting, core.AwaitingApproval)
	r.Apply(rig.ExitHalted, r.Shop("2", "{name: bake, checks: [{name: errors, alarm: none}]}").With("rollback", "true"))
	r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, []string{"web:2"}, r.Running())

	r.Cloud.SetContainerImage("web:3", sandbox.ContainerImage{Unhealthy: true})
	r.Submit(r.Shop("3", r.Deploys("web", r.Build("web"))).With("rollback", "true"))
	r.Eventually("the deploy", func() bool { return r.Cloud.Record().Count("UpdateService") > 1 })
	r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, []string{"web:2"}, r.Running())
	r.ReplayHistories("release-abort")
}

func TestARollbackLeavesAHotfixAlone(t *testing.T) {
	r := rig.New(t).WithShop("api", "web")
	r.Apply(0, r.Shop("1", r.Deploys("services", r.Build("api"), r.Build("web"))))
	hotfix := r.Build("web")
	r.Apply(0, rig.Spec{"kind": "Deploy", "region": r.Region, "cluster": rig.ServiceCluster, "service": "web", "taskDefinition": hotfix})

	status := r.Control(rig.ExitFailed, "rollback")
	assert.Equal(t, core.Superseded, status.Reason)
	assert.Contains(t, status.Message, "left alone, since somebody else has deployed since: web")
	assert.Equal(t, []string{"api:1", hotfix}, r.Running())
}

func TestARollbackStopsAtAServiceThatCannotGoBack(t *testing.T) {
	r := rig.New(t).WithShop("api", "web")
	r.Apply(0, r.Whole("42"))
	r.Cloud.SetContainerImage("web:1", sandbox.ContainerImage{Unhealthy: true})
	r.Interlock(0, "rollback", r.ID)
	r.Eventually("the rollback of web", func() bool {
		return strings.HasSuffix(r.Cloud.Service(rig.ServiceCluster, "web").TaskDefinition, "web:1")
	})
	r.Interlock(0, "abort", deployID(r, "web"))

	assert.Equal(t, release.RollbackFailed, r.Control(rig.ExitFailed, "wait").Reason)
	assert.Contains(t, r.Running(), "api:2", "web:2 may still need it")
}
