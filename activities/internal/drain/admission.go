package drain

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
	"github.com/interlock-ops/interlock/internal/remote"
)

// AdmitInstances finds out whose instances are, and where they belong, and decides on their new causes.
func (a *Activities) AdmitInstances(ctx context.Context, wait Wait) (drain.Results, error) {
	if a.Cluster != nil {
		a.Cluster.ExpectCordons()
	}
	return a.admitBy(ctx, wait, (*admission).admit)
}

// PlaceInstances reads the fleets that instances are in, and those fleets' policies.
func (a *Activities) PlaceInstances(ctx context.Context, wait Wait) (drain.Results, error) {
	return a.admitBy(ctx, wait, (*admission).place)
}

func (a *Activities) admitBy(ctx context.Context, wait Wait, step func(*admission, context.Context, drain.Instance) (drain.Result, error)) (drain.Results, error) {
	pace := a.Pace(wait.Idle)
	if wait.For.Instances[0].Causes.Urgent(time.Now()) {
		pace.Interval = min(pace.Interval, time.Second/2)
	}
	return poll.ForChange(ctx, pace, wait, func(since time.Time) (drain.Results, error) {
		admitting := &admission{Activities: a, batch: wait.For, since: since, pools: map[string]drain.Pool{}}
		results := eachWithoutStragglers(ctx, wait.For, func(ctx context.Context, in drain.Instance) (drain.Result, error) {
			return step(admitting, ctx, in)
		})
		return drain.Results{Results: results, Pools: admitting.pools}, ctx.Err()
	})
}

// admission is one observation of a batch. Each read is made once, and only if some instance needs it.
type admission struct {
	*Activities
	batch drain.Batch
	since time.Time

	readOnce sync.Once
	read     map[string]drain.Observed
	readErr  error

	namesOnce sync.Once
	names     drain.Cluster
	namesErr  error

	policies sync.Map
	mu       sync.Mutex
	pools    map[string]drain.Pool
}

func (admitting *admission) admit(ctx context.Context, in drain.Instance) (drain.Result, error) {
	seen, err := admitting.observed(ctx, in)
	if err != nil {
		return drain.Result{}, err
	}
	cluster, err := admitting.clusterOf(ctx, in, seen)
	if err != nil {
		return drain.Result{}, err
	}
	undecided := seen.Instance != nil && drain.Ours(seen, cluster, admitting.Settings).Verdict.State == core.Pending
	if undecided && in.Causes.Any(drain.Cause.NeedsOwner) {
		if seen.Fleet, err = admitting.fleetOf(ctx, *seen.Instance); err != nil {
			return drain.Result{}, err
		}
	}

	result := drain.AdmitCauses(in, seen, cluster, admitting.Settings, admitting.since).With(in, seen)
	if result.Placement == nil {
		return result, nil
	}
	if !result.Placement.Partial && !in.Causes.Has(drain.CauseFleet) {
		admitting.setPool(result.Placement.Pool, admitting.Settings.Drain)
	}
	// That spares every drain of a worker with no cluster two steps.
	in.Placement = *result.Placement
	if !cluster.Present {
		located := drain.NodeCheck{Instance: in, Cluster: cluster, Now: admitting.since}.Locate()
		result.Empty, result.Evidence = located.Empty, append(result.Evidence, located.Evidence...)
	}
	return result, nil
}

func (admitting *admission) place(ctx context.Context, in drain.Instance) (drain.Result, error) {
	seen, err := admitting.observed(ctx, in)
	if err != nil {
		return drain.Result{}, err
	}
	if seen.Instance == nil {
		return drain.Departed(in.ID, seen).With(in, seen), nil
	}
	placement, policy := drain.PlacementOf(in, seen, admitting.cluster(), admitting.since), admitting.Settings.Drain
	if placement.Partial {
		if seen.Fleet == nil {
			if seen.Fleet, err = admitting.fleetOf(ctx, *seen.Instance); err != nil {
				return drain.Result{}, err
			}
		}
		if policy, err = admitting.policyOf(ctx, *seen.Fleet); err != nil {
			return drain.Result{}, err
		}
		placement = placement.InFleet(*seen.Fleet)
	}
	if !in.Causes.Has(drain.CauseFleet) {
		admitting.setPool(placement.Pool, policy)
	}
	result := drain.Passed().With(in, seen)
	result.Placement = &placement
	return result, nil
}

func (admitting *admission) setPool(id string, policy config.DrainPolicy) {
	admitting.mu.Lock()
	defer admitting.mu.Unlock()
	admitting.pools[id] = drain.Pool{Policy: policy}
}

