package activities

import (
	"cmp"
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// readDemand asks a source, by a read that began at since or later. Its error names the source.
func (o *outside) readDemand(ctx context.Context, region string, source config.DemandSource, since time.Time) (reading model.DemandReading, err error) {
	switch {
	case source.Queue != "":
		reading, err = o.account.Region(cmp.Or(cloud.QueueRegion(source.Queue), region)).Backlog(ctx, source.Queue)
	case source.Metric != nil:
		// Each read is paid for, and a metric moves only by the minute. Its datapoint says how old it is.
		reading, err = o.account.Region(region).Metric(ctx, *source.Metric, time.Duration(source.StaleAfter), o.lately())
	default:
		reading, err = o.endpoints.Group(ctx, source.URL, source.Group, since)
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
