package roll

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestARollGoesZoneByZoneAfterItsCanary(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(b, a, b, a))
	r.Release(rig.NewImage)
	spec := r.Roll().With("canary", "{bake: 1s, approve: true}")

	plan := r.Expect(0, r.Try(spec.String(), "plan", "-f", "-")).Stdout
	assert.Contains(t, plan, "each has version 1 of workers, and workers launches version 2 of workers")
	assert.Contains(t, plan, "suspend AZRebalance in workers")
	assert.Contains(t, plan, "raise the maximum size of workers from 4 to 5")
	assert.Contains(t, plan, "batch 1: replace "+old[1]+" in "+a+"; then bake for 1s, and wait for approval")
	assert.Contains(t, plan, "batch 4: replace "+old[2]+" in "+b)
	require.Zero(t, r.Writes())

	r.Submit(spec)
	status := r.Await(core.Waiting, core.AwaitingApproval)
	assert.Equal(t, []core.ZoneProgress{{Zone: a, Done: 1, Left: 1}, {Zone: b, Left: 2}}, status.Progress.Zones)
	assert.Positive(t, status.Progress.TimeLeft)
	assert.Regexp(t, a+` +1 +0 +1`, r.Interlock(0, "status", r.ID).Stdout)
	assert.Empty(t, r.Cloud.Group(rig.Group).Suspended, "an approval may take days")
	require.Equal(t, old[1:2], terminated(r))

	r.Shell(r.Suggested(status.Next, "approve"))
	status = awaitSuccess(r)
	assert.Equal(t, "replaced 4 instances in 2 zones", status.Message)
	assert.Equal(t, []string{old[1], old[3], old[0], old[2]}, terminated(r))
	r.AssertRolled(rig.NewImage, a, a, b, b)
	assert.Contains(t, r.History(), "SuccessorReady: "+newest(r).ID+" serves in its place")
	assertNonePicked(r)
	r.Finish()

	assert.Equal(t, roll.UpToDate, r.Apply(0, spec).Reason)
	r.ReplayHistories("roll")
}

func TestASurgeOfSeveralUnbalancesNoZone(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Drain.Budget = "100%"
	r.StartWorker()
	r.NodeGroup(in(a, a, a, b, b, b), rig.OfECS)
	r.Cloud.AddService(sandbox.Service{
		Cluster: rig.ECSCluster, Name: "web", Desired: 6, MinPercent: 100, MaxPercent: 200,
		TaskDefinition: r.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "web"}),
	})
	r.Terms.Budget, r.Terms.MaxDesired = 3, 9
	r.Release(rig.NewImage)

	r.Apply(0, r.Roll().With("autoScalingGroups", "").With("ecsCluster", rig.ECSCluster).With("maxSurge", "50%"))
	r.AssertRolled(rig.NewImage, a, a, a, b, b, b)
	assert.Equal(t, 2, r.Cloud.Record().Count("LaunchInstances"))
	assertNonePicked(r)
	r.Finish()
}

func TestWhatIsOutdated(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		group   func(*sandbox.Group)
		release func(*rig.Rig)
		why     string
	}{
		"a launch configuration": {rig.ByConfiguration, func(r *rig.Rig) { r.Release(rig.NewImage) }, "has the launch configuration ami-old"},
		"a mixed policy":         {func(g *sandbox.Group) { g.Mixed = true }, func(r *rig.Rig) { r.Release(rig.NewImage) }, "has version 1 of workers"},
		"both purchase options":  {func(g *sandbox.Group) { g.Mixed, g.OnDemandPercent = true, 50 }, func(r *rig.Rig) { r.Release(rig.NewImage) }, "cannot be told in which zone"},
		"an image in a parameter": {func(g *sandbox.Group) { g.Source.Template = "resolved" }, func(r *rig.Rig) {
			r.Cloud.SetParameter("/images/node", rig.NewImage)
			r.Cloud.AgeAll()
		}, "has the image ami-old, and workers launches ami-new"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.Cloud.SetParameter("/images/node", rig.OldImage)
			r.Cloud.AddTemplateVersion("resolved", sandbox.TemplateData{Image: "resolve:ssm:/images/node"})
			r.NodeGroup(in(b, a), test.group)
			r.Terms.MaxDesired = 4
			assert.Contains(t, r.Try(r.Roll().String(), "plan", "-f", "-").Stdout, "Nothing would change.")

			test.release(r)
			assert.Contains(t, r.Try(r.Roll().String(), "plan", "-f", "-").Stdout, test.why)
			r.Apply(0, r.Roll())
			r.AssertRolled(rig.NewImage, a, b)
			assertNonePicked(r)
			r.Finish()
		})
	}
}

