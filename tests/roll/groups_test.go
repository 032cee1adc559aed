package roll

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// These have somebody else change the group in mid-roll.

func roomy(group *sandbox.Group) { group.Max = 10 }

func TestTheSizeThatSomebodyElseSetsStands(t *testing.T) {
	t.Parallel()
	for name, desired := range map[string]int{"an autoscaler adds one": 4, "Terraform resets it": 2, "it is scaled to zero": 0} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.NodeGroup(in(a, a), roomy)
			r.Terms.MaxDesired = desired + 1
			if desired < 3 {
				r.Terms.MaxDesired = 3
			}
			r.Release(rig.NewImage)
			release := heldAtSurge(r, r.Roll())
			r.Cloud.EditGroup(rig.Group, func(group *sandbox.Group) { group.Desired = desired })
			r.Cloud.AgeAll()
			release()

			awaitSuccess(r)
			assert.Equal(t, desired, r.Cloud.Group(rig.Group).Desired)
			assert.Len(t, r.Layout(), desired)
			assert.False(t, hasImage(r, rig.OldImage))
			r.Finish()
		})
	}
}

func TestTheOwnersMaximumAndProcessesStand(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b), func(group *sandbox.Group) { group.Suspended = []string{"AZRebalance"} })
	r.Release(rig.NewImage)
	release := heldAtSurge(r, r.Roll())
	r.Cloud.EditGroup(rig.Group, func(group *sandbox.Group) {
		group.Max = 7
		delete(group.Tags, "interlock:roll")
	})
	r.Eventually("the tag to be back", func() bool { return r.Cloud.Group(rig.Group).Tags["interlock:roll"] != "" })
	release()
	awaitSuccess(r)
	assert.Equal(t, 7, r.Cloud.Group(rig.Group).Max)
	r.Finish()
}

func TestASpotInterruptionInMidRoll(t *testing.T) {
	t.Parallel()
	for name, pick := range map[string]func(r *rig.Rig, old []string) string{
		"of the replacement":  func(r *rig.Rig, _ []string) string { return newest(r).ID },
		"of the old instance": func(_ *rig.Rig, old []string) string { return old[0] },
		"of a later one":      func(_ *rig.Rig, old []string) string { return old[1] },
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t).Listening()
			old := r.NodeGroup(in(a, b))
			r.Terms.MaxDesired = 4
			r.Release(rig.NewImage)
			release := heldAtSurge(r, r.Roll())

			doomed := pick(r, old)
			r.Warn(2*time.Minute, doomed)
			r.Eventually("its drain", func() bool { return r.Cloud.Targets(doomed)[0].State == "unused" })
			release()
			r.Cloud.Interrupt(doomed)

			awaitSuccess(r)
			r.AssertRolled(rig.NewImage, a, b)
			assertNonePicked(r)
			r.Finish()
		})
	}
}

func TestHooksAndScaleInProtection(t *testing.T) {
	r := rig.New(t).Listening()
	old := r.NodeGroup(in(a), func(group *sandbox.Group) { group.Template.Protected = true })
	r.Cloud.EditInstance(old[0], func(instance *sandbox.Instance) { instance.Protected = true })
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "warm", Launching: true}, sandbox.Hook{Name: "drain"})
	r.Release(rig.NewImage)
	r.Apply(0, r.Roll())
	r.AssertRolled(rig.NewImage, a)
	require.Len(t, r.Cloud.Actions(), 2)
	r.Finish()
	r.ReplayHistories("roll-hooks")
}

func TestAnotherToolsHookIsWaitedFor(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a), func(group *sandbox.Group) { group.NotifiesIn = "" })
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "backup", Heartbeat: 3 * time.Second})
	r.Terms.OtherHooks = []string{"backup"}
	r.Release(rig.NewImage)
	r.Apply(0, r.Roll())
	assert.Contains(t, r.History(), old[0]+" is empty, and waits for a lifecycle hook of workers")
	r.Finish()
}

