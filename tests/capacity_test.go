package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestCapacityChangesInPlace(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		fleet := r.serving(api.fleet(r, oldImage, 2))
		r.apply(0, api.fleet(r, oldImage, 3))
		r.only(oldImage, 3)

		r.control(0, "scale", "1")
		r.apply(0, api.fleet(r, oldImage, 3))
		r.apply(0, api.fleet(r, oldImage, 3).with("relaunch", "{limit: 5}"))
		r.only(oldImage, 1) // An unchanged capacity keeps the scale.

		r.apply(0, api.fleet(r, oldImage, 0))
		assert.Equal(r, fleet.ID, r.only(oldImage, 0).ID)
		assert.Len(r, r.cloud.Commands(), 3)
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
			r := newRig(t)
			r.serving(r.spotOf(test.request, test.from))
			r.control(0, "scale", fmt.Sprint(test.to))
			var left sandbox.Capacity
			for _, instance := range r.cloud.Instances("") {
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

func TestScaleInSparesProtectedInstances(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 3))
	spared := r.cloud.Instances("")[1].ID
	r.protect(spared)
	r.control(0, "scale", "1")
	assert.Equal(t, spared, r.cloud.Instances("")[0].ID)

	assert.Equal(t, model.InstanceProtected, r.control(exitHalted, "scale", "0").Reason)
	r.control(0, "scale", "1")
	assert.Equal(t, spared, r.cloud.Instances("")[0].ID)
	assert.Len(t, r.cloud.Commands(), 2)
}

func TestScalingBackUpTakesBackTheDrainsNotBegun(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 4))
	release := r.hold()
	r.run(0, "scale", r.id, "1")
	r.awaitCommands(1)
	r.run(0, "scale", r.id, "4")
	r.eventually("only the begun drain to be left", func() bool {
		status := r.status()
		return status.Reason == model.Draining && status.Message[0] == '1'
	})
	release()
	r.eventually("the fleet to be whole", func() bool {
		return r.status().Phase == model.Steady && len(r.cloud.Instances("")) == 4
	})
	assert.Len(t, r.cloud.Commands(), 1)
}

func TestADrainThatNobodyRecallsSparesAnInstanceThatIsNeededAgain(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		ids := r.ids(r.serving(api.fleet(r, oldImage, 2)).ID)
		r.protect(ids[0])
		r.protect(ids[1])
		if picked := r.control(exitHalted, "scale", "1").Message; strings.Contains(picked, ids[1]) {
			slices.Reverse(ids)
		}
		needed, lost := ids[0], ids[1]
		r.terminateWorkflow(r.id)
		r.cloud.Interrupt(lost)
		time.Sleep(window)
		r.cloud.EditInstance(needed, func(i *sandbox.Instance) { delete(i.Tags, model.TagProtect) })

		r.about(needed)
		r.eventually("the drain to end", func() bool { return r.status().Phase.Closed() })
		assert.Contains(r, r.status().Message, "its fleet needs it again")
		assert.Empty(r, r.cloud.Commands())
		r.requireNoneTerminated()
	})
}

func TestATargetChangedByHandIsPutBack(t *testing.T) {
	r := newRig(t)
	fleet := r.serving(r.spot(oldImage, 1))
	r.cloud.EditFleet(fleet.ID, func(f *sandbox.Fleet) { f.Target.Spot = 2 })
	r.awaitCommands(1)
	r.control(0, "wait")
	r.only(oldImage, 1)
}

func TestDestroy(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		r.terms.Destroyed = true
		r.run(0, "destroy", r.id, "--yes")
		r.serving(api.fleet(r, oldImage, 2))

		r.run(exitInvalid, "destroy", r.id)
		r.expect(exitInvalid, r.try("yes\n", "destroy", r.id))
		r.only(oldImage, 2)

		assert.Contains(r, r.expect(0, r.try("render\n", "destroy", r.id)).stdout, "Succeeded (Destroyed)")
		assert.Empty(r, r.cloud.LiveFleets())
		assert.Empty(r, r.cloud.Instances(""))
		r.expect(0, r.try(api.fleet(r, oldImage, 2).String(), "destroy", "-f", "-", "--yes"))

		r.apply(0, api.fleet(r, oldImage, 1))
		r.only(oldImage, 1)
	})
}

func TestASpecAppliedDuringADestroyWins(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	old := r.serving(r.spot(oldImage, 2))
	release := r.hold()
	r.run(0, "destroy", r.id, "--yes", "--wait=false")
	r.awaitCommands(1)
	assert.Contains(t, r.run(exitInvalid, "scale", r.id, "3").stderr, "being destroyed")

	r.submit(r.spot(oldImage, 2))
	release()
	r.control(0, "wait")
	assert.NotEqual(t, old.ID, r.only(oldImage, 2).ID)
}

func TestCapacityMovesBetweenMarketsNewFirst(t *testing.T) {
	r := newRig(t)
	onDemand := func(n int) spec {
		return r.spotOf(fmt.Sprintf("OnDemandTargetCapacity: %d, LaunchSpecifications: [{ImageId: ami-old}]", n), 2)
	}
	r.serving(onDemand(0))
	r.cloud.SetImage(oldImage, sandbox.Image{Impaired: true})
	r.submit(onDemand(2))
	r.await(model.Waiting, model.ChecksPending)
	r.afterMore("DescribeInstanceStatus")
	assert.Empty(t, r.cloud.Commands())

	r.cloud.SetImage(oldImage, sandbox.Image{})
	r.control(0, "wait")
	r.only(oldImage, 2)
	assert.False(t, r.cloud.Instances("")[0].Spot)
}

func TestAScaleHasADeadlineOfItsOwn(t *testing.T) {
	r := newRig(t)
	r.cloud.SetImage(oldImage, sandbox.Image{Limited: true})
	r.apply(exitHalted, r.spot(oldImage, 2).with("ready", "{timeout: 2s}"))
	scaled := time.Now()
	assert.False(t, r.control(exitHalted, "scale", "1").Since.Before(scaled.Add(2*time.Second)))
}