func TestAllAndOlderThanTakeEachInstanceOnce(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{"which": "all", "olderThan": "1h"} {
		t.Run(key, func(t *testing.T) {
			r := rig.New(t)
			old := r.NodeGroup(in(b, a))
			r.Apply(0, r.Roll().With(key, value).With("order", "oldest"))
			assert.Equal(t, old, terminated(r))
			r.Finish()
		})
	}
}

func TestWithNoSurgeTheGroupReplacesWhatIsTerminated(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b))
	r.Terms.MinServing, r.Terms.MaxDesired = 1, 2
	r.Release(rig.NewImage)
	r.Apply(0, r.Roll().With("maxSurge", "0").With("maxUnavailable", "1"))
	r.AssertRolled(rig.NewImage, a, b)
	r.Finish()
}

func TestABadImageCostsNoOldInstance(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		group  func(*sandbox.Group)
		image  sandbox.Image
		reason core.Reason
		quoted string
	}{
		"cannot be launched":        {func(*sandbox.Group) {}, sandbox.Image{Invalid: true}, roll.LaunchFailed, "InvalidAMIID.NotFound: The image id '[ami-new]' does not exist"},
		"in an old group":           {rig.ByConfiguration, sandbox.Image{Invalid: true}, roll.LaunchFailed, "The image id '[ami-new]' does not exist"},
		"fails its status checks":   {func(g *sandbox.Group) { g.TargetGroups = nil }, sandbox.Image{Impaired: true}, core.NotServing, "has not passed its status checks"},
		"never joins its cluster":   {rig.OfECS, sandbox.Image{NeverJoins: true}, core.NotServing, "has not joined the ECS cluster prod"},
		"is never a healthy target": {func(*sandbox.Group) {}, sandbox.Image{NeverJoins: true}, core.NotServing, "is no healthy target of web"},
	} {
		for _, wayOut := range []string{"abort", "roll back"} {
			t.Run(name+"/"+wayOut, func(t *testing.T) {
				r := rig.New(t)
				old := r.NodeGroup(in(a, a), test.group)
				r.Cloud.SetImage(rig.NewImage, test.image)
				r.Release(rig.NewImage)
				spec := r.Roll().With("ready", soon)
				status := r.Apply(rig.ExitHalted, spec)
				assert.Equal(t, test.reason, status.Reason)
				assert.Contains(t, status.Message, test.quoted)

				switch {
				case wayOut == "abort":
					assert.Equal(t, core.Aborted, r.Control(rig.ExitFailed, "abort").Phase)
				case name == "in an old group":
					r.Release(rig.OldImage)
					r.Apply(0, spec)
				default:
					r.PointAt(1)
					r.Apply(0, spec)
				}
				r.AssertRolled(rig.OldImage, a, a)
				for _, id := range old {
					assert.True(t, r.Cloud.Instance(id).Up())
				}
				r.Finish()
				if name == "in an old group" && wayOut == "abort" {
					r.ReplayHistories("roll-cancelled")
				}
			})
		}
	}
}

func TestChecksHoldBackEachStepUntilTheyAreWaived(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	status := r.Apply(rig.ExitHalted, r.Roll().With("ready", soon).With("checks", "[{name: errors, alarm: no-such-alarm}]"))
	assert.Equal(t, checks.Unknown, status.Reason)
	require.Zero(t, r.Writes())

	r.Control(rig.ExitHalted, "override", "--proof", "Checks", "--reason", "the alarm is not there yet")
	assert.Len(t, terminated(r), 1, "an override covers one batch")
	r.Cloud.SetAlarm(sandbox.Alarm{Name: "no-such-alarm", State: "OK"})
	r.Control(0, "retry")
	r.AssertRolled(rig.NewImage, a, b)
	r.Finish()
}

