package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

func spotPool(target, fulfilled int) Pool {
	spot := model.Target{Spot: target}
	return Pool{
		Member: model.Member{Proven: true, Aim: model.AimAt(spot)}, Seen: model.Sighting{Standing: model.Serving},
		Fleet: model.Fleet{Target: spot, Fulfilled: model.Capacity[float64]{Spot: float64(fulfilled)}},
	}
}

func TestOnlyAShortageThatLastsFallsBack(t *testing.T) {
	for filled, want := range map[bool]int{true: 0, false: 12} {
		outlook := Outlook{Question: model.FleetQuestion{Fallback: new(config.Fallback{}.WithDefaults())}, Pools: []Pool{spotPool(2, 0)}}
		// Demand rises by two each minute, and EC2 is either one step behind or gives nothing.
		for minute := range 6 {
			pool := &outlook.Pools[0]
			if outlook.Now, outlook.Capacity = now.Add(time.Duration(minute)*time.Minute), 2*minute+2; filled {
				pool.Fleet.Fulfilled.Spot = float64(2 * minute)
			}
			pool.Fleet.Target.Spot = outlook.Capacity
			outlook.TakeAim()
			pool.Member.Aim = *pool.Seen.Aim
		}
		assert.Equal(t, want, outlook.Pools[0].Member.Aim.Fallback, "filled: %v", filled)
	}
}

func TestATrialIsJudgedByItsFirstPartAndKeepsItsRoomWhenTheWindowCloses(t *testing.T) {
	elder, trial := spotPool(6, 6), spotPool(2, 0)
	elder.Member.Aim.Share.Spot, trial.Member.Trial = 10, true
	outlook := Outlook{Question: model.FleetQuestion{Replace: config.Replace{MaxUnavailable: "4"}}, Capacity: 10, Pools: []Pool{elder, trial}, Wanted: 1}
	outlook.TakeAim()
	aim := *outlook.Pools[1].Seen.Aim
	assert.Equal(t, []int{4, 2}, []int{aim.Asked.Total(), aim.Needed.Total()})

	outlook.Pools[1].Member.Aim, outlook.NextWindow = aim, now
	outlook.TakeAim()
	assert.Equal(t, 6, outlook.Pools[0].Seen.Aim.Asked.Total())
}

func TestAFleetThatWaitsToBeReplacedFallsBackIfItCan(t *testing.T) {
	for templated, want := range map[bool]int{true: 2, false: 0} {
		elder := spotPool(2, 0)
		elder.Fleet.Templated, elder.Member.Aim.ShortSince, elder.Member.Aim.ShortOf = templated, now.Add(-time.Hour), elder.Fleet.Target
		outlook := Outlook{Question: model.FleetQuestion{Fallback: new(config.Fallback{}.WithDefaults())}, Now: now, Capacity: 2, Pools: []Pool{elder}, Wanted: -1}
		outlook.TakeAim()
		assert.Equal(t, want, outlook.Pools[0].Seen.Aim.Asked.OnDemand)
	}
}

func TestAnAdoptedFleetMakesALaunchNeedless(t *testing.T) {
	record := model.FleetRecord{Members: []model.Member{{Token: "unsent", Hash: "v1:0"}, {ID: "sfr-1", Hash: "v1:0"}}}
	assert.Equal(t, 1, Wanted(record, &model.Pins{Hashes: []string{"v1:0"}}))
}

func TestTwoOldFleetsMakeRoomForAThird(t *testing.T) {
	trial := spotPool(0, 0)
	trial.Member.Trial = true
	outlook := Outlook{Question: model.FleetQuestion{Replace: config.Replace{MaxSurge: "1"}}, Capacity: 2, Pools: []Pool{spotPool(2, 2), spotPool(1, 1), trial}, Wanted: 2}
	outlook.TakeAim()
	assert.Equal(t, []int{2, 0}, []int{outlook.Pools[0].Seen.Aim.Asked.Total(), outlook.Pools[1].Seen.Aim.Asked.Total()})
}
