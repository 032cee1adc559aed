package fleet

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAHalfDrainedFleetIsNotForgotten(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	old := r.Serving(r.Spot(rig.OldImage, 1))
	r.FailCommands()
	r.Control(rig.ExitHalted, "destroy", "--yes")
	r.Control(rig.ExitFailed, "abort")
	r.Cloud.OnCommand(nil)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })

	assert.Contains(t, r.Interlock(rig.ExitHalted, "destroy", r.ID, "--yes").Stdout, old.ID+" still has instances")
	assert.Equal(t, core.AdoptionRequired, r.Apply(rig.ExitHalted, r.Spot(rig.NewImage, 1)).Reason)
	assert.Len(t, r.Cloud.LiveFleets(), 1, "a dead fleet blocks no launch")

	r.Apply(0, r.Spot(rig.NewImage, 1), "--adopt")
	r.Only(rig.NewImage, 1)
}

func TestDestroyDrainsWhatAnOutsideCancelLeftOfOurs(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	lost := r.Serving(r.Spot(rig.OldImage, 1)).ID
	r.Cloud.CancelFleet(lost, false)
	r.Relaunched(lost)
	r.Control(0, "destroy", "--yes")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestLeaveToAdoptLapses(t *testing.T) {
	r := rig.New(t)
	r.Apply(0, r.Spot(rig.OldImage, 1), "--adopt")
	stranger := r.Cloud.AddSpotFleet(rig.NewImage, 1, rig.OwnTags(""))
	assert.Contains(t, r.Await(core.Halted, core.AdoptionRequired).Message, stranger)
	assert.Len(t, r.Cloud.LiveFleets(), 2)
}

func TestDrainsThatOutliveTheirOperationTakeTheNewCommands(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	r.FailCommands()
	r.Control(rig.ExitHalted, "scale", "0")
	r.TerminateWorkflow(r.ID)
	r.Cloud.OnCommand(nil)
	r.Apply(0, r.Spot(rig.OldImage, 0).With("drain", "{commands: [mended]}"), "--adopt")
	assert.Contains(t, r.Cloud.Commands()[1].Script, "mended")
}

func TestEmptyRepliesAreNotAVanishedFleet(t *testing.T) {
	r := rig.New(t)
	fleet := r.Serving(r.Spot(rig.OldImage, 1))
	blind := r.Cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Empty})
	r.Await(core.Waiting, core.FleetUnconfirmed)
	r.AfterWindows(1, "DescribeFleets")
	assert.Equal(t, fleet.ID, r.Only(rig.OldImage, 1).ID)

	r.Terms.Destroyed = true
	r.Interlock(rig.ExitGoesOn, "destroy", r.ID, "--yes", "--timeout", rig.Window.String())
	blind.Remove()
	r.Control(0, "wait")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestAWorkflowThatFollowsATerminatedOneWaitsForItsLaunchToShow(t *testing.T) {
	r := rig.New(t)
	late := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Late, Times: 1, Delay: rig.Lateness})
	r.Submit(r.Spot(rig.OldImage, 1))
	<-late.Hit()
	r.TerminateWorkflow(r.ID)
	r.Apply(0, r.Spot(rig.OldImage, 1), "--adopt")
	assert.Len(t, r.Cloud.Fleets(), 1)
}

func TestAFleetThatIsResetLaunchesNoSecond(t *testing.T) {
	r := rig.New(t)
	fleet := r.Spot(rig.OldImage, 1).With("adopt", "true")
	r.Serving(fleet)
	r.Eventually("a reset to be taken", func() bool {
		_, err := r.Reset(r.ID, slices.Min)
		return err == nil
	})
	r.Apply(0, fleet)
	r.Only(rig.OldImage, 1)
	assert.Len(t, r.Cloud.Fleets(), 1)
}

func TestAFleetThatIsResetTakesBackTheDrainsItForgot(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	needed := r.Cloud.Instances("")[0].ID
	r.ProtectInstance(needed)
	var steady *workflowservice.ResetWorkflowExecutionRequest
	r.Eventually("a point to go back to", func() bool {
		var err error
		steady, err = r.ResetPoint(r.ID, slices.Max)
		return err == nil
	})
	r.Control(rig.ExitHalted, "scale", "0")

	steady.ResetReapplyExcludeTypes = []enums.ResetReapplyExcludeType{enums.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL, enums.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE}
	_, err := rig.Temporal.ResetWorkflowExecution(r.Context(), steady)
	require.NoError(t, err)
	r.Eventually("the drain to be taken back", func() bool { return strings.Contains(r.History(), needed+" stays") })
	r.Cloud.EditInstance(needed, func(i *sandbox.Instance) { delete(i.Tags, observed.TagProtect) })
	r.Control(0, "wait")
	assert.Equal(t, needed, r.Cloud.Instances("")[0].ID)
	r.RequireNoneTerminated()
}
