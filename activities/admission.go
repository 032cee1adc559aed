package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// AdmitDrains finds out whose instances are, and where they belong, and rules on their new causes.
func (d *Drains) AdmitDrains(ctx context.Context, wait stageWait) (model.StageResults, error) {
	if d.cluster != nil {
		d.cluster.ExpectCordons()
	}
	return poll.ForChange(ctx, d.pace(wait.Idle), wait, func(since time.Time) (model.StageResults, error) {
		hosts, err := d.instances(ctx, wait.For, since, d.account.Region(wait.For.Region).InstancesSince)
		if err != nil {
			return model.StageResults{}, err
		}
		// Without its fleet, an instance is only not permitted yet. Permit will meet the error, and tell of it.
		_ = d.addOrderingFleets(ctx, wait.For, hosts, since)
		a := admission{Drains: d, batch: wait.For, since: since, pools: map[string]model.Pool{}, unanswered: map[string]error{}}
		unread := a.addFleets(ctx, hosts)
		a.findContainers(ctx, hosts)
		results := make([]model.StageResult, len(hosts))
		for i, s := range wait.For.Subjects {
			if a.needsFleet(s, hosts[i]) {
				results[i].Verdict = judge(unread)
			} else if results[i], err = a.admit(ctx, s, hosts[i]); err != nil {
				results[i] = model.StageResult{Verdict: judge(err)}
			}
		}
		return model.StageResults{Results: results, Pools: a.pools}, ctx.Err()
	})
}

// admission is one look at a batch.
type admission struct {
	*Drains
	batch model.DrainBatch
	since time.Time
	pools map[string]model.Pool
	// unanswered holds the pools whose policy could not be read.
	unanswered map[string]error
	// containers are those of the instances that have no other pool.
	containers    map[string]model.ContainerHost
	containersErr error
}

// hurried reports whether a drain should go on without what cannot be read.
func (a *admission) hurried(s model.Subject) bool {
	return s.Causes.Any(func(c model.Cause) bool { return c.Pressing(a.since) })
}

// needsFleet reports whether an instance cannot be admitted until its fleet, which may have drain commands, is known.
func (a *admission) needsFleet(s model.Subject, host decide.Host) bool {
	if !host.MayBeInFleet() || host.Fleet != nil || s.Causes.Has(model.CauseFleet) {
		return false
	}
	_, ours := decide.Ours(host, a.settings)
	return ours.State != model.Met || !a.hurried(s) || s.Place.Partial
}

// addFleets reads the instances' fleets. A recent listing may show that one is ours, but not that it is not.
func (a *admission) addFleets(ctx context.Context, hosts []decide.Host) error {
	region := a.account.Region(a.batch.Region)
	for round, since := range []time.Time{a.lately(), a.since} {
		fresh := round > 0
		for i, host := range hosts {
			if !host.MayBeInFleet() || host.Fleet != nil || fresh && !a.needsFleet(a.batch.Subjects[i], host) {
				continue
			}
			fleets, _, err := region.Fleets(ctx, since)
			if err != nil {
				return err
			}
			if fleet := fleetWithID(fleets, host.Instance.FleetID); fleet != nil && (fresh || fleet.Tags[model.TagOwner] == a.settings.Owner) {
				hosts[i].Fleet = fleet
			}
		}
	}
	var unlisted []string
	for i, host := range hosts {
		// EC2 may deny a fleet that is very new.
		if a.needsFleet(a.batch.Subjects[i], host) && time.Since(host.Instance.Launched) >= a.settings.AWS.ConsistencyWindow {
			unlisted = append(unlisted, host.Instance.FleetID)
		}
	}
	slices.Sort(unlisted)
	fleets, err := region.UnlistedFleets(ctx, slices.Compact(unlisted))
	for i, host := range hosts {
		if host.Fleet == nil && host.MayBeInFleet() {
			hosts[i].Fleet = fleetWithID(fleets, host.Instance.FleetID)
		}
	}
	if err == nil {
		err = model.Pendingf(model.FleetUnconfirmed, "EC2 does not show whose fleet the instance is in").Err()
	}
	return err
}

