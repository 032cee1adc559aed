package drain

import (
	"slices"
	"strings"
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

func causesOf(status core.Status) (kinds []string) {
	for _, resource := range status.Resources {
		if resource.Role == "cause" {
			kinds = append(kinds, resource.ID)
		}
	}
	return kinds
}

func TestASpotWarningRunsTheFleetsCommandsAndMarksItsPool(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	fleet := r.Spot(rig.OldImage, 3)
	r.Serving(fleet)
	ids := r.IDs("")
	r.ProtectInstance(ids[0]) // AWS takes it all the same.
	r.Warn(2*time.Minute, append(ids, ids...)...)
	for _, id := range ids {
		r.AwaitDrain(id, core.Steady, core.Drained)
		assert.False(t, r.HasRow(), "a drain that goes well costs no workflow")
	}
	assert.Len(t, r.Cloud.Commands(), 3)
	assert.Contains(t, r.Expect(0, r.Try(fleet.String(), "plan", "-f", "-")).Stdout, "spot c5.large in us-east-1a was just interrupted")

	r.Cloud.Interrupt(ids[0])
	r.AwaitDrain(ids[0], core.Succeeded, core.Drained)
	assert.Regexp(t, `(?s)a spot interruption.*Owned: it is in our fleet.*exited 0`, r.History())
	r.RequireNoneTerminated()
}

func TestAWarnedInstanceIsTakenOutOfWhatItJoinsLater(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	targets := r.Cloud.AddTargetGroup("web", 100*time.Millisecond)
	id := r.IDs(r.Serving(r.Spot(rig.OldImage, 1)).ID)[0]
	r.Warn(2*time.Minute, id)
	r.AwaitDrain(id, core.Steady, core.Drained)

	r.Cloud.Register(targets, id, 80)
	r.Eventually("its target to go", func() bool {
		return !slices.ContainsFunc(r.Cloud.Targets(id), func(t sandbox.Target) bool { return t.State != "unused" })
	})
	r.Host(id)
	r.AwaitHost(id, "DRAINING")
	r.AwaitKept(true)
	r.AwaitDrain(id, core.Steady, core.Drained)
	assert.Equal(t, 1, r.Cloud.Record().Count("DeregisterTargets"))
}

func TestWhatWasNotSavedIsListedInARowOfItsOwn(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Managed(sandbox.Instance{})
	r.Host(id, sandbox.Task{})
	r.Warn(2*time.Minute, id)
	r.AwaitHost(id, "DRAINING")
	r.AwaitMessage("standalone")
	r.InterruptInPlainSight(id)
	assert.Contains(t, r.AwaitDrain(id, core.Failed, core.WorkLost).Message, "standalone")
	r.Eventually("its row", func() bool { return strings.Contains(r.Interlock(0, "status").Stdout, r.ID) })
}

// A reboot is announced ahead. Nothing happens until the lead time, across restarts.
func TestMaintenanceIsDrainedALeadTimeAhead(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Interruptions.MaintenanceLead, r.Settings.Drain.Budget, r.Terms.Budget = time.Hour, "100%", 4
	r.Listening()
	var ids []string
	for range 4 {
		ids = append(ids, r.Managed(sandbox.Instance{}))
		r.Host(ids[len(ids)-1])
	}
	announce := func(arn, status string, start time.Time, ids ...string) {
		r.Cloud.Enqueue(sandbox.Maintenance(r.Region, arn, status, time.Now(), start, start.Add(2*time.Hour), ids...))
	}
	announce("reboot", "upcoming", time.Now().AddDate(0, 0, 14), ids[:3]...)
	announce("other", "upcoming", time.Now().AddDate(0, 0, 14), ids[3])
	for _, id := range ids {
		r.AwaitDrain(id, core.Waiting, core.Scheduled)
	}
	announce("other", "closed", time.Now().AddDate(0, 0, 14), ids[3])
	r.AwaitDrain(ids[3], core.Succeeded, core.InService)

	time.Sleep(time.Second) // Notices are timed to the second.
	due := time.Now().Add(4 * time.Second).Truncate(time.Second)
	announce("reboot", "upcoming", due.Add(time.Hour), ids[:3]...)
	r.AwaitEmptyQueue()
	r.Listening()
	for _, id := range ids[:3] {
		r.AwaitDrain(id, core.Steady, core.Drained)
	}
	for _, change := range r.Cloud.Record().Changes {
		assert.False(t, change.By != "" && change.Deleted == nil && change.At.Before(due), "%s before the lead time", change.By)
	}
	assert.Equal(t, "ACTIVE", r.Cloud.Host(ids[3]).Status)

	announce("reboot", "closed", due.Add(time.Hour), ids[:3]...)
	for _, id := range ids[:3] {
		r.AwaitHost(id, "ACTIVE")
	}
}

func TestMaintenanceIsForcedOnceItsWindowOpens(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Managed(sandbox.Instance{Tags: sandbox.Tags{observed.TagProtect: "yes"}})
	r.Host(id)
	r.Terms.Forced = []string{id}
	opens := time.Now().Add(5 * time.Second).Truncate(time.Second)
	r.Cloud.Enqueue(sandbox.Maintenance(r.Region, "reboot", "upcoming", time.Now(), opens, opens.Add(time.Hour), id))
	r.AwaitHost(id, "DRAINING")
	assert.False(t, time.Now().Before(opens), "the tag protects it until then")
}

func TestRebalancePoliciesAndATighterDeadline(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	ignored, drained := r.Managed(sandbox.Instance{}), r.Managed(sandbox.Instance{Tags: sandbox.Tags{observed.TagRebalance: "drain"}})
	r.Host(ignored)
	r.Host(drained, sandbox.Task{Service: "web", Hold: true})
	r.Cloud.Enqueue(sandbox.Rebalance(r.Region, ignored, time.Now()), sandbox.Rebalance(r.Region, drained, time.Now()))
	r.AwaitDrain(ignored, core.Succeeded, core.NoticeIgnored)
	assert.Equal(t, []string{"Rebalance"}, causesOf(r.AwaitDrain(drained, core.Waiting, core.TasksRemain)))

	r.Warn(2*time.Minute, drained)
	r.Eventually("the warning to join", func() bool { return len(causesOf(r.Status())) == 2 })
	assert.Contains(t, r.Status().Resources[1].Detail, "a spot interruption, due at ")
	assert.Equal(t, 1, r.Cloud.Record().Count("UpdateContainerInstancesState"))
	assert.Equal(t, "ACTIVE", r.Cloud.Host(ignored).Status)
	assert.Contains(t, r.Control(rig.ExitFailed, "abort").Message, "goes on, for a spot interruption")
	assert.Equal(t, "DRAINING", r.Cloud.Host(drained).Status)
}

func TestAForcedDrainCountsAgainstTheBudget(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Cloud.AddGroup(rig.Group)
	forced, chosen := r.Managed(sandbox.Instance{Group: rig.Group}), r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(forced)
	r.Warn(2*time.Minute, forced)
	r.AwaitDrain(forced, core.Steady, core.Drained)
	r.Submit(r.Drain(chosen, "terminate"))
	r.AwaitMessage(forced + " went first")
	r.Cloud.Interrupt(forced)
	r.Control(0, "wait")
}

func TestInstancesThatAreNotOursAreLeftAlone(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "theirs"})
	hooked := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group})
	inFleet := r.Cloud.Instances(r.Cloud.AddSpotFleet(rig.OldImage, 1, sandbox.Tags{observed.TagOwner: "staging"}))
	for len(inFleet) == 0 {
		inFleet = r.Cloud.Instances(r.Cloud.Fleets()[0].ID)
	}
	r.Host(hooked)
	r.Cloud.Enqueue(r.ScaleIn(hooked)...)
	r.Warn(2*time.Minute, inFleet[0].ID, "i-0123456789abcdef0")
	for _, id := range []string{hooked, inFleet[0].ID, "i-0123456789abcdef0"} {
		r.AwaitDrain(id, core.Succeeded, core.NoticeIgnored)
	}
	r.AwaitEmptyQueue()
	assert.Equal(t, r.Cloud.Record().Count("DeleteMessageBatch"), r.Writes())
}

