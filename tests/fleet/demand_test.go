package fleet

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAFleetFollowsItsDemandAndSparesTheBusy(t *testing.T) {
	r := rig.New(t)
	d := r.ServeDemand(0)
	spec := d.Sizes(r.Spot(rig.OldImage, 0), "workPerInstance: 2")
	assert.Equal(t, core.Unverified, r.Apply(0, spec).Reason)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "scale", r.ID, "3").Stderr, "follows its demand")

	d.Set(5)
	status := r.AwaitSize(3, 3)
	assert.Equal(t, core.FleetReady, status.Reason)
	assert.Equal(t, core.FleetSize{Sizing: core.SizedByDemand, Demand: 5, Target: 3, Ready: 3, Idle: 3}, status.Size)
	assert.Contains(t, r.Expect(0, r.Try(spec.String(), "plan", "-f", "-")).Stdout, "has 5 of work, which asks for a capacity of 3")

	// Each would be picked first but for being busy, and one is more than the work asks for.
	busy := r.IDs("")[1:]
	d.Set(2, busy...)
	r.AwaitSize(1, 2)
	afterMoreReads(d)
	assert.Equal(t, busy, r.IDs(""))
	assert.Len(t, r.Cloud.Commands(), 1)
	r.Eventually("the busy instances to be counted", func() bool {
		size := r.Status().Size
		return size.Busy == 2 && size.Idle == 0
	})

	d.Set(0)
	assert.Equal(t, core.FleetReady, r.AwaitSize(0, 0).Reason)
	assert.Regexp(t, `(?s)goes from 0 to 3.*Idle: the group render at \S+ does not show it as busy`, r.History())
}

func TestDemandKeepsToItsBoundsAndItsStep(t *testing.T) {
	r := rig.New(t)
	d := r.ServeDemand(1000)
	r.Submit(d.Sizes(r.EC2(rig.OldImage, 0), "min: 1", "step: 2", "stepInterval: 1s"))
	r.AwaitSize(6, 6)
	assert.Equal(t, []float64{3, 5, 6}, targets(r, r.Cloud.Fleets()[0].ID)[:3])
}

func TestASourceThatFailsHoldsTheSize(t *testing.T) {
	r := rig.New(t)
	d := r.ServeDemand(2)
	fleet := r.Serving(d.Sizes(r.Spot(rig.OldImage, 0)))
	for _, fault := range []struct {
		status        int
		body, message string
	}{
		{http.StatusBadGateway, `{"groups": {"render": {"work": 0, "busy": []}}}`, "status 502"},
		{http.StatusOK, ``, "must be a JSON object"},
		{http.StatusOK, `{"groups": {}}`, "does not list the group"},
		{http.StatusOK, `{"time": "2020-01-01T00:00:00Z", "groups": {"render": {"work": 0, "busy": []}}}`, "is dated 2020"},
	} {
		failDemand(d, fault.status, fault.body)
		r.AwaitMessage(fault.message)
		afterMoreReads(d)
		assert.Equal(t, core.FleetSize{Sizing: core.SizeHeld, Target: 2, Ready: 2}, r.Status().Size)
	}

	// All else goes on meanwhile.
	r.Cloud.CancelFleet(fleet.ID, true)
	r.Eventually("a relaunch at the held size", func() bool { return len(r.Cloud.Instances("")) == 2 })
	assert.Empty(t, r.Cloud.Commands())

	d.Set(0)
	failDemand(d, 0, "")
	r.AwaitSize(0, 0)
}

func TestAQueueInFlightKeepsEveryInstanceThatCannotBeToldToFinish(t *testing.T) {
	r := rig.New(t)
	r.Terms.Commands = false
	queued := r.Spot(rig.OldImage, 0).Demand("queue: " + r.Cloud.SetBacklog("jobs", 1, 2))
	r.Apply(0, queued.With("drain", ""))
	r.Only(rig.OldImage, 3)

	r.Cloud.SetBacklog("jobs", 0, 2)
	r.AwaitSize(2, 3)
	r.AfterMore("GetQueueAttributes")
	r.Only(rig.OldImage, 3)
	r.Apply(0, queued)
	r.Only(rig.OldImage, 2)

	empty := r.Cloud.Inject(sandbox.Fault{Action: "GetQueueAttributes", Mode: sandbox.Empty})
	r.Cloud.SetBacklog("jobs", 0, 0)
	r.Submit(queued.With("drain", ""))
	assert.Equal(t, 2, r.Await(core.Waiting, core.DemandUnavailable).Size.Target)
	empty.Remove()
	r.AwaitSize(0, 0)
}

