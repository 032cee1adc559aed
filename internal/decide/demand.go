package decide

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// SourceName names a demand source in a message.
func SourceName(source config.DemandSource) string {
	switch {
	case source.Queue != "":
		return "the queue " + source.Queue
	case source.Metric != nil:
		return "the metric " + source.Metric.Namespace + " " + source.Metric.Name
	}
	// The query is the only place for a token.
	address, _, _ := strings.Cut(source.URL, "?")
	return "the group " + source.Group + " at " + address
}

// DemandRemedy goes with a demand source that gives no figure.
const DemandRemedy = "Mend the source, or apply a spec with `capacity` in place of `demand`."

// Credible judges whether a reading may be acted on.
func Credible(source config.DemandSource, reading model.DemandReading, now time.Time) model.Verdict {
	name := SourceName(source)
	switch {
	case math.IsNaN(reading.Work) || math.IsInf(reading.Work, 0) || reading.Work < 0:
		return model.Pendingf(model.DemandUnavailable, "%s gives %v, which is no amount of work", name, reading.Work).WithRemedy(DemandRemedy)
	case now.Sub(reading.At).Abs() > time.Duration(source.StaleAfter):
		return model.Pendingf(model.DemandStale, "the latest figure of %s is dated %s, which is not within %s of now",
			name, reading.At.UTC().Format(time.RFC3339), source.StaleAfter).WithRemedy(DemandRemedy)
	}
	return model.Metf("%s has %v of work", name, reading.Work)
}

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
func Follow(demand config.Demand, capacity int, trend model.Trend, reading *model.DemandReading, now time.Time) (int, model.Trend) {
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
func peaks(past []model.Peak, capacity, asked int, now, horizon time.Time) []model.Peak {
	if past = slices.Clone(past); len(past) == 0 {
		past = []model.Peak{{Capacity: capacity}}
	}
	past[len(past)-1].Until = now
	past = slices.DeleteFunc(past, func(peak model.Peak) bool { return peak.Capacity <= asked || !peak.Until.After(horizon) })
	return append(past, model.Peak{Capacity: asked})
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

// busy reports whether an instance may have work in hand. Where the source does not say whose the work
// is, the drain's commands are trusted to see it through, and without any it may be anybody's.
func busy(reading model.DemandReading, instanceID string, graceful bool) bool {
	if reading.Busy == nil {
		return reading.UnderWay && !graceful
	}
	return reading.Busy[instanceID]
}

// NotBusy proves that an instance has no work in hand, by a reading from no earlier than some time.
func NotBusy(s model.Subject, reading model.DemandReading, graceful bool, from, now time.Time) model.StageResult {
	const remedy = "Wait for its work to end, or give the fleet `drain.commands` that have it take no more."
	source := *s.Causes.Demand()
	verdict, name := Credible(source, reading, now), SourceName(source)
	switch {
	case verdict.State != model.Met:
	case reading.At.Before(from.Truncate(time.Second)):
		verdict = model.Pendingf(model.DemandStale, "%s has no figure from since the drain of %s began to wait", name, s.InstanceID).WithRemedy(DemandRemedy)
	case !busy(reading, s.InstanceID, graceful):
		return proof(model.ProofIdle, name+" does not show it as busy")
	case reading.Busy == nil:
		verdict = model.Pendingf(model.InstanceBusy, "%s may be busy: %s has work under way, and does not say whose", s.InstanceID, name).WithRemedy(remedy)
	default:
		verdict = model.Pendingf(model.InstanceBusy, "%s is busy, says %s", s.InstanceID, name).WithRemedy(remedy)
	}
	return model.StageResult{Verdict: verdict}
}
