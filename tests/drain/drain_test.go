package drain

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestASecondRunOfTheCommandsIsNotCutShort(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	var first string
	r.Cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		first = cmp.Or(first, command.ID)
		return sandbox.Result{Hold: command.ID == first}
	})
	r.Cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: sandbox.FailAfter, Times: 1})
	r.Cloud.Inject(sandbox.Fault{Action: "ListCommands", Mode: sandbox.Stale, Delay: time.Minute, Times: 1})
	r.Interlock(0, "scale", r.ID, "0")
	lost := r.AwaitCommands(2)[0].ID
	r.Eventually("the run whose reply was lost to be awaited", func() bool {
		r.RequireNoneTerminated()
		return strings.Contains(r.Status().Message, lost)
	})

	// Nor does a listing that fails, or has nothing in it, rule that run out.
	for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.Empty} {
		fault := r.Cloud.Inject(sandbox.Fault{Action: "ListCommands", Mode: mode})
		r.Eventually("more listings", func() bool {
			r.RequireNoneTerminated()
			return fault.Hits() >= 7
		})
		fault.Remove()
	}

	r.Cloud.OnCommand(nil)
	r.Control(0, "wait")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestAFailedCommandHaltsUntilRetried(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 3))
	r.FailCommands()
	status := r.Control(rig.ExitHalted, "scale", "1")
	assert.Equal(t, core.CommandFailed, status.Reason)
	assert.Regexp(t, `exited 7 on i-\w+ .*frame 12 is not saved`, status.Message)
	r.AfterMore("GetCommandInvocation")
	r.RequireNoneTerminated()
	assert.Len(t, r.Cloud.Commands(), 1, "it is not sent again, nor to the next instance")

	r.Cloud.OnCommand(nil)
	r.Control(0, "retry")
	r.Only(rig.OldImage, 1)
	assert.Len(t, r.Cloud.Commands(), 3)
}

func TestAnOverrideWaivesOneProofOfOneHalt(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 2))
	r.FailCommands()
	first := r.Control(rig.ExitHalted, "scale", "0").Halt
	assert.Equal(t, []core.Proof{core.ProofDrained}, first.Proofs)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "override", r.ID, "--proof", "Owned", "--reason", "why not").Stderr, "can waive only [Drained]")
	r.RequireNoneTerminated()

	r.Terms.Waived = []string{r.Cloud.Commands()[0].InstanceID}
	second := r.Control(rig.ExitHalted, "override", "--proof", "Drained", "--reason", "it runs nothing", "--by", "on-call").Halt
	assert.NotEqual(t, first.ID, second.ID)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "override", r.ID, "--proof", "Drained", "--reason", "again", "--halt", first.ID).Stderr, "the halt is now "+second.ID)
	assert.Len(t, r.Cloud.Instances(""), 1)
	assert.Contains(t, r.History(), "Drained: waived by on-call: it runs nothing")
}

func TestMendedCommandsAreSentWithoutARetry(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	r.FailCommands()
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 0))
	r.Cloud.OnCommand(nil)
	r.Apply(0, r.Spot(rig.OldImage, 0).With("drain", "{commands: [mended]}"))
	assert.Contains(t, r.Cloud.Commands()[1].Script, "mended")
	r.Only(rig.OldImage, 0)
}

func TestNothingIsTerminatedWithoutItsProof(t *testing.T) {
	t.Parallel()
	fault := func(action string, mode sandbox.Mode) func(*rig.Rig) {
		return func(r *rig.Rig) { r.Cloud.Inject(sandbox.Fault{Action: action, Mode: mode}) }
	}
	for name, test := range map[string]struct {
		spoil  func(*rig.Rig)
		reason core.Reason
	}{
		"no agent":         {func(r *rig.Rig) { r.Cloud.SetImage(rig.OldImage, sandbox.Image{NoAgent: true}) }, core.AgentUnreachable},
		"never ends":       {func(r *rig.Rig) { r.Hold() }, core.CommandRunning},
		"empty send":       {fault("SendCommand", sandbox.Empty), core.AWSUnavailable},
		"empty outcome":    {fault("GetCommandInvocation", sandbox.Empty), core.CommandRunning},
		"failing outcome":  {fault("GetCommandInvocation", sandbox.FailBefore), core.AWSUnavailable},
		"forbidden to ask": {fault("GetCommandInvocation", sandbox.Denied), core.AccessDenied},
		"a success that exited 168": {func(r *rig.Rig) {
			r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{ExitCode: 168} })
		}, core.CommandFailed},
		"protected while it drained": {func(r *rig.Rig) {
			release := r.Hold()
			r.Interlock(0, "scale", r.ID, "0")
			r.ProtectInstance(r.AwaitCommands(1)[0].InstanceID)
			release()
		}, core.InstanceProtected},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.Serving(r.Spot(rig.OldImage, 1).With("drain", "{commands: [finish-frame], timeout: 2s}"))
			test.spoil(r)
			assert.Equal(t, test.reason, r.Control(rig.ExitHalted, "scale", "0").Reason)
			r.RequireNoneTerminated()
		})
	}
}

