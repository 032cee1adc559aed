package drain

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestARebootNoticeDoesNotResumeAHaltedTerminate(t *testing.T) {
	r := rig.NewWithDefaults(t)
	id := r.Managed(sandbox.Instance{Tags: sandbox.Tags{observed.TagProtect: "yes"}})
	r.Host(id)
	r.StartWorker()
	require.Equal(t, core.InstanceProtected, r.Apply(rig.ExitHalted, r.Drain(id, "terminate")).Reason)

	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { delete(i.Tags, observed.TagProtect) })
	opens := time.Now().Add(time.Hour)
	r.Cloud.Enqueue(sandbox.Maintenance(r.Region, "reboot", "upcoming", time.Now(), opens, opens.Add(time.Hour), id))
	r.AwaitStep("its task to move", func() bool { return r.Cloud.Tasks(id)[0].Last == "STOPPED" }, r.RequireNoneTerminated)
	time.Sleep(3 * rig.Window) // A host counts as empty only a window after its last task.
	r.RequireNoneTerminated()
	assert.Equal(t, core.Halted, r.Status().Phase)

	r.Control(0, "retry")
	assert.Equal(t, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
}

func TestAbortOnTimeoutEndsADrainThatOnlyWaitsForTheBudget(t *testing.T) {
	r := rig.NewWithDefaults(t)
	ids := r.TargetsInOneGroup(3)
	holder, waiter, next := ids[0], ids[1], ids[2]
	r.StartWorker()
	r.Apply(0, r.Drain(holder, "keep"))

	r.Submit(r.Drain(waiter, "terminate"))
	awaitDrainStep(r, waiter, core.Waiting, core.BudgetFull)
	status := r.Apply(rig.ExitFailed, r.Drain(waiter, "terminate"), "--timeout", "1s", "--abort-on-timeout")
	assert.Equal(t, core.Aborted, status.Phase)

	// A later drain gets the place, so the aborted one has left the line.
	r.Interlock(0, "abort", r.DrainIDOf(holder))
	r.Apply(0, r.Drain(next, "keep"))
	assert.Equal(t, []string{holder, next}, touchedByCalls(r))
}

func TestAHaltedHookDrainStaysVisibleAfterAnAbort(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Settings.Drain.Timeout = config.Duration(time.Second)
	r.WithMetrics()
	channel := withChat(r)
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(id, sandbox.Task{Service: "web", Hold: true})
	protected := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{observed.TagProtect: "yes"}})
	r.StartWorker()
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	requireDrainSettles(r, id, core.Halted, core.TasksRemain)
	r.AwaitStep("the halt to be posted", func() bool { return len(postsAbout(channel, id, "Halted")) > 0 })

	r.Control(rig.ExitFailed, "abort")
	// The webhook hears of things in order, so it would hear of an end no later than of this halt.
	r.Apply(rig.ExitHalted, r.Drain(protected, "terminate"))
	r.AwaitStep("the later halt to be posted", func() bool { return len(postsAbout(channel, protected)) > 0 })
	assert.Equal(t, postsAbout(channel, id, "*Halted*"), postsAbout(channel, id), "it has not ended")
	awaitDrainStep(r, id, core.Halted, core.TasksRemain)
	r.AwaitListedAs(r.ID, core.Halted, core.TasksRemain)
	r.AwaitSample(`interlock_halts{kind="Drain",reason="TasksRemain"} 1`)

	releaseTasksOf(r, id)
	awaitHookCompleted(r, id, "interlock")
	r.AwaitStep("the end to be posted", func() bool { return len(postsAbout(channel, id)) > len(postsAbout(channel, id, "*Halted*")) })
}

