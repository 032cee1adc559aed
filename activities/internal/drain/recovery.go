package drain

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// AwaitRecovery waits until what the instances did is being done again: by
// their pools if they are down, and otherwise by the instances themselves.
func (a *Activities) AwaitRecovery(ctx context.Context, wait Wait) (drain.Results, error) {
	batch := wait.For
	return await(ctx, a.Pace(wait.Idle), wait, func(since time.Time) ([]drain.Result, error) {
		r := recovery{Activities: a, region: batch.Region, pools: batch.Pools, since: since}
		r.capacityOf = onceEach(func(pool string) (drain.Capacity, error) { return r.capacity(ctx, pool) })
		r.budgetOf = onceEach(func(pool string) (drain.Budget, error) { return a.budget(ctx, batch.Region, pool) })
		return each(batch, func(_ int, in drain.Instance) (drain.Result, error) { return r.judge(ctx, in) }), nil
	})
}

// recovery is one observation of a batch.
type recovery struct {
	*Activities
	region     string
	pools      map[string]drain.Pool
	since      time.Time
	capacityOf func(pool string) (drain.Capacity, error)
	budgetOf   func(pool string) (drain.Budget, error)
}

func (r recovery) judge(ctx context.Context, in drain.Instance) (drain.Result, error) {
	if waiver, waived := in.Waiver(core.ProofRecovered); waived {
		return drain.Passed(waiver.Evidence()), nil
	}
	result, err := r.serving(ctx, in)
	if err != nil || !result.Passed() {
		return result, err
	}
	for _, before := range in.Served.Workloads {
		now, err := r.recount(ctx, in, before)
		if err != nil {
			return drain.Result{}, err
		}
		if recovered := drain.WorkloadRecovered(in, before, now); !recovered.Passed() {
			recovered.State = result.State
			return recovered, nil
		}
	}
	return result, nil
}

func (r recovery) serving(ctx context.Context, in drain.Instance) (drain.Result, error) {
	if in.State.Gone() {
		return r.poolServes(ctx, in)
	}
	all, err := r.observe(ctx, drain.Batch{Region: r.region, Instances: []drain.Instance{in}}, r.since)
	if err != nil {
		return drain.Result{}, err
	}
	seen, known := all[0], in
	if seen.State().After(in.State) {
		in.State = seen.State()
	}

	var result drain.Result
	switch {
	case in.State.Down():
		result, err = r.poolServes(ctx, in)
	case seen.Instance == nil:
		result = drain.Departed(in.ID, seen)
	default:
		var faults map[string]string
		faults, err = r.faults(ctx, in.Served.Roles, []observed.Instance{*seen.Instance})
		result = drain.BackInService(in, faults[in.ID])
	}
	return result.With(known, seen), err
}

func (r recovery) poolServes(ctx context.Context, in drain.Instance) (drain.Result, error) {
	if in.Placement.Pool == "" {
		return drain.Passed(), nil // Nothing is there to replace it.
	}
	if in.Served.Spared {
		return drain.PoolSpared(in), nil
	}
	pool, err := r.capacityOf(in.Placement.Pool)
	if err != nil {
		return drain.Result{}, err
	}
	if pool.Faults, err = r.faults(ctx, in.Served.Expected(pool.TargetGroups), pool.Members); err != nil {
		return drain.Result{}, err
	}
	// A replacement that has no agent could never be drained in its turn.
	replacements := slices.DeleteFunc(slices.Clone(pool.Members), func(member observed.Instance) bool {
		return member.Launched.Before(in.Served.Since) || pool.Faults[member.ID] != ""
	})
	agent := observed.Roles{Agent: len(in.Policy(r.pools).Commands) > 0}
	offline, err := serving{r.Activities}.Faults(ctx, r.region, agent, replacements, r.since)
	if err != nil {
		return drain.Result{}, err
	}
	maps.Copy(pool.Faults, offline)

	if len(pool.Faults) == 0 {
		return drain.PoolRecovered(in, pool, drain.Budget{}), nil
	}
	budget, err := r.budgetOf(pool.Pool)
	if err != nil {
		return drain.Result{}, err
	}
	faultyAndWaiting := slices.DeleteFunc(slices.Clone(budget.Queue), func(id string) bool { return pool.Faults[id] == "" })
	if pool.Exits, err = r.exits(ctx, faultyAndWaiting); err != nil {
		return drain.Result{}, err
	}
	return drain.PoolRecovered(in, pool, budget), nil
}

