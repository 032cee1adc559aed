package drain

import (
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestADrainEmptiesEverythingBeforeItTerminates(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id, sandbox.Task{Service: "web"}, sandbox.Task{Service: "logs", Daemon: true})
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", time.Second), id, 8080)
	drain := r.Drain(id, "terminate").With("drain", "{commands: [flush]}")

	plan := r.Expect(0, r.Try(drain.String(), "plan", "-f", "-")).Stdout
	assert.Regexp(t, `(?s)in ecs/prod.*DRAINING in prod, and wait for 2 tasks.*port 8080 from web.*run 1 command.*destroys  terminate`, plan)
	assert.Zero(t, r.Writes())

	assert.Equal(t, core.Drained, r.Apply(0, drain).Reason)
	assert.Equal(t, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
	var order []string
	for _, call := range r.Cloud.Record().Calls {
		if !sandbox.IsRead(call.Action) {
			order = append(order, call.Action)
		}
	}
	assert.Equal(t, []string{"UpdateContainerInstancesState", "DeregisterTargets", "SendCommand", "TerminateInstances"}, order)
	assert.Regexp(t, `(?s)TasksStopped: it is DRAINING.*Deregistered: .*Drained: SSM command`, r.History())
	r.Apply(0, drain)
	assert.Equal(t, 1, r.Cloud.Record().Count("TerminateInstances"))
}

// Replacements cannot be placed during a drain that a person started.
func TestADrainThatCannotFinishHaltsAndAbortPutsItBack(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	arns := r.Host(id, sandbox.Task{Service: "web", Stuck: true}, sandbox.Task{}, sandbox.Task{Service: "jobs", Protected: true})
	status := r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{timeout: 2s}"))
	assert.Equal(t, core.TasksRemain, status.Reason)
	for i, why := range []string{"not replaced yet", "standalone", "protected"} {
		assert.Regexp(t, path.Base(arns[i])+` \([^)]*`+why, status.Message)
	}
	assert.Equal(t, "DRAINING", r.Cloud.Host(id).Status)

	for _, arn := range arns {
		r.Cloud.EditTask(arn, func(task *sandbox.Task) { task.Desired, task.Last = "STOPPED", "STOPPED" })
	}
	r.AfterMore("DescribeInstances")
	r.RequireNoneTerminated() // Nothing runs after the pipeline went red.

	assert.Equal(t, core.Aborted, r.Control(rig.ExitFailed, "abort").Phase)
	assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)
	r.RequireNoneTerminated()
}

func TestATaskThatWasToldToStopIsWaitedFor(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	arn := r.Host(id, sandbox.Task{Service: "web", Desired: "STOPPED", Last: "RUNNING", Hold: true})[0]
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{timeout: 2s}")).Message, "told to stop and still RUNNING")
	r.Cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.Control(0, "retry")
	assert.Empty(t, r.Cloud.Instances(""))
}

// ECS lists a task as running or as stopped. With the second listing behind the first, it is in neither.
func TestATaskInNeitherListingIsWaitedFor(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id, sandbox.Task{Service: "web", Hold: true})
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag, o.StoppedListingLag = 0, rig.Lateness })
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{timeout: 2s}")).Message, "told to stop")
	r.RequireNoneTerminated()
}

func TestAnInstanceIsBackOnlyAWindowAfterItsTargetsAre(t *testing.T) {
	r := rig.New(t)
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
	r.Apply(0, r.Drain(id, "keep"))
	denial := r.Cloud.Inject(sandbox.Fault{Action: "RegisterTargets", Mode: sandbox.Denied})
	r.Interlock(0, "abort", r.ID)
	<-denial.Hit()
	time.Sleep(rig.Window) // The wait must count from the call that worked, and not from the abort.
	mended := time.Now()
	denial.Remove()
	r.Eventually("the abort to end", func() bool { return r.Status().Phase == core.Aborted })
	assert.GreaterOrEqual(t, r.Status().Since.Sub(mended), rig.Window)
}

func TestAWriteThatLandsAfterTheAbortIsUndone(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"UpdateContainerInstancesState", "DeregisterTargets"} {
		t.Run(action, func(t *testing.T) {
			r := rig.NewIdle(t).Listening()
			id := r.Cloud.AddInstance(sandbox.Instance{})
			r.Host(id)
			r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
			late := r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Late, Times: 1, Delay: rig.Lateness})
			r.Submit(r.Drain(id, "keep"))
			<-late.Hit()
			r.Control(rig.ExitFailed, "abort")
			r.Finish()
			assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)
			assert.Equal(t, "healthy", r.Cloud.Targets(id)[0].State)
		})
	}
}

func TestADrainDoesNotTakeTheLastOnesWorkForSomebodyElses(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id)
	r.Cloud.Inject(sandbox.Fault{Action: "DescribeContainerInstances", Mode: sandbox.Stale, Delay: rig.Lateness})
	time.Sleep(rig.Lateness) // until even such a read shows the host
	for range 2 {
		r.Apply(0, r.Drain(id, "keep"))
		r.Control(rig.ExitFailed, "abort")
		assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)
	}
}