func TestAbortCancelsCommandsThatAreUndelivered(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"Pending", "Delayed"} {
		t.Run(state, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			r.Cloud.AddGroup(rig.Group)
			aborted := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
			next := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
			r.Cloud.WithholdCommands(aborted, state)
			r.StartWorker()
			r.Submit(r.Drain(aborted, "terminate").With("drain", "{commands: [stop-serving]}"))
			r.AwaitCommands(1)

			abortAfterCommands(r, aborted)
			r.Cloud.DeliverCommands(aborted)
			require.Equal(t, "Cancelled", r.Cloud.Commands()[0].Status)

			// Nothing ran, so nobody has to vouch for the instance.
			r.Submit(r.Drain(next, "terminate"))
			awaitTerminated(r, next)
			assert.True(t, r.Cloud.Instance(aborted).Up())
		})
	}
}

// The commands have stopped the host's agent, so putting it back does not make it serve.
func TestAfterItsCommandsAnAbortedHostHoldsItsPlaceUntilItServes(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.AddGroup(rig.Group)
	aborted := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
	waiter := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
	r.Host(aborted)
	r.Host(waiter)
	r.StartWorker()
	drainWithCommandsBefore(r, aborted, waiter)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.SetECSAgent(aborted, sandbox.AgentDisconnected)

	assert.Contains(t, abortAfterCommands(r, aborted).Message, "command")
	assert.Equal(t, "ACTIVE", r.Cloud.Host(aborted).Status)
	awaitDrainStep(r, aborted, core.Waiting, core.Recovering, untouched(r, waiter))
	r.AfterMore("DescribeContainerInstances")
	untouched(r, waiter)()

	r.Cloud.SetECSAgent(aborted, sandbox.AgentWell)
	r.AwaitDraining(waiter)
}

func TestAfterItsCommandsAnAbortedTargetGivesItsPlaceBack(t *testing.T) {
	r := rig.NewWithDefaults(t)
	ids := r.TargetsInOneGroup(2)
	aborted, waiter := ids[0], ids[1]
	r.StartWorker()
	drainWithCommandsBefore(r, aborted, waiter)

	assert.Contains(t, abortAfterCommands(r, aborted).Message, "command")
	assert.Equal(t, "healthy", r.Cloud.Targets(aborted)[0].State)
	awaitDrainStep(r, waiter, core.Steady, core.Drained)
}

func TestAfterItsCommandsOnlyAPersonCanSayThatAPlainInstanceServes(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.AddGroup(rig.Group)
	aborted := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
	waiter := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
	r.StartWorker()
	drainWithCommandsBefore(r, aborted, waiter)

	assert.Contains(t, abortAfterCommands(r, aborted).Message, "command")
	awaitDrainStep(r, aborted, core.Halted, core.CommandsRan, untouched(r, waiter))
	r.AwaitListedAs(r.ID, core.Halted, core.CommandsRan)
	untouched(r, waiter)()

	r.Terms.Waived = []string{aborted}
	r.Interlock(0, "override", r.ID, "--proof", "Recovered", "--reason", "its service was started again")
	// A waiter may halt while every holder is halted, and retry does nothing to one that has not.
	r.AwaitStep("the waiter's commands", func() bool {
		r.Try("", "retry", r.DrainIDOf(waiter))
		return len(r.Cloud.Commands()) == 2
	})
	assert.Equal(t, waiter, r.Cloud.Commands()[1].InstanceID)
}

// drainWithCommandsBefore keeps one instance drained, and has another wait for its place.
func drainWithCommandsBefore(r *rig.Rig, holder, waiter string) {
	r.Helper()
	const policy = "{commands: [stop-serving]}"
	r.Apply(0, r.Drain(holder, "keep").With("drain", policy))
	r.Submit(r.Drain(waiter, "keep").With("drain", policy))
	awaitDrainStep(r, waiter, core.Waiting, core.BudgetFull)
}

func abortAfterCommands(r *rig.Rig, id string) core.Status {
	r.Helper()
	r.Terms.Aborted = map[string]time.Time{r.About(id): time.Now()}
	return r.Control(rig.ExitFailed, "abort")
}

