package upgrade

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// These plays take the workflows through the activities and branches that the journeys miss.

// TestRecordHistoriesOfAnAudit waits a minute for a budget to check on its holders, and so runs only to record.
func TestRecordHistoriesOfAnAudit(t *testing.T) {
	rig.OnlyToRecord(t)
	r := rig.NewIdle(t).Listening()
	r.Cloud.AddGroup(rig.Group)
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(id)
	r.Apply(0, r.Drain(id, "keep"))

	// A shard that is terminated releases nothing, so only the audit can end the budget.
	r.TerminateWorkflow(drain.ShardID(r.Region, drain.ShardOf(id)))
	r.Eventually("the budget to end", func() bool {
		budget, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), drain.BudgetID(r.Region, drain.PoolOfGroup+rig.Group), "")
		require.NoError(t, err)
		return budget.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
	})
	r.ReplayHistories("audit")
}

// playReports runs the workflows that only read.
func playReports(r *rig.Rig) {
	plan := func(s rig.Spec) { r.Expect(0, r.Try(s.String(), "plan", "-f", "-")) }
	r.Interlock(0, "doctor")
	r.Interlock(rig.ExitInvalid, "destroy", r.ID, "--yes")

	fleetID, text := r.Imported(rig.APIs[0])
	r.Expect(0, r.Try(text, "plan", "-f", "-"))
	r.ApplyText(0, text)
	r.Interlock(0, "status")

	plan(r.Drain(r.IDs(fleetID)[0], "terminate"))
	plan(r.Subnets(sandbox.PublicSubnet, ""))
	plan(r.WithDatabase(sandbox.Instance{}).Version("42", rig.Logged))
	plan(r.WithService(1, sandbox.Service{Desired: 1}).Deploy("web:2", ""))
}

func playLaunchHook(r *rig.Rig) {
	r.Listening().Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "ready", Launching: true, Heartbeat: rig.ShortHook})
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	id, bodies := r.Cloud.ScaleOut(r.Region, sandbox.Instance{Group: rig.Group, Image: rig.NewImage, Tags: sandbox.Tags{"interlock:managed": ""}})
	r.Cloud.Enqueue(bodies...)
	r.AwaitDrain(id, core.Waiting, core.ChecksPending)
	r.AwaitHeartbeats(1)
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.Checked = true })
	r.AwaitDrain(id, core.Succeeded, core.InService)
}

// playLateJoins has a warned instance join a target group and a cluster, so that finished steps run again.
func playLateJoins(r *rig.Rig) {
	targets := r.Listening().Cloud.AddTargetGroup("web", 100*time.Millisecond)
	id := r.IDs(r.Serving(r.Spot(rig.OldImage, 1)).ID)[0]
	r.Warn(2*time.Minute, id)
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.Cloud.Register(targets, id, 80)
	r.Host(id)
	r.AwaitHost(id, "DRAINING")
	r.Eventually("its target to go", func() bool {
		return !slices.ContainsFunc(r.Cloud.Targets(id), func(t sandbox.Target) bool { return t.State != "unused" })
	})
	r.AwaitKept(true)
	r.AwaitDrain(id, core.Steady, core.Drained)
}

func playBusyInstance(r *rig.Rig) {
	demand := r.ServeDemand(1)
	r.Serving(demand.Sizes(r.Spot(rig.OldImage, 0)))
	release := r.Hold()
	demand.Set(0)
	id := r.AwaitCommands(1)[0].InstanceID
	demand.Set(0, id)
	release()
	r.AwaitMessage(id + " is busy")
	demand.Set(0)
	r.AwaitSize(0, 0)
}

// playRecall has a fleet take back the drains that have not begun, by growing, and then all, by an abort.
func playRecall(r *rig.Rig) {
	r.Serving(r.Spot(rig.OldImage, 3))
	release := r.Hold()
	r.Interlock(0, "scale", r.ID, "0")
	r.AwaitCommands(1)
	r.Interlock(0, "scale", r.ID, "2")
	r.Eventually("a drain to be taken back", func() bool { return strings.Contains(r.History(), "taken back") })
	r.Interlock(0, "abort", r.ID)
	release()
	assert.Equal(r, core.Aborted, r.Control(rig.ExitFailed, "wait").Phase)
}