func TestAKeptInstanceHoldsItsPlaceUntilItIsBack(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Cloud.AddGroup(rig.Group)
	web := r.Cloud.AddTargetGroup("web", 0)
	var ids []string
	for range 3 {
		ids = append(ids, r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group}))
		r.Cloud.Register(web, ids[len(ids)-1], 80)
	}
	assert.Contains(t, r.Apply(0, r.Drain(ids[0], "")).Message, "stays out of service")
	assert.Equal(t, "unused", r.Cloud.Targets(ids[0])[0].State)

	r.Submit(r.Drain(ids[1], "keep"))
	r.AwaitMessage("asg/workers, which may lose 1 at a time, and " + ids[0])

	r.AwaitDrain(ids[0], core.Steady, core.Drained)
	r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, "healthy", r.Cloud.Targets(ids[0])[0].State)
	r.About(ids[1])
	r.Control(0, "wait")
	r.RequireNoneTerminated()
}

func TestAbortLeavesWhatSomebodyElseHadDone(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.SetHostStatus(id, "DRAINING")
	r.Apply(0, r.Drain(id, "keep"))
	r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, "DRAINING", r.Cloud.Host(id).Status)
}

func TestADrainRespectsTheProtectTag(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{observed.TagProtect: "yes"}})
	r.Host(id)
	assert.Equal(t, core.InstanceProtected, r.Apply(rig.ExitHalted, r.Drain(id, "terminate")).Reason)
	assert.Zero(t, r.Writes())
	r.Terms.Waived = []string{id}
	r.Control(0, "override", "--proof", "Unprotected", "--reason", "its owner agrees")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestAHostOfAClusterThatCannotBeSeenIsNotEmpty(t *testing.T) {
	t.Parallel()
	for tag, proof := range map[string]core.Proof{"kubernetes.io/cluster/prod": core.ProofNodeEmpty, "AmazonECSManaged": core.ProofTasksStopped} {
		t.Run(string(proof), func(t *testing.T) {
			r := rig.NewIdle(t)
			r.Settings.ECS.Clusters = []string{"none"}
			r.StartWorker()
			status := r.Apply(rig.ExitHalted, r.Drain(r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{tag: "owned"}}), "terminate"))
			assert.Equal(t, core.ClusterNotVisible, status.Reason)
			require.Equal(t, []core.Proof{proof}, status.Halt.Proofs)
			r.RequireNoneTerminated()
			r.Control(0, "override", "--proof", string(proof), "--reason", "it never joined")
			assert.Empty(t, r.Cloud.Instances(""))
		})
	}
}

func TestADrainOfNoSuchInstanceFails(t *testing.T) {
	r := rig.New(t)
	drain := r.Drain("i-0123456789abcdef0", "terminate")
	assert.Contains(t, r.Expect(rig.ExitHalted, r.Try(drain.String(), "plan", "-f", "-")).Stdout, "InstanceNotFound")
	assert.Equal(t, core.InstanceNotFound, r.Apply(rig.ExitFailed, drain).Reason)
	r.Interlock(rig.ExitInvalid, "status", "drain/"+r.Region+"/i-0")
}

func TestAFleetsInstanceIsDrainedByItsFleetsRules(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 2))
	r.Apply(0, r.Drain(r.Cloud.Instances("")[0].ID, "terminate"))
	require.Len(t, r.Cloud.Commands(), 1)
	assert.Contains(t, r.Cloud.Commands()[0].Script, "finish-frame")
}

func TestAFleetEmptiesItsHostsAndTargets(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Serving(r.Spot(rig.OldImage, 1))
	id := r.Cloud.Instances("")[0].ID
	r.Host(id)
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 200*time.Millisecond), id, 80)
	r.Control(0, "scale", "0")
	assert.Contains(t, r.History(), "TasksStopped: it is DRAINING in prod")
	assert.Equal(t, 1, r.Cloud.Record().Count("DeregisterTargets"))
}

func TestADrainOutlivesTheLossOfItsShard(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	arn := r.Host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.Submit(r.Drain(id, "terminate"))
	r.Await(core.Waiting, core.TasksRemain)
	r.TerminateWorkflow(drain.ShardID(r.Region, drain.ShardOf(id)))
	r.Cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.Control(0, "wait")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestADrainOfAnIdleInstanceGivesItsPlaceBack(t *testing.T) {
	r := rig.New(t)
	r.Cloud.AddGroup(rig.Group)
	for range 2 {
		assert.Contains(t, r.Apply(0, r.Drain(r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group}), "keep")).Message, "nothing had to be taken out")
	}
}

func TestOtherCommandsRunBeforeAKeptInstanceIsTerminated(t *testing.T) {
	r := rig.New(t)
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Apply(0, r.Drain(id, "keep").With("drain", "{commands: [pause]}"))
	r.Apply(0, r.Drain(id, "terminate").With("drain", "{commands: [back-up]}"))
	require.Len(t, r.Cloud.Commands(), 2)
	assert.Contains(t, r.Cloud.Commands()[1].Script, "back-up")
}

func TestOnlyThePageOfAKeptInstanceSaysHowToPutItBack(t *testing.T) {
	const advice = "To put the instance back in service"
	r := rig.New(t)
	kept, idle := r.Cloud.AddInstance(sandbox.Instance{}), r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(kept)

	assert.Contains(t, r.Page(r.Apply(0, r.Drain(kept, "keep")).ID), advice)
	assert.NotContains(t, r.Page(r.Apply(0, r.Drain(idle, "keep")).ID), advice)
}
