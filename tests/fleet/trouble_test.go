package fleet

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// launched counts the instances that there have ever been.
func launched(r *rig.Rig) int {
	ids := map[string]bool{}
	for _, change := range r.Cloud.Record().Changes {
		if change.Instance != nil {
			ids[change.Instance.ID] = true
		}
	}
	return len(ids)
}

func TestAWarnedInstanceHasASuccessorInAnotherPoolBeforeItGoes(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		spec := r.Listening().TwoPools(api, 2)
		fleet := r.Serving(spec)
		doomed := r.Cloud.Instances("")[0]
		r.Warn(2*time.Minute, doomed.ID)
		r.AwaitSize(2, 3)
		r.Eventually("the target to come down again", func() bool { return slices.Equal(targets(r, fleet.ID), []float64{2, 3, 2}) })
		assert.NotEqual(r, doomed.Zone, r.Cloud.Instances("")[2].Zone)
		assert.Contains(r, r.History(), "avoid c5.large in "+doomed.Zone)

		r.AfterMore("DescribeInstanceStatus")
		r.Cloud.Interrupt(doomed.ID)
		r.AwaitSize(2, 2)
		r.AfterMore("DescribeFleets")
		assert.Equal(r, 3, launched(r), "EC2 does not replace it a second time")
		r.RequireNoneTerminated()

		// The workflow that knew of the detour is lost, and the next gives the fleet back its pools.
		r.Control(rig.ExitFailed, "abort")
		r.Apply(0, spec, "--adopt")
		assert.Len(r, r.Cloud.Fleet(fleet.ID).Launches, 2)
	})
}

func TestAnInstanceAtRiskGoesOnceItsSuccessorWorks(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Interruptions.Rebalance, r.Terms.MinReady = config.RebalanceDrain, 2
	r.Listening().Serving(r.Spot(rig.OldImage, 2))
	atRisk := r.IDs("")[0]
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Impaired: true})
	r.Cloud.Enqueue(sandbox.Rebalance(r.Region, atRisk, time.Now()))
	r.AwaitSize(2, 3)
	r.AfterMore("DescribeInstanceStatus")
	assert.Contains(t, r.IDs(""), atRisk)

	r.Cloud.SetImage(rig.OldImage, sandbox.Image{})
	r.AwaitSize(2, 2)
	assert.NotContains(t, r.IDs(""), atRisk)
	assert.Equal(t, 3, launched(r))
}

func TestOnDemandStandsInForSpotUntilThatReturns(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		r.Terms.MinReady = 2
		exhaust := func(exhausted bool) {
			r.Cloud.Exhaust("", sandbox.PublicSubnet, exhausted)
			r.Cloud.Exhaust("", sandbox.OtherSubnet, exhausted)
		}
		spot := func() (n int) {
			return len(slices.DeleteFunc(r.Cloud.Instances(""), func(i sandbox.Instance) bool { return !i.Spot }))
		}
		exhaust(true)
		assert.Equal(r, core.OnDemandFallback, r.Apply(0, r.TwoPools(api, 2).With("onDemandFallback", "{after: 500ms}")).Reason)
		r.Only(rig.OldImage, 2)
		assert.Zero(r, spot())

		exhaust(false)
		r.Await(core.Steady, core.FleetReady)
		r.AwaitSize(2, 2)
		assert.Equal(r, 2, spot())
	})
}

func TestWithoutLeaveNoOnDemandIsLaunched(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Exhaust("", sandbox.PublicSubnet, true)
	r.Cloud.Exhaust("", sandbox.OtherSubnet, true)
	spec := r.TwoPools(rig.APIs[0], 3).With("ready", "{timeout: 2s}")
	assert.Equal(t, core.FleetNotReady, r.Apply(rig.ExitHalted, spec).Reason)
	assert.Empty(t, r.IDs(""))
	assert.Equal(t, core.FleetNotReady, r.Apply(rig.ExitHalted, spec.With("onDemandFallback", "{after: 100ms, max: 1}")).Reason)
	assert.Len(t, r.IDs(""), 1)
}

func TestAPoolThatHasRunOutIsAvoided(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Exhaust("c5.large", sandbox.PublicSubnet, true)
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Limited: true, Limit: 1})
	r.Submit(r.TwoPools(rig.APIs[0], 2))
	r.Eventually("a detour", func() bool { return len(r.Cloud.Fleets()) == 1 && len(r.Cloud.Fleets()[0].Launches) == 1 })
	assert.Equal(t, sandbox.OtherSubnet, r.Cloud.Fleets()[0].Launches[0].SubnetID)
}

// watchful has the worker look for sick instances often.
func watchful(r *rig.Rig) *rig.Rig {
	r.Settings.Poll.Sweep = 200 * time.Millisecond
	r.StartWorker()
	return r
}

func TestSickInstancesAreReplacedInTurnAfterTheirGrace(t *testing.T) {
	r := watchful(rig.NewIdle(t))
	r.Serving(r.Spot(rig.OldImage, 4))
	sick := r.IDs("")[:2]
	for _, id := range sick {
		r.Cloud.Impair(id, true)
	}
	r.AfterMore("DescribeInstanceStatus")
	assert.Empty(t, r.Cloud.Commands())

	// The first successor is slow to start, so the second instance has to wait.
	r.Cloud.Tune(func(o *sandbox.Options) { o.BootTime = time.Hour })
	r.Submit(r.Spot(rig.OldImage, 4).With("health", "{grace: 100ms}"))
	r.AwaitMessage("is replaced once the other instances")
	r.AfterMore("DescribeInstanceStatus")
	assert.Len(t, r.Cloud.Commands(), 1)

	r.Cloud.Tune(func(o *sandbox.Options) { o.BootTime = 0 })
	r.Eventually("both to go", func() bool { return !slices.Contains(r.IDs(""), sick[0]) && !slices.Contains(r.IDs(""), sick[1]) })
	r.AwaitSize(4, 4)
	assert.Contains(t, r.History(), "has failed its status checks for 100ms")
}

func TestAFleetThatIsMostlySickHalts(t *testing.T) {
	r := watchful(rig.NewIdle(t))
	r.Serving(r.Spot(rig.OldImage, 3).With("health", "{grace: 1s}"))
	for _, id := range r.IDs("") {
		r.Cloud.Impair(id, true)
	}
	r.Await(core.Halted, core.FleetUnhealthy)
	assert.Empty(t, r.Cloud.Commands())
	for _, id := range r.IDs("") {
		r.Cloud.Impair(id, false)
	}
	r.AwaitSize(3, 3)
}
