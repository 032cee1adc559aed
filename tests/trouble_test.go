package tests

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// twoPools is a fleet that may launch in either zone.
func (r *rig) twoPools(api api, capacity int) spec {
	r.cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: oldImage})
	templated := templatedEC2Fleet
	if api.name == "SpotFleet" {
		templated = templatedSpotFleet
	}
	const offer = "InstanceType: c5.large, SubnetId: "
	return templated(r, "worker", []string{offer + sandbox.PublicSubnet, offer + sandbox.OtherSubnet}).with("capacity", fmt.Sprint(capacity))
}

// launched counts the instances that there have ever been.
func (r *rig) launched() int {
	ids := map[string]bool{}
	for _, change := range r.cloud.Record().Changes {
		if change.Instance != nil {
			ids[change.Instance.ID] = true
		}
	}
	return len(ids)
}

func TestAWarnedInstanceHasASuccessorInAnotherPoolBeforeItGoes(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		spec := r.listening().twoPools(api, 2)
		fleet := r.serving(spec)
		doomed := r.cloud.Instances("")[0]
		r.warn(2*time.Minute, doomed.ID)
		r.awaitSize(2, 3)
		r.eventually("the target to come down again", func() bool { return slices.Equal(r.targets(fleet.ID), []float64{2, 3, 2}) })
		assert.NotEqual(r, doomed.Zone, r.cloud.Instances("")[2].Zone)
		assert.Contains(r, r.history(), "avoid c5.large in "+doomed.Zone)

		r.afterMore("DescribeInstanceStatus")
		r.cloud.Interrupt(doomed.ID)
		r.awaitSize(2, 2)
		r.afterMore("DescribeFleets")
		assert.Equal(r, 3, r.launched(), "EC2 does not replace it a second time")
		r.requireNoneTerminated()

		// The workflow that knew of the detour is lost, and the next gives the fleet back its pools.
		r.control(exitFailed, "abort")
		r.apply(0, spec, "--adopt")
		assert.Len(r, r.cloud.Fleet(fleet.ID).Launches, 2)
	})
}

func TestAnInstanceAtRiskGoesOnceItsSuccessorWorks(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Interruptions.Rebalance, r.terms.MinReady = config.RebalanceDrain, 2
	r.listening().serving(r.spot(oldImage, 2))
	atRisk := r.ids("")[0]
	r.cloud.SetImage(oldImage, sandbox.Image{Impaired: true})
	r.cloud.Enqueue(sandbox.Rebalance(r.region, atRisk, time.Now()))
	r.awaitSize(2, 3)
	r.afterMore("DescribeInstanceStatus")
	assert.Contains(t, r.ids(""), atRisk)

	r.cloud.SetImage(oldImage, sandbox.Image{})
	r.awaitSize(2, 2)
	assert.NotContains(t, r.ids(""), atRisk)
	assert.Equal(t, 3, r.launched())
}

func TestOnDemandStandsInForSpotUntilThatReturns(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		r.terms.MinReady = 2
		exhaust := func(exhausted bool) {
			r.cloud.Exhaust("", sandbox.PublicSubnet, exhausted)
			r.cloud.Exhaust("", sandbox.OtherSubnet, exhausted)
		}
		spot := func() (n int) {
			return len(slices.DeleteFunc(r.cloud.Instances(""), func(i sandbox.Instance) bool { return !i.Spot }))
		}
		exhaust(true)
		assert.Equal(r, model.OnDemandFallback, r.apply(0, r.twoPools(api, 2).with("onDemandFallback", "{after: 500ms}")).Reason)
		r.only(oldImage, 2)
		assert.Zero(r, spot())

		exhaust(false)
		r.await(model.Steady, model.FleetReady)
		r.awaitSize(2, 2)
		assert.Equal(r, 2, spot())
	})
}

func TestWithoutLeaveNoOnDemandIsLaunched(t *testing.T) {
	r := newRig(t)
	r.cloud.Exhaust("", sandbox.PublicSubnet, true)
	r.cloud.Exhaust("", sandbox.OtherSubnet, true)
	spec := r.twoPools(apis[0], 3).with("ready", "{timeout: 2s}")
	assert.Equal(t, model.FleetNotReady, r.apply(exitHalted, spec).Reason)
	assert.Empty(t, r.ids(""))
	assert.Equal(t, model.FleetNotReady, r.apply(exitHalted, spec.with("onDemandFallback", "{after: 100ms, max: 1}")).Reason)
	assert.Len(t, r.ids(""), 1)
}

func TestAPoolThatHasRunOutIsAvoided(t *testing.T) {
	r := newRig(t)
	r.cloud.Exhaust("c5.large", sandbox.PublicSubnet, true)
	r.cloud.SetImage(oldImage, sandbox.Image{Limited: true, Limit: 1})
	r.submit(r.twoPools(apis[0], 2))
	r.eventually("a detour", func() bool { return len(r.cloud.Fleets()) == 1 && len(r.cloud.Fleets()[0].Launches) == 1 })
	assert.Equal(t, sandbox.OtherSubnet, r.cloud.Fleets()[0].Launches[0].SubnetID)
}

// watchful has the worker look for sick instances often.
func (r *rig) watchful() *rig {
	r.settings.Poll.Sweep = 200 * time.Millisecond
	r.startWorker()
	return r
}

func TestSickInstancesAreReplacedInTurnAfterTheirGrace(t *testing.T) {
	r := newIdleRig(t).watchful()
	r.serving(r.spot(oldImage, 4))
	sick := r.ids("")[:2]
	for _, id := range sick {
		r.cloud.Impair(id, true)
	}
	r.afterMore("DescribeInstanceStatus")
	assert.Empty(t, r.cloud.Commands())

	// The first successor is slow to start, so the second instance has to wait.
	r.cloud.Tune(func(o *sandbox.Options) { o.BootTime = time.Hour })
	r.submit(r.spot(oldImage, 4).with("health", "{grace: 100ms}"))
	r.awaitMessage("is replaced once the other instances")
	r.afterMore("DescribeInstanceStatus")
	assert.Len(t, r.cloud.Commands(), 1)

	r.cloud.Tune(func(o *sandbox.Options) { o.BootTime = 0 })
	r.eventually("both to go", func() bool { return !slices.Contains(r.ids(""), sick[0]) && !slices.Contains(r.ids(""), sick[1]) })
	r.awaitSize(4, 4)
	assert.Contains(t, r.history(), "has failed its status checks for 100ms")
}

func TestAFleetThatIsMostlySickHalts(t *testing.T) {
	r := newIdleRig(t).watchful()
	r.serving(r.spot(oldImage, 3).with("health", "{grace: 1s}"))
	for _, id := range r.ids("") {
		r.cloud.Impair(id, true)
	}
	r.await(model.Halted, model.FleetUnhealthy)
	assert.Empty(t, r.cloud.Commands())
	for _, id := range r.ids("") {
		r.cloud.Impair(id, false)
	}
	r.awaitSize(3, 3)
}