// playMendedCommands fails a fleet's commands, and mends them with a new spec.
func playMendedCommands(r *rig.Rig) {
	r.Serving(r.Spot(rig.OldImage, 1))
	r.FailCommands()
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 0))
	r.Cloud.OnCommand(nil)
	r.Apply(0, r.Spot(rig.OldImage, 0).With("drain", "{commands: [mended], budget: 2}"))
}

// playOverrides has a Drain halt twice. The first halt is retried and then overridden, and the second is only retried.
func playOverrides(r *rig.Rig) {
	id := r.Listening().Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{observed.TagProtect: "yes"}})
	r.Host(id)
	r.FailCommands()
	r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{commands: [flush]}"))
	r.Control(rig.ExitHalted, "retry")
	r.Terms.Waived = []string{id}
	halted := r.Control(rig.ExitHalted, "override", "--proof", "Unprotected", "--reason", "its owner agrees")
	assert.Equal(r, core.CommandFailed, halted.Reason)
	r.Cloud.OnCommand(nil)
	r.Control(0, "retry")
}

// playBudget has two drains wait behind a kept one. One is aborted, and the other gets its turn and a new spec.
func playBudget(r *rig.Rig) {
	r.Listening().Cloud.AddGroup(rig.Group)
	web := r.Cloud.AddTargetGroup("web", 0)
	var ids []string
	for range 3 {
		id := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
		r.Cloud.Register(web, id, 80)
		ids = append(ids, id)
	}
	kept, aborted, next := ids[0], ids[1], ids[2]
	r.Apply(0, r.Drain(kept, "keep"))
	for _, id := range []string{next, aborted} {
		r.Submit(r.Drain(id, "keep"))
		r.Await(core.Waiting, core.BudgetFull)
	}
	r.Control(rig.ExitFailed, "abort")
	r.About(kept)
	r.Control(rig.ExitFailed, "abort")
	r.AwaitDrain(next, core.Steady, core.Drained)
	r.Apply(0, r.Drain(next, "terminate"))
}

// playHaltedHook has a hook's drain halt, which gives it an operation that follows it.
func playHaltedHook(r *rig.Rig) {
	r.Settings.Drain.Timeout = config.Duration(time.Second)
	r.Listening().Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain", Heartbeat: rig.ShortHook})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(id, sandbox.Task{Service: "web", Hold: true})
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	r.AwaitDrain(id, core.Halted, core.TasksRemain)
	r.Eventually("its row", r.HasRow)
	r.Control(rig.ExitHalted, "retry")
	r.AwaitHeartbeats(1)
	r.Terms.Waived = []string{id}
	r.Interlock(0, "override", r.ID, "--proof", "TasksStopped", "--reason", "the task is idle", "--wait=false")
	r.AwaitHook()
	r.Eventually("its end", func() bool { return r.Status().Phase.Closed() })
}

// playMaintenance moves a maintenance forward until it is due, and then closes it.
func playMaintenance(r *rig.Rig) {
	r.Settings.Interruptions.MaintenanceLead = time.Hour
	id := r.Listening().Managed(sandbox.Instance{})
	r.Host(id)
	announce := func(status string, start time.Time) {
		r.Cloud.Enqueue(sandbox.Maintenance(r.Region, "reboot", status, time.Now(), start, start.Add(2*time.Hour), id))
	}
	announce("upcoming", time.Now().AddDate(0, 0, 14))
	r.AwaitDrain(id, core.Waiting, core.Scheduled)
	time.Sleep(time.Second) // Notices are timed to the second.
	start := time.Now().Add(time.Hour + 2*time.Second)
	announce("upcoming", start)
	r.AwaitDrain(id, core.Steady, core.Drained)
	announce("closed", start)
	r.AwaitDrain(id, core.Succeeded, core.InService)
}