func TestDrainsFromNoticesAreListedWithWhatBlocksThem(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.WithMetrics()
	ids := []string{r.Managed(sandbox.Instance{}), r.Managed(sandbox.Instance{})}
	tasks := slices.Concat(r.Host(ids[0], sandbox.Task{}), r.Host(ids[1], sandbox.Task{}))
	r.StartWorker()
	r.Warn(2*time.Minute, ids...)

	for i, id := range ids {
		awaitDrainStep(r, id, core.Waiting, core.TasksRemain)
		var row core.Summary
		r.AwaitStep("its row to name the task", func() bool {
			row = r.AwaitListedAs(r.ID, core.Waiting, core.TasksRemain)
			return strings.Contains(row.Message, path.Base(tasks[i]))
		})
		assert.Regexp(t, `\d\d:\d\d:\d\d`, row.Message, "its deadline")
	}
	r.AwaitSample(`interlock_operations{kind="Drain",phase="Waiting"} 2`)
}

func TestACompletedHookIsLogged(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	w := r.RunWorker([]string{"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.Cloud.QueueURL()})
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	awaitHookCompleted(r, id, "interlock")
	r.AwaitStep("a line in the log", func() bool { return len(rig.LinesWith(strings.ToLower(w.Output()), id, "hook", "complet")) > 0 })
}

func TestLostWorkIsLoggedAndPosted(t *testing.T) {
	r := rig.NewWithDefaults(t)
	channel := withChat(r)
	id := r.Managed(sandbox.Instance{})
	task := path.Base(r.Host(id, sandbox.Task{})[0])
	w := r.RunWorker([]string{"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.Cloud.QueueURL(), "INTERLOCK_WEBHOOK_URL=" + r.Settings.Webhook.URL})
	r.Warn(2*time.Minute, id)
	awaitDrainStep(r, id, core.Waiting, core.TasksRemain)
	r.AwaitMessage(task)
	r.InterruptInPlainSight(id)
	awaitDrainStep(r, id, core.Failed, core.WorkLost)

	r.AwaitStep("a warning in the log", func() bool { return len(rig.LinesWith(w.Output(), "WARN", id, task)) > 0 })
	r.AwaitStep("the loss to be posted", func() bool { return len(postsAbout(channel, id, "WorkLost", task)) > 0 })
}

// Another tool's hook keeps the instance, so the drain begins, completes our hook and ends at three different times.
func TestHistoryHasTheTimeAtWhichAHookWasCompleted(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock"}, sandbox.Hook{Name: "copy-data-to-s3"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(id, sandbox.Task{Service: "web", Hold: true})
	r.StartWorker()
	r.Cloud.Enqueue(r.ScaleIn(id)[0])
	awaitDrainStep(r, id, core.Waiting, core.TasksRemain)

	released := time.Now()
	releaseTasksOf(r, id)
	awaitHookCompleted(r, id, "interlock")
	r.AwaitStep("the hook in the history", func() bool { return !timeOfProof(r, core.ProofHook).IsZero() })
	shown := time.Now()
	assert.WithinRange(t, timeOfProof(r, core.ProofHook), released, shown)

	r.Cloud.Interrupt(id)
	awaitDrainStep(r, id, core.Succeeded, core.Drained)
	assert.WithinRange(t, timeOfProof(r, core.ProofHook), released, shown)
}

// timeOfProof is that of the first event in the history that has the proof, or zero.
func timeOfProof(r *rig.Rig, proof core.Proof) time.Time {
	r.Helper()
	for _, event := range rig.Decode[[]core.Event](r, r.Interlock(0, "history", r.ID, "-o", "json").Stdout) {
		if slices.ContainsFunc(event.Evidence, func(e core.Evidence) bool { return e.Proof == proof }) {
			return event.At
		}
	}
	return time.Time{}
}

func TestATaskThatDiedWithItsHostIsLostThoughEC2Lags(t *testing.T) {
	t.Parallel()
	for name, task := range map[string]sandbox.Task{
		"it had nowhere to go":  {Service: "web", Stuck: true},
		"it was still stopping": {Service: "web", Hold: true},
	} {
		t.Run(name, func(t *testing.T) { aTaskDiesWithItsHost(rig.NewWithDefaults(t), task) })
	}
}

func aTaskDiesWithItsHost(r *rig.Rig, dying sandbox.Task) {
	id := r.Managed(sandbox.Instance{})
	task := path.Base(r.Host(id, dying)[0])
	r.StartWorker()
	r.Warn(2*time.Minute, id)
	awaitDrainStep(r, id, core.Waiting, core.TasksRemain)
	r.AwaitMessage(task)

	lag := r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Stale, Delay: rig.Timeout})
	r.Cloud.Interrupt(id)
	// The drain goes on to see the instance gone, so a second read might not find it settled.
	var judged core.Status
	r.AwaitStep("the task to be judged", func() bool {
		judged = r.Status()
		return judged.Phase.Settled()
	})
	assert.Equal(r, core.WorkLost, judged.Reason)

	lag.Remove()
	r.AwaitStep("the drain to end", func() bool { return r.Status().Phase.Closed() })
	status := r.Status()
	require.Equal(r, core.WorkLost, status.Reason, status.Message)
	assert.True(r, slices.ContainsFunc(status.Resources, func(resource core.Resource) bool {
		return resource.Role == "unsaved" && strings.Contains(resource.ID+resource.Detail, task)
	}), status.Resources)
}

func TestAShardThatCannotReplayIsReported(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.WithMetrics()
	id := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"interlock:managed": "true"}})
	shard := drain.ShardID(r.Region, drain.ShardOf(id))
	startShardOnOtherCode(r, shard)
	r.StartWorker()
	r.Warn(2*time.Minute, id)
	r.AwaitStep("the shard to fail a task", func() bool {
		described, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), shard, "")
		require.NoError(t, err)
		return described.GetPendingWorkflowTask().GetAttempt() > 1
	})

	r.AwaitListedAs(shard, core.Halted, core.WorkflowStuck)
	assert.NotEmpty(t, rig.LinesWith(r.Interlock(rig.ExitFailed, "doctor").Stdout, "fail", shard))
	r.AwaitSample("interlock_halts{", `reason="WorkflowStuck"} 1`)
	assert.Contains(t, rig.Shipped(t, "deploy/helm/monitoring/alerts.yaml"), "alert: InterlockWorkflowStuck")
}

