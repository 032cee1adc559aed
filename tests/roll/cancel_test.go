package roll

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// failingToLaunch starts a roll, and returns once it has halted with its group still trying to launch a replacement.
func failingToLaunch(r *rig.Rig) {
	r.Helper()
	r.NodeGroup(in(a, b), rig.ByConfiguration)
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Invalid: true})
	r.Release(rig.NewImage)
	assert.Equal(r, roll.LaunchFailed, r.Apply(rig.ExitHalted, r.Roll().With("ready", soon)).Reason)
}

func TestALaunchThatBecomesPossibleDuringAnAbortCostsNoInstance(t *testing.T) {
	r := rig.New(t)
	failingToLaunch(r)
	lowering := r.Cloud.Inject(sandbox.Fault{Action: "SetDesiredCapacity", Mode: sandbox.Late, Times: 1, Delay: rig.Window / 2})
	r.Interlock(0, "abort", r.ID, "--wait=false")
	r.Eventually("the call that lowers the capacity", func() bool { return lowering.Hits() > 0 })
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{})

	r.Await(core.Aborted, core.AbortRequested)
	r.AssertRolled(rig.OldImage, a, b)
	assertNonePicked(r)
	r.Finish()
}

func TestAGroupLaunchesAgainAfterItsRollIsTerminatedInMidCancel(t *testing.T) {
	r := rig.New(t)
	restartSweeping(r)
	failingToLaunch(r)
	r.Interlock(0, "abort", r.ID, "--wait=false")
	r.Eventually("the suspension", func() bool { return slices.Contains(r.Cloud.Group(rig.Group).Suspended, observed.ProcessLaunch) })
	r.TerminateWorkflow(r.ID)

	r.Await(core.Succeeded, roll.CleanedUp)
	assert.Empty(t, r.Cloud.Group(rig.Group).Suspended)
	assert.Equal(t, 2, r.Cloud.Group(rig.Group).Desired)
	r.Finish()
}