// playRestart has a rebalance, a warning, a stop and a start for one instance, and a warning for one that is not ours.
func playRestart(r *rig.Rig) {
	id := r.Listening().Managed(sandbox.Instance{Tags: sandbox.Tags{observed.TagRebalance: "drain"}})
	foreign := r.Cloud.AddInstance(sandbox.Instance{})
	task := r.Host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
	r.Cloud.Enqueue(sandbox.Rebalance(r.Region, id, time.Now()))
	r.AwaitDrain(id, core.Waiting, core.TasksRemain)
	r.Warn(time.Minute, id, id, foreign)
	r.AwaitDrain(foreign, core.Succeeded, core.NoticeIgnored)
	r.Cloud.EditTask(task, func(task *sandbox.Task) { task.Hold = false })
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.Cloud.StopInstance(id)
	r.Eventually("it to stop", func() bool { return r.Cloud.Instance(id).State == "stopped" })
	r.Cloud.StartInstance(id)
	r.AwaitDrain(id, core.Succeeded, core.InService)
}

// playLostWorker has a drain's writes fail, and its worker stop in the middle of a wait.
func playLostWorker(r *rig.Rig) {
	id := r.Listening().Managed(sandbox.Instance{})
	task := r.Host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
	r.Cloud.Inject(sandbox.Fault{Action: "UpdateContainerInstancesState", Mode: sandbox.FailBefore, Times: 2})
	r.Cloud.Inject(sandbox.Fault{Action: "DeregisterTargets", Mode: sandbox.FailAfter, Times: 1})
	r.Cloud.Inject(sandbox.Fault{Action: "TerminateInstances", Mode: sandbox.FailBefore, Times: 1})
	r.Submit(r.Drain(id, "terminate"))
	r.Await(core.Waiting, core.TasksRemain)
	r.StopWorker()
	r.StartWorker()
	r.Cloud.EditTask(task, func(task *sandbox.Task) { task.Hold = false })
	r.Control(0, "wait")
}

// playAbortMidWrite aborts a drain whose write has no answer yet, and then fails the writes of a warning for it.
func playAbortMidWrite(r *rig.Rig) {
	id := r.Listening().Managed(sandbox.Instance{})
	r.Host(id)
	hung := r.Cloud.Inject(sandbox.Fault{Action: "UpdateContainerInstancesState", Mode: sandbox.HangAfter, Times: 1})
	r.Submit(r.Drain(id, "keep"))
	<-hung.Hit()
	r.Interlock(0, "abort", r.ID, "--wait=false")
	r.Eventually("the abort to be read", func() bool { return strings.Contains(r.History(), "abort") })
	r.StopWorker()
	r.StartWorker()
	r.Control(rig.ExitFailed, "wait")
	r.AwaitHost(id, "ACTIVE")

	r.Cloud.Inject(sandbox.Fault{Action: "UpdateContainerInstancesState", Mode: sandbox.FailBefore, Times: 4})
	r.Warn(2*time.Minute, id)
	r.AwaitDrain(id, core.Steady, core.Drained)
}

// playHostTakenBack aborts a deploy that is replacing a host, which takes back its one request.
func playHostTakenBack(base *rig.Rig) {
	base.Settings.Drain.Timeout = config.Duration(2 * time.Second)
	r := base.WithService(2, sandbox.Service{Desired: 2})
	host := r.Hosts[0]
	r.Cloud.AddTask(sandbox.Task{InstanceID: host, Service: "other", Hold: true})
	r.Agents(sandbox.AgentDead, host)
	r.Apply(rig.ExitHalted, r.Deploy("web:2", "").With("stuck", "{margin: 100ms, allow: [replaceInstance]}"))
	r.Control(rig.ExitHalted, "retry")
	r.Control(rig.ExitFailed, "abort")
	assert.Equal(r, "ACTIVE", r.Cloud.Host(host).Status)
}
