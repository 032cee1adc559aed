package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestCapacityChangesInPlace(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		fleet := r.Serving(api.Fleet(r, rig.OldImage, 2))
		r.Apply(0, api.Fleet(r, rig.OldImage, 3))
		r.Only(rig.OldImage, 3)

		r.Control(0, "scale", "1")
		r.Apply(0, api.Fleet(r, rig.OldImage, 3))
		r.Apply(0, api.Fleet(r, rig.OldImage, 3).With("relaunch", "{limit: 5}"))
		r.Only(rig.OldImage, 1) // An unchanged capacity keeps the scale.

		r.Apply(0, api.Fleet(r, rig.OldImage, 0))
		assert.Equal(r, fleet.ID, r.Only(rig.OldImage, 0).ID)
		assert.Len(r, r.Cloud.Commands(), 3)
	})
}

func TestScaleInCountsWeightsAndMarkets(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		request  string
		from, to int
		left     sandbox.Capacity
	}{
		"weights": {"LaunchSpecifications: [{ImageId: ami-old, InstanceType: c5.2xlarge, WeightedCapacity: 4}]", 12, 5, sandbox.Capacity{Spot: 8}},
		"vCPUs":   {"TargetCapacityUnitType: vcpu, LaunchSpecifications: [{ImageId: ami-old, InstanceType: c5.xlarge}]", 12, 4, sandbox.Capacity{Spot: 4}},
		"markets": {"OnDemandTargetCapacity: 1, LaunchSpecifications: [{ImageId: ami-old}]", 3, 1, sandbox.Capacity{OnDemand: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.Serving(r.SpotOf(test.request, test.from))
			r.Control(0, "scale", fmt.Sprint(test.to))
			var left sandbox.Capacity
			for _, instance := range r.Cloud.Instances("") {
				if instance.Spot {
					left.Spot += instance.Weight
				} else {
					left.OnDemand += instance.Weight
				}
			}
			assert.Equal(t, test.left, left)
		})
	}
}

func TestAScaleInWaitsForInstancesThatAreTooNewToBeListed(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.AWS.ConsistencyWindow = 4 * rig.Window
	r.StartWorker()
	r.Serving(r.Spot(rig.OldImage, 2))
	r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Stale, Delay: 3 * rig.Window})
	r.Control(0, "scale", "1")
	r.Only(rig.OldImage, 1)
}

func TestScaleInSparesProtectedInstances(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 3))
	spared := r.Cloud.Instances("")[1].ID
	r.ProtectInstance(spared)
	r.Control(0, "scale", "1")
	assert.Equal(t, spared, r.Cloud.Instances("")[0].ID)

	assert.Equal(t, core.InstanceProtected, r.Control(rig.ExitHalted, "scale", "0").Reason)
	r.Control(0, "scale", "1")
	assert.Equal(t, spared, r.Cloud.Instances("")[0].ID)
	assert.Len(t, r.Cloud.Commands(), 2)
}

func TestScalingBackUpTakesBackTheDrainsNotBegun(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 4))
	release := r.Hold()
	r.Interlock(0, "scale", r.ID, "1")
	r.AwaitCommands(1)
	r.Interlock(0, "scale", r.ID, "4")
	r.Eventually("only the begun drain to be left", func() bool {
		status := r.Status()
		return status.Reason == core.Draining && status.Message[0] == '1'
	})
	release()
	r.Eventually("the fleet to be whole", func() bool {
		return r.Status().Phase == core.Steady && len(r.Cloud.Instances("")) == 4
	})
	assert.Len(t, r.Cloud.Commands(), 1)
}

func TestADrainThatNobodyRecallsSparesAnInstanceThatIsNeededAgain(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		ids := r.IDs(r.Serving(api.Fleet(r, rig.OldImage, 2)).ID)
		r.ProtectInstance(ids[0])
		r.ProtectInstance(ids[1])
		if picked := r.Control(rig.ExitHalted, "scale", "1").Message; strings.Contains(picked, ids[1]) {
			slices.Reverse(ids)
		}
		needed, lost := ids[0], ids[1]
		r.TerminateWorkflow(r.ID)
		r.Cloud.Interrupt(lost)
		r.Cloud.AgeAll()
		r.Cloud.EditInstance(needed, func(i *sandbox.Instance) { delete(i.Tags, observed.TagProtect) })

		r.About(needed)
		r.Eventually("the drain to end", func() bool { return r.Status().Phase.Closed() })
		assert.Contains(r, r.Status().Message, "its fleet needs it again")
		assert.Empty(r, r.Cloud.Commands())
		r.RequireNoneTerminated()
	})
}

// scaleUpDuring scales a fleet of two in, and out again once a fault has hit the call that begins the drain.
func scaleUpDuring(r *rig.Rig, fault sandbox.Fault) *sandbox.Injected {
	r.Helper()
	injected := r.Cloud.Inject(fault)
	r.Interlock(0, "scale", r.ID, "1")
	r.Eventually("the drain's first call", func() bool { return injected.Hits() > 0 })
	r.Interlock(0, "scale", r.ID, "2")
	r.Eventually("the larger target", func() bool { return r.Cloud.Fleets()[0].Target.Spot == 2 })
	return injected
}

