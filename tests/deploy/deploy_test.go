package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAnIdleWatcherAddsNoHistory(t *testing.T) {
	r := rig.NewIdle(t).WithService(0, sandbox.Service{Desired: 1, Fargate: true})
	r.Apply(0, r.Deploy("", "").With("watch", "true"))
	r.AfterWindows(1, "DescribeServices")
	events := func() int64 {
		described, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), r.ID, "")
		require.NoError(t, err)
		return described.GetWorkflowExecutionInfo().GetHistoryLength()
	}
	before := events()
	r.AfterMore("DescribeServices")
	assert.Equal(t, before, events())
}

func TestADeployStartsOneDeployment(t *testing.T) {
	r := rig.NewIdle(t).WithService(0, sandbox.Service{Desired: 3, Fargate: true})
	assert.Equal(t, core.InvalidRevision, r.Apply(rig.ExitInvalid, r.Deploy("web:9", "")).Reason)
	assert.Equal(t, core.ServiceNotFound, r.Apply(rig.ExitInvalid, r.Deploy("web:2", "").With("service", "wbe")).Reason)
	assert.Contains(t, r.Apply(rig.ExitInvalid, r.Deploy("", "").With("container", "ap").With("image", "app:3")).Message, "only app")

	assert.Equal(t, core.Deployed, r.Apply(0, r.Deploy("web", "")).Reason)
	r.RequireOnly("web:2", 3)

	file := filepath.Join(t.TempDir(), "web.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"taskDefinition": {"family": "web", "revision": 2, "cpu": "256", "memory": 512,
		"containerDefinitions": [{"name": "app", "image": "app:3", "stopTimeout": 1}]}}`), 0o600))
	for _, s := range []rig.Spec{r.Deploy("", "").With("taskDefinitionFile", file), r.Deploy("", "").With("container", "app").With("image", "app:4")} {
		assert.Equal(t, core.Deployed, r.Apply(0, s).Reason)
		assert.Equal(t, core.AlreadyDeployed, r.Apply(0, s).Reason)
	}
	r.RequireOnly("web:4", 3)
	assert.Equal(t, 3, r.Cloud.Record().Count("UpdateService"))

	// Another tool makes its revision from that of the file, tags and all.
	copied := r.Cloud.TaskDefinitions()[2]
	r.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "theirs", Tags: copied.Tags})
	r.Apply(0, r.Deploy("", "").With("taskDefinitionFile", file))
	r.RequireOnly("web:6", 3)
}

func TestRolledBackAndSupersededAreFailures(t *testing.T) {
	r := rig.NewIdle(t).WithService(2, sandbox.Service{Desired: 2, Breaker: true, Rollback: true})
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	assert.Equal(t, core.RolledBack, r.Apply(rig.ExitFailed, r.Deploy("web:2", "")).Reason)
	r.Apply(0, r.Deploy("", ""))

	edit(r, func(s *sandbox.Service) { s.Breaker = false })
	beginSlowDeploy(r, r.Deploy("", ""))
	theirs := r.Revision("app:4", time.Second)
	edit(r, func(s *sandbox.Service) { s.TaskDefinition = theirs })
	assert.Equal(t, core.Superseded, r.Control(rig.ExitFailed, "wait").Reason)
}

func TestAnUpdateThatWasRolledBackUnseenIsNotSentAgain(t *testing.T) {
	r := rig.NewIdle(t).WithService(2, sandbox.Service{Desired: 2, Breaker: true, Rollback: true})
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	update := r.Cloud.Inject(sandbox.Fault{Action: "UpdateService", Mode: sandbox.HangAfter, Times: 1})
	r.Submit(r.Deploy("web:2", ""))
	r.Eventually("the update", func() bool { return update.Hits() > 0 })
	r.StopWorker()
	r.Eventually("the rollback to end", func() bool { return len(r.Cloud.Service(rig.ServiceCluster, rig.ServiceName).Deployments) == 1 })
	r.StartWorker()
	assert.Equal(t, core.RolledBack, r.Control(rig.ExitFailed, "wait").Reason)
	assert.Equal(t, 1, r.Cloud.Record().Count("UpdateService"))
}

func TestADeadlineHaltsOrRollsBack(t *testing.T) {
	r := rig.NewIdle(t).WithService(2, sandbox.Service{Desired: 2})
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Hang: true})
	r.Submit(r.Deploy("web:2", "").With("timeout", "1s"))
	r.Control(rig.ExitHalted, "wait")
	assert.Contains(t, r.Control(rig.ExitHalted, "retry").Message, "after 1s, web:2 has 0 of 2 healthy")

	// It goes back to what was serving, and not to the bad deployment that it found.
	beginSlowDeploy(r, r.Deploy("", "").With("timeout", "8s").With("rollback", "true"))
	status := r.Control(rig.ExitFailed, "wait")
	assert.Equal(t, core.RolledBack, status.Reason)
	assert.Contains(t, status.Message, "the cause: after 8s")
	r.RequireOnly("web:1", 2)
}

func TestTheIncidentOfTheStuckTasks(t *testing.T) {
	r := rig.NewIdle(t).WithService(5, sandbox.Service{Desired: 15, MinPercent: 50, MaxPercent: 600})
	r.Agents(sandbox.AgentMissesSignals, r.Hosts...)
	old := r.Tasks()
	edit(r, func(s *sandbox.Service) { s.TaskDefinition, s.Desired = "web:2", 3 })
	for _, task := range old {
		r.Cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
	}
	r.Cloud.EditTask(old[0].ARN, func(task *sandbox.Task) { task.Last = "STOPPED" })

	status := r.Apply(rig.ExitHalted, r.Deploy("", ""))
	assert.Equal(t, core.TasksStuck, status.Reason)
	assert.Regexp(t, `web:2 has 1 of 3 healthy \(2 pending for want of capacity\); 14 stuck stopping on i-.* and 2 more, holding 3584 CPU units and 7168 MiB`, status.Message)
	assert.Contains(t, status.Next, "`interlock retry "+r.ID+" --allow killContainers`")
	plan := r.Expect(0, r.Try(r.Deploy("", "").String(), "plan", "-f", "-")).Stdout
	for _, task := range old[1:] {
		assert.Regexp(t, "stuck task "+filepath.Base(task.ARN)+": .* on "+task.InstanceID, plan)
	}
	assert.Equal(t, 14, r.Cloud.Record().Count("StopTask"))
	assert.Empty(t, r.Cloud.Commands())

	assert.Contains(t, r.Interlock(rig.ExitInvalid, "retry", r.ID, "--allow", "kill").Stderr, "killContainers")
	followAdvice(r, status)
	r.RequireOnly("web:2", 3)
	assert.Len(t, r.Cloud.Commands(), 5)
}

func TestNothingEscalatesBeforeItsTime(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]struct{ stopTimeout, deregistration time.Duration }{
		"the stop timeout": {time.Hour, 0}, "the deregistration delay": {time.Second, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			base := rig.NewIdle(t)
			r := base.WithService(2, sandbox.Service{Desired: 1, TargetGroup: base.Cloud.AddTargetGroup("web", wait.deregistration)})
			if wait.deregistration == 0 {
				r.Apply(0, r.Deploy(r.Revision("app:3", wait.stopTimeout), ""))
			}
			r.Agents(sandbox.AgentHung, r.Hosts...)
			status := r.Apply(rig.ExitHalted, r.Deploy("web:2", rig.EveryStep).With("timeout", "3s"))
			assert.Contains(t, status.Message, "1 stopping")
			assert.Zero(t, r.Cloud.Record().Count("StopTask"))
			assert.Empty(t, r.Cloud.Commands())
		})
	}
}

func TestAScaleInIsRescuedWithNoOtherTaskHarmed(t *testing.T) {
	r := rig.NewIdle(t).WithService(1, sandbox.Service{Desired: 3})
	neighbour := r.Cloud.AddTask(sandbox.Task{InstanceID: r.Hosts[0], Service: "other", Desired: "STOPPED", Hold: true})
	r.Agents(sandbox.AgentHung, r.Hosts...)
	edit(r, func(s *sandbox.Service) { s.Desired = 2 })
	r.Apply(0, r.Deploy("", rig.EveryStep))
	assert.Equal(t, []string{"kill " + r.Hosts[0], "restart " + r.Hosts[0]}, rungs(r))
	r.RequireOnly("web:1", 2)
	script := r.Cloud.Commands()[0].Script
	assert.Equal(t, 1, strings.Count(script, "arn:aws:ecs:"))
	assert.NotContains(t, script, neighbour)
}

func TestNoRungIsUsedWithoutItsProof(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(rig.ServiceRig, sandbox.Task) core.Reason{
		"it is protected": func(r rig.ServiceRig, task sandbox.Task) core.Reason {
			r.Cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Protected = true })
			return core.TaskProtected
		},
		"its protection cannot be read": func(r rig.ServiceRig, _ sandbox.Task) core.Reason {
			r.Cloud.Inject(sandbox.Fault{Action: "GetTaskProtection", Mode: sandbox.Denied})
			return core.AccessDenied
		},
		"its delay cannot be read": func(r rig.ServiceRig, _ sandbox.Task) core.Reason {
			r.Cloud.Inject(sandbox.Fault{Action: "DescribeTargetGroupAttributes", Mode: sandbox.Denied})
			return core.AccessDenied
		},
		"every agent is disconnected": func(r rig.ServiceRig, _ sandbox.Task) core.Reason {
			r.Agents(sandbox.AgentDisconnected, r.Hosts...)
			return core.AgentsDisconnected
		},
	} {
		t.Run(name, func(t *testing.T) {
			base := rig.NewIdle(t)
			r := base.WithService(2, sandbox.Service{Desired: 2, TargetGroup: base.Cloud.AddTargetGroup("web", 0)})
			r.Agents(sandbox.AgentHung, r.Hosts...)
			task := r.Tasks()[0]
			r.Cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
			want := spoil(r, task)
			r.Cloud.AgeAll() // No read may show the service as it was.
			assert.Equal(t, want, r.Apply(rig.ExitHalted, r.Deploy("", rig.EveryStep)).Reason)
			assert.Zero(t, r.Cloud.Record().Count("StopTask"))
			assert.Empty(t, r.Cloud.Commands())
			assert.Equal(t, "ACTIVE", r.Cloud.Host(task.InstanceID).Status)
		})
	}
}

func TestADisconnectedAgent(t *testing.T) {
	r := rig.NewIdle(t).WithService(3, sandbox.Service{Desired: 3})
	r.StopWorker()
	r.Settings.ECS.Clusters = nil // By default, a drain searches every cluster.
	r.StartWorker()
	brief, long := r.Hosts[0], r.Hosts[1]
	r.Agents(sandbox.AgentDisconnected, brief)
	r.Cloud.AgeAll() // No read may show it connected.
	r.Submit(r.Deploy("", rig.EveryStep).With("stuck", "{allow: "+rig.EveryStep+"}"))
	r.Await(core.Waiting, core.AgentDisconnected)
	r.AfterMore("DescribeServices")
	r.Agents(sandbox.AgentWell, brief)
	r.Control(0, "wait")
	assert.Zero(t, r.Cloud.Record().Count("UpdateContainerInstancesState"))

	r.Agents(sandbox.AgentDead, long)
	r.Cloud.AgeAll()
	status := r.Apply(rig.ExitHalted, r.Deploy("", ""))
	assert.Equal(t, core.AgentDisconnected, status.Reason)
	assert.Zero(t, r.Cloud.Record().Count("UpdateContainerInstancesState"))
	followAdvice(r, status)
	r.RequireOnly("web:1", 3)
	assert.Len(t, r.Cloud.Instances(""), 2)
	assert.Regexp(t, `(?s)WithinBudget.*only 1 stuck task of web left.*deregistered `+long, r.History())
}

func TestAHostStaysWithoutItsProof(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil  func(rig.ServiceRig)
		reason core.Reason
	}{
		"another service's task is on it": {func(r rig.ServiceRig) {
			r.Cloud.AddTask(sandbox.Task{InstanceID: r.Hosts[0], Service: "other", Hold: true})
		}, core.TasksRemain},
		"the service is below its minimum":     {func(r rig.ServiceRig) { r.Cloud.SetHostCapacity(r.Hosts[1], 256, 512) }, core.BelowMinimum},
		"the worker does not have the cluster": {func(r rig.ServiceRig) { r.Settings.ECS.Clusters = []string{config.None} }, core.ClusterNotVisible},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewIdle(t).WithService(2, sandbox.Service{Desired: 2})
			r.StopWorker()
			test.spoil(r)
			r.Settings.Drain.Timeout = config.Duration(2 * time.Second)
			r.StartWorker()
			r.Agents(sandbox.AgentDead, r.Hosts[0])
			stuck := slices.IndexFunc(r.Tasks(), func(task sandbox.Task) bool { return task.InstanceID == r.Hosts[0] })
			r.Cloud.EditTask(r.Tasks()[stuck].ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
			r.Cloud.AgeAll() // No read may show the service as it was.
			assert.Equal(t, test.reason, r.Apply(rig.ExitHalted, r.Deploy("", "").With("stuck", "{margin: 100ms, allow: [replaceInstance]}")).Reason)
			r.Control(rig.ExitFailed, "abort")
			assert.Equal(t, "ACTIVE", r.Cloud.Host(r.Hosts[0]).Status)
			assert.Len(t, r.Cloud.Instances(""), 2)
		})
	}
}

func TestAHaltedDeployTakesItsDrainsBack(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		stuck string
		then  sandbox.Agent
	}{
		"one that would terminate": {"{margin: 500ms, agentTimeout: 2s, allow: [replaceInstance]}", sandbox.AgentDead},
		"one whose agent is back":  {"{margin: 1h, agentTimeout: 2s, allow: [replaceInstance]}", sandbox.AgentWell},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewIdle(t).WithService(2, sandbox.Service{Desired: 2})
			r.Cloud.AddTask(sandbox.Task{InstanceID: r.Hosts[0]}) // It keeps any drain from ending.
			r.Agents(sandbox.AgentDead, r.Hosts[0])
			r.Cloud.AgeAll() // No read may show it connected.
			halt := r.Apply(rig.ExitHalted, r.Deploy("", "").With("stuck", test.stuck).With("timeout", "10s"))
			require.Positive(t, r.Cloud.Record().Count("UpdateContainerInstancesState"))
			r.Agents(test.then, r.Hosts[0])
			r.Eventually("the host to be back", func() bool { return r.Cloud.Host(r.Hosts[0]).Status == "ACTIVE" })
			r.Await(core.Halted, halt.Reason)
		})
	}
}

func TestWatchModeRescuesTaggedServices(t *testing.T) {
	base := rig.NewIdle(t)
	base.Settings.Poll.Sweep = 200 * time.Millisecond
	r := base.WithService(2, sandbox.Service{Desired: 2, Tags: sandbox.Tags{observed.TagStuckAllow: "stopTask kill"}})
	r.Eventually("the operation", func() bool { return r.Try("", "status", r.ID).Exit == 0 })
	r.Await(core.Halted, core.InvalidTag)
	edit(r, func(s *sandbox.Service) { s.Tags = sandbox.Tags{observed.TagStuckAllow: "stopTask killContainers"} })
	r.Await(core.Steady, core.Watching)

	// Only the margin is changed: the steps are still the tag's.
	r.Apply(0, r.Deploy("", "").With("watch", "true"))
	r.Agents(sandbox.AgentMissesSignals, r.Hosts...)
	edit(r, func(s *sandbox.Service) { s.TaskDefinition = "web:2" })
	r.Eventually("the rescue", func() bool {
		status := r.Status()
		// A watcher reports each observation as it is, and one may miss a task that was just told to stop.
		return status.Phase == core.Steady && strings.Contains(status.Message, "web:2") && len(r.Tasks()) == 2
	})
	r.RequireOnly("web:2", 2)
	assert.Zero(t, r.Cloud.Record().Count("UpdateService"))

	edit(r, func(s *sandbox.Service) { s.Tags = nil })
	r.Await(core.Succeeded, core.Unwatched)
}

func TestALargeServiceIsWatchedCheaply(t *testing.T) {
	const tasks, hosts = 5000, 250
	r := rig.ServiceRig{Rig: rig.NewIdle(t)}
	r.ID = "deploy/" + r.Region + "/" + rig.ServiceCluster + "/" + rig.ServiceName
	r.Cloud.Tune(func(o *sandbox.Options) { o.PageSize, o.ReadLag = 1000, 0 })
	for range hosts {
		r.Cloud.AddHost(rig.ServiceCluster, r.Cloud.AddInstance(sandbox.Instance{}))
	}
	r.Cloud.AddService(sandbox.Service{Cluster: rig.ServiceCluster, Name: rig.ServiceName, TaskDefinition: r.Revision("app:1", time.Second), Desired: tasks})
	r.StartWorker()
	r.Apply(0, r.Deploy("", ""))
	record := r.Cloud.Record()
	passes := record.Count("DescribeServices")
	t.Logf("%d calls in %d passes", len(record.Calls), passes)
	assert.LessOrEqual(t, len(record.Calls), passes*tasks/100*22/10)

	r.Apply(0, r.Deploy(r.Revision("app:2", time.Second), "").With("stuck", ""))
	r.StopWorker()
	for _, events := range r.Histories() {
		for _, event := range events.GetEvents() {
			require.Less(t, event.Size(), 16<<10, fmt.Sprint("an event of type ", event.GetEventType()))
		}
	}
}