// findContainers is left out for a hurried drain, which does not ask its pool.
func (a *admission) findContainers(ctx context.Context, hosts []decide.Host) {
	var ids []string
	for i, s := range a.batch.Subjects {
		if hosts[i].Instance != nil && a.poolOf(s, hosts[i]) == "" && !a.hurried(s) {
			ids = append(ids, s.InstanceID)
		}
	}
	a.containers, a.containersErr = a.containersOf(ctx, a.batch.Region, ids, a.since)
}

// poolOf is the instance's fleet, else its Auto Scaling group, else its cluster.
func (a *admission) poolOf(s model.Subject, host decide.Host) string {
	switch cause, ordered := s.Causes.Latest(model.CauseFleet); {
	case ordered:
		return cause.Fleet.ID
	case host.Fleet != nil && host.Fleet.Type != "instant":
		return host.Fleet.ID
	case host.Instance.Tags[model.TagGroup] != "":
		return model.PoolOfGroup + host.Instance.Tags[model.TagGroup]
	case a.node(s.InstanceID) != nil:
		return model.PoolOfNodes
	case a.containers[s.InstanceID].Cluster != "":
		return model.PoolOfECS + a.containers[s.InstanceID].Cluster
	}
	return ""
}

func (a *admission) admit(ctx context.Context, s model.Subject, host decide.Host) (model.StageResult, error) {
	result := decide.Sighted(decide.Admit(s, host, a.settings), s, host)
	if result.Place == nil || !s.Place.Partial && !slices.ContainsFunc(result.Rulings, func(r model.Ruling) bool { return r.Admit }) {
		result.Place = nil
		return result, nil
	}
	// To be in no pool is to have no budget, so that has to be seen and not assumed.
	if a.poolOf(s, host) == "" && !a.hurried(s) {
		if err := cmp.Or(a.containersErr, a.awaitCluster(ctx)); err != nil {
			return result, err
		}
	}
	result.Place.Pool, result.Place.Joining = a.poolOf(s, host), decide.Joining(host.Life(), a.since)
	result.Skip = decide.Absent(*result.Place, a.cluster != nil, a.settings)
	// That saves a stage for a drain that is due at once.
	if permitted := decide.Permitted(s, host, a.node(s.InstanceID), a.settings.Owner); permitted.Passed() && s.Causes.Any(model.Cause.Ordered) {
		result.Skip, result.Evidence = append(result.Skip, model.StagePermit), append(result.Evidence, permitted.Evidence...)
	}
	if s.Causes.Has(model.CauseFleet) {
		return result, nil
	}
	err := a.readPool(ctx, result.Place.Pool, host.Fleet)
	if a.hurried(s) && !s.Place.Partial {
		result.Place.Partial, err = err != nil || host.MayBeInFleet() && host.Fleet == nil, nil
	}
	return result, err
}

func (a *admission) readPool(ctx context.Context, id string, fleet *model.Fleet) error {
	if _, known := a.pools[id]; known || a.unanswered[id] != nil {
		return a.unanswered[id]
	}
	// The rest of the batch waits meanwhile.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	policy, err := a.policyOf(ctx, fleet)
	if a.unanswered[id] = err; err == nil {
		a.pools[id] = model.Pool{Policy: policy}
	}
	return err
}

// policyOf asks a fleet's operation, if it has one running, and otherwise takes the worker's settings.
func (a *admission) policyOf(ctx context.Context, fleet *model.Fleet) (config.DrainPolicy, error) {
	if fleet == nil || fleet.Tags[model.TagOwner] != a.settings.Owner {
		return a.settings.Drain, nil
	}
	name := model.FleetName{Region: a.batch.Region, Name: fleet.Tags[model.TagName]}
	policy, err := remote.QueryOpen[config.DrainPolicy](ctx, a.temporal, name.OperationID(), model.QueryDrainPolicy)
	if errors.Is(err, remote.ErrNotFound) {
		return a.settings.Drain, nil
	}
	return policy, err
}