// exits returns how some instances are to leave their group, if a roll is draining them.
func (r recovery) exits(ctx context.Context, ids []string) (map[string]drain.Exit, error) {
	reports, err := r.sharedReports(r.region).Since(ctx, ids, r.since)
	exits := map[string]drain.Exit{}
	for id, report := range reports {
		request, _ := report.Causes.Latest(drain.CauseRequest)
		if request.Exit != nil && request.Outcome == "" {
			exits[id] = *request.Exit
		}
	}
	return exits, err
}

// faults says why instances do not serve: they fail their status checks, or some source of the table finds fault.
func (r recovery) faults(ctx context.Context, roles observed.Roles, instances []observed.Instance) (map[string]string, error) {
	faults, err := serving{r.Activities}.Faults(ctx, r.region, roles, instances, r.since)
	if err != nil {
		return nil, err
	}
	checked := slices.Clone(instances)
	if err := r.Account.Region(r.region).AddChecks(ctx, checked); err != nil {
		return nil, err
	}
	for _, instance := range checked {
		if !instance.ChecksPassed {
			faults[instance.ID] = "has not passed its status checks"
		}
	}
	return faults, nil
}

// capacity reads a pool's desired size, and its members unless that is nothing.
func (r recovery) capacity(ctx context.Context, pool string) (drain.Capacity, error) {
	if name, isGroup := strings.CutPrefix(pool, drain.PoolOfGroup); isGroup {
		return r.groupCapacity(ctx, pool, name)
	}
	region, capacity := r.Account.Region(r.region), drain.Capacity{Pool: pool}
	fleets, _, err := region.Fleets(ctx, r.since)
	if err != nil {
		return capacity, err
	}
	fleet := fleetWithID(fleets, pool)
	if fleet == nil {
		if fleet, err = region.UnlistedFleet(ctx, pool, r.since); err != nil {
			return capacity, err
		}
	}
	switch {
	case fleet == nil:
		return capacity, core.Pendingf(core.FleetUnconfirmed, "EC2 does not list %s", pool).Err()
	case fleet.State.Dead(), fleet.Type == "request", fleet.Type == "instant", fleet.Target.Total() == 0:
		return capacity, nil // It replaces nothing.
	}
	instances, err := region.FleetInstances(ctx, *fleet)
	capacity.Desired, capacity.TargetGroups = float64(fleet.Target.Total()), fleet.TargetGroups
	capacity.Members = slices.DeleteFunc(instances, func(instance observed.Instance) bool { return !instance.Up() })
	return capacity, err
}

func (r recovery) groupCapacity(ctx context.Context, pool, name string) (drain.Capacity, error) {
	region := r.Account.Region(r.region)
	group, err := region.Group(ctx, name, r.since)
	capacity := drain.Capacity{Pool: pool, Desired: float64(group.Desired), TargetGroups: group.TargetGroups}
	if err != nil || group.Desired == 0 {
		return capacity, err
	}
	ids := slices.Sorted(maps.Keys(group.Members))
	instances, err := region.InstancesSince(ctx, ids, r.since)
	for _, id := range ids {
		if instance := instances[id]; instance.Up() {
			instance.Units = group.Members[id]
			capacity.Members = append(capacity.Members, instance)
		}
	}
	return capacity, err
}

func (r recovery) recount(ctx context.Context, in drain.Instance, workload observed.Workload) (observed.Workload, error) {
	if workload.Kind == observed.KindECSService {
		found, err := r.Account.Region(r.region).Cluster(workload.Namespace).Workloads(ctx, []string{workload.Name})
		if len(found) == 0 {
			return observed.Workload{}, err // A service that has been deleted wants nothing.
		}
		return found[0], nil
	}
	if r.Cluster == nil {
		return workload, core.Pendingf(core.ClusterNotVisible, "this worker has no cluster in which to see %s", workload).Err()
	}
	if err := r.Cluster.AwaitPods(ctx); err != nil {
		return workload, err
	}
	goneNode := ""
	if in.State.Down() {
		goneNode = in.Node
	}
	return r.Cluster.Recount(ctx, workload, goneNode)
}
