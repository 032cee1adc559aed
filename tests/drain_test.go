package tests

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestASecondRunOfTheCommandsIsNotCutShort(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	var first string
	r.cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		first = cmp.Or(first, command.ID)
		return sandbox.Result{Hold: command.ID == first}
	})
	r.cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: sandbox.FailAfter, Times: 1})
	r.cloud.Inject(sandbox.Fault{Action: "ListCommands", Mode: sandbox.Stale, Delay: time.Minute, Times: 1})
	r.run(0, "scale", r.id, "0")
	lost := r.awaitCommands(2)[0].ID
	r.eventually("the run whose reply was lost to be awaited", func() bool {
		r.requireNoneTerminated()
		return strings.Contains(r.status().Message, lost)
	})

	// Nor does a listing that fails, or has nothing in it, rule that run out.
	for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.Empty} {
		fault := r.cloud.Inject(sandbox.Fault{Action: "ListCommands", Mode: mode})
		r.eventually("more listings", func() bool {
			r.requireNoneTerminated()
			return fault.Hits() >= 7
		})
		fault.Remove()
	}

	r.cloud.OnCommand(nil)
	r.control(0, "wait")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestAFailedCommandHaltsUntilRetried(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 3))
	r.failCommands()
	status := r.control(exitHalted, "scale", "1")
	assert.Equal(t, model.CommandFailed, status.Reason)
	assert.Regexp(t, `exited 7 on i-\w+ .*frame 12 is not saved`, status.Message)
	r.afterMore("GetCommandInvocation")
	r.requireNoneTerminated()
	assert.Len(t, r.cloud.Commands(), 1, "it is not sent again, nor to the next instance")

	r.cloud.OnCommand(nil)
	r.control(0, "retry")
	r.only(oldImage, 1)
	assert.Len(t, r.cloud.Commands(), 3)
}

func TestAnOverrideWaivesOneProofOfOneHalt(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 2))
	r.failCommands()
	first := r.control(exitHalted, "scale", "0").Halt
	assert.Equal(t, []model.Proof{model.ProofDrained}, first.Proofs)
	assert.Contains(t, r.run(exitInvalid, "override", r.id, "--proof", "Owned", "--reason", "why not").stderr, "can waive only [Drained]")
	r.requireNoneTerminated()

	r.terms.Waived = []string{r.cloud.Commands()[0].InstanceID}
	second := r.control(exitHalted, "override", "--proof", "Drained", "--reason", "it runs nothing", "--by", "on-call").Halt
	assert.NotEqual(t, first.ID, second.ID)
	assert.Contains(t, r.run(exitInvalid, "override", r.id, "--proof", "Drained", "--reason", "again", "--halt", first.ID).stderr, "the halt is now "+second.ID)
	assert.Len(t, r.cloud.Instances(""), 1)
	assert.Contains(t, r.history(), "Drained: waived by on-call: it runs nothing")
}

func TestMendedCommandsAreSentWithoutARetry(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	r.failCommands()
	r.apply(exitHalted, r.spot(oldImage, 0))
	r.cloud.OnCommand(nil)
	r.apply(0, r.spot(oldImage, 0).with("drain", "{commands: [mended]}"))
	assert.Contains(t, r.cloud.Commands()[1].Script, "mended")
	r.only(oldImage, 0)
}

func TestNothingIsTerminatedWithoutItsProof(t *testing.T) {
	t.Parallel()
	fault := func(action string, mode sandbox.Mode) func(*rig) {
		return func(r *rig) { r.cloud.Inject(sandbox.Fault{Action: action, Mode: mode}) }
	}
	for name, test := range map[string]struct {
		spoil  func(*rig)
		reason model.Reason
	}{
		"no agent":         {func(r *rig) { r.cloud.SetImage(oldImage, sandbox.Image{NoAgent: true}) }, model.AgentUnreachable},
		"never ends":       {func(r *rig) { r.hold() }, model.CommandRunning},
		"empty send":       {fault("SendCommand", sandbox.Empty), model.AWSUnavailable},
		"empty outcome":    {fault("GetCommandInvocation", sandbox.Empty), model.CommandRunning},
		"failing outcome":  {fault("GetCommandInvocation", sandbox.FailBefore), model.AWSUnavailable},
		"forbidden to ask": {fault("GetCommandInvocation", sandbox.Denied), model.AccessDenied},
		"a success that exited 168": {func(r *rig) {
			r.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{ExitCode: 168} })
		}, model.CommandFailed},
		"protected while it drained": {func(r *rig) {
			release := r.hold()
			r.run(0, "scale", r.id, "0")
			r.protect(r.awaitCommands(1)[0].InstanceID)
			release()
		}, model.InstanceProtected},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.serving(r.spot(oldImage, 1).with("drain", "{commands: [finish-frame], timeout: 2s}"))
			test.spoil(r)
			assert.Equal(t, test.reason, r.control(exitHalted, "scale", "0").Reason)
			r.requireNoneTerminated()
		})
	}
}