func TestOwnershipThatCannotBeReadIsNotTakenForNotOurs(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sandbox.Fault{
		"instances fail": {Action: "DescribeInstances", Mode: sandbox.FailBefore}, "instances are empty": {Action: "DescribeInstances", Mode: sandbox.Empty},
		"fleets are denied": {Action: "DescribeSpotFleetRequests", Mode: sandbox.Denied}, "fleets are empty": {Action: "DescribeSpotFleetRequests", Mode: sandbox.Empty},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewIdle(t).Listening()
			r.Serving(r.Spot(rig.OldImage, 1))
			id := r.Cloud.Instances("")[0].ID
			blind := r.Cloud.Inject(fault)
			r.AfterMore("DescribeSpotFleetRequests")
			r.Warn(2*time.Minute, id)
			r.AwaitEmptyQueue()
			r.AfterWindows(2, "DescribeSpotFleetRequests") // Not even a silence that lasts is an answer.
			assert.Empty(t, r.Cloud.Commands())
			blind.Remove()
			r.AwaitDrain(id, core.Steady, core.Drained)
			assert.Len(t, r.Cloud.Commands(), 1)
		})
	}
}

func TestAnInstanceThatIsStartedAgainReturnsToServiceAndStaysThere(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), id, 80)
	r.Warn(time.Minute, id)
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.Cloud.StopInstance(id)
	r.Eventually("it to stop", func() bool { return r.Cloud.Instance(id).State == "stopped" })
	r.Cloud.StartInstance(id)
	assert.Contains(t, r.AwaitDrain(id, core.Succeeded, core.InService).Message, "started since")
	assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)
	assert.Equal(t, "healthy", r.Cloud.Targets(id)[0].State)

	// The warning comes again, to a Temporal that has forgotten it.
	r.TerminateWorkflow(drain.ShardID(r.Region, drain.ShardOf(id)))
	r.Warn(time.Minute, id)
	assert.Contains(t, r.AwaitDrain(id, core.Succeeded, core.NoticeIgnored).Message, "older than the instance's launch")
	assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)
}

