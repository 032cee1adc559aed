package tests

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func causesOf(status model.Status) (kinds []string) {
	for _, resource := range status.Resources {
		if resource.Role == "cause" {
			kinds = append(kinds, resource.ID)
		}
	}
	return kinds
}

func TestASpotWarningRunsTheFleetsCommandsAndMarksItsPool(t *testing.T) {
	r := newIdleRig(t).listening()
	fleet := r.spot(oldImage, 3)
	r.serving(fleet)
	ids := r.ids("")
	r.protect(ids[0]) // AWS takes it all the same.
	r.warn(2*time.Minute, append(ids, ids...)...)
	for _, id := range ids {
		r.awaitDrain(id, model.Steady, model.Drained)
		assert.False(t, r.hasRow(), "a drain that goes well costs no workflow")
	}
	assert.Len(t, r.cloud.Commands(), 3)
	assert.Contains(t, r.expect(0, r.try(fleet.String(), "plan", "-f", "-")).stdout, "spot c5.large in us-east-1a was just interrupted")

	r.cloud.Interrupt(ids[0])
	r.awaitDrain(ids[0], model.Succeeded, model.Drained)
	assert.Regexp(t, `(?s)a spot interruption.*Owned: it is in our fleet.*exited 0`, r.history())
	r.requireNoneTerminated()
}

func TestAWarnedInstanceIsTakenOutOfWhatItJoinsLater(t *testing.T) {
	r := newIdleRig(t).listening()
	targets := r.cloud.AddTargetGroup("web", 100*time.Millisecond)
	id := r.ids(r.serving(r.spot(oldImage, 1)).ID)[0]
	r.warn(2*time.Minute, id)
	r.awaitDrain(id, model.Steady, model.Drained)

	r.cloud.Register(targets, id, 80)
	r.eventually("its target to go", func() bool {
		return !slices.ContainsFunc(r.cloud.Targets(id), func(t sandbox.Target) bool { return t.State != "unused" })
	})
	r.host(id)
	r.awaitHost(id, "DRAINING")
	r.awaitKept(true)
	r.awaitDrain(id, model.Steady, model.Drained)
	assert.Equal(t, 1, r.cloud.Record().Count("DeregisterTargets"))
}

func TestWhatWasNotSavedIsListedInARowOfItsOwn(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.managed(sandbox.Instance{})
	r.host(id, sandbox.Task{})
	r.warn(2*time.Minute, id)
	r.awaitHost(id, "DRAINING")
	r.awaitMessage("standalone")
	r.interruptInPlainSight(id)
	assert.Contains(t, r.awaitDrain(id, model.Failed, model.WorkLost).Message, "standalone")
	r.eventually("its row", func() bool { return strings.Contains(r.run(0, "status").stdout, r.id) })
}

// A reboot is announced ahead. Nothing happens until the lead time, across restarts.
func TestMaintenanceIsDrainedALeadTimeAhead(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Interruptions.MaintenanceLead, r.settings.Drain.Budget, r.terms.Budget = time.Hour, "100%", 4
	r.listening()
	var ids []string
	for range 4 {
		ids = append(ids, r.managed(sandbox.Instance{}))
		r.host(ids[len(ids)-1])
	}
	announce := func(arn, status string, start time.Time, ids ...string) {
		r.cloud.Enqueue(sandbox.Maintenance(r.region, arn, status, time.Now(), start, start.Add(2*time.Hour), ids...))
	}
	announce("reboot", "upcoming", time.Now().AddDate(0, 0, 14), ids[:3]...)
	announce("other", "upcoming", time.Now().AddDate(0, 0, 14), ids[3])
	for _, id := range ids {
		r.awaitDrain(id, model.Waiting, model.Scheduled)
	}
	announce("other", "closed", time.Now().AddDate(0, 0, 14), ids[3])
	r.awaitDrain(ids[3], model.Succeeded, model.InService)

	time.Sleep(time.Second) // Notices are timed to the second.
	due := time.Now().Add(4 * time.Second).Truncate(time.Second)
	announce("reboot", "upcoming", due.Add(time.Hour), ids[:3]...)
	r.awaitEmptyQueue()
	r.listening()
	for _, id := range ids[:3] {
		r.awaitDrain(id, model.Steady, model.Drained)
	}
	for _, change := range r.cloud.Record().Changes {
		assert.False(t, change.By != "" && change.Deleted == nil && change.At.Before(due), "%s before the lead time", change.By)
	}
	assert.Equal(t, "ACTIVE", r.cloud.Host(ids[3]).Status)

	announce("reboot", "closed", due.Add(time.Hour), ids[:3]...)
	for _, id := range ids[:3] {
		r.awaitHost(id, "ACTIVE")
	}
}