func TestAShortageOfCapacityIsWaitedOut(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b))
	r.Cloud.SetZoneDry(a, true)
	r.Release(rig.NewImage)
	r.Submit(r.Roll())
	assert.Contains(t, r.Await(core.Waiting, roll.LaunchFailed).Message, "InsufficientInstanceCapacity")
	r.Cloud.SetZoneDry(a, false)
	awaitSuccess(r)
	r.AssertRolled(rig.NewImage, a, b)
	r.Finish()
}

func TestAZoneThatTheGroupHasLeft(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, c), func(group *sandbox.Group) { group.Zones = in(a, b) })
	r.Release(rig.NewImage)
	r.Apply(0, r.Roll())
	r.AssertRolled(rig.NewImage, a, b)
	r.Finish()
}

func TestWhatCannotBeRolledIsRefusedByName(t *testing.T) {
	t.Parallel()
	for says, edit := range map[string]func(*sandbox.Group){
		"EKS managed node group general":   func(g *sandbox.Group) { g.Tags["eks:nodegroup-name"] = "general" },
		"has a warm pool":                  func(g *sandbox.Group) { g.WarmPool = true },
		"counts its capacity by weights":   func(g *sandbox.Group) { g.Mixed, g.Weighted = true, true },
		"has the instance refresh":         func(g *sandbox.Group) { g.Refresh = "InProgress" },
		"has its process Launch suspended": func(g *sandbox.Group) { g.Suspended = []string{"Launch"} },
	} {
		t.Run(says, func(t *testing.T) {
			r := rig.New(t)
			id := r.NodeGroup(in(a), edit)[0]
			r.Release(rig.NewImage)
			assert.Contains(t, r.Try(r.Roll().String(), "plan", "-f", "-").Stdout, says)
			status := r.Apply(rig.ExitInvalid, r.Roll())
			assert.Equal(t, core.Unsupported, status.Reason)
			assert.Contains(t, status.Message, says)
			require.Zero(t, r.Writes())

			r.Terms.MinServing = 0
			r.Apply(0, r.Roll().With("action", "reboot"))
			assert.Equal(t, 1, r.Cloud.Instance(id).Reboots)
		})
	}
}

func TestASelectionOfNothing(t *testing.T) {
	r := rig.New(t)
	assert.Contains(t, r.Apply(rig.ExitInvalid, r.Roll()).Message, `there is no Auto Scaling group "workers"`)
	byOther := r.Roll().With("autoScalingGroups", "")
	assert.Contains(t, r.Apply(rig.ExitInvalid, byOther.With("ecsCluster", "prd")).Message, "there is no ECS cluster prd")
	assert.Equal(t, core.NoCluster, r.Apply(rig.ExitInvalid, byOther.With("nodeSelector", "pool=general")).Reason)

	r.Cloud.AddHost(rig.ECSCluster, r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"karpenter.sh/nodepool": "default"}}))
	r.Cloud.AgeAll()
	assert.Contains(t, r.Apply(rig.ExitInvalid, byOther.With("ecsCluster", rig.ECSCluster)).Message, "Karpenter NodePool default")

	r.NodeGroup(nil)
	assert.Equal(t, roll.UpToDate, r.Apply(0, r.Roll()).Reason, "a group at zero")
	assert.Zero(t, r.Writes())
}

func TestTwoRollsDoNotShareAGroup(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a))
	r.Release(rig.NewImage)
	release := heldAtSurge(r, r.Roll())
	r.Cloud.AgeAll()
	status := r.Apply(rig.ExitHalted, r.Roll().With("name", "rival").With("ready", soon))
	assert.Equal(t, roll.GroupContested, status.Reason)
	assert.Contains(t, status.Message, "roll=general")
	release()
	awaitSuccess(r)
	r.Finish()
}

func TestTheDefaultPolicyReachesOnlyTaggedGroups(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.Statements = testbed.Statements(t, nil) })
	r.NodeGroup(in(a), func(group *sandbox.Group) { group.Tags = nil })
	r.Release(rig.NewImage)
	status := r.Apply(rig.ExitHalted, r.Roll())
	assert.Equal(t, core.AccessDenied, status.Reason)
	assert.Contains(t, status.Next, "tag the Auto Scaling group interlock:managed=true")

	r.Cloud.EditGroup(rig.Group, func(group *sandbox.Group) { group.Tags["interlock:managed"] = "true" })
	r.Control(0, "retry")
	r.AssertRolled(rig.NewImage, a)
	r.Finish()
}

