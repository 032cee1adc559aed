package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Drains are the stages of the one drain. Each takes a set of instances, and
// returns a verdict for each, so that one that is blocked delays no other.
type Drains struct{ *outside }

// stageWait is the argument of every stage. One that acts is given no patience, and so runs once.
type stageWait = model.Wait[model.DrainBatch]

// subjectsAtOnce bounds the calls that one stage has in flight.
const subjectsAtOnce = 32

// watch has a stage look until it sees a change.
func watch(ctx context.Context, pace poll.Pace, wait stageWait, look func(since time.Time) ([]model.StageResult, error)) (model.StageResults, error) {
	return poll.ForChange(ctx, pace, wait, func(since time.Time) (model.StageResults, error) {
		results, err := look(since)
		return model.StageResults{Results: results}, cmp.Or(err, ctx.Err())
	})
}

// each has a stage judge every subject. An error is that subject's alone.
func each(subjects []model.Subject, stage func(i int, s model.Subject) (model.StageResult, error)) []model.StageResult {
	results := make([]model.StageResult, len(subjects))
	var group errgroup.Group
	group.SetLimit(subjectsAtOnce)
	for i, subject := range subjects {
		group.Go(func() (err error) {
			if results[i], err = stage(i, subject); err != nil {
				results[i].Verdict = judge(err)
			}
			return nil
		})
	}
	_ = group.Wait() // No function returns an error.
	return results
}

func passed() model.StageResult { return model.StageResult{Verdict: model.Metf("")} }

// acted adds to a result what came of the call that it allowed.
func acted(result *model.StageResult, err error) {
	if err != nil {
		result.Verdict = judge(err)
	}
	result.Acted = err == nil || result.Verdict.Unsure()
}

// hosts reads a batch's instances, and the fleets that have ordered any of them drained.
func (d *Drains) hosts(ctx context.Context, batch model.DrainBatch, since time.Time) ([]decide.Host, error) {
	hosts, err := d.instances(ctx, batch, since, d.account.Region(batch.Region).InstancesSince)
	if err != nil {
		return nil, err
	}
	return hosts, d.addOrderingFleets(ctx, batch, hosts, since)
}

type instanceReader func(ctx context.Context, ids []string, since time.Time) (map[string]model.Instance, error)

func (d *Drains) instances(ctx context.Context, batch model.DrainBatch, since time.Time, read instanceReader) ([]decide.Host, error) {
	instances, err := read(ctx, batch.InstanceIDs(), since)
	if err != nil {
		return nil, err
	}
	hosts := make([]decide.Host, len(batch.Subjects))
	var missing []string
	for i, s := range batch.Subjects {
		if instance, listed := instances[s.InstanceID]; listed {
			hosts[i].Instance = &instance
		} else if time.Since(s.Since) >= d.settings.AWS.ConsistencyWindow {
			// Any sooner, EC2 might say so of an instance that has only just started.
			missing = append(missing, s.InstanceID)
		}
	}
	unknown, err := d.account.Region(batch.Region).Unknown(ctx, missing)
	for i, s := range batch.Subjects {
		hosts[i].Unknown = hosts[i].Instance == nil && slices.Contains(unknown, s.InstanceID)
	}
	return hosts, err
}

func (d *Drains) addOrderingFleets(ctx context.Context, batch model.DrainBatch, hosts []decide.Host, since time.Time) error {
	region, listed := d.account.Region(batch.Region), map[string][]string{}
	for i, s := range batch.Subjects {
		cause, ordered := s.Causes.Latest(model.CauseFleet)
		instance := hosts[i].Instance
		if !ordered || instance == nil || instance.Gone() {
			continue
		}
		// The shards share one listing, since a call for each batch would use up Spot Fleet's small quota.
		fleets, _, err := region.Fleets(ctx, since)
		if err != nil {
			return err
		}
		id := cause.Fleet.ID
		hosts[i].Fleet = fleetWithID(fleets, id)
		if instance.FleetID != "" {
			continue
		}
		// Where the tag is missing, the fleet's own list can stand in for it.
		if _, read := listed[id]; !read {
			if listed[id], err = region.ListedInstances(ctx, id); err != nil {
				return err
			}
		}
		if slices.Contains(listed[id], instance.ID) {
			instance.FleetID = id
		}
	}
	return nil
}

func fleetWithID(fleets []model.Fleet, id string) *model.Fleet {
	if i := slices.IndexFunc(fleets, func(fleet model.Fleet) bool { return fleet.ID == id }); i >= 0 {
		return &fleets[i]
	}
	return nil
}

// permit asks again, just before a stage touches instances, whether it may. A
// forced drain does not ask, so that it neither waits for EC2 nor fails with it.
func (d *Drains) permit(ctx context.Context, batch model.DrainBatch, since time.Time) []model.StageResult {
	asking, places := batch, []int{}
	asking.Subjects = nil
	results := make([]model.StageResult, len(batch.Subjects))
	for i, s := range batch.Subjects {
		if due := s.Causes.Due(since); due.Forced(since) || due.CordonOnly() {
			results[i] = passed()
		} else {
			asking.Subjects, places = append(asking.Subjects, s), append(places, i)
		}
	}
	hosts, err := d.hosts(ctx, asking, since)
	for n, result := range each(asking.Subjects, func(i int, s model.Subject) (model.StageResult, error) {
		if err != nil {
			return model.StageResult{}, err
		}
		return decide.Sighted(decide.Permitted(s, hosts[i], d.node(s.InstanceID), d.settings.Owner), s, hosts[i]), nil
	}) {
		results[places[n]] = result
	}
	return results
}

// node returns an instance's node if the worker can see one just now, or nil.
func (o *outside) node(instanceID string) *model.Node {
	if o.cluster == nil {
		return nil
	}
	return o.cluster.Node(instanceID)
}

// PermitDrains waits until instances may be disrupted by choice.
func (d *Drains) PermitDrains(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		return d.permit(ctx, wait.For, since), nil
	})
}

// WatchInstances tells when instances stop, go, start again, or return to their group's service.
func (d *Drains) WatchInstances(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch, region := wait.For, d.account.Region(wait.For.Region)
	return watch(ctx, d.pace(true), wait, func(time.Time) ([]model.StageResult, error) {
		hosts, err := d.instances(ctx, batch, d.lately(), region.WatchedSince)
		if err != nil {
			return nil, err
		}
		results := each(batch.Subjects, func(i int, s model.Subject) (model.StageResult, error) {
			return decide.Sighted(decide.Quiet(), s, hosts[i]), nil
		})
		d.noticeReturns(ctx, batch, results)
		return results, nil
	})
}

// AwaitDeparture waits until EC2 shows that instances have gone.
func (d *Drains) AwaitDeparture(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		hosts, err := d.instances(ctx, wait.For, since, d.account.Region(wait.For.Region).InstancesSince)
		if err != nil {
			return nil, err
		}
		return each(wait.For.Subjects, func(i int, s model.Subject) (model.StageResult, error) {
			return decide.Sighted(decide.Departed(s.InstanceID, hosts[i]), s, hosts[i]), nil
		}), nil
	})
}