func TestAFleetLooksAtOnceWhenEC2SaysThatItChanged(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Poll.Idle = time.Hour
	fleet := r.Listening().Serving(r.Spot(rig.OldImage, 1)).ID
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.CancelFleet(fleet, true)
	r.Cloud.Enqueue(sandbox.FleetChange(r.Region, fleet, "cancelled", time.Now()))
	r.Relaunched(fleet)
}

func TestUnreadableMessagesAreCountedAndKept(t *testing.T) {
	const cutShort = `{"detail-type": "EC2 Spot Inst`
	r := rig.NewIdle(t)
	r.WithMetrics()
	id := r.Listening().Managed(sandbox.Instance{})
	r.Host(id)
	r.Cloud.Enqueue(cutShort, strings.Repeat("<", 1<<20))
	r.Warn(2*time.Minute, id)
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.AwaitEmptyQueue()

	answer, err := rig.Temporal.QueryWorkflow(t.Context(), core.UnreadableID(r.Region), "", core.QueryUnreadable)
	require.NoError(t, err)
	var kept core.Unreadable
	require.NoError(t, answer.Get(&kept))
	require.Len(t, kept.Latest, 2)
	assert.Equal(t, cutShort, kept.Latest[0].Body) //nolint:testifylint // It is not valid JSON.
	assert.Equal(t, 1<<20, kept.Latest[1].Size)
	assert.Contains(t, r.Interlock(0, "doctor").Stdout, "2 could not be read")

	// On a slow machine a message may come many times.
	for sample, least := range map[string]float64{
		`received_messages_total{message_type="malformed"}`:         2,
		`received_messages_total{message_type="spot_interruption"}`: 1,
		`deleted_messages_total`:                                    3,
		`message_queue_duration_seconds_count`:                      3,
		`notice_to_cordon_seconds_count{cause="SpotInterruption"}`:  1,
		`notice_to_empty_seconds_count{cause="SpotInterruption"}`:   1,
	} {
		r.AwaitAtLeast("interlock_interruption_"+sample, least)
	}
}

func TestAWarningDoesNotWaitForAFleetThatCannotBeRead(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Serving(r.Spot(rig.OldImage, 1))
	id := r.Cloud.Instances("")[0].ID
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.Tags["interlock:managed"] = "true" })
	r.Host(id)
	blind := r.Cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.FailBefore})
	r.Listening() // A new worker has no listing to go by.
	r.Warn(2*time.Minute, id)
	r.AwaitHost(id, "DRAINING")
	assert.Empty(t, r.Cloud.Commands())
	blind.Remove()
	r.AwaitDrain(id, core.Steady, core.Drained)
	assert.Len(t, r.Cloud.Commands(), 1)
}
