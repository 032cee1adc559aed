package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// eachFailingRead runs a test for each read that a warning must not wait for. The test calls fail once its
// instances exist, which gives the worker time to learn of them first. The read never works again.
func eachFailingRead(t *testing.T, test func(r *rig.Rig, fail func())) {
	t.Helper()
	t.Parallel()
	for name, fault := range map[string]sandbox.Fault{
		"instances are throttled": {Action: "DescribeInstances", Mode: sandbox.Throttled},
		"instances hang":          {Action: "DescribeInstances", Mode: sandbox.HangAfter},
		"fleets hang":             {Action: "DescribeSpotFleetRequests", Mode: sandbox.HangAfter},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			r.Settings.Poll.Sweep = 300 * time.Millisecond
			r.StartWorker()
			test(r, func() {
				awaitSweeps(r)
				r.Cloud.Inject(fault)
				time.Sleep(rig.Window) // No read that worked is recent enough to be shared any more.
			})
		})
	}
}

func TestAKnownHostIsDrainedOnAWarningWhateverReadFails(t *testing.T) {
	eachFailingRead(t, func(r *rig.Rig, fail func()) {
		id := r.IDs(r.Serving(r.Spot(rig.OldImage, 1).With("drain", "")).ID)[0]
		r.Terms.Commands = false
		r.Host(id)
		tagged := r.Managed(sandbox.Instance{})
		r.Host(tagged)
		fail()
		r.Warn(2*time.Minute, id, tagged)
		r.AwaitDraining(tagged)
		r.AwaitDraining(id)
	})
}

func TestAKnownFleetInstanceRunsItsCommandsOnAWarningWhateverReadFails(t *testing.T) {
	eachFailingRead(t, func(r *rig.Rig, fail func()) {
		id := r.IDs(r.Serving(r.Spot(rig.OldImage, 1)).ID)[0]
		fail()
		r.Warn(2*time.Minute, id)
		r.AwaitStep("its commands", func() bool { return len(r.Cloud.Commands()) > 0 })
		assert.Equal(r, id, r.Cloud.Commands()[0].InstanceID)
		assert.Contains(r, r.Cloud.Commands()[0].Script, "finish-frame")
	})
}

// The instance is launched while EC2 throttles, so the worker cannot know that it is ours until it has gone.
func TestAMissedDeadlineIsALossAndIsPosted(t *testing.T) {
	r := rig.NewWithDefaults(t)
	channel := withChat(r)
	r.StartWorker()
	throttle := r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Throttled})
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.Warn(2*time.Minute, id)
	r.AwaitEmptyQueue()
	r.InterruptInPlainSight(id)
	throttle.Remove()

	r.AwaitStep("the drain to end", func() bool { return drainStatusOf(r, id).Phase.Closed() })
	requireDrainSettles(r, id, core.Failed, core.WorkLost)
	r.AwaitListedAs(r.ID, core.Failed, core.WorkLost)
	r.AwaitStep("the loss to be posted", func() bool { return len(postsAbout(channel, id, "WorkLost")) > 0 })
}

// announceOpen sends a Health event whose window has just opened.
func announceOpen(r *rig.Rig, code string, ids ...string) {
	now := time.Now()
	r.Terms.Forced = append(r.Terms.Forced, ids...)
	r.Cloud.Enqueue(sandbox.ScheduledChange(code, r.Region, code, "open", now, now, now.Add(time.Hour), ids...))
}

func TestAPlannedLifecycleEventIsShownAndDrainsNothing(t *testing.T) {
	r := rig.NewWithDefaults(t)
	web := r.Cloud.AddTargetGroup("web", 0)
	var ids []string
	for range 6 {
		id := r.Managed(sandbox.Instance{})
		r.Cloud.Register(web, id, 80)
		ids = append(ids, id)
	}
	r.StartWorker()
	announceOpen(r, "AWS_EC2_PLANNED_LIFECYCLE_EVENT", ids...)
	for _, id := range ids {
		requireDrainSettles(r, id, core.Succeeded, core.NoticeIgnored, untouched(r, ids...))
		r.AwaitListedAs(r.ID, core.Succeeded, core.NoticeIgnored)
	}
}

