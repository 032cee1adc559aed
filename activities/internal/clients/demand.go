package clients

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ReadDemand asks a source, by a read that began at since or later. Its error names the source.
func (s *Set) ReadDemand(ctx context.Context, region string, source config.DemandSource, since time.Time) (reading observed.DemandReading, err error) {
	switch {
	case source.Queue != "":
		reading, err = s.Account.Region(cmp.Or(config.QueueRegion(source.Queue), region)).Backlog(ctx, source.Queue)
		if err == nil {
			reading.UnderWay = !s.idleQueues.lasts(source.Queue, reading, 2*s.Settings.AWS.ConsistencyWindow, 2*s.Settings.Poll.Idle)
		}
	case source.Metric != nil:
		reading, err = s.Account.Region(region).Metric(ctx, *source.Metric, time.Duration(source.StaleAfter), since)
	default:
		if err = core.Forbidden(s.Settings.Limits.DemandURL(source.URL)); err == nil {
			reading, err = s.endpoints.Group(ctx, source.URL, source.Group, since)
		}
	}
	if err == nil {
		return reading, nil
	}
	verdict := failure.Judge(err)
	if verdict.Reason != core.DemandStale {
		verdict.Reason = core.DemandUnavailable
	}
	verdict.Message, verdict.Remedy = observed.DemandSourceName(source)+" gives no figure: "+verdict.Message, observed.DemandRemedy
	return reading, verdict.Err()
}

// idleQueues are how long each queue has been seen empty. SQS's counts may be wrong for a minute, so one read shows nothing.
type idleQueues struct {
	mu      sync.Mutex
	byQueue map[string]idlePeriod
}

type idlePeriod struct{ from, until time.Time }

// lasts takes a reading, and reports whether there has been no work for some time. It begins again after a gap in the readings.
func (l *idleQueues) lasts(queue string, reading observed.DemandReading, length, gap time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byQueue == nil {
		l.byQueue = map[string]idlePeriod{}
	}
	seen := l.byQueue[queue]
	if reading.UnderWay || reading.At.Sub(seen.until) > max(gap, length) {
		seen.from = reading.At
	}
	seen.until = reading.At
	l.byQueue[queue] = seen
	return !reading.UnderWay && seen.until.Sub(seen.from) >= length
}