// known returns what the inventory has of a warned instance, if that shows it to be ours. It never shows that one is not.
func (admitting *admission) known(in drain.Instance) (drain.Observed, bool) {
	seen, known := admitting.inventory.warned(in, admitting.since)
	return seen, known && admitting.batch.Region == admitting.Home && drain.Ours(seen, admitting.cluster(), admitting.Settings).Passed()
}

func (admitting *admission) observed(ctx context.Context, in drain.Instance) (drain.Observed, error) {
	if seen, known := admitting.known(in); known {
		return seen, nil
	}
	admitting.readOnce.Do(func() {
		defer panics.Recover(&admitting.readErr)
		part, _ := where(admitting.batch, func(_ int, other drain.Instance) bool {
			_, known := admitting.known(other)
			return !known || other.ID == in.ID
		})
		var seen []drain.Observed
		seen, admitting.readErr = admitting.observe(ctx, part, admitting.since)
		admitting.read = map[string]drain.Observed{}
		for i := range seen {
			admitting.read[part.Instances[i].ID] = seen[i]
		}
	})
	return admitting.read[in.ID], admitting.readErr
}

// clusterOf waits for the cluster only if it decides whose the instance is.
func (admitting *admission) clusterOf(ctx context.Context, in drain.Instance, seen drain.Observed) (drain.Cluster, error) {
	cluster := admitting.cluster()
	if !cluster.Present || seen.Instance == nil {
		return cluster, nil
	}
	key := seen.Instance.NodeKey()
	inOurFleet := seen.Fleet != nil && seen.Fleet.Tags[observed.TagOwner] == admitting.Settings.Owner
	inDoubt := admitting.Cluster.Node(key) == nil && !inOurFleet && len(drain.ClusterNames(*seen.Instance)) > 0
	if inDoubt && in.Causes.Any(drain.Cause.NeedsOwner) {
		admitting.namesOnce.Do(func() {
			defer panics.Recover(&admitting.namesErr)
			admitting.names, admitting.namesErr = admitting.namedCluster(ctx, admitting.batch.Region)
		})
		if cluster = admitting.names; admitting.namesErr != nil {
			return cluster, admitting.namesErr
		}
	}
	if cluster.Node = admitting.Cluster.Node(key); cluster.Node != nil {
		admitting.inventory.addClusterNames(map[string]observed.Instance{in.ID: *seen.Instance})
	}
	return cluster, nil
}

// fleetOf reads an instance's fleet. A recent listing may show that it is ours, but not that it is not.
func (admitting *admission) fleetOf(ctx context.Context, instance observed.Instance) (*observed.Fleet, error) {
	region := admitting.Account.Region(admitting.batch.Region)
	fleets, _, err := region.Fleets(ctx, admitting.Recently())
	if fleet := fleetWithID(fleets, instance.FleetID); err != nil || fleet != nil && fleet.Tags[observed.TagOwner] == admitting.Settings.Owner {
		return fleet, err
	}
	fleets, _, err = region.Fleets(ctx, admitting.since)
	if fleet := fleetWithID(fleets, instance.FleetID); err != nil || fleet != nil {
		return fleet, err
	}
	// EC2 may deny a fleet that is very new.
	if admitting.Clock(time.Now()).Shows(instance.Launched) {
		if fleet, err := region.UnlistedFleet(ctx, instance.FleetID, admitting.since); err != nil || fleet != nil {
			return fleet, err
		}
	}
	return nil, core.Pendingf(core.FleetUnconfirmed, "EC2 does not show whose fleet %s is, which %s belongs to", instance.FleetID, instance.ID).Err()
}

// policyOf asks a fleet's operation, if it has one running, and otherwise takes the worker's settings.
func (admitting *admission) policyOf(ctx context.Context, fleet observed.Fleet) (config.DrainPolicy, error) {
	if fleet.Tags[observed.TagOwner] != admitting.Settings.Owner {
		return admitting.Settings.Drain, nil
	}
	id := observed.FleetName{Region: admitting.batch.Region, Name: fleet.Tags[observed.TagName]}.OperationID()
	ask, _ := admitting.policies.LoadOrStore(id, sync.OnceValues(func() (config.DrainPolicy, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return remote.QueryOpen[config.DrainPolicy](ctx, admitting.Temporal, id, core.QueryDrainPolicy)
	}))
	policy, err := ask.(func() (config.DrainPolicy, error))()
	if errors.Is(err, remote.ErrNotFound) {
		return admitting.Settings.Drain, nil
	}
	return policy, err
}
