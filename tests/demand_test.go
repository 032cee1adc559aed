package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAFleetFollowsItsDemandAndSparesTheBusy(t *testing.T) {
	r := newRig(t)
	d := r.desk(0)
	spec := d.sizes(r.spot(oldImage, 0), "workPerInstance: 2")
	assert.Equal(t, model.Unverified, r.apply(0, spec).Reason)
	assert.Contains(t, r.run(exitInvalid, "scale", r.id, "3").stderr, "follows its demand")

	d.set(5)
	status := r.awaitSize(3, 3)
	assert.Equal(t, model.FleetReady, status.Reason)
	assert.Equal(t, model.FleetSize{Sizing: model.SizedByDemand, Demand: 5, Target: 3, Ready: 3}, status.Size)
	assert.Contains(t, r.expect(0, r.try(spec.String(), "plan", "-f", "-")).stdout, "has 5 of work, which asks for a capacity of 3")

	// Each would be picked first but for being busy, and one is more than the work asks for.
	busy := r.ids("")[1:]
	d.set(2, busy...)
	r.awaitSize(1, 2)
	d.afterMore()
	assert.Equal(t, busy, r.ids(""))
	assert.Len(t, r.cloud.Commands(), 1)

	d.set(0)
	assert.Equal(t, model.FleetReady, r.awaitSize(0, 0).Reason)
	assert.Regexp(t, `(?s)goes from 0 to 3.*Idle: the group render at \S+ does not show it as busy`, r.history())
}

func TestDemandKeepsToItsBoundsAndItsStep(t *testing.T) {
	r := newRig(t)
	d := r.desk(1000)
	r.submit(d.sizes(r.ec2(oldImage, 0), "min: 1", "step: 2", "stepInterval: 1s"))
	r.awaitSize(6, 6)
	assert.Equal(t, []float64{3, 5, 6}, r.targets(r.cloud.Fleets()[0].ID)[:3])
}

func TestASourceThatFailsHoldsTheSize(t *testing.T) {
	r := newRig(t)
	d := r.desk(2)
	fleet := r.serving(d.sizes(r.spot(oldImage, 0)))
	for _, fault := range []struct {
		status        int
		body, message string
	}{
		{http.StatusBadGateway, `{"groups": {"render": {"work": 0, "busy": []}}}`, "status 502"},
		{http.StatusOK, ``, "must be a JSON object"},
		{http.StatusOK, `{"groups": {}}`, "does not list the group"},
		{http.StatusOK, `{"time": "2020-01-01T00:00:00Z", "groups": {"render": {"work": 0, "busy": []}}}`, "is dated 2020"},
	} {
		d.fail(fault.status, fault.body)
		r.awaitMessage(fault.message)
		d.afterMore()
		assert.Equal(t, model.FleetSize{Sizing: model.SizeHeld, Target: 2, Ready: 2}, r.status().Size)
	}

	// All else goes on meanwhile.
	r.cloud.CancelFleet(fleet.ID, true)
	r.eventually("a relaunch at the held size", func() bool { return len(r.cloud.Instances("")) == 2 })
	assert.Empty(t, r.cloud.Commands())

	d.set(0)
	d.fail(0, "")
	r.awaitSize(0, 0)
}

func TestAQueueInFlightKeepsEveryInstanceThatCannotBeToldToFinish(t *testing.T) {
	r := newRig(t)
	r.terms.Commands = false
	queued := r.spot(oldImage, 0).demand("queue: " + r.cloud.SetBacklog("jobs", 1, 2))
	r.apply(0, queued.with("drain", ""))
	r.only(oldImage, 3)

	r.cloud.SetBacklog("jobs", 0, 2)
	r.awaitSize(2, 3)
	r.afterMore("GetQueueAttributes")
	r.only(oldImage, 3)
	r.apply(0, queued)
	r.only(oldImage, 2)

	empty := r.cloud.Inject(sandbox.Fault{Action: "GetQueueAttributes", Mode: sandbox.Empty})
	r.cloud.SetBacklog("jobs", 0, 0)
	r.submit(queued.with("drain", ""))
	assert.Equal(t, 2, r.await(model.Waiting, model.DemandUnavailable).Size.Target)
	empty.Remove()
	r.awaitSize(0, 0)
}