// startShardOnOtherCode leaves a shard whose history has an activity that the product never schedules.
func startShardOnOtherCode(r *rig.Rig, id string) {
	r.Helper()
	queue := r.Settings.Temporal.TaskQueue
	other := temporalworker.New(rig.Temporal, queue, temporalworker.Options{
		LocalActivityWorkerOnly: true, StickyScheduleToStartTimeout: time.Second,
	})
	other.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{TaskQueue: queue + "-unserved", StartToCloseTimeout: time.Hour})
		return workflow.ExecuteActivity(ctx, "NotTheProducts").Get(ctx, nil)
	}, workflow.RegisterOptions{Name: core.WorkflowDrainShard})
	require.NoError(r, other.Start())
	defer other.Stop()

	// A worker reports only a task's first failure, and lets the later attempts time out.
	options := client.StartWorkflowOptions{ID: id, TaskQueue: queue, WorkflowTaskTimeout: 2 * time.Second}
	_, err := rig.Temporal.ExecuteWorkflow(r.Context(), options, core.WorkflowDrainShard)
	require.NoError(r, err)
	r.Cleanup(func() {
		assert.NoError(r, rig.Temporal.TerminateWorkflow(context.Background(), id, "", "the test has ended"))
	})
	r.AwaitStep("the other code to run", func() bool {
		described, err := rig.Temporal.DescribeWorkflowExecution(r.Context(), id, "")
		require.NoError(r, err)
		return len(described.GetPendingActivities()) > 0
	})
}