// terminatedAtSurge leaves a group of two with one spare, the roll's tag, and no workflow.
func terminatedAtSurge(r *rig.Rig) {
	r.Helper()
	r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	heldAtSurge(r, r.Roll())
	r.TerminateWorkflow(r.ID)
}

func TestATerminatedRollIsCleanedUp(t *testing.T) {
	r := rig.New(t)
	restartSweeping(r)
	terminatedAtSurge(r)
	r.Await(core.Succeeded, roll.CleanedUp)
	r.AssertRolled(rig.OldImage, a, b)
	r.Finish()
}

func TestARollThatEndedBetweenItsTagAndASecondRaiseIsCleanedUp(t *testing.T) {
	r := rig.New(t)
	terminatedAtSurge(r)
	announced := roll.Tag{Owner: r.Settings.Owner, Roll: "general", Size: 2, Ceiling: 4, Max: 2, Suspended: observed.ProcessAZRebalance}
	r.Cloud.EditGroup(rig.Group, func(group *sandbox.Group) { group.Tags[observed.TagRoll] = announced.String() })
	require.Equal(t, 3, r.Cloud.Group(rig.Group).Max)

	restartSweeping(r)
	r.Await(core.Succeeded, roll.CleanedUp)
	assert.Equal(t, 2, r.Cloud.Group(rig.Group).Max)
	r.Finish()
}

func TestATerminatedRollCanBeAppliedAgain(t *testing.T) {
	r := rig.New(t)
	terminatedAtSurge(r)
	r.Apply(0, r.Roll())
	r.AssertRolled(rig.NewImage, a, b)
	assert.Equal(t, 2, r.Cloud.Record().Count("LaunchInstances"), "it takes over the spare")
	r.Finish()
}

func TestAnAbortInMidDrainPutsTheOldInstanceBack(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, b), rig.OfECS)
	r.Cloud.AddTask(sandbox.Task{InstanceID: old[0]})
	r.Release(rig.NewImage)
	r.Submit(r.Roll())
	r.Await(core.Waiting, core.TasksRemain)
	r.Control(rig.ExitFailed, "abort")
	assert.Equal(t, "ACTIVE", r.Cloud.Host(old[0]).Status)
	r.AssertRolled(rig.OldImage, a, b)
	r.Finish()
}

// The old instance's drain holds the only slot until the group serves, and the spare that keeps it from serving needs that slot to leave.
func TestAnAbortRemovesASpareThatNeverServed(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, a), rig.OfECS)
	r.Cloud.AddTask(sandbox.Task{InstanceID: old[0]})
	r.Release(rig.NewImage)
	r.Submit(r.Roll())
	r.Await(core.Waiting, core.TasksRemain)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{NeverJoins: true})
	r.Terms.Forced, r.Terms.MinServing = old[:1], 0
	r.Cloud.Interrupt(old[0])
	r.Await(core.Waiting, core.Recovering)
	bad := newest(r).ID

	assert.Equal(t, core.Aborted, r.Control(rig.ExitFailed, "abort").Phase)
	assert.Equal(t, []string{bad}, terminated(r))
	assert.Equal(t, 2, r.Cloud.Group(rig.Group).Desired)
	r.Finish()
}

func TestAnInstanceWhoseSuccessorGoesIsPutBack(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a), rig.OfECS)
	task := r.Cloud.AddTask(sandbox.Task{InstanceID: old[0]})
	r.Release(rig.NewImage)
	r.Submit(r.Roll())
	r.Await(core.Waiting, core.TasksRemain)

	r.Cloud.SetZoneDry(a, true)
	r.Cloud.Interrupt(newest(r).ID)
	r.AwaitHost(old[0], "ACTIVE")
	r.Cloud.EditTask(task, func(task *sandbox.Task) { task.Desired, task.Last = "STOPPED", "STOPPED" })
	r.Cloud.SetZoneDry(a, false)
	awaitSuccess(r)
	r.AssertRolled(rig.NewImage, a)
	r.Finish()
}
