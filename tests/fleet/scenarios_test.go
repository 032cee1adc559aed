package fleet

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// These are faults that people have reported against other tools for this job.

func TestReplacementIsDoneOnlyWhenTheOldInstancesAreGone(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		old := r.Serving(api.Fleet(r, rig.OldImage, 2))
		release := r.Hold()
		r.Submit(api.Fleet(r, rig.NewImage, 2))

		r.AwaitCommands(1)
		r.AfterMore("GetCommandInvocation")
		assert.Contains(r, r.Await(core.Waiting, core.Draining).Message, "2 instances left to drain")
		assert.Equal(r, "cancelled_running", r.Cloud.Fleet(old.ID).State)
		assert.Len(r, r.Cloud.Instances(old.ID), 2)

		release()
		r.Control(0, "wait")
		r.Only(rig.NewImage, 2)
		assert.Equal(r, 2, strings.Count(r.History(), "exited 0"), "each termination has its proof on record")
	})
}

func TestNoSecondModifyWhileTheFleetIsModifying(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		fleet := r.Serving(api.Fleet(r, rig.OldImage, 2))
		r.Cloud.Tune(func(o *sandbox.Options) { o.FleetTime = time.Hour })
		r.Interlock(0, "scale", r.ID, "5")
		r.Await(core.Waiting, core.FleetModifying)
		r.Interlock(0, "scale", r.ID, "8")

		r.AfterWindows(1, "DescribeFleets") // From here on it is the fleet's state alone that holds a second Modify back.
		assert.Equal(r, 1, r.Cloud.Record().Count(api.Modify))
		assert.InDelta(r, 2, r.Cloud.Fleet(fleet.ID).Target.Total(), 0)

		r.Cloud.Tune(func(o *sandbox.Options) { o.FleetTime = 0 })
		r.Control(0, "wait")
		assert.Equal(r, fleet.ID, r.Only(rig.OldImage, 8).ID)
		assert.Equal(r, 2, r.Cloud.Record().Count(api.Modify))
	})
}

func TestOnlyMaintainFleetsAreTaken(t *testing.T) {
	r := rig.New(t)
	for _, fleetType := range []string{"request", "instant"} {
		request := r.SpotOf("Type: "+fleetType+", LaunchSpecifications: [{ImageId: ami-1}]", 1)
		assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(request.String(), "apply", "-f", "-")).Stderr, "must be maintain")
	}
	assert.Empty(t, r.Cloud.Record().Calls)
}

func TestWorkerLostAfterEC2AcceptedTheLaunch(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		// Listings never show it in time, so only the token can prevent a second fleet.
		r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 1000 * time.Hour })
		lost := r.Cloud.Inject(sandbox.Fault{Action: api.Launch, Mode: sandbox.HangAfter, Times: 1})
		r.Submit(api.Fleet(r, rig.OldImage, 2))
		<-lost.Hit()
		r.StopWorker()
		r.Settings.AWS.ConsistencyWindow = time.Hour
		r.StartWorker()

		r.Await(core.Waiting, core.FleetUnconfirmed)
		assert.Equal(r, 2, r.Cloud.Record().Count(api.Launch))
		r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
		r.Control(0, "wait")
		require.Len(r, r.Cloud.Fleets(), 1)

		first, second := r.Only(rig.OldImage, 2), r.Serving(api.Fleet(r, rig.NewImage, 2))
		assert.NotEqual(r, first.Tags[observed.TagLaunch], second.Tags[observed.TagLaunch])
		r.Only(rig.NewImage, 2)
	})
}

// The other half of this scenario, a new hash version, is in package decide.
func TestAnUpgradeReplacesNothing(t *testing.T) {
	r := rig.New(t)
	// This is the tag that the first release wrote for this request.
	existing := r.Cloud.AddSpotFleet(rig.OldImage, 2, rig.OwnTags("v1:a3e7fb31c7883027e43c3fc8212f2a8b"))
	r.Terms.Adopted = []string{existing}
	r.Apply(0, r.Spot(rig.OldImage, 2), "--adopt")

	// Nor does it matter whether a default is spelt out.
	spelt := r.SpotOf("Type: maintain, ExcessCapacityTerminationPolicy: noTermination, LaunchSpecifications: [{InstanceType: c5.large, ImageId: ami-old}]", 2)
	r.Apply(0, spelt.With("ready", "{egress: internet, timeout: 15m}").With("relaunch", "{limit: 3}"))
	assert.Equal(t, existing, r.Only(rig.OldImage, 2).ID)
	assert.Zero(t, r.Cloud.Record().Count("RequestSpotFleet"))
}

func TestAHashFromANewerReleaseHalts(t *testing.T) {
	r := rig.New(t)
	existing := r.Cloud.AddSpotFleet(rig.OldImage, 2, rig.OwnTags("v99:0123"))
	r.Terms.Adopted = []string{existing}
	assert.Equal(t, core.UnknownHashVersion, r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 2), "--adopt").Reason)
	assert.Equal(t, existing, r.Only(rig.OldImage, 2).ID)
}

func TestAStalledReplacementIsRetiredAndTheOldFleetKept(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		old := r.Serving(api.Fleet(r, rig.OldImage, 4))
		r.Cloud.SetImage(rig.NewImage, sandbox.Image{Limited: true, Limit: 1})
		status := r.Apply(rig.ExitHalted, api.Fleet(r, rig.NewImage, 4).With("ready", "{timeout: 2s}"))

		assert.Equal(r, core.FleetNotReady, status.Reason)
		assert.Contains(r, status.Message, "has 1 of 4")
		assert.Contains(r, status.Message, "There is no Spot capacity available")
		assert.Equal(r, old, r.Only(rig.OldImage, 4))
		assert.Len(r, r.Cloud.Commands(), 1, "its one instance was drained")

		r.AfterMore("DescribeFleets")
		assert.Len(r, r.Cloud.Fleets(), 2, "it is not tried again unasked")

		r.Cloud.SetImage(rig.NewImage, sandbox.Image{})
		r.Apply(0, api.Fleet(r, rig.NewImage, 4))
		r.Only(rig.NewImage, 4)
	})
}