func TestMaintenanceIsForcedOnceItsWindowOpens(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.managed(sandbox.Instance{Tags: sandbox.Tags{model.TagProtect: "yes"}})
	r.host(id)
	r.terms.Forced = []string{id}
	opens := time.Now().Add(5 * time.Second).Truncate(time.Second)
	r.cloud.Enqueue(sandbox.Maintenance(r.region, "reboot", "upcoming", time.Now(), opens, opens.Add(time.Hour), id))
	r.awaitHost(id, "DRAINING")
	assert.False(t, time.Now().Before(opens), "the tag protects it until then")
}

func TestRebalancePoliciesAndATighterDeadline(t *testing.T) {
	r := newIdleRig(t).listening()
	ignored, drained := r.managed(sandbox.Instance{}), r.managed(sandbox.Instance{Tags: sandbox.Tags{model.TagRebalance: "drain"}})
	r.host(ignored)
	r.host(drained, sandbox.Task{Service: "web", Hold: true})
	r.cloud.Enqueue(sandbox.Rebalance(r.region, ignored, time.Now()), sandbox.Rebalance(r.region, drained, time.Now()))
	r.awaitDrain(ignored, model.Succeeded, model.NoticeIgnored)
	assert.Equal(t, []string{"Rebalance"}, causesOf(r.awaitDrain(drained, model.Waiting, model.TasksRemain)))

	r.warn(2*time.Minute, drained)
	r.eventually("the warning to join", func() bool { return len(causesOf(r.status())) == 2 })
	assert.Contains(t, r.status().Resources[1].Detail, "a spot interruption, due at ")
	assert.Equal(t, 1, r.cloud.Record().Count("UpdateContainerInstancesState"))
	assert.Equal(t, "ACTIVE", r.cloud.Host(ignored).Status)
	assert.Contains(t, r.control(exitFailed, "abort").Message, "goes on, for a spot interruption")
	assert.Equal(t, "DRAINING", r.cloud.Host(drained).Status)
}

func TestAForcedDrainCountsAgainstTheBudget(t *testing.T) {
	r := newIdleRig(t).listening()
	r.cloud.AddGroup(group)
	forced, chosen := r.managed(sandbox.Instance{Group: group}), r.managed(sandbox.Instance{Group: group})
	r.host(forced)
	r.warn(2*time.Minute, forced)
	r.awaitDrain(forced, model.Steady, model.Drained)
	r.submit(r.drain(chosen, "terminate"))
	r.awaitMessage(forced + " went first")
	r.cloud.Interrupt(forced)
	r.control(0, "wait")
}

func TestInstancesThatAreNotOursAreLeftAlone(t *testing.T) {
	r := newIdleRig(t).listening()
	r.cloud.AddGroup(group, sandbox.Hook{Name: "theirs"})
	hooked := r.cloud.AddInstance(sandbox.Instance{Group: group})
	inFleet := r.cloud.Instances(r.cloud.AddSpotFleet(oldImage, 1, sandbox.Tags{model.TagOwner: "staging"}))
	for len(inFleet) == 0 {
		inFleet = r.cloud.Instances(r.cloud.Fleets()[0].ID)
	}
	r.host(hooked)
	r.cloud.Enqueue(r.scaleIn(hooked)...)
	r.warn(2*time.Minute, inFleet[0].ID, "i-0123456789abcdef0")
	for _, id := range []string{hooked, inFleet[0].ID, "i-0123456789abcdef0"} {
		r.awaitDrain(id, model.Succeeded, model.NoticeIgnored)
	}
	r.awaitEmptyQueue()
	assert.Equal(t, r.cloud.Record().Count("DeleteMessageBatch"), r.writes())
}

func TestOwnershipThatCannotBeReadIsNotTakenForNotOurs(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sandbox.Fault{
		"instances fail": {Action: "DescribeInstances", Mode: sandbox.FailBefore}, "instances are empty": {Action: "DescribeInstances", Mode: sandbox.Empty},
		"fleets are denied": {Action: "DescribeSpotFleetRequests", Mode: sandbox.Denied}, "fleets are empty": {Action: "DescribeSpotFleetRequests", Mode: sandbox.Empty},
	} {
		t.Run(name, func(t *testing.T) {
			r := newIdleRig(t).listening()
			r.serving(r.spot(oldImage, 1))
			id := r.cloud.Instances("")[0].ID
			blind := r.cloud.Inject(fault)
			r.afterMore("DescribeSpotFleetRequests")
			r.warn(2*time.Minute, id)
			r.awaitEmptyQueue()
			time.Sleep(2 * window) // Not even a silence that lasts is an answer.
			assert.Empty(t, r.cloud.Commands())
			blind.Remove()
			r.awaitDrain(id, model.Steady, model.Drained)
			assert.Len(t, r.cloud.Commands(), 1)
		})
	}
}

