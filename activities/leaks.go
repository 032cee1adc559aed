package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

const (
	// Somebody is waiting at a terminal, so a search gives up sooner than an operation would.
	leakSearchTime, leakQueryTime = 20 * time.Second, 10 * time.Second
	leakQueriesAtOnce             = 16
	// mostLeaks keeps a report inside Temporal's limit on a payload.
	mostLeaks = 2000
)

// FindLeaks searches regions for what carries this owner's tags, and no open workflow has on record.
func (f *Fleets) FindLeaks(ctx context.Context, regions []string) (model.LeakReport, error) {
	ctx, cancel := context.WithTimeout(ctx, leakSearchTime)
	defer cancel()
	leaks, errs := make([][]model.Leak, len(regions)), make([]error, len(regions))
	var group sync.WaitGroup
	for i, region := range regions {
		group.Go(func() { leaks[i], errs[i] = f.leaksIn(ctx, region) })
	}
	group.Wait()

	report := model.LeakReport{Regions: regions, Leaks: slices.Concat(leaks...)}
	for i, err := range errs {
		if err != nil {
			report.Unchecked = append(report.Unchecked, "in "+regions[i]+", "+judge(err).Message)
		}
	}
	if more := len(report.Leaks) - mostLeaks; more > 0 {
		report.Leaks, report.Unchecked = report.Leaks[:mostLeaks], append(report.Unchecked, fmt.Sprintf("%d more were found than can be listed", more))
	}
	return report, nil
}

// leaksIn returns the leaks that are certain, even with an error.
func (f *Fleets) leaksIn(ctx context.Context, regionName string) ([]model.Leak, error) {
	region := f.account.Region(regionName)
	fleets, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	holdings := decide.Holdings{Region: regionName, Owner: f.settings.Owner, Fleets: fleets}
	var unanswered error
	holdings.Records, unanswered = f.records(ctx, regionName, holdings.Names())

	instances, err := region.OwnersInstances(ctx, f.settings.Owner, holdings.Abandoned())
	if err == nil {
		instances, err = f.undrained(ctx, regionName, holdings.Strays(instances))
	}
	return holdings.Leaks(instances), cmp.Or(err, unanswered)
}

// records leaves out the operations that do not answer, and has nil for those that are not open.
func (f *Fleets) records(ctx context.Context, region string, names []string) (map[string]*model.FleetRecord, error) {
	answers, errs := make([]*model.FleetRecord, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(leakQueriesAtOnce)
	for i, name := range names {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, leakQueryTime)
			defer cancel()
			answers[i], errs[i] = remote.QueryOpen[*model.FleetRecord](ctx, f.temporal, model.FleetName{Region: region, Name: name}.OperationID(), model.QueryFleet)
			return remote.IgnoreNotFound(errs[i])
		})
	}
	err := group.Wait()

	records := map[string]*model.FleetRecord{}
	var silent []string
	for i, name := range names {
		if remote.IgnoreNotFound(errs[i]) == nil {
			records[name] = answers[i]
		} else {
			silent = append(silent, name)
		}
	}
	if err != nil {
		err = model.Pendingf(model.TemporalUnavailable, "the operations of %s did not answer: %s", model.Some(silent), model.OneLine(err.Error())).Err()
	}
	return records, err
}

// undrained leaves out the instances that a drain is at work on. One that has halted may be shown nowhere else.
func (f *Fleets) undrained(ctx context.Context, region string, instances []model.Instance) ([]model.Instance, error) {
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	drains, err := f.temporal.Drains(ctx, region, ids)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(instances, func(instance model.Instance) bool { return drains[instance.ID].Phase == model.Waiting }), nil
}
