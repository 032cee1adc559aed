package tests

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
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestADeployStartsOneDeployment(t *testing.T) {
	r := newIdleRig(t).withService(0, sandbox.Service{Desired: 3, Fargate: true})
	assert.Equal(t, model.InvalidRevision, r.apply(exitInvalid, r.deploy("web:9", "")).Reason)
	assert.Equal(t, model.ServiceNotFound, r.apply(exitInvalid, r.deploy("web:2", "").with("service", "wbe")).Reason)
	assert.Contains(t, r.apply(exitInvalid, r.deploy("", "").with("container", "ap").with("image", "app:3")).Message, "only app")

	assert.Equal(t, model.Deployed, r.apply(0, r.deploy("web", "")).Reason)
	r.requireOnly("web:2", 3)

	file := filepath.Join(t.TempDir(), "web.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"taskDefinition": {"family": "web", "revision": 2, "cpu": "256", "memory": 512,
		"containerDefinitions": [{"name": "app", "image": "app:3", "stopTimeout": 1}]}}`), 0o600))
	for _, s := range []spec{r.deploy("", "").with("taskDefinitionFile", file), r.deploy("", "").with("container", "app").with("image", "app:4")} {
		r.apply(0, s)
		r.apply(0, s)
	}
	r.requireOnly("web:4", 3)
	assert.Equal(t, 3, r.cloud.Record().Count("UpdateService"))

	// Another tool makes its revision from that of the file, tags and all.
	copied := r.cloud.TaskDefinitions()[2]
	r.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "theirs", Tags: copied.Tags})
	r.apply(0, r.deploy("", "").with("taskDefinitionFile", file))
	r.requireOnly("web:6", 3)
}

func TestRolledBackAndSupersededAreFailures(t *testing.T) {
	r := newIdleRig(t).withService(2, sandbox.Service{Desired: 2, Breaker: true, Rollback: true})
	r.cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	assert.Equal(t, model.RolledBack, r.apply(exitFailed, r.deploy("web:2", "")).Reason)
	r.apply(0, r.deploy("", ""))

	r.edit(func(s *sandbox.Service) { s.Breaker = false })
	r.cloud.SetContainerImage("app:3", sandbox.ContainerImage{Unpullable: true})
	r.submit(r.deploy(r.revision("app:3", time.Second), ""))
	assert.Contains(t, r.await(model.Waiting, model.ImagePull).Message, "CannotPullContainerError")
	theirs := r.revision("app:4", time.Second)
	r.edit(func(s *sandbox.Service) { s.TaskDefinition = theirs })
	assert.Equal(t, model.Superseded, r.control(exitFailed, "wait").Reason)
}

func TestAnUpdateThatWasRolledBackUnseenIsNotSentAgain(t *testing.T) {
	r := newIdleRig(t).withService(2, sandbox.Service{Desired: 2, Breaker: true, Rollback: true})
	r.cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	update := r.cloud.Inject(sandbox.Fault{Action: "UpdateService", Mode: sandbox.HangAfter, Times: 1})
	r.submit(r.deploy("web:2", ""))
	r.eventually("the update", func() bool { return update.Hits() > 0 })
	r.stopWorker()
	r.eventually("the rollback to end", func() bool { return len(r.cloud.Service(serviceCluster, serviceName).Deployments) == 1 })
	r.startWorker()
	assert.Equal(t, model.RolledBack, r.control(exitFailed, "wait").Reason)
	assert.Equal(t, 1, r.cloud.Record().Count("UpdateService"))
}

func TestADeadlineHaltsOrRollsBack(t *testing.T) {
	r := newIdleRig(t).withService(2, sandbox.Service{Desired: 2})
	r.cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unhealthy: true})
	r.submit(r.deploy("web:2", "").with("timeout", "1s"))
	r.control(exitHalted, "wait")
	assert.Contains(t, r.control(exitHalted, "retry").Message, "after 1s, web:2 has 0 of 2 healthy")

	// It goes back to what was serving, and not to the bad deployment that it found.
	r.cloud.SetContainerImage("app:3", sandbox.ContainerImage{Unhealthy: true})
	r.submit(r.deploy(r.revision("app:3", time.Second), "").with("timeout", "8s").with("rollback", "true"))
	r.await(model.Waiting, model.HealthChecks)
	assert.Equal(t, model.RolledBack, r.control(exitFailed, "wait").Reason)
	r.requireOnly("web:1", 2)
}

func TestTheIncidentOfTheStuckTasks(t *testing.T) {
	r := newIdleRig(t).withService(5, sandbox.Service{Desired: 15, MinPercent: 50, MaxPercent: 600})
	r.agents(sandbox.AgentMissesSignals, r.hosts...)
	old := r.tasks()
	r.edit(func(s *sandbox.Service) { s.TaskDefinition, s.Desired = "web:2", 3 })
	for _, task := range old {
		r.cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
	}
	r.cloud.EditTask(old[0].ARN, func(task *sandbox.Task) { task.Last = "STOPPED" })

	status := r.apply(exitHalted, r.deploy("", ""))
	assert.Equal(t, model.TasksStuck, status.Reason)
	assert.Regexp(t, `web:2 has 1 of 3 healthy \(2 pending for want of capacity\); 14 stuck stopping on i-.* and 2 more, holding 3584 CPU units and 7168 MiB`, status.Message)
	assert.Contains(t, status.Next, "`interlock retry "+r.id+" --allow killContainers`")
	plan := r.expect(0, r.try(r.deploy("", "").String(), "plan", "-f", "-")).stdout
	for _, task := range old[1:] {
		assert.Regexp(t, "stuck task "+filepath.Base(task.ARN)+": .* on "+task.InstanceID, plan)
	}
	assert.Equal(t, 14, r.cloud.Record().Count("StopTask"))
	assert.Empty(t, r.cloud.Commands())

	assert.Contains(t, r.run(exitInvalid, "retry", r.id, "--allow", "kill").stderr, "killContainers")
	r.control(0, "retry", "--allow", "killContainers")
	r.requireOnly("web:2", 3)
	assert.Len(t, r.cloud.Commands(), 5)
}

func TestNothingEscalatesBeforeItsTime(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]struct{ stopTimeout, deregistration time.Duration }{
		"the stop timeout": {time.Hour, 0}, "the deregistration delay": {time.Second, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			rig := newIdleRig(t)
			r := rig.withService(2, sandbox.Service{Desired: 1, TargetGroup: rig.cloud.AddTargetGroup("web", wait.deregistration)})
			if wait.deregistration == 0 {
				r.apply(0, r.deploy(r.revision("app:3", wait.stopTimeout), ""))
			}
			r.agents(sandbox.AgentHung, r.hosts...)
			status := r.apply(exitHalted, r.deploy("web:2", everyRung).with("timeout", "3s"))
			assert.Contains(t, status.Message, "1 stopping")
			assert.Zero(t, r.cloud.Record().Count("StopTask"))
			assert.Empty(t, r.cloud.Commands())
		})
	}
}

func TestAScaleInIsRescuedWithNoOtherTaskHarmed(t *testing.T) {
	r := newIdleRig(t).withService(1, sandbox.Service{Desired: 3})
	neighbour := r.cloud.AddTask(sandbox.Task{InstanceID: r.hosts[0], Service: "other", Desired: "STOPPED", Hold: true})
	r.agents(sandbox.AgentHung, r.hosts...)
	r.edit(func(s *sandbox.Service) { s.Desired = 2 })
	r.apply(0, r.deploy("", everyRung))
	assert.Equal(t, []string{"kill " + r.hosts[0], "restart " + r.hosts[0]}, r.rungs())
	r.requireOnly("web:1", 2)
	script := r.cloud.Commands()[0].Script
	assert.Equal(t, 1, strings.Count(script, "arn:aws:ecs:"))
	assert.NotContains(t, script, neighbour)
}

func TestNoRungIsUsedWithoutItsProof(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(serviceRig, sandbox.Task) model.Reason{
		"it is protected": func(r serviceRig, task sandbox.Task) model.Reason {
			r.cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Protected = true })
			return model.TaskProtected
		},
		"its protection cannot be read": func(r serviceRig, _ sandbox.Task) model.Reason {
			r.cloud.Inject(sandbox.Fault{Action: "GetTaskProtection", Mode: sandbox.Denied})
			return model.AccessDenied
		},
		"its delay cannot be read": func(r serviceRig, _ sandbox.Task) model.Reason {
			r.cloud.Inject(sandbox.Fault{Action: "DescribeTargetGroupAttributes", Mode: sandbox.Denied})
			return model.AccessDenied
		},
		"every agent is disconnected": func(r serviceRig, _ sandbox.Task) model.Reason {
			r.agents(sandbox.AgentDisconnected, r.hosts...)
			return model.AgentsDisconnected
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig := newIdleRig(t)
			r := rig.withService(2, sandbox.Service{Desired: 2, TargetGroup: rig.cloud.AddTargetGroup("web", 0)})
			r.agents(sandbox.AgentHung, r.hosts...)
			task := r.tasks()[0]
			r.cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
			want := spoil(r, task)
			time.Sleep(window) // No read may show the service as it was.
			assert.Equal(t, want, r.apply(exitHalted, r.deploy("", everyRung)).Reason)
			assert.Zero(t, r.cloud.Record().Count("StopTask"))
			assert.Empty(t, r.cloud.Commands())
			assert.Equal(t, "ACTIVE", r.cloud.Host(task.InstanceID).Status)
		})
	}
}

func TestADisconnectedAgent(t *testing.T) {
	r := newIdleRig(t).withService(3, sandbox.Service{Desired: 3})
	brief, long := r.hosts[0], r.hosts[1]
	r.agents(sandbox.AgentDisconnected, brief)
	time.Sleep(window) // No read may show it connected.
	r.submit(r.deploy("", everyRung).with("stuck", "{allow: "+everyRung+"}"))
	r.await(model.Waiting, model.AgentDisconnected)
	r.afterMore("DescribeServices")
	r.agents(sandbox.AgentWell, brief)
	r.control(0, "wait")
	assert.Zero(t, r.cloud.Record().Count("UpdateContainerInstancesState"))

	r.agents(sandbox.AgentDead, long)
	time.Sleep(window)
	assert.Equal(t, model.TasksStuck, r.apply(exitHalted, r.deploy("", "")).Reason)
	assert.Equal(t, "DRAINING", r.cloud.Host(long).Status)
	assert.True(t, r.cloud.Instance(long).Up())
	r.control(0, "retry", "--allow", "replaceInstance")
	r.requireOnly("web:1", 3)
	assert.Len(t, r.cloud.Instances(""), 2)
	assert.Regexp(t, `(?s)WithinBudget.*only 1 stuck task of web left.*deregistered `+long, r.history())
}

func TestAHostStaysWithoutItsProof(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil  func(serviceRig)
		reason model.Reason
	}{
		"another service's task is on it": {func(r serviceRig) {
			r.cloud.AddTask(sandbox.Task{InstanceID: r.hosts[0], Service: "other", Hold: true})
		}, model.TasksRemain},
		"the service is below its minimum":     {func(r serviceRig) { r.cloud.SetHostCapacity(r.hosts[1], 256, 512) }, model.BelowMinimum},
		"the worker does not have the cluster": {func(r serviceRig) { r.settings.ECS.Clusters = nil }, model.ClusterNotVisible},
	} {
		t.Run(name, func(t *testing.T) {
			r := newIdleRig(t).withService(2, sandbox.Service{Desired: 2})
			r.stopWorker()
			test.spoil(r)
			r.settings.Drain.Timeout = config.Duration(2 * time.Second)
			r.startWorker()
			r.agents(sandbox.AgentDead, r.hosts[0])
			stuck := slices.IndexFunc(r.tasks(), func(task sandbox.Task) bool { return task.InstanceID == r.hosts[0] })
			r.cloud.EditTask(r.tasks()[stuck].ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
			time.Sleep(window) // No read may show the service as it was.
			assert.Equal(t, test.reason, r.apply(exitHalted, r.deploy("", "").with("stuck", "{margin: 100ms, allow: [replaceInstance]}")).Reason)
			r.control(exitFailed, "abort")
			assert.Equal(t, "ACTIVE", r.cloud.Host(r.hosts[0]).Status)
			assert.Len(t, r.cloud.Instances(""), 2)
		})
	}
}

func TestAHaltedDeployTakesItsDrainsBack(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		allow string
		then  sandbox.Agent
	}{"one that would terminate": {"[replaceInstance]", sandbox.AgentDead}, "one whose agent is back": {"[stopTask]", sandbox.AgentWell}} {
		t.Run(name, func(t *testing.T) {
			r := newIdleRig(t).withService(2, sandbox.Service{Desired: 2})
			r.cloud.AddTask(sandbox.Task{InstanceID: r.hosts[0]}) // It keeps any drain from ending.
			r.agents(sandbox.AgentDead, r.hosts[0])
			time.Sleep(window) // No read may show it connected.
			r.apply(exitHalted, r.deploy("", test.allow).with("timeout", "10s"))
			require.Positive(t, r.cloud.Record().Count("UpdateContainerInstancesState"))
			r.agents(test.then, r.hosts[0])
			r.eventually("the host to be back", func() bool { return r.cloud.Host(r.hosts[0]).Status == "ACTIVE" })
			r.await(model.Halted, model.TasksStuck)
		})
	}
}

func TestWatchModeRescuesTaggedServices(t *testing.T) {
	rig := newIdleRig(t)
	rig.settings.Poll.Sweep = 200 * time.Millisecond
	r := rig.withService(2, sandbox.Service{Desired: 2, Tags: sandbox.Tags{model.TagStuckAllow: "stopTask kill"}})
	r.eventually("the operation", func() bool { return r.try("", "status", r.id).exit == 0 })
	r.await(model.Halted, model.InvalidTag)
	r.edit(func(s *sandbox.Service) { s.Tags = sandbox.Tags{model.TagStuckAllow: "stopTask killContainers"} })
	r.await(model.Steady, model.Watching)

	// Only the margin is changed: the rungs are still the tag's.
	r.apply(0, r.deploy("", "").with("watch", "true"))
	r.agents(sandbox.AgentMissesSignals, r.hosts...)
	r.edit(func(s *sandbox.Service) { s.TaskDefinition = "web:2" })
	r.eventually("the rescue", func() bool {
		status := r.status()
		// A watcher reports each look as it is, and one may miss a task that was just told to stop.
		return status.Phase == model.Steady && strings.Contains(status.Message, "web:2") && len(r.tasks()) == 2
	})
	r.requireOnly("web:2", 2)
	assert.Zero(t, r.cloud.Record().Count("UpdateService"))

	r.edit(func(s *sandbox.Service) { s.Tags = nil })
	r.await(model.Succeeded, model.Unwatched)
}

func TestALargeServiceIsWatchedCheaply(t *testing.T) {
	const tasks, hosts = 5000, 250
	r := serviceRig{rig: newIdleRig(t)}
	r.id = "deploy/" + r.region + "/" + serviceCluster + "/" + serviceName
	r.cloud.Tune(func(o *sandbox.Options) { o.PageSize, o.ReadLag = 1000, 0 })
	for range hosts {
		r.cloud.AddHost(serviceCluster, r.cloud.AddInstance(sandbox.Instance{}))
	}
	r.cloud.AddService(sandbox.Service{Cluster: serviceCluster, Name: serviceName, TaskDefinition: r.revision("app:1", time.Second), Desired: tasks})
	r.startWorker()
	r.apply(0, r.deploy("", ""))
	record := r.cloud.Record()
	passes := record.Count("DescribeServices")
	t.Logf("%d calls in %d passes", len(record.Calls), passes)
	assert.LessOrEqual(t, len(record.Calls), passes*tasks/100*22/10)

	r.apply(0, r.deploy(r.revision("app:2", time.Second), "").with("stuck", ""))
	r.stopWorker()
	for _, events := range r.histories() {
		for _, event := range events.GetEvents() {
			require.Less(t, event.Size(), 16<<10, fmt.Sprint("an event of type ", event.GetEventType()))
		}
	}
}

// playDeploys goes through every step, halt and control of the runbook.
func playDeploys(rig *rig) {
	lifeOfADeploy(rig)
	r := serviceRig{rig: rig}
	r.apply(exitInvalid, r.deploy("web:9", ""))
	r.cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	r.apply(exitHalted, r.deploy("web:2", "").with("timeout", "1s"))
	r.control(exitHalted, "retry", "--allow", "restartAgent")
	r.control(exitFailed, "abort")
	r.cloud.SetContainerImage("app:4", sandbox.ContainerImage{Unpullable: true})
	r.apply(exitFailed, r.deploy(r.revision("app:4", time.Second), "").with("timeout", "6s").with("rollback", "true"))
	r.apply(0, r.deploy("", "").with("watch", "true"))
}