func TestAMetricWithoutAFreshDatapointIsNotZero(t *testing.T) {
	r := rig.New(t)
	put := func(value float64, age time.Duration) {
		r.Cloud.PutMetric("CI", "Jobs", map[string]string{"Pool": "linux"}, value, time.Now().Add(-age))
	}
	put(5, time.Hour)
	r.Cloud.PutMetric("CI", "Jobs", map[string]string{"Pool": "windows"}, 6, time.Now())
	r.Submit(r.Spot(rig.OldImage, 0).Demand("min: 1", "metric: {namespace: CI, name: Jobs, dimensions: {Pool: linux}}"))
	assert.Equal(t, 1, r.Await(core.Waiting, core.DemandStale).Size.Target)

	put(3, 2*time.Minute)
	r.AwaitSize(3, 3)
	put(2, 0)
	r.AwaitSize(2, 2)
}

func TestAnInstanceThatTakesWorkAfterItWasPickedIsWaitedFor(t *testing.T) {
	r := rig.New(t)
	d := r.ServeDemand(1)
	r.Serving(d.Sizes(r.Spot(rig.OldImage, 0)))
	release := r.Hold()
	d.Set(0)
	id := r.AwaitCommands(1)[0].InstanceID
	d.Set(0, id)
	release()
	r.AwaitMessage(id + " is busy")
	afterMoreReads(d)
	r.Only(rig.OldImage, 1)

	d.Set(0)
	r.AwaitSize(0, 0)
}

func TestAReplacementWithoutCommandsTakesOnlyTheIdle(t *testing.T) {
	r := rig.New(t)
	r.Terms.Commands = false
	d := r.ServeDemand(3)
	old := r.Serving(d.Sizes(r.Spot(rig.OldImage, 0).With("drain", "")))
	ids := r.IDs(old.ID)
	d.Set(3, ids...)
	r.Submit(d.Sizes(r.Spot(rig.NewImage, 0).With("drain", "")))
	r.AwaitMessage("is busy")

	// Whichever of the busy ones holds the budget, it has to give way.
	for len(ids) > 0 {
		ids = ids[:len(ids)-1]
		d.Set(3, ids...)
		r.Eventually("the idle one to go", func() bool { return len(r.IDs(old.ID)) == len(ids) })
	}
	r.AwaitSize(3, 3)
}

func TestADestroyWithItsSourceGoneHaltsUntilItIsOverridden(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	d := r.ServeDemand(1)
	r.Serving(d.Sizes(r.Spot(rig.OldImage, 0)).With("drain", "{commands: [finish-frame], timeout: 2s}"))
	failDemand(d, http.StatusServiceUnavailable, "")
	halted := r.Control(rig.ExitHalted, "destroy", "--yes")
	assert.Equal(t, core.DemandUnavailable, halted.Reason)
	assert.Len(t, r.Cloud.Instances(""), 1)

	r.Control(0, "override", "--proof", "Idle", "--reason", "the scheduler is switched off")
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestANewImageAtSizeZeroIsUnverifiedAndTheOldFleetStandsBy(t *testing.T) {
	r := rig.New(t)
	d := r.ServeDemand(1)
	old := r.Serving(d.Sizes(r.Spot(rig.OldImage, 0)))
	d.Set(0)
	r.AwaitSize(0, 0)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	assert.Equal(t, core.Unverified, r.Apply(0, d.Sizes(r.Spot(rig.NewImage, 0)).With("ready", "{timeout: 2s}")).Reason)
	assert.Len(t, r.Cloud.LiveFleets(), 2)

	d.Set(1)
	r.Await(core.Halted, core.FleetNotReady)
	d.Set(2)
	r.Eventually("the old fleet to do the work", func() bool { return len(r.IDs(old.ID)) == 2 })

	d.Set(0)
	r.Eventually("it to shrink", func() bool { return len(r.IDs("")) == 0 })
	assert.Equal(t, core.Unverified, r.Apply(0, d.Sizes(r.Spot(rig.ThirdImage, 0))).Reason)
	d.Set(1)
	assert.Equal(t, core.FleetReady, r.AwaitSize(1, 1).Reason)
	r.Only(rig.ThirdImage, 1)
}

func TestAGroupWhoseSourceHangsDelaysNoOther(t *testing.T) {
	r := rig.New(t)
	silent, answering := r.ServeDemand(1), r.ServeDemand(2)
	silent.Fault = func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }
	r.Submit(silent.Sizes(r.Spot(rig.NewImage, 0), "group: render").With("name", "comp"))
	assert.Equal(t, 2, r.Apply(0, answering.Sizes(r.Spot(rig.OldImage, 0))).Size.Ready)
	r.ID = "fleet/" + r.Region + "/comp"
	assert.Contains(t, r.Await(core.Waiting, core.DemandUnavailable).Message, "no reply")
}
