package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

func spotPool(target, fulfilled int) *MemberView {
	spot := observed.Target{Spot: target}
	return &MemberView{
		Member: Member{storedState: storedState{Proven: true}, Desired: DesiredAt(spot)}, Seen: Observed{Condition: Serving},
		Fleet: observed.Fleet{Target: spot, Fulfilled: observed.Capacity[float64]{Spot: float64(fulfilled)}},
	}
}

func TestOnlyAShortageThatLastsFallsBack(t *testing.T) {
	for filled, want := range map[bool]int{true: 0, false: 12} {
		view := View{Input: ObserveRequest{Fallback: new(config.Fallback{}.WithDefaults())}, Members: []*MemberView{spotPool(2, 0)}}
		view.Wanted = view.Members[0]
		// Demand rises by two each minute, and EC2 is either one step behind or gives nothing.
		for minute := range 6 {
			pool := view.Members[0]
			if view.Now, view.Capacity = now.Add(time.Duration(minute)*time.Minute), 2*minute+2; filled {
				pool.Fleet.Fulfilled.Spot = float64(2 * minute)
			}
			pool.Fleet.Target.Spot = view.Capacity
			view.SetDesired()
			pool.Desired = *pool.Seen.Desired
		}
		assert.Equal(t, want, view.Members[0].Desired.Fallback, "filled: %v", filled)
	}
}

func TestATrialIsJudgedByItsFirstPartAndKeepsItsRoomWhenTheWindowCloses(t *testing.T) {
	old, candidate := spotPool(6, 6), spotPool(2, 0)
	old.Desired.Share.Spot, candidate.Trial = 10, true
	view := View{Input: ObserveRequest{Replace: config.Replace{MaxUnavailable: "4"}}, Capacity: 10, Members: []*MemberView{old, candidate}, Wanted: candidate}
	view.SetDesired()
	desired := *view.Members[1].Seen.Desired
	assert.Equal(t, []int{4, 2}, []int{desired.Asked.Total(), desired.Needed.Total()})

	view.Members[1].Desired, view.NextWindow = desired, now
	view.SetDesired()
	assert.Equal(t, 6, view.Members[0].Seen.Desired.Asked.Total())
}

func TestAFleetThatWaitsToBeReplacedFallsBackIfItCan(t *testing.T) {
	for templated, want := range map[bool]int{true: 2, false: 0} {
		old := spotPool(2, 0)
		old.Fleet.Templated, old.Desired.ShortSince, old.Desired.ShortOf = templated, now.Add(-time.Hour), old.Fleet.Target
		view := View{Input: ObserveRequest{Fallback: new(config.Fallback{}.WithDefaults())}, Now: now, Capacity: 2, Members: []*MemberView{old}}
		view.SetDesired()
		assert.Equal(t, want, view.Members[0].Seen.Desired.Asked.OnDemand)
	}
}

func TestAnAdoptedFleetMakesALaunchNeedless(t *testing.T) {
	record := Record{Members: []Member{{Token: "unsent", Hash: "v1:0"}, {ID: "sfr-1", Hash: "v1:0"}}}
	found := record.Wanted(&ResolvedVersions{Hashes: []string{"v1:0"}})
	assert.Same(t, &record.Members[1], found)
}

func TestTwoOldFleetsMakeRoomForAThird(t *testing.T) {
	candidate := spotPool(0, 0)
	candidate.Trial = true
	view := View{Input: ObserveRequest{Replace: config.Replace{MaxSurge: "1"}}, Capacity: 2, Members: []*MemberView{spotPool(2, 2), spotPool(1, 1), candidate}, Wanted: candidate}
	view.SetDesired()
	assert.Equal(t, []int{2, 0}, []int{view.Members[0].Seen.Desired.Asked.Total(), view.Members[1].Seen.Desired.Asked.Total()})
}