func TestNoInstanceIsDrainedWhileACheckFailsWithItsReplacement(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a))
	r.Release(rig.NewImage)
	release := heldAtSurge(r, r.Roll())
	r.AfterMore("DescribeAutoScalingGroups")
	require.Zero(t, r.Cloud.Record().Count("DeregisterTargets"))
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "approve", r.ID).Stderr, "not waiting for an approval")
	release()
	awaitSuccess(r)
	r.Finish()
}

func TestARejectedCanaryEndsTheRoll(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	r.Submit(r.Roll().With("canary", "{bake: 1ms, approve: true}"))
	r.Await(core.Waiting, core.AwaitingApproval)
	status := r.Control(rig.ExitFailed, "reject", "--reason", "latency doubled")
	assert.Equal(t, core.Rejected, status.Reason)
	assert.Contains(t, status.Message, "latency doubled; it had replaced 1 instance in 1 zone")
	assert.Equal(t, []string{a + " " + rig.NewImage, b + " " + rig.OldImage}, r.Layout())
	r.Finish()
}

func TestABlipStartsTheBakeAgain(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	var failing atomic.Bool
	r.Submit(r.Roll().With("canary", "{bake: 90s}").With("checks", gate(r, failing.Load)))
	first := r.Await(core.Waiting, core.Baking).Message
	failing.Store(true)
	r.Await(core.Waiting, checks.Failing)
	r.AfterWindows(1, "DescribeAutoScalingGroups")
	failing.Store(false)
	assert.Greater(t, r.Await(core.Waiting, core.Baking).Message, first)
	r.Control(rig.ExitFailed, "abort")
	r.Finish()
}

func TestNothingBeginsOutsideAWindow(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a))
	r.Release(rig.NewImage)
	window := func(from time.Duration) string {
		return "[{start: '" + time.Now().UTC().Add(from).Format("15:04") + "', duration: 1h}]"
	}
	r.Submit(r.Roll().With("watch", "true").With("windows", window(2*time.Hour)))
	r.Await(core.Waiting, core.OutsideWindow)
	require.Zero(t, r.Writes())

	assert.Equal(t, core.Steady, r.Apply(0, r.Roll().With("watch", "true").With("windows", window(-time.Minute))).Phase)
	r.AssertRolled(rig.NewImage, a)

	r.Release(rig.ThirdImage)
	r.Eventually("the next pass", func() bool { return strings.Count(r.History(), "replaced 1 instance in 1 zone") == 2 })
	r.Await(core.Steady, roll.UpToDate)
	r.AssertRolled(rig.ThirdImage, a)
	r.Finish()
}

func TestSickInstancesGoFirst(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, a, b, b))
	for _, id := range old[1:] {
		r.Cloud.Impair(id, true)
	}
	r.Cloud.AgeAll()
	r.Release(rig.NewImage)
	r.Apply(0, r.Roll().With("order", "oldest"))
	assert.Equal(t, append(old[1:], old[0]), terminated(r))
	r.Finish()
}

func TestAProtectedInstanceGoesLastAndHalts(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, b))
	r.Cloud.EditInstance(old[0], func(instance *sandbox.Instance) { instance.Tags["interlock:protect"] = "true" })
	r.Cloud.AgeAll()
	r.Release(rig.NewImage)
	assert.Contains(t, r.Try(r.Roll().String(), "plan", "-f", "-").Stdout, "InstanceProtected")

	assert.Equal(t, core.InstanceProtected, r.Apply(rig.ExitHalted, r.Roll()).Reason)
	require.Equal(t, old[1:], terminated(r))
	r.Terms.Waived = old[:1]
	r.Control(0, "override", "--proof", "Unprotected", "--reason", "its job has ended")
	r.AssertRolled(rig.NewImage, a, b)
	r.Finish()
}
