package deploy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func undo(r rig.ServiceRig, fields string) rig.Spec { return r.Deploy("", "").With("undo", fields) }

func TestAnUndoReturnsToWhatServedAndARepeatStaysThere(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	assert.Equal(t, core.NoPreviousRevision, r.Apply(rig.ExitInvalid, undo(r, "{}")).Reason)

	// web:1 was deployed over 90 days ago, and web:2 never was.
	r.Cloud.ExpireDeployments(rig.ServiceCluster, rig.ServiceName)
	deployAsAnotherTool(r, r.Revision("app:3", time.Second))
	plan := r.Expect(0, r.Try(undo(r, "{}").String(), "plan", "-f", "-")).Stdout
	assert.Contains(t, plan, "roll the service from web:3 to web:1")
	assert.Contains(t, plan, `~ containerDefinitions[app].image: "app:3" → "app:1"`)

	status := r.Apply(0, undo(r, "{}"))
	assert.Equal(t, core.Undone, status.Reason)
	assert.Equal(t, "web:3 to web:1", revisions(r, status))
	r.RequireOnly("web:1", 2)
	assert.Equal(t, core.AlreadyUndone, r.Apply(0, undo(r, "{}")).Reason)
	assert.Equal(t, 1, updates(r))
	r.ReplayHistories("deploy-undo")
}

func TestAnUndoMovesOnlyAServiceThatIsOnItsRevision(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	back := undo(r, "{from: 'web:2', to: 'web:1'}")
	assert.Equal(t, core.AlreadyUndone, r.Apply(0, back).Reason)
	deployAsAnotherTool(r, r.Revision("app:3", time.Second))
	assert.Equal(t, core.Superseded, r.Apply(rig.ExitFailed, back).Reason)
	assert.Equal(t, core.InvalidRevision, r.Apply(rig.ExitInvalid, undo(r, "{to: 'web:9'}")).Reason)
	assert.Zero(t, r.Writes())

	deployAsAnotherTool(r, "web:2")
	assert.Equal(t, core.Undone, r.Apply(0, back).Reason)
	r.RequireOnly("web:1", 2)
	r.ReplayHistories("deploy-undo-named")
}

func TestAnUndoStopsAnotherToolsStagedDeployment(t *testing.T) {
	r, _ := withStrategy(rig.NewIdle(t), sandbox.Strategy{Name: "CANARY", Shift: time.Hour})
	edit(r, func(s *sandbox.Service) { s.TaskDefinition = "web:2" })
	r.Cloud.AgeAll()
	assert.Equal(t, core.Undone, r.Apply(0, undo(r, "{}")).Reason)
	assert.Equal(t, core.AlreadyUndone, r.Apply(0, undo(r, "{}")).Reason)
	r.RequireOnly("web:1", 1)
	assert.Equal(t, 1, r.Writes())
	assert.Zero(t, updates(r))
}

func TestAHotfixAndAnUndoSupersedeARunningDeploy(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	slow := beginSlowDeploy(r, r.Deploy("", ""))
	assert.Equal(t, "web:1 to "+slow, revisions(r, r.Status()))
	status := r.Apply(0, r.Deploy("web:2", ""))
	assert.Equal(t, "web:1 to web:2", revisions(r, status))
	assert.Equal(t, 2, status.Generation)

	beginSlowDeploy(r, r.Deploy("", ""))
	assert.Equal(t, core.Undone, r.Apply(0, undo(r, "{}")).Reason)
	r.RequireOnly("web:2", 2)
	r.ReplayHistories("deploy-hotfix")
}

func TestAnUpdateThatLandsLateDoesNotUndoAHotfix(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.AWS.ConsistencyWindow = 3 * rig.Window
	service := onFargate(r)
	fix := service.Revision("app:3", time.Second)
	late := r.Cloud.Inject(sandbox.Fault{Action: "UpdateService", Mode: sandbox.Late, Delay: 3 * rig.Lateness})
	r.Submit(service.Deploy("web:2", ""))
	r.Eventually("the update", func() bool { return late.Hits() > 0 })

	r.Submit(service.Deploy(fix, ""))
	late.Remove()
	assert.Equal(t, core.Deployed, r.Control(0, "wait").Reason)
	service.RequireOnly(fix, 2)
	r.ReplayHistories("deploy-unanswered")
}

func TestAForcedUpdateThatLandsLateAndShowsLateIsNotRepeated(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	r.Cloud.Inject(sandbox.Fault{Action: "UpdateService", Mode: sandbox.Late, Times: 1, Delay: rig.Lateness})
	for _, read := range []string{"DescribeServices", "ListTasks", "DescribeTasks"} {
		r.Cloud.Inject(sandbox.Fault{Action: read, Mode: sandbox.Stale, Delay: rig.Lateness})
	}
	r.Apply(0, r.Deploy("web:1", "").With("force", "true"))
	assert.Equal(t, 1, updates(r))
	r.ReplayHistories("deploy-forced-late")
}

func TestAnAbortRollsBackIfTheSpecSaysSo(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	slow := beginSlowDeploy(r, r.Deploy("", "").With("rollback", "true"))
	status := r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, core.Aborted, status.Phase)
	assert.Contains(t, status.Message, "rolled back, and web:1 has 2 of 2 healthy")
	assert.Equal(t, "web:1 to "+slow, revisions(r, status))
	r.RequireOnly("web:1", 2)

	beginSlowDeploy(r, r.Deploy("", ""))
	assert.Contains(t, r.Control(rig.ExitFailed, "abort").Message, "ECS goes on with the deployment")
	assert.Equal(t, 3, updates(r))
	r.ReplayHistories("deploy-abort")
}

func TestAnAbortLeavesAnotherToolsDeploymentAlone(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	beginSlowDeploy(r, r.Deploy("", "").With("rollback", "true"))
	r.StopWorker()
	deployAsAnotherTool(r, "web:2")
	require.NoError(t, rig.Temporal.SignalWorkflow(t.Context(), r.ID, "", core.SignalAbort, core.Control{}))
	r.StartWorker()
	assert.Contains(t, r.Control(rig.ExitFailed, "wait").Message, "the service has moved on to web:2")
	assert.Equal(t, 1, updates(r))
}

func TestAnAbortEndsThoughItsRollbackFails(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	beginSlowDeploy(r, r.Deploy("", "").With("rollback", "true"))
	r.Cloud.SetContainerImage("app:1", sandbox.ContainerImage{Unpullable: true})
	assert.Regexp(t, "the rollback to web:1 has not succeeded: .*CannotPullContainerError", r.Control(rig.ExitFailed, "abort").Message)
}

func TestWhatServedIsFoundWhenNoneOfItsTasksIsLeft(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Hang: true})
	edit(r, func(s *sandbox.Service) { s.TaskDefinition = "web:2" })
	r.Cloud.DropOldDeployments(rig.ServiceCluster, rig.ServiceName)
	r.Cloud.AgeAll()
	assert.Equal(t, "web:1 to web:3", revisions(r, r.Apply(0, r.Deploy(r.Revision("app:3", time.Second), ""))))
	r.ReplayHistories("deploy-served")
}
