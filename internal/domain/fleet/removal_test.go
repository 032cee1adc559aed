package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestOneSurplusInstanceNeverHasTwoDrains(t *testing.T) {
	pool := spotPool(1, 2)
	pool.Seen.ID, pool.Seen.Desired, pool.Seen.Target, pool.Verified = "sfr-1", &pool.Desired, pool.Fleet.Target, pool.Fleet.Target
	for i, id := range []string{"i-old", "i-new"} {
		pool.Instances = append(pool.Instances, observed.Instance{ID: id, State: "running", Spot: true, Units: 1, ChecksPassed: true, Launched: now.Add(time.Duration(i))})
	}
	view, ordered := View{Capacity: 1, Members: []*MemberView{pool}, Wanted: pool}, []drain.FleetDrain{{InstanceID: "i-old", FleetID: "sfr-1"}}
	kept := PlanRemoval(view, ordered)
	assert.Empty(t, kept.Submit, "a newer instance is no reason to change the pick")
	assert.Empty(t, kept.Recall)

	pool.Instances[1].ChecksPassed = false
	changing := PlanRemoval(view, ordered)
	assert.Equal(t, []string{"i-old"}, changing.Recall)
	assert.Empty(t, changing.Submit, "the recall may come too late")

	recalled := PlanRemoval(view, nil)
	require.Len(t, recalled.Submit, 1)
	assert.Equal(t, []string{"i-new"}, recalled.Submit[0].InstanceIDs)
	assert.Equal(t, map[string]float64{"i-new": 1}, recalled.Submit[0].Spare)
}

// launchedInTurn gives a pool instances that are each newer than the last.
func launchedInTurn(pool *MemberView, ids ...string) *MemberView {
	pool.Fleet.ID, pool.Seen.ID = "sfr-1", "sfr-1"
	for i, id := range ids {
		instance := observed.Instance{ID: id, FleetID: "sfr-1", State: "running", Spot: true, Units: 1, ChecksPassed: true, Launched: now.Add(time.Duration(i))}
		pool.Instances = append(pool.Instances, instance)
	}
	return pool
}

func TestABusyOldInstanceGoesLast(t *testing.T) {
	old := launchedInTurn(spotPool(2, 2), "i-idle", "i-busy")
	old.Seen.Condition = Retiring
	view := View{Members: []*MemberView{old}, Reading: &observed.DemandReading{Busy: map[string]bool{"i-busy": true}}}
	view.Input.Demand, view.Input.Drain = &config.Demand{}, DrainWatch{Graceful: true, Budget: "1"}
	assert.Equal(t, []string{"i-idle"}, PlanRemoval(view, nil).Submit[0].InstanceIDs, "both would race for the one slot")

	view.Members[0].Instances = old.Instances[1:]
	assert.Equal(t, []string{"i-busy"}, PlanRemoval(view, nil).Submit[0].InstanceIDs)
}

func TestAFleetThatRebalancesKeepsItsNewestInstance(t *testing.T) {
	pool := launchedInTurn(spotPool(1, 2), "i-old", "i-new")
	pool.Seen.Desired, pool.Seen.Target, pool.Verified, pool.Fleet.Rebalances = &pool.Desired, pool.Fleet.Target, pool.Fleet.Target, true
	assert.Equal(t, []string{"i-old"}, PlanRemoval(View{Capacity: 1, Members: []*MemberView{pool}, Wanted: pool}, nil).Submit[0].InstanceIDs)
}

func TestAScaleInWaitsUntilItsSurplusIsListed(t *testing.T) {
	pool := launchedInTurn(spotPool(1, 2), "i-listed")
	pool.Seen.Desired, pool.Seen.Target, pool.Verified = &pool.Desired, pool.Fleet.Target, pool.Fleet.Target
	view := View{Capacity: 1, Members: []*MemberView{pool}, Wanted: pool}

	pool.JustResized = true
	waiting := PlanRemoval(view, nil)
	assert.Equal(t, core.FleetUnconfirmed, waiting.Verdict.Reason)
	assert.Empty(t, waiting.Submit, "the one that is listed may be the only one")

	pool.JustResized = false
	assert.Equal(t, core.Met, PlanRemoval(view, nil).Verdict.State, "a count that lags behind a termination holds nothing up")
}