func TestEachHealthEventThatTakesAnInstanceDownDrainsIt(t *testing.T) {
	r := rig.NewWithDefaults(t)
	web := r.Cloud.AddTargetGroup("web", 0)
	r.StartWorker()
	var ids []string
	for _, code := range []string{
		"AWS_EC2_PERSISTENT_INSTANCE_RETIREMENT_SCHEDULED",
		"AWS_EC2_SYSTEM_REBOOT_MAINTENANCE_SCHEDULED",
		"AWS_EC2_INSTANCE_STOP_SCHEDULED",
		"AWS_EC2_INSTANCE_TERMINATION_SCHEDULED",
		"AWS_EC2_INSTANCE_POWER_MAINTENANCE_SCHEDULED",
		"AWS_EC2_INSTANCE_NETWORK_MAINTENANCE_SCHEDULED",
		"AWS_EC2_MAINTENANCE_SCHEDULED",
	} {
		id := r.Managed(sandbox.Instance{})
		r.Cloud.Register(web, id, 80)
		announceOpen(r, code, id)
		ids = append(ids, id)
	}
	for _, id := range ids {
		requireDrainSettles(r, id, core.Steady, core.Drained)
		assert.Equal(t, "unused", r.Cloud.Targets(id)[0].State)
	}
}

func TestAnOldNoticeForAnInstanceThatEC2HasForgottenIsIgnored(t *testing.T) {
	r := rig.NewWithDefaults(t)
	id := r.Managed(sandbox.Instance{})
	r.Cloud.Interrupt(id)
	r.Cloud.AgeOut(id)
	r.StartWorker()
	r.Cloud.Enqueue(sandbox.StateChange(r.Region, id, "terminated", time.Now().Add(-3*time.Hour)))
	requireDrainSettles(r, id, core.Succeeded, core.NoticeIgnored)
}

// EC2 leaves an instance that one of its services runs out of its listings, unless it is asked to include those.
func TestAWarningForAManagedResourceIsActedOn(t *testing.T) {
	r := rig.NewWithDefaults(t)
	id := r.Managed(sandbox.Instance{Managed: true})
	r.Host(id)
	r.StartWorker()
	r.Warn(2*time.Minute, id)
	requireDrainSettles(r, id, core.Steady, core.Drained)
	assert.Equal(t, "DRAINING", r.Cloud.Host(id).Status)
}

func TestHeartbeatsDoNotKeepALaunchThatNeverWorks(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Settings.Drain.Timeout = config.Duration(2 * time.Second)
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock", Launching: true, Heartbeat: 3 * time.Second})
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	r.StartWorker()
	broken := sandbox.Instance{Group: rig.Group, Image: rig.NewImage, Tags: sandbox.Tags{"interlock:managed": "true"}}
	id, bodies := r.Cloud.ScaleOut(r.Region, broken)
	r.About(id)
	r.Cloud.Enqueue(bodies...)

	// At three beats for each of the hook's timeouts, these would outlast drain.timeout several times over.
	const tooMany = 8
	r.AwaitStep("the hook to time out", func() bool { return hookActionOf(r, id, "interlock").Result != "" }, func() {
		require.Less(t, hookActionOf(r, id, "interlock").Heartbeats, tooMany)
	})
	assert.Equal(t, "TimedOut", hookActionOf(r, id, "interlock").Result)
	r.AwaitStep("the drain to end", func() bool { return drainStatusOf(r, id).Phase.Closed() })
}

func TestALoadBalancerThatAWarningCouldNotReadIsSearchedAgain(t *testing.T) {
	r := rig.NewWithDefaults(t)
	id := r.Managed(sandbox.Instance{})
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
	r.Cloud.Register(r.Cloud.AddClassic("legacy", 0), id, 80)
	outage := r.Cloud.Inject(sandbox.Fault{Action: "DescribeLoadBalancers", Mode: sandbox.FailBefore})
	r.StartWorker()

	r.Warn(2*time.Minute, id)
	awaitDrainStep(r, id, core.Waiting, core.AWSUnavailable)
	r.AwaitStep("the target that can be read to go", func() bool { return r.Cloud.Record().Count("DeregisterTargets") > 0 })
	r.AfterMore("DescribeLoadBalancers")
	assert.Equal(t, core.Waiting, r.Status().Phase)

	outage.Remove()
	awaitDrainStep(r, id, core.Steady, core.Drained)
	require.Len(t, r.Cloud.Targets(id), 2)
	for _, target := range r.Cloud.Targets(id) {
		assert.Equal(t, "unused", target.State)
	}
}

func TestAWarningDoesNotTakeAMistypedTargetGroupForEmpty(t *testing.T) {
	r := rig.NewWithDefaults(t)
	id := r.Managed(sandbox.Instance{})
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
	r.Settings.LoadBalancers.TargetGroups = []string{"arn:aws:elasticloadbalancing:" + r.Region + ":111122223333:targetgroup/wbe/0123456789abcdef"}
	r.StartWorker()

	r.Warn(2*time.Minute, id)
	awaitDrainStep(r, id, core.Halted, core.TargetGroupNotFound)
	assert.NotContains(t, r.History(), string(core.ProofDeregistered)+":")
}
