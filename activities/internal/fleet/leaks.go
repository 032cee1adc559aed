package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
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
func (a *Activities) FindLeaks(ctx context.Context, regions []string) (fleet.LeakReport, error) {
	ctx, cancel := context.WithTimeout(ctx, leakSearchTime)
	defer cancel()
	leaks, errs := make([][]fleet.Leak, len(regions)), make([]error, len(regions))
	var group sync.WaitGroup
	for i, region := range regions {
		group.Go(func() {
			defer panics.Recover(&errs[i])
			leaks[i], errs[i] = a.leaksIn(ctx, region)
		})
	}
	group.Wait()

	report := fleet.LeakReport{Regions: regions, Leaks: slices.Concat(leaks...)}
	for i, err := range errs {
		if err != nil {
			report.Unchecked = append(report.Unchecked, "in "+regions[i]+", "+failure.Judge(err).Message)
		}
	}
	if more := len(report.Leaks) - mostLeaks; more > 0 {
		report.Leaks, report.Unchecked = report.Leaks[:mostLeaks], append(report.Unchecked, fmt.Sprintf("%d more were found than can be listed", more))
	}
	return report, nil
}

// leaksIn returns the leaks that are certain, even with an error.
func (a *Activities) leaksIn(ctx context.Context, regionName string) ([]fleet.Leak, error) {
	region := a.Account.Region(regionName)
	fleets, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	installation, err := a.installation(ctx)
	if err != nil {
		return nil, err
	}
	holdings := fleet.Holdings{Region: regionName, Owner: a.Settings.Owner, Installation: installation, Fleets: fleets}
	var unanswered error
	holdings.Records, unanswered = a.records(ctx, regionName, holdings.Names())

	instances, err := region.OwnersInstances(ctx, a.Settings.Owner, holdings.Abandoned())
	if err == nil {
		instances, err = a.undrained(ctx, regionName, holdings.Strays(instances))
	}
	var shared error
	if ids := holdings.OfOthers(); len(ids) > 0 {
		const message = "another installation with the owner %q has %s; if it still runs, give each its own owner, and if not, apply the specs here with --adopt"
		shared = core.Blockedf(core.NotOwned, message, a.Settings.Owner, core.Some(ids)).Err()
	}
	return holdings.Leaks(instances), cmp.Or(err, unanswered, shared)
}

// records leaves out the operations that do not answer, and has nil for those that are not open.
func (a *Activities) records(ctx context.Context, region string, names []string) (map[string]*fleet.Record, error) {
	answers, errs := make([]*fleet.Record, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(leakQueriesAtOnce)
	for i, name := range names {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, leakQueryTime)
			defer cancel()
			answers[i], errs[i] = panics.Call(func() (*fleet.Record, error) {
				return remote.QueryOpen[*fleet.Record](ctx, a.Temporal, observed.FleetName{Region: region, Name: name}.OperationID(), core.QueryFleet)
			})
			return remote.IgnoreNotFound(errs[i])
		})
	}
	err := group.Wait()

	records := map[string]*fleet.Record{}
	var silent []string
	for i, name := range names {
		if remote.IgnoreNotFound(errs[i]) == nil {
			records[name] = answers[i]
		} else {
			silent = append(silent, name)
		}
	}
	if err != nil {
		err = core.Pendingf(core.TemporalUnavailable, "the operations of %s did not answer: %s", core.Some(silent), core.OneLine(err.Error())).Err()
	}
	return records, err
}

// undrained leaves out the instances that a drain is at work on. One that has halted may be shown nowhere else.
func (a *Activities) undrained(ctx context.Context, region string, instances []observed.Instance) ([]observed.Instance, error) {
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	drains, err := a.Temporal.Drains(ctx, region, ids)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(instances, func(instance observed.Instance) bool { return drains[instance.ID].Phase == core.Waiting }), nil
}
