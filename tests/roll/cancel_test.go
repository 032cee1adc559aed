package roll

import (
	"slices"
	"strings"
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

func awaitSuspension(r *rig.Rig) {
	r.Helper()
	r.Eventually("the suspension", func() bool { return slices.Contains(r.Cloud.Group(rig.Group).Suspended, observed.ProcessLaunch) })
}

func showsSuspension(status core.Status) bool {
	return slices.ContainsFunc(status.Resources, func(group core.Resource) bool { return strings.Contains(group.Detail, "Launch is suspended") })
}

func assertLaunches(r *rig.Rig) {
	r.Helper()
	assert.NotContains(r, r.Cloud.Group(rig.Group).Suspended, observed.ProcessLaunch)
	assert.False(r, showsSuspension(r.Status()))
}

func awaitCleanAbort(r *rig.Rig) {
	r.Helper()
	r.Await(core.Aborted, core.AbortRequested)
	assert.Empty(r, r.Cloud.Group(rig.Group).Suspended)
	r.AssertRolled(rig.OldImage, a, b)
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
	awaitSuspension(r)
	r.TerminateWorkflow(r.ID)

	r.Await(core.Succeeded, roll.CleanedUp)
	assert.Empty(t, r.Cloud.Group(rig.Group).Suspended)
	assert.Equal(t, 2, r.Cloud.Group(rig.Group).Desired)
	r.Finish()
}

func TestARollThatCannotLowerTheCapacityHaltsWithLaunchResumed(t *testing.T) {
	r := rig.New(t)
	failingToLaunch(r)
	denied := r.Cloud.Inject(sandbox.Fault{Action: "SetDesiredCapacity", Mode: sandbox.Denied})
	r.Interlock(0, "abort", r.ID, "--wait=false")

	assert.Contains(t, r.Await(core.Halted, core.AccessDenied).Message, "SetDesiredCapacity")
	assertLaunches(r)
	r.AfterWindows(3, "DescribeAutoScalingGroups")
	assert.Equal(t, 1, denied.Hits(), "it does not stop the launches again and again")

	denied.Remove()
	r.Interlock(0, "retry", r.ID, "--wait=false")
	awaitCleanAbort(r)
	r.ReplayHistories("cancel-roll")
}

func TestARollThatCannotLookHaltsWithLaunchResumed(t *testing.T) {
	r := rig.New(t)
	failingToLaunch(r)
	lowering := r.Cloud.Inject(sandbox.Fault{Action: "SetDesiredCapacity", Mode: sandbox.FailBefore})
	r.Interlock(0, "abort", r.ID, "--wait=false")
	r.Eventually("the call that lowers the capacity", func() bool { return lowering.Hits() > 0 })
	assert.True(t, showsSuspension(r.Status()))
	denied := r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Denied})

	r.Await(core.Halted, core.AccessDenied)
	assertLaunches(r)

	lowering.Remove()
	denied.Remove()
	awaitCleanAbort(r)
	r.ReplayHistories("blind-cancel-roll")
}

func TestAPauseDoesNotKeepLaunchSuspended(t *testing.T) {
	r := rig.New(t)
	failingToLaunch(r)
	r.Interlock(0, "abort", r.ID, "--wait=false")
	awaitSuspension(r)
	r.StopWorker()
	r.Pause()
	r.StartWorker()

	r.Await(core.Aborted, core.AbortRequested)
	assert.Empty(t, r.Cloud.Group(rig.Group).Suspended)
	r.Finish()
}
