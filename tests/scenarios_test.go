package tests

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// These are faults that people have reported against other tools for this job.

func TestReplacementIsDoneOnlyWhenTheOldInstancesAreGone(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		old := r.serving(api.fleet(r, oldImage, 2))
		release := r.hold()
		r.submit(api.fleet(r, newImage, 2))

		r.awaitCommands(1)
		r.afterMore("GetCommandInvocation")
		assert.Contains(r, r.await(model.Waiting, model.Draining).Message, "2 instances left to drain")
		assert.Equal(r, "cancelled_running", r.cloud.Fleet(old.ID).State)
		assert.Len(r, r.cloud.Instances(old.ID), 2)

		release()
		r.control(0, "wait")
		r.only(newImage, 2)
		assert.Equal(r, 2, strings.Count(r.history(), "exited 0"), "each termination has its proof on record")
	})
}

func TestNoSecondModifyWhileTheFleetIsModifying(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		fleet := r.serving(api.fleet(r, oldImage, 2))
		r.cloud.Tune(func(o *sandbox.Options) { o.FleetTime = time.Hour })
		r.run(0, "scale", r.id, "5")
		r.await(model.Waiting, model.FleetModifying)
		r.run(0, "scale", r.id, "8")

		time.Sleep(window) // From here on it is the fleet's state alone that holds a second Modify back.
		r.afterMore("DescribeFleets")
		assert.Equal(r, 1, r.cloud.Record().Count(api.modify))
		assert.InDelta(r, 2, r.cloud.Fleet(fleet.ID).Target.Total(), 0)

		r.cloud.Tune(func(o *sandbox.Options) { o.FleetTime = 0 })
		r.control(0, "wait")
		assert.Equal(r, fleet.ID, r.only(oldImage, 8).ID)
		assert.Equal(r, 2, r.cloud.Record().Count(api.modify))
	})
}

func TestOnlyMaintainFleetsAreTaken(t *testing.T) {
	r := newRig(t)
	for _, fleetType := range []string{"request", "instant"} {
		request := r.spotOf("Type: "+fleetType+", LaunchSpecifications: [{ImageId: ami-1}]", 1)
		assert.Contains(t, r.expect(exitInvalid, r.try(request.String(), "apply", "-f", "-")).stderr, "must be maintain")
	}
	assert.Empty(t, r.cloud.Record().Calls)
}

func TestWorkerLostAfterEC2AcceptedTheLaunch(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		// Listings never show it in time, so only the token can prevent a second fleet.
		r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 1000 * time.Hour })
		lost := r.cloud.Inject(sandbox.Fault{Action: api.launch, Mode: sandbox.HangAfter, Times: 1})
		r.submit(api.fleet(r, oldImage, 2))
		<-lost.Hit()
		r.stopWorker()
		r.settings.AWS.ConsistencyWindow = time.Hour
		r.startWorker()

		r.await(model.Waiting, model.FleetUnconfirmed)
		assert.Equal(r, 2, r.cloud.Record().Count(api.launch))
		r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
		r.control(0, "wait")
		require.Len(r, r.cloud.Fleets(), 1)

		first, second := r.only(oldImage, 2), r.serving(api.fleet(r, newImage, 2))
		assert.NotEqual(r, first.Tags[model.TagLaunch], second.Tags[model.TagLaunch])
		r.only(newImage, 2)
	})
}

// The other half of this scenario, a new hash version, is in package decide.
func TestAnUpgradeReplacesNothing(t *testing.T) {
	r := newRig(t)
	// This is the tag that the first release wrote for this request.
	existing := r.cloud.AddSpotFleet(oldImage, 2, ownTags("v1:a3e7fb31c7883027e43c3fc8212f2a8b"))
	r.terms.Adopted = []string{existing}
	r.apply(0, r.spot(oldImage, 2), "--adopt")

	// Nor does it matter whether a default is spelt out.
	spelt := r.spotOf("Type: maintain, ExcessCapacityTerminationPolicy: noTermination, LaunchSpecifications: [{InstanceType: c5.large, ImageId: ami-old}]", 2)
	r.apply(0, spelt.with("ready", "{egress: internet, timeout: 15m}").with("relaunch", "{limit: 3}"))
	assert.Equal(t, existing, r.only(oldImage, 2).ID)
	assert.Zero(t, r.cloud.Record().Count("RequestSpotFleet"))
}

func TestAHashFromANewerReleaseHalts(t *testing.T) {
	r := newRig(t)
	existing := r.cloud.AddSpotFleet(oldImage, 2, ownTags("v99:0123"))
	r.terms.Adopted = []string{existing}
	assert.Equal(t, model.UnknownHashVersion, r.apply(exitHalted, r.spot(oldImage, 2), "--adopt").Reason)
	assert.Equal(t, existing, r.only(oldImage, 2).ID)
}

func ownTags(hash string) sandbox.Tags {
	return sandbox.Tags{model.TagOwner: "default", model.TagName: "render", model.TagHash: hash}
}

func TestAStalledReplacementIsRetiredAndTheOldFleetKept(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		old := r.serving(api.fleet(r, oldImage, 4))
		r.cloud.SetImage(newImage, sandbox.Image{Limited: true, Limit: 1})
		status := r.apply(exitHalted, api.fleet(r, newImage, 4).with("ready", "{timeout: 2s}"))

		assert.Equal(r, model.FleetNotReady, status.Reason)
		assert.Contains(r, status.Message, "has 1 of 4")
		assert.Contains(r, status.Message, "There is no Spot capacity available")
		assert.Equal(r, old, r.only(oldImage, 4))
		assert.Len(r, r.cloud.Commands(), 1, "its one instance was drained")

		r.afterMore("DescribeFleets")
		assert.Len(r, r.cloud.Fleets(), 2, "it is not tried again unasked")

		r.cloud.SetImage(newImage, sandbox.Image{})
		r.apply(0, api.fleet(r, newImage, 4))
		r.only(newImage, 4)
	})
}