func TestScalingBackUpTakesBackADrainWhoseCallsHaveOnlyFailed(t *testing.T) {
	for _, call := range []string{"SendCommand", "UpdateContainerInstancesState"} {
		t.Run(call, func(t *testing.T) {
			r := rig.New(t)
			ids := r.IDs(r.Serving(r.Spot(rig.OldImage, 2)).ID)
			if call != "SendCommand" {
				r.Host(ids[0])
				r.Host(ids[1])
			}
			outage := scaleUpDuring(r, sandbox.Fault{Action: call, Mode: sandbox.FailBefore})
			r.AfterWindows(1, "DescribeSpotFleetRequests")
			outage.Remove()

			r.Await(core.Steady, core.FleetReady)
			assert.Empty(t, r.Cloud.Commands())
			r.RequireNoneTerminated()
		})
	}
}

func TestScalingBackUpLetsADrainFinishIfItsCommandsArriveLate(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 2))
	late := sandbox.Fault{Action: "SendCommand", Mode: sandbox.Late, Times: 1, Delay: rig.Lateness}
	r.Cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: sandbox.FailBefore, Skip: 1, Times: 2})
	scaleUpDuring(r, late)

	drained := r.AwaitCommands(1)[0].InstanceID
	r.Eventually("the fleet to be whole without it", func() bool {
		ids := r.IDs("")
		return r.Status().Phase == core.Steady && len(ids) == 2 && !slices.Contains(ids, drained)
	})
}

func TestATargetChangedByHandIsPutBack(t *testing.T) {
	r := rig.New(t)
	fleet := r.Serving(r.Spot(rig.OldImage, 1))
	r.Cloud.EditFleet(fleet.ID, func(f *sandbox.Fleet) { f.Target.Spot = 2 })
	r.AwaitCommands(1)
	r.Control(0, "wait")
	r.Only(rig.OldImage, 1)
}

func TestDestroy(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		r.Terms.Destroyed = true
		r.Interlock(rig.ExitInvalid, "destroy", r.ID, "--yes")
		r.Serving(api.Fleet(r, rig.OldImage, 2))

		r.Interlock(rig.ExitInvalid, "destroy", r.ID)
		r.Expect(rig.ExitInvalid, r.Try("yes\n", "destroy", r.ID))
		r.Only(rig.OldImage, 2)

		assert.Contains(r, r.Expect(0, r.Try("render\n", "destroy", r.ID)).Stdout, "Succeeded (Destroyed)")
		assert.Empty(r, r.Cloud.LiveFleets())
		assert.Empty(r, r.Cloud.Instances(""))
		r.Interlock(0, "destroy", r.ID, "--yes")
		r.Expect(0, r.Try(api.Fleet(r, rig.OldImage, 2).String(), "destroy", "-f", "-", "--yes"))

		r.Apply(0, api.Fleet(r, rig.OldImage, 1))
		r.Only(rig.OldImage, 1)
	})
}

func TestASpecAppliedDuringADestroyWins(t *testing.T) {
	r := rig.New(t)
	r.Terms.Destroyed = true
	old := r.Serving(r.Spot(rig.OldImage, 2))
	release := r.Hold()
	r.Interlock(0, "destroy", r.ID, "--yes", "--wait=false")
	r.AwaitCommands(1)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "scale", r.ID, "3").Stderr, "being destroyed")

	r.Submit(r.Spot(rig.OldImage, 2))
	release()
	r.Control(0, "wait")
	assert.NotEqual(t, old.ID, r.Only(rig.OldImage, 2).ID)
}

func TestCapacityMovesBetweenMarketsNewFirst(t *testing.T) {
	r := rig.New(t)
	onDemand := func(n int) rig.Spec {
		return r.SpotOf(fmt.Sprintf("OnDemandTargetCapacity: %d, LaunchSpecifications: [{ImageId: ami-old}]", n), 2)
	}
	r.Serving(onDemand(0))
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Impaired: true})
	r.Submit(onDemand(2))
	r.Await(core.Waiting, core.ChecksPending)
	r.AfterMore("DescribeInstanceStatus")
	assert.Empty(t, r.Cloud.Commands())

	r.Cloud.SetImage(rig.OldImage, sandbox.Image{})
	r.Control(0, "wait")
	r.Only(rig.OldImage, 2)
	assert.False(t, r.Cloud.Instances("")[0].Spot)
}

func TestAScaleHasADeadlineOfItsOwn(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Limited: true})
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 2).With("ready", "{timeout: 2s}"))
	scaled := time.Now()
	assert.False(t, r.Control(rig.ExitHalted, "scale", "1").Since.Before(scaled.Add(2*time.Second)))
}
