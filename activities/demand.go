package activities

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// readDemand asks a source, by a read that began at since or later. Its error names the source.
func (o *outside) readDemand(ctx context.Context, region string, source config.DemandSource, since time.Time) (reading model.DemandReading, err error) {
	switch {
	case source.Queue != "":
		reading, err = o.account.Region(cmp.Or(config.QueueRegion(source.Queue), region)).Backlog(ctx, source.Queue)
		if err == nil {
			reading.UnderWay = !o.lulls.lasts(source.Queue, reading, 2*o.settings.AWS.ConsistencyWindow, 2*o.settings.Poll.Idle)
		}
	case source.Metric != nil:
		reading, err = o.account.Region(region).Metric(ctx, *source.Metric, time.Duration(source.StaleAfter), since)
	default:
		if err = model.Forbidden(o.settings.Limits.DemandURL(source.URL)); err == nil {
			reading, err = o.endpoints.Group(ctx, source.URL, source.Group, since)
		}
	}
	if err == nil {
		return reading, nil
	}
	verdict := judge(err)
	if verdict.Reason != model.DemandStale {
		verdict.Reason = model.DemandUnavailable
	}
	verdict.Message, verdict.Remedy = decide.SourceName(source)+" gives no figure: "+verdict.Message, decide.DemandRemedy
	return reading, verdict.Err()
}

// lulls are how long each queue has been seen empty. SQS's counts may be wrong for a minute, so one read shows nothing.
type lulls struct {
	mu      sync.Mutex
	byQueue map[string]lull
}

type lull struct{ from, until time.Time }

// lasts takes a reading, and reports whether there has been no work for some time. It begins again after a gap in the readings.
func (l *lulls) lasts(queue string, reading model.DemandReading, length, gap time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byQueue == nil {
		l.byQueue = map[string]lull{}
	}
	seen := l.byQueue[queue]
	if reading.UnderWay || reading.At.Sub(seen.until) > max(gap, length) {
		seen.from = reading.At
	}
	seen.until = reading.At
	l.byQueue[queue] = seen
	return !reading.UnderWay && seen.until.Sub(seen.from) >= length
}

// AwaitIdle waits until their fleets' demand sources do not show instances as busy.
func (d *Drains) AwaitIdle(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		return each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
			return d.notBusy(ctx, wait.For, s, since, s.Since)
		}), nil
	})
}

// notBusy needs a read that began at since or later, of a figure dated from or later.
func (d *Drains) notBusy(ctx context.Context, batch model.DrainBatch, s model.Subject, since, from time.Time) (model.StageResult, error) {
	source := s.Causes.Demand()
	if source == nil || s.Life.State == "stopped" || s.Life.Gone() {
		return passed(), nil
	}
	reading, err := d.readDemand(ctx, batch.Region, *source, since)
	if err != nil {
		return model.StageResult{}, err
	}
	return decide.NotBusy(s, reading, len(s.Policy(batch.Pools).Commands) > 0, from, time.Now()), nil
}
