package fleet

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Asks returns the capacity that some work calls for.
func Asks(demand config.Demand, work float64) int {
	units := min(work/demand.WorkPerInstance, float64(demand.Max))
	if work > 0 {
		units = max(units, 1)
	}
	return min(max(roundUp(units), demand.Min), demand.Max)
}

// Follow returns a fleet's next capacity, and what to remember. It grows at once, and shrinks to
// the most that was asked for within demand.idle. Without a reading it is asked for what it has.
func Follow(demand config.Demand, capacity int, trend Trend, reading *observed.DemandReading, now time.Time) (int, Trend) {
	capacity = min(max(capacity, demand.Min), demand.Max)
	asked := capacity
	if reading != nil {
		asked = Asks(demand, reading.Work)
	}
	horizon := now.Add(-time.Duration(demand.Idle))
	trend.Peaks = peaks(trend.Peaks, capacity, asked, now, horizon)
	if reading != nil {
		trend.Busy = lastBusy(trend.Busy, reading.Busy, now, horizon)
	}

	next := max(asked, min(capacity, trend.Peaks[0].Capacity))
	if demand.Step > 0 {
		if now.Sub(trend.Stepped) < time.Duration(demand.StepInterval) {
			return capacity, trend
		}
		next = min(max(next, capacity-demand.Step), capacity+demand.Step)
	}
	if next != capacity {
		trend.Stepped = now
	}
	return next, trend
}

// peaks keeps those that may yet be the greatest since the horizon. A fleet with no past is taken to have needed all that it has.
func peaks(past []Peak, capacity, asked int, now, horizon time.Time) []Peak {
	if past = slices.Clone(past); len(past) == 0 {
		past = []Peak{{Capacity: capacity}}
	}
	past[len(past)-1].Until = now
	past = slices.DeleteFunc(past, func(peak Peak) bool { return peak.Capacity <= asked || !peak.Until.After(horizon) })
	return append(past, Peak{Capacity: asked})
}

func lastBusy(past map[string]time.Time, busy map[string]bool, now, horizon time.Time) map[string]time.Time {
	last := map[string]time.Time{}
	for id, at := range past {
		if at.IsZero() {
			last[id] = now
		} else if at.After(horizon) {
			last[id] = at
		}
	}
	for id := range busy {
		last[id] = time.Time{}
	}
	return last
}

// Trend is what a fleet remembers of its demand, for as long as demand.idle.
// What held at the latest observation is taken to hold until the next.
type Trend struct {
	// Peaks are the capacities that were asked for, each greater and older than the next.
	Peaks []Peak `json:"peaks,omitempty"`
	// Busy has when each instance was last busy, or zero for one that still is.
	Busy map[string]time.Time `json:"busy,omitempty"`
	// Stepped is when the capacity last changed.
	Stepped time.Time `json:"stepped,omitzero"`
}

// Peak is a capacity that demand asked for until some time, which is zero if it still does.
type Peak struct {
	Capacity int       `json:"capacity"`
	Until    time.Time `json:"until,omitzero"`
}