func TestAnEmptyListIsNotAnEmptyFleet(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	r.serving(r.spot(oldImage, 1))
	blind := r.cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Empty})
	r.run(exitGoesOn, "destroy", r.id, "--yes", "--timeout", (2 * window).String())
	r.await(model.Waiting, model.FleetRetiring)

	blind.Remove()
	r.control(0, "wait")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestDrainsUseTheirBudgetAndNoMore(t *testing.T) {
	r := newRig(t)
	r.terms.Budget, r.terms.Destroyed = 3, true
	r.serving(r.spot(oldImage, 10).with("drain", "{commands: [finish-frame], budget: 30%}"))
	release := r.hold()
	r.run(0, "destroy", r.id, "--yes", "--wait=false")
	r.awaitCommands(3)
	r.afterMore("GetCommandInvocation")
	assert.Len(t, r.cloud.Commands(), 3)

	release()
	r.control(0, "wait")
	assert.Len(t, r.cloud.Commands(), 10)
}

func TestAProtectedInstanceDelaysNoOther(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	r.serving(r.spot(oldImage, 4))
	protected := r.cloud.Instances("")[0].ID
	r.protect(protected)
	r.run(0, "destroy", r.id, "--yes", "--wait=false")
	r.eventually("the others to go", func() bool { return len(r.cloud.Instances("")) == 1 })
	assert.Contains(t, r.await(model.Halted, model.InstanceProtected).Message, protected)

	r.cloud.EditInstance(protected, func(i *sandbox.Instance) { delete(i.Tags, model.TagProtect) })
	r.await(model.Succeeded, model.Destroyed)
}

func TestInstancesThatAreNotRunning(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	r.serving(r.spot(oldImage, 2))
	r.hold()
	r.run(0, "destroy", r.id, "--yes", "--wait=false")
	draining := r.awaitCommands(1)[0].InstanceID
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	for _, instance := range r.cloud.Instances("") {
		if instance.ID != draining {
			r.cloud.EditInstance(instance.ID, func(i *sandbox.Instance) { i.State = "stopped" })
		}
	}
	r.cloud.Interrupt(draining)

	r.control(0, "wait")
	assert.Len(t, r.cloud.Commands(), 1)
	assert.Contains(t, r.history(), draining+" went before its drain was done")
	assert.Contains(t, r.history(), "is stopped")
}

func TestWindowsAndNoCommands(t *testing.T) {
	r := newRig(t)
	r.cloud.SetImage(oldImage, sandbox.Image{Windows: true})
	r.serving(r.spot(oldImage, 2))
	r.control(0, "scale", "1")
	assert.Equal(t, "AWS-RunPowerShellScript", r.cloud.Commands()[0].Document)

	r.terms.Commands = false
	r.apply(0, r.spot(oldImage, 0).with("drain", ""))
	r.only(oldImage, 0)
	assert.Len(t, r.cloud.Commands(), 1)
}

func TestAbortTakesBackDrainsAndDestroysNothing(t *testing.T) {
	r := newRig(t)
	old := r.serving(r.spot(oldImage, 2))
	release := r.hold()
	r.submit(r.spot(newImage, 2))
	r.awaitCommands(1)
	status := r.control(exitFailed, "abort")
	assert.Equal(t, model.Aborted, status.Phase)
	assert.Contains(t, status.Message, old.ID)

	release()
	r.eventually("the budget to be given up", func() bool {
		described, err := temporal.DescribeWorkflowExecution(t.Context(), "budget/"+r.region+"/"+old.ID, "")
		return err == nil && described.GetWorkflowExecutionInfo().GetCloseTime() != nil
	})
	r.requireNoneTerminated()
	assert.Len(t, r.cloud.Instances(""), 4)
}

func TestDrainsOutliveTheLossOfTheirWorkflows(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"budget", "shard"} {
		t.Run(lost, func(t *testing.T) {
			r := newRig(t)
			old := r.serving(r.spot(oldImage, 3))
			release := r.hold()
			r.submit(r.spot(newImage, 3))
			first := r.awaitCommands(1)[0].InstanceID
			r.terminateWorkflow(map[string]string{
				"budget": "budget/" + r.region + "/" + old.ID, "shard": model.ShardID(r.region, model.ShardOf(first)),
			}[lost])
			r.afterMore("GetCommandInvocation")
			release()
			r.control(0, "wait")
			r.only(newImage, 3)
		})
	}
}