func TestAnInstanceThatIsStartedAgainReturnsToServiceAndStaysThere(t *testing.T) {
	r := newIdleRig(t).listening()
	id := r.managed(sandbox.Instance{})
	r.host(id)
	r.cloud.Register(r.cloud.AddTargetGroup("web", 0), id, 80)
	r.warn(time.Minute, id)
	r.awaitDrain(id, model.Steady, model.Drained)
	r.cloud.StopInstance(id)
	r.eventually("it to stop", func() bool { return r.cloud.Instance(id).State == "stopped" })
	r.cloud.StartInstance(id)
	assert.Contains(t, r.awaitDrain(id, model.Succeeded, model.InService).Message, "started since")
	assert.Equal(t, "ACTIVE", r.cloud.Host(id).Status)
	assert.Equal(t, "healthy", r.cloud.Targets(id)[0].State)

	// The warning comes again, to a Temporal that has forgotten it.
	r.terminateWorkflow(model.ShardID(r.region, model.ShardOf(id)))
	r.warn(time.Minute, id)
	assert.Contains(t, r.awaitDrain(id, model.Succeeded, model.NoticeIgnored).Message, "older than the instance's launch")
	assert.Equal(t, "ACTIVE", r.cloud.Host(id).Status)
}

func TestAFleetLooksAtOnceWhenEC2SaysThatItChanged(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Poll.Idle = time.Hour
	fleet := r.listening().serving(r.spot(oldImage, 1)).ID
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.CancelFleet(fleet, true)
	r.cloud.Enqueue(sandbox.FleetChange(r.region, fleet, "cancelled", time.Now()))
	r.relaunched(fleet)
}

func TestUnreadableMessagesAreCountedAndKept(t *testing.T) {
	const cutShort = `{"detail-type": "EC2 Spot Inst`
	r := newIdleRig(t)
	r.settings.Metrics.Address = "127.0.0.1:" + testbed.FreePort(t)
	id := r.listening().managed(sandbox.Instance{})
	r.host(id)
	r.cloud.Enqueue(cutShort, strings.Repeat("<", 1<<20))
	r.warn(2*time.Minute, id)
	r.awaitDrain(id, model.Steady, model.Drained)
	r.awaitEmptyQueue()

	answer, err := temporal.QueryWorkflow(t.Context(), model.UnreadableID(r.region), "", model.QueryUnreadable)
	require.NoError(t, err)
	var kept model.Unreadable
	require.NoError(t, answer.Get(&kept))
	require.Len(t, kept.Latest, 2)
	assert.Equal(t, cutShort, kept.Latest[0].Body) //nolint:testifylint // It is not valid JSON.
	assert.Equal(t, 1<<20, kept.Latest[1].Size)
	assert.Contains(t, r.run(0, "doctor").stdout, "2 could not be read")

	_, page := r.get("http://" + r.settings.Metrics.Address + "/metrics")
	// On a slow machine a message may come twice.
	for _, line := range []string{
		`received_messages_total{message_type="malformed"} [2-9]`, `received_messages_total{message_type="spot_interruption"} [1-9]`,
		`deleted_messages_total [3-9]`, `message_queue_duration_seconds_count [3-9]`,
		`notice_to_cordon_seconds_count{cause="SpotInterruption"} [1-9]`, `notice_to_empty_seconds_count{cause="SpotInterruption"} [1-9]`,
	} {
		assert.Regexp(t, "\ninterlock_interruption_"+line, page)
	}
}

func TestAWarningDoesNotWaitForAFleetThatCannotBeRead(t *testing.T) {
	r := newIdleRig(t).listening()
	r.serving(r.spot(oldImage, 1))
	id := r.cloud.Instances("")[0].ID
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.EditInstance(id, func(i *sandbox.Instance) { i.Tags["interlock:managed"] = "true" })
	r.host(id)
	blind := r.cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.FailBefore})
	r.listening() // A new worker has no listing to go by.
	r.warn(2*time.Minute, id)
	r.awaitHost(id, "DRAINING")
	assert.Empty(t, r.cloud.Commands())
	blind.Remove()
	r.awaitDrain(id, model.Steady, model.Drained)
	assert.Len(t, r.cloud.Commands(), 1)
}
