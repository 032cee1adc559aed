package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

var (
	ours  = observed.FleetRef{FleetName: observed.FleetName{Region: "us-east-1", Name: "render"}, ID: "sfr-1"}
	now   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	clock = core.Clock{Now: now, Lag: time.Minute}
)

func TestAbsenceTakesAWholeWindow(t *testing.T) {
	for member, want := range map[Member]Condition{
		{ID: "sfr-1"}: Unconfirmed,
		{ID: "sfr-1", Missed: now.Add(-time.Second)}: Unconfirmed,
		{ID: "sfr-1", Missed: now.Add(-time.Minute)}: Vanished,
		{LaunchSent: true}:                           Unconfirmed,
		{}:                                           Unlaunched,
	} {
		assert.Equal(t, want, Observe(member, nil, clock).Condition, "%+v", member)
	}
	assert.Equal(t, Unconfirmed, Observe(Member{ID: "sfr-1"}, &observed.Fleet{State: "something_new"}, clock).Condition)
}

func TestEmptied(t *testing.T) {
	gone := drain.FleetDrain{FleetID: "sfr-1", Outcome: drain.DrainTerminated, Since: now}
	earlier := drain.FleetDrain{FleetID: "sfr-1", Outcome: drain.DrainTerminated, Since: now.Add(-time.Hour)}
	for name, test := range map[string]struct {
		state     observed.FleetState
		instances []observed.Instance
		drains    []drain.FleetDrain
		want      bool
	}{
		"EC2 says so":            {"cancelled", nil, nil, true},
		"but one is listed":      {"cancelled", []observed.Instance{{State: "stopped"}}, nil, false},
		"a lagging state":        {"active", nil, nil, false},
		"an empty list":          {"cancelled_running", nil, nil, false},
		"all listed as gone":     {"cancelled_running", []observed.Instance{{State: "terminated"}}, nil, true},
		"all drained":            {"deleted_running", nil, []drain.FleetDrain{gone, gone}, true},
		"one of two drained":     {"deleted_running", nil, []drain.FleetDrain{gone}, false},
		"and one before its end": {"deleted_running", nil, []drain.FleetDrain{gone, earlier}, false},
	} {
		pool := &MemberView{Member: Member{ID: "sfr-1", PoolSize: 2, CancelTried: now.Add(-time.Minute)}, Fleet: observed.Fleet{State: test.state}, Instances: test.instances}
		assert.Equal(t, test.want, Emptied(pool, test.drains, clock), name)
	}
}

func surplusOf(fleet observed.Fleet, instances []observed.Instance) ([]observed.Instance, core.Verdict) {
	fleet.Weights = []observed.Weight{{Units: 0.5}}
	var r remover
	surplus := r.pickSurplus(&MemberView{Fleet: fleet, Instances: instances, Seen: Observed{Desired: new(DesiredAt(fleet.Target))}}, false)
	return surplus, core.MostSevere(append(r.stalls, core.Metf("")))
}

func TestSurplusLeavesTheTargetAndNothingToSpare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fleet observed.Fleet
		var instances []observed.Instance
		for i := range rapid.IntRange(0, 12).Draw(t, "instances") {
			instance := observed.Instance{ID: fmt.Sprint("i-", i), State: "running", Spot: rapid.Bool().Draw(t, "spot"), Units: rapid.SampledFrom([]float64{0.5, 1, 2, 8}).Draw(t, "units")}
			*observed.MarketOf(&fleet.Fulfilled, instance) += instance.Units
			instances = append(instances, instance)
		}
		fleet.Target = observed.Target{Spot: rapid.IntRange(0, int(fleet.Fulfilled.Spot)).Draw(t, "spot"), OnDemand: rapid.IntRange(0, int(fleet.Fulfilled.OnDemand)).Draw(t, "onDemand")}

		surplus, _ := surplusOf(fleet, instances)
		spare := observed.Capacity[float64]{Spot: fleet.Fulfilled.Spot - float64(fleet.Target.Spot), OnDemand: fleet.Fulfilled.OnDemand - float64(fleet.Target.OnDemand)}
		leaving := map[string]bool{}
		for _, instance := range surplus {
			*observed.MarketOf(&spare, instance) -= instance.Units
			leaving[instance.ID] = true
		}
		assert.GreaterOrEqual(t, min(spare.Spot, spare.OnDemand), 0.0)
		for _, instance := range instances {
			assert.True(t, leaving[instance.ID] || instance.Units > *observed.MarketOf(&spare, instance), "%s could go too", instance.ID)
		}
	})
}

func TestAnInstanceOfUnknownWeightStopsAScaleIn(t *testing.T) {
	instance := observed.Instance{ID: "i-1", State: "running", Type: "m5.large", Spot: true}
	instance.Units = Units(instance, []observed.Weight{{InstanceType: "c5.large", Units: 2}})
	surplus, verdict := surplusOf(observed.Fleet{Fulfilled: observed.Capacity[float64]{Spot: 2}}, []observed.Instance{instance})
	assert.Empty(t, surplus)
	assert.Equal(t, core.WeightUnknown, verdict.Reason)
}
