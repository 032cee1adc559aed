package decide

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

var farm = config.Demand{DemandSource: config.DemandSource{URL: "http://farm"}, Max: 10}.WithDefaults("render")

func TestCapacityFallsOnlyToWhatNoRecentMinuteExceeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacity, trend := rapid.IntRange(0, 10).Draw(t, "capacity"), model.Trend{}
		asked := []int{capacity}
		for minute, work := range rapid.SliceOfN(rapid.IntRange(-1, 14), 1, 60).Draw(t, "work, or -1 for an outage") {
			reading, want := &model.DemandReading{Work: float64(work)}, min(work, farm.Max)
			if work < 0 {
				reading, want = nil, capacity
			}
			// What one look saw is taken to have held until the next, so eleven looks span the ten minutes.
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
	outlook, instance := Outlook{Question: model.FleetQuestion{Demand: &farm}}, model.Instance{ID: "i-1"}
	for minute := range 13 {
		outlook.Reading = &model.DemandReading{Busy: map[string]bool{}}
		if minute == 0 {
			outlook.Reading.Busy[instance.ID] = true
		}
		_, outlook.Trend = Follow(farm, 1, outlook.Trend, outlook.Reading, now.Add(time.Duration(minute)*time.Minute))
		assert.Equal(t, minute > 10, outlook.idle(instance), "in minute %d", minute)
	}
	outlook.Reading = nil
	assert.False(t, outlook.idle(instance), "in an outage")
}

func TestAsks(t *testing.T) {
	demand := farm
	demand.WorkPerInstance = 0.1
	for work, want := range map[float64]int{0: 0, 1e-12: 1, 0.3: 3, 0.31: 4, math.MaxFloat64: 10} {
		assert.Equal(t, want, Asks(demand, work), work)
	}
}

func TestNotBusyNeedsAFreshWord(t *testing.T) {
	s, nobody := model.Subject{InstanceID: "i-1", Causes: model.Causes{{Kind: model.CauseFleet, Demand: &farm.DemandSource}}}, map[string]bool{}
	for name, test := range map[string]struct {
		reading  model.DemandReading
		graceful bool
		want     model.Reason
	}{
		"another is busy":          {model.DemandReading{At: now, UnderWay: true, Busy: map[string]bool{"i-2": true}}, false, ""},
		"no work":                  {model.DemandReading{At: now}, false, ""},
		"left to the commands":     {model.DemandReading{At: now, UnderWay: true}, true, ""},
		"work that is anybody's":   {model.DemandReading{At: now, UnderWay: true}, false, model.InstanceBusy},
		"busy":                     {model.DemandReading{At: now, Busy: map[string]bool{"i-1": true}}, true, model.InstanceBusy},
		"from before the wait":     {model.DemandReading{At: now.Add(-2 * time.Minute), Busy: nobody}, true, model.DemandStale},
		"from the far future":      {model.DemandReading{At: now.Add(time.Hour), Busy: nobody}, true, model.DemandStale},
		"no reading":               {model.DemandReading{}, true, model.DemandStale},
		"a figure that is no work": {model.DemandReading{At: now, Work: -1, Busy: nobody}, true, model.DemandUnavailable},
	} {
		result := NotBusy(s, test.reading, test.graceful, now.Add(-time.Minute), now)
		assert.Equal(t, test.want, result.Verdict.Reason, name)
		assert.Equal(t, test.want == "", result.Passed(), name)
	}
}

func TestASourcesNameHasNoToken(t *testing.T) {
	assert.Equal(t, "the group render at http://desk/demand", SourceName(config.DemandSource{URL: "http://desk/demand?token=s3cr3t", Group: "render"}))
}
