package tests

import (
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestADrainEmptiesEverythingBeforeItTerminates(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	r.host(id, sandbox.Task{Service: "web"}, sandbox.Task{Service: "logs", Daemon: true})
	r.cloud.Register(r.cloud.AddTargetGroup("web", time.Second), id, 8080)
	drain := r.drain(id, "terminate").with("drain", "{commands: [flush]}")

	plan := r.expect(0, r.try(drain.String(), "plan", "-f", "-")).stdout
	assert.Regexp(t, `(?s)in ecs/prod.*DRAINING in prod, and wait for 2 tasks.*port 8080 from web.*run 1 command.*destroys  terminate`, plan)
	assert.Zero(t, r.writes())

	assert.Equal(t, model.Drained, r.apply(0, drain).Reason)
	assert.Equal(t, sandbox.EndedByCall, r.cloud.Instance(id).Ending)
	var order []string
	for _, call := range r.cloud.Record().Calls {
		if !sandbox.IsRead(call.Action) {
			order = append(order, call.Action)
		}
	}
	assert.Equal(t, []string{"UpdateContainerInstancesState", "DeregisterTargets", "SendCommand", "TerminateInstances"}, order)
	assert.Regexp(t, `(?s)TasksStopped: it is DRAINING.*Deregistered: .*Drained: SSM command`, r.history())
	r.apply(0, drain)
	assert.Equal(t, 1, r.cloud.Record().Count("TerminateInstances"))
}

// Replacements cannot be placed during a drain that a person started.
func TestADrainThatCannotFinishHaltsAndAbortPutsItBack(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	arns := r.host(id, sandbox.Task{Service: "web", Stuck: true}, sandbox.Task{}, sandbox.Task{Service: "jobs", Protected: true})
	status := r.apply(exitHalted, r.drain(id, "terminate").with("drain", "{timeout: 2s}"))
	assert.Equal(t, model.TasksRemain, status.Reason)
	for i, why := range []string{"not replaced yet", "standalone", "protected"} {
		assert.Regexp(t, path.Base(arns[i])+` \([^)]*`+why, status.Message)
	}
	assert.Equal(t, "DRAINING", r.cloud.Host(id).Status)

	for _, arn := range arns {
		r.cloud.EditTask(arn, func(task *sandbox.Task) { task.Desired, task.Last = "STOPPED", "STOPPED" })
	}
	r.afterMore("DescribeInstances")
	r.requireNoneTerminated() // Nothing runs after the pipeline went red.

	assert.Equal(t, model.Aborted, r.control(exitFailed, "abort").Phase)
	assert.Equal(t, "ACTIVE", r.cloud.Host(id).Status)
	r.requireNoneTerminated()
}

func TestATaskThatWasToldToStopIsWaitedFor(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	arn := r.host(id, sandbox.Task{Service: "web", Desired: "STOPPED", Last: "RUNNING", Hold: true})[0]
	assert.Contains(t, r.apply(exitHalted, r.drain(id, "terminate").with("drain", "{timeout: 2s}")).Message, "told to stop and still RUNNING")
	r.cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.control(0, "retry")
	assert.Empty(t, r.cloud.Instances(""))
}

// ECS lists a task as running or as stopped. With the second listing behind the first, it is in neither.
func TestATaskInNeitherListingIsWaitedFor(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	r.host(id, sandbox.Task{Service: "web", Hold: true})
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag, o.StoppedListingLag = 0, lateness })
	assert.Contains(t, r.apply(exitHalted, r.drain(id, "terminate").with("drain", "{timeout: 2s}")).Message, "told to stop")
	r.requireNoneTerminated()
}

func TestAnInstanceIsBackOnlyAWindowAfterItsTargetsAre(t *testing.T) {
	r := newRig(t)
	id := r.cloud.AddInstance(sandbox.Instance{})
	r.cloud.Register(r.cloud.AddTargetGroup("web", 0), id, 80)
	r.apply(0, r.drain(id, "keep"))
	denial := r.cloud.Inject(sandbox.Fault{Action: "RegisterTargets", Mode: sandbox.Denied})
	r.run(0, "abort", r.id)
	<-denial.Hit()
	time.Sleep(window) // The wait must count from the call that worked, and not from the abort.
	mended := time.Now()
	denial.Remove()
	r.eventually("the abort to end", func() bool { return r.status().Phase == model.Aborted })
	assert.GreaterOrEqual(t, r.status().Since.Sub(mended), window)
}

func TestAWriteThatLandsAfterTheAbortIsUndone(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"UpdateContainerInstancesState", "DeregisterTargets"} {
		t.Run(action, func(t *testing.T) {
			r := newIdleRig(t).listening()
			id := r.cloud.AddInstance(sandbox.Instance{})
			r.host(id)
			r.cloud.Register(r.cloud.AddTargetGroup("web", 0), id, 80)
			late := r.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Late, Times: 1, Delay: lateness})
			r.submit(r.drain(id, "keep"))
			<-late.Hit()
			r.control(exitFailed, "abort")
			r.finish()
			assert.Equal(t, "ACTIVE", r.cloud.Host(id).Status)
			assert.Equal(t, "healthy", r.cloud.Targets(id)[0].State)
		})
	}
}

func TestADrainDoesNotTakeTheLastOnesWorkForSomebodyElses(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	r.host(id)
	r.cloud.Inject(sandbox.Fault{Action: "DescribeContainerInstances", Mode: sandbox.Stale, Delay: lateness})
	time.Sleep(lateness) // until even such a read shows the host
	for range 2 {
		r.apply(0, r.drain(id, "keep"))
		r.control(exitFailed, "abort")
		assert.Equal(t, "ACTIVE", r.cloud.Host(id).Status)
	}
}