func TestAnEmptyListIsNotAnEmptyFleet(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	r.Serving(r.Spot(rig.OldImage, 1))
	blind := r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Empty})
	r.Interlock(rig.ExitGoesOn, "destroy", r.ID, "--yes", "--timeout", (2 * rig.Window).String())
	r.Await(core.Waiting, core.FleetRetiring)

	blind.Remove()
	r.Control(0, "wait")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestDrainsUseTheirBudgetAndNoMore(t *testing.T) {
	r := rig.New(t)
	r.Terms.Budget, r.Terms.Destroyed = 3, true
	r.Serving(r.Spot(rig.OldImage, 10).With("drain", "{commands: [finish-frame], budget: 30%}"))
	release := r.Hold()
	r.Interlock(0, "destroy", r.ID, "--yes", "--wait=false")
	r.AwaitCommands(3)
	r.AfterMore("GetCommandInvocation")
	assert.Len(t, r.Cloud.Commands(), 3)

	release()
	r.Control(0, "wait")
	assert.Len(t, r.Cloud.Commands(), 10)
}

func TestAProtectedInstanceDelaysNoOther(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	r.Serving(r.Spot(rig.OldImage, 4))
	protected := r.Cloud.Instances("")[0].ID
	r.ProtectInstance(protected)
	r.Interlock(0, "destroy", r.ID, "--yes", "--wait=false")
	r.Eventually("the others to go", func() bool { return len(r.Cloud.Instances("")) == 1 })
	assert.Contains(t, r.Await(core.Halted, core.InstanceProtected).Message, protected)

	r.Cloud.EditInstance(protected, func(i *sandbox.Instance) { delete(i.Tags, observed.TagProtect) })
	r.Await(core.Succeeded, core.Destroyed)
}

func TestInstancesThatAreNotRunning(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	r.Serving(r.Spot(rig.OldImage, 2))
	r.Hold()
	r.Interlock(0, "destroy", r.ID, "--yes", "--wait=false")
	draining := r.AwaitCommands(1)[0].InstanceID
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	stopped := slices.DeleteFunc(r.Cloud.Instances(""), func(i sandbox.Instance) bool { return i.ID == draining })[0].ID
	r.Cloud.EditInstance(stopped, func(i *sandbox.Instance) { i.State = "stopped" })
	r.Cloud.Interrupt(draining)

	// A stopped instance cannot run its commands, which may be what saves its disks.
	assert.Contains(t, r.Await(core.Halted, core.InstanceNotRunning).Message, stopped+" is stopped")
	r.RequireNoneTerminated()

	r.Terms.Waived = []string{stopped}
	r.Control(0, "override", "--proof", "Drained", "--reason", "it has nothing to save")
	assert.Len(t, r.Cloud.Commands(), 1)
	assert.Contains(t, r.History(), draining+" went before its drain was done")
}

func TestWindowsAndNoCommands(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Windows: true})
	r.Serving(r.Spot(rig.OldImage, 2))
	r.Control(0, "scale", "1")
	assert.Equal(t, "AWS-RunPowerShellScript", r.Cloud.Commands()[0].Document)

	r.Terms.Commands = false
	r.Apply(0, r.Spot(rig.OldImage, 0).With("drain", ""))
	r.Only(rig.OldImage, 0)
	assert.Len(t, r.Cloud.Commands(), 1)
}

func TestAbortTakesBackDrainsAndDestroysNothing(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 2))
	release := r.Hold()
	r.Submit(r.Spot(rig.NewImage, 2))
	commanded := r.AwaitCommands(1)[0].InstanceID
	status := r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, core.Aborted, status.Phase)
	assert.Contains(t, status.Message, old.ID)

	release()
	awaitDrainStep(r, commanded, core.Halted, core.CommandsRan)
	r.Terms.Waived = []string{commanded}
	r.Interlock(0, "override", r.DrainIDOf(commanded), "--proof", "Recovered", "--reason", "it renders again")
	r.Eventually("the budget to be given up", func() bool {
		described, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), "budget/"+r.Region+"/"+old.ID, "")
		return err == nil && described.GetWorkflowExecutionInfo().GetCloseTime() != nil
	})
	r.RequireNoneTerminated()
	assert.Len(t, r.Cloud.Instances(""), 4)
}

func TestDrainsOutliveTheLossOfTheirWorkflows(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"budget", "shard"} {
		t.Run(lost, func(t *testing.T) {
			r := rig.New(t)
			old := r.Serving(r.Spot(rig.OldImage, 3))
			release := r.Hold()
			r.Submit(r.Spot(rig.NewImage, 3))
			first := r.AwaitCommands(1)[0].InstanceID
			r.TerminateWorkflow(map[string]string{
				"budget": "budget/" + r.Region + "/" + old.ID, "shard": drain.ShardID(r.Region, drain.ShardOf(first)),
			}[lost])
			r.AfterMore("GetCommandInvocation")
			release()
			r.Control(0, "wait")
			r.Only(rig.NewImage, 3)
		})
	}
}
