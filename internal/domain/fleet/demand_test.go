package fleet

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

var farm = config.Demand{DemandSource: config.DemandSource{URL: "http://farm"}, Max: 10}.WithDefaults("render")

func TestCapacityFallsOnlyToWhatNoRecentMinuteExceeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacity, trend := rapid.IntRange(0, 10).Draw(t, "capacity"), Trend{}
		asked := []int{capacity}
		for minute, work := range rapid.SliceOfN(rapid.IntRange(-1, 14), 1, 60).Draw(t, "work, or -1 for an outage") {
			reading, want := &observed.DemandReading{Work: float64(work)}, min(work, farm.Max)
			if work < 0 {
				reading, want = nil, capacity
			}
			// What one observation saw is taken to have held until the next, so eleven looks span the ten minutes.
			asked = append(asked, want)
			for _, recent := range asked[max(len(asked)-11, 0):] {
				want = max(want, recent)
			}
			capacity, trend = Follow(farm, capacity, trend, reading, now.Add(time.Duration(minute)*time.Minute))
			require.Equal(t, want, capacity, "in minute %d", minute)
		}
	})
}

func TestAnInstanceIsIdleTenMinutesAfterItWasLastBusy(t *testing.T) {
	view, instance := View{Input: ObserveRequest{Demand: &farm}}, observed.Instance{ID: "i-1"}
	for minute := range 13 {
		view.Reading = &observed.DemandReading{Busy: map[string]bool{}}
		if minute == 0 {
			view.Reading.Busy[instance.ID] = true
		}
		_, view.Trend = Follow(farm, 1, view.Trend, view.Reading, now.Add(time.Duration(minute)*time.Minute))
		assert.Equal(t, minute > 10, view.idle(instance), "in minute %d", minute)
	}
	view.Reading = nil
	assert.False(t, view.idle(instance), "in an outage")
}

func TestAsks(t *testing.T) {
	demand := farm
	demand.WorkPerInstance = 0.1
	for work, want := range map[float64]int{0: 0, 1e-12: 1, 0.3: 3, 0.31: 4, math.MaxFloat64: 10} {
		assert.Equal(t, want, Asks(demand, work), work)
	}
}

func TestASourcesNameHasNoToken(t *testing.T) {
	assert.Equal(t, "the group render at http://desk/demand", observed.DemandSourceName(config.DemandSource{URL: "http://desk/demand?token=s3cr3t", Group: "render"}))
}