func TestAMetricWithoutAFreshDatapointIsNotZero(t *testing.T) {
	r := newRig(t)
	put := func(value float64, age time.Duration) {
		r.cloud.PutMetric("CI", "Jobs", map[string]string{"Pool": "linux"}, value, time.Now().Add(-age))
	}
	put(5, time.Hour)
	r.cloud.PutMetric("CI", "Jobs", map[string]string{"Pool": "windows"}, 6, time.Now())
	r.submit(r.spot(oldImage, 0).demand("min: 1", "metric: {namespace: CI, name: Jobs, dimensions: {Pool: linux}}"))
	assert.Equal(t, 1, r.await(model.Waiting, model.DemandStale).Size.Target)

	put(3, 2*time.Minute)
	r.awaitSize(3, 3)
	put(2, 0)
	r.awaitSize(2, 2)
}

func TestAnInstanceThatTakesWorkAfterItWasPickedIsWaitedFor(t *testing.T) {
	r := newRig(t)
	d := r.desk(1)
	r.serving(d.sizes(r.spot(oldImage, 0)))
	release := r.hold()
	d.set(0)
	id := r.awaitCommands(1)[0].InstanceID
	d.set(0, id)
	release()
	r.awaitMessage(id + " is busy")
	d.afterMore()
	r.only(oldImage, 1)

	d.set(0)
	r.awaitSize(0, 0)
}

func TestAReplacementWithoutCommandsTakesOnlyTheIdle(t *testing.T) {
	r := newRig(t)
	r.terms.Commands = false
	d := r.desk(3)
	old := r.serving(d.sizes(r.spot(oldImage, 0).with("drain", "")))
	ids := r.ids(old.ID)
	d.set(3, ids...)
	r.submit(d.sizes(r.spot(newImage, 0).with("drain", "")))
	r.awaitMessage("is busy")

	// Whichever of the busy ones holds the budget, it has to give way.
	for len(ids) > 0 {
		ids = ids[:len(ids)-1]
		d.set(3, ids...)
		r.eventually("the idle one to go", func() bool { return len(r.ids(old.ID)) == len(ids) })
	}
	r.awaitSize(3, 3)
}

func TestADestroyWithItsSourceGoneHaltsUntilItIsOverridden(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	d := r.desk(1)
	r.serving(d.sizes(r.spot(oldImage, 0)).with("drain", "{commands: [finish-frame], timeout: 2s}"))
	d.fail(http.StatusServiceUnavailable, "")
	halted := r.control(exitHalted, "destroy", "--yes")
	assert.Equal(t, model.DemandUnavailable, halted.Reason)
	assert.Len(t, r.cloud.Instances(""), 1)

	r.control(0, "override", "--proof", "Idle", "--reason", "the scheduler is switched off")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestANewImageAtSizeZeroIsUnverifiedAndTheOldFleetStandsBy(t *testing.T) {
	r := newRig(t)
	d := r.desk(1)
	old := r.serving(d.sizes(r.spot(oldImage, 0)))
	d.set(0)
	r.awaitSize(0, 0)

	r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
	assert.Equal(t, model.Unverified, r.apply(0, d.sizes(r.spot(newImage, 0)).with("ready", "{timeout: 2s}")).Reason)
	assert.Len(t, r.cloud.LiveFleets(), 2)

	d.set(1)
	r.await(model.Halted, model.FleetNotReady)
	d.set(2)
	r.eventually("the old fleet to do the work", func() bool { return len(r.ids(old.ID)) == 2 })

	d.set(0)
	r.eventually("it to shrink", func() bool { return len(r.ids("")) == 0 })
	assert.Equal(t, model.Unverified, r.apply(0, d.sizes(r.spot(thirdImage, 0))).Reason)
	d.set(1)
	assert.Equal(t, model.FleetReady, r.awaitSize(1, 1).Reason)
	r.only(thirdImage, 1)
}

func TestAGroupWhoseSourceHangsDelaysNoOther(t *testing.T) {
	r := newRig(t)
	silent, answering := r.desk(1), r.desk(2)
	silent.fault = func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }
	r.submit(silent.sizes(r.spot(newImage, 0), "group: render").with("name", "comp"))
	assert.Equal(t, 2, r.apply(0, answering.sizes(r.spot(oldImage, 0))).Size.Ready)
	r.id = "fleet/" + r.region + "/comp"
	assert.Contains(t, r.await(model.Waiting, model.DemandUnavailable).Message, "no reply")
}
