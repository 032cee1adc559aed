package observed

import (
	"math"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// DemandReading is what a demand source said.
type DemandReading struct {
	// Work counts what waits and what is being done.
	Work float64
	// At is when the source says that this was so.
	At time.Time
	// Busy is nil if the source does not say which instances are. UnderWay then says whether any may be.
	Busy     map[string]bool
	UnderWay bool
}

// DemandSourceName names a demand source in a message.
func DemandSourceName(source config.DemandSource) string {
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
const DemandRemedy = "Fix the source, or apply a spec with `capacity` in place of `demand`."

// Credible judges whether a reading may be acted on.
func Credible(source config.DemandSource, reading DemandReading, now time.Time) core.Verdict {
	name := DemandSourceName(source)
	switch {
	case math.IsNaN(reading.Work) || math.IsInf(reading.Work, 0) || reading.Work < 0:
		return core.Pendingf(core.DemandUnavailable, "%s gives %v, which is no amount of work", name, reading.Work).WithRemedy(DemandRemedy)
	case now.Sub(reading.At).Abs() > time.Duration(source.StaleAfter):
		return core.Pendingf(core.DemandStale, "the latest figure of %s is dated %s, which is not within %s of now",
			name, reading.At.UTC().Format(time.RFC3339), source.StaleAfter).WithRemedy(DemandRemedy)
	}
	return core.Metf("%s has %v of work", name, reading.Work)
}

// Busy reports whether an instance may have work in hand. Where the source does not say whose the work
// is, the drain's commands are trusted to see it through, and without any it may be anybody's.
func Busy(reading DemandReading, instanceID string, graceful bool) bool {
	if reading.Busy == nil {
		return reading.UnderWay && !graceful
	}
	return reading.Busy[instanceID]
}