func TestAKeptInstanceHoldsItsPlaceUntilItIsBack(t *testing.T) {
	r := newIdleRig(t).listening()
	r.cloud.AddGroup(group)
	web := r.cloud.AddTargetGroup("web", 0)
	var ids []string
	for range 3 {
		ids = append(ids, r.cloud.AddInstance(sandbox.Instance{Group: group}))
		r.cloud.Register(web, ids[len(ids)-1], 80)
	}
	assert.Contains(t, r.apply(0, r.drain(ids[0], "")).Message, "stays out of service")
	assert.Equal(t, "unused", r.cloud.Targets(ids[0])[0].State)

	r.submit(r.drain(ids[1], "keep"))
	r.awaitMessage("asg/workers, which may lose 1 at a time, and " + ids[0])

	r.awaitDrain(ids[0], model.Steady, model.Drained)
	r.control(exitFailed, "abort")
	assert.Equal(t, "healthy", r.cloud.Targets(ids[0])[0].State)
	r.about(ids[1])
	r.control(0, "wait")
	r.requireNoneTerminated()
}

func TestAbortLeavesWhatSomebodyElseHadDone(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	r.host(id)
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.SetHostStatus(id, "DRAINING")
	r.apply(0, r.drain(id, "keep"))
	r.control(exitFailed, "abort")
	assert.Equal(t, "DRAINING", r.cloud.Host(id).Status)
}

func TestADrainRespectsTheProtectTag(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{model.TagProtect: "yes"}})
	r.host(id)
	assert.Equal(t, model.InstanceProtected, r.apply(exitHalted, r.drain(id, "terminate")).Reason)
	assert.Zero(t, r.writes())
	r.terms.Waived = []string{id}
	r.control(0, "override", "--proof", "Unprotected", "--reason", "its owner agrees")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestAHostOfAClusterThatCannotBeSeenIsNotEmpty(t *testing.T) {
	t.Parallel()
	for tag, proof := range map[string]model.Proof{"kubernetes.io/cluster/prod": model.ProofNodeEmpty, "AmazonECSManaged": model.ProofTasksStopped} {
		t.Run(string(proof), func(t *testing.T) {
			r := newRig(t)
			status := r.apply(exitHalted, r.drain(r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{tag: "owned"}}), "terminate"))
			assert.Equal(t, model.ClusterNotVisible, status.Reason)
			require.Equal(t, []model.Proof{proof}, status.Halt.Proofs)
			r.requireNoneTerminated()
			r.control(0, "override", "--proof", string(proof), "--reason", "it never joined")
			assert.Empty(t, r.cloud.Instances(""))
		})
	}
}

func TestADrainOfNoSuchInstanceFails(t *testing.T) {
	r := newRig(t)
	drain := r.drain("i-0123456789abcdef0", "terminate")
	assert.Contains(t, r.expect(exitHalted, r.try(drain.String(), "plan", "-f", "-")).stdout, "InstanceNotFound")
	assert.Equal(t, model.InstanceNotFound, r.apply(exitFailed, drain).Reason)
	r.run(exitInvalid, "status", "drain/"+r.region+"/i-0")
}

func TestAFleetsInstanceIsDrainedByItsFleetsRules(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 2))
	r.apply(0, r.drain(r.cloud.Instances("")[0].ID, "terminate"))
	require.Len(t, r.cloud.Commands(), 1)
	assert.Contains(t, r.cloud.Commands()[0].Script, "finish-frame")
}

func TestAFleetEmptiesItsHostsAndTargets(t *testing.T) {
	r := newIdleRig(t).listening()
	r.serving(r.spot(oldImage, 1))
	id := r.cloud.Instances("")[0].ID
	r.host(id)
	r.cloud.Register(r.cloud.AddTargetGroup("web", 200*time.Millisecond), id, 80)
	r.control(0, "scale", "0")
	assert.Contains(t, r.history(), "TasksStopped: it is DRAINING in prod")
	assert.Equal(t, 1, r.cloud.Record().Count("DeregisterTargets"))
}

func TestADrainOutlivesTheLossOfItsShard(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.cloud.AddInstance(sandbox.Instance{})
	arn := r.host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.submit(r.drain(id, "terminate"))
	r.await(model.Waiting, model.TasksRemain)
	r.terminateWorkflow(model.ShardID(r.region, model.ShardOf(id)))
	r.cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.control(0, "wait")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestADrainOfAnIdleInstanceGivesItsPlaceBack(t *testing.T) {
	r := newRig(t)
	r.cloud.AddGroup(group)
	for range 2 {
		assert.Contains(t, r.apply(0, r.drain(r.cloud.AddInstance(sandbox.Instance{Group: group}), "keep")).Message, "nothing had to be taken out")
	}
}

func TestOtherCommandsRunBeforeAKeptInstanceIsTerminated(t *testing.T) {
	r := newRig(t)
	id := r.cloud.AddInstance(sandbox.Instance{})
	r.apply(0, r.drain(id, "keep").with("drain", "{commands: [pause]}"))
	r.apply(0, r.drain(id, "terminate").with("drain", "{commands: [back-up]}"))
	require.Len(t, r.cloud.Commands(), 2)
	assert.Contains(t, r.cloud.Commands()[1].Script, "back-up")
}
