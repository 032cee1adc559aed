package drain

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

type instanceReader func(ctx context.Context, ids []string, since time.Time) (map[string]observed.Instance, error)

// observe reads a batch's instances, by reads that began at since or later.
func (a *Activities) observe(ctx context.Context, batch drain.Batch, since time.Time) ([]drain.Observed, error) {
	return a.observeBy(ctx, batch, since, a.Account.Region(batch.Region).InstancesSince)
}

func (a *Activities) observeBy(ctx context.Context, batch drain.Batch, since time.Time, read instanceReader) ([]drain.Observed, error) {
	instances, err := read(ctx, batch.IDs(), since)
	if err != nil {
		return nil, err
	}
	a.inventory.refresh(instances)

	seen := make([]drain.Observed, len(batch.Instances))
	var unlisted []string
	for i, in := range batch.Instances {
		if instance, listed := instances[in.ID]; listed {
			seen[i].Instance = &instance
		} else if a.Clock(time.Now()).Shows(in.Since) {
			// Any sooner, EC2 might deny an instance that has only just started.
			unlisted = append(unlisted, in.ID)
		}
	}
	missing, err := a.Account.Region(batch.Region).Missing(ctx, unlisted)
	for i, in := range batch.Instances {
		if seen[i].Instance == nil {
			seen[i].Unlisted = slices.Contains(missing.Unlisted, in.ID)
			seen[i].Unknown = slices.Contains(missing.Unknown, in.ID) || drain.AgedOut(in, seen[i], time.Now())
		}
	}
	return seen, err
}

// observeWithFleets is observe, with the fleets that have ordered any of the instances drained.
func (a *Activities) observeWithFleets(ctx context.Context, batch drain.Batch, since time.Time) ([]drain.Observed, error) {
	seen, err := a.observe(ctx, batch, since)
	if err != nil {
		return nil, err
	}
	region := a.Account.Region(batch.Region)
	listedBy := onceEach(func(fleetID string) ([]string, error) { return region.ListedInstances(ctx, fleetID) })
	for i, in := range batch.Instances {
		cause, ordered := in.Causes.Latest(drain.CauseFleet)
		instance := seen[i].Instance
		if !ordered || instance == nil || instance.Gone() {
			continue
		}
		// The shards share one listing, since a call for each batch would use up Spot Fleet's small quota.
		fleets, _, err := region.Fleets(ctx, since)
		if err != nil {
			return nil, err
		}
		seen[i].Fleet = fleetWithID(fleets, cause.Fleet.ID)
		if instance.FleetID != "" {
			continue
		}
		// Where the tag is missing, the fleet's own list can stand in for it.
		listed, err := listedBy(cause.Fleet.ID)
		if err != nil {
			return nil, err
		}
		if slices.Contains(listed, instance.ID) {
			instance.FleetID = cause.Fleet.ID
		}
	}
	return seen, nil
}

func fleetWithID(fleets []observed.Fleet, id string) *observed.Fleet {
	if i := slices.IndexFunc(fleets, func(fleet observed.Fleet) bool { return fleet.ID == id }); i >= 0 {
		return &fleets[i]
	}
	return nil
}

// WatchInstanceStates tells when instances stop, go, start again, or return to their group's service.
func (a *Activities) WatchInstanceStates(ctx context.Context, wait Wait) (drain.Results, error) {
	batch := wait.For
	return await(ctx, a.Pace(true), wait, func(time.Time) ([]drain.Result, error) {
		seen, err := a.observeBy(ctx, batch, a.Recently(), a.Account.Region(batch.Region).WatchedSince)
		if err != nil {
			return nil, err
		}
		results := each(batch, func(i int, in drain.Instance) (drain.Result, error) {
			return drain.Quiet().With(in, seen[i]), nil
		})
		a.noticeReturns(ctx, batch, results)
		return results, nil
	})
}

// AwaitTermination waits until EC2 shows that instances have gone.
func (a *Activities) AwaitTermination(ctx context.Context, wait Wait) (drain.Results, error) {
	return await(ctx, a.Pace(wait.Idle), wait, func(since time.Time) ([]drain.Result, error) {
		seen, err := a.observe(ctx, wait.For, since)
		if err != nil {
			return nil, err
		}
		return each(wait.For, func(i int, in drain.Instance) (drain.Result, error) {
			result := drain.Departed(in.ID, seen[i]).With(in, seen[i])
			exit := in.Exit()
			if result.Passed() || exit == nil {
				return result, nil
			}
			group, err := a.Account.Region(wait.For.Region).Group(ctx, exit.Group, since)
			return drain.UnlessHeldByHook(in, result, group), err
		}), nil
	})
}
