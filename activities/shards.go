package activities

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// OrderDrains passes an operation's order to the shards.
func (d *Drains) OrderDrains(ctx context.Context, order model.DrainOrder) (struct{}, error) {
	return struct{}{}, d.temporal.Order(ctx, order)
}

// FollowDrain waits for a change in one instance's drain.
func (d *Drains) FollowDrain(ctx context.Context, wait model.Wait[config.Drain]) (model.DrainReport, error) {
	region, id := wait.For.Region, wait.For.InstanceID
	// A storm can leave many operations following, so they share their queries.
	shared, _ := d.reports.LoadOrStore(region, &poll.Batched[model.DrainReport]{
		Read: func(ctx context.Context, ids []string) (map[string]model.DrainReport, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return d.temporal.Drains(ctx, region, ids)
		},
	})
	return poll.ForChange(ctx, d.pace(wait.Idle), wait, func(since time.Time) (model.DrainReport, error) {
		reports, err := shared.(*poll.Batched[model.DrainReport]).Since(ctx, []string{id}, since)
		return reports[id], err
	})
}

// fleetDrains has the fleets of a region share their queries, each of which goes through all of a shard's drains.
func (o *outside) fleetDrains(ctx context.Context, region string, question model.DrainsQuestion, since time.Time) ([]model.FleetDrain, error) {
	key, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	shared, _ := o.ordered.LoadOrStore(region, &poll.Batched[[]model.FleetDrain]{
		Read: func(ctx context.Context, keys []string) (map[string][]model.FleetDrain, error) {
			return o.queryFleetDrains(ctx, region, keys)
		},
	})
	drains, err := shared.(*poll.Batched[[]model.FleetDrain]).Since(ctx, []string{string(key)}, since)
	return drains[string(key)], err
}

func (o *outside) queryFleetDrains(ctx context.Context, region string, keys []string) (map[string][]model.FleetDrain, error) {
	const perQuery = 50 // The answer has to fit in a payload.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	drains := map[string][]model.FleetDrain{}
	for chunk := range slices.Chunk(keys, perQuery) {
		shards, err := remote.QueryShards[[][]model.FleetDrain](ctx, o.temporal, region, model.QueryFleetDrains, json.RawMessage("["+strings.Join(chunk, ",")+"]"))
		if err != nil {
			return nil, err
		}
		for _, shard := range shards {
			for i := 0; shard != nil && i < len(*shard); i++ {
				drains[chunk[i]] = append(drains[chunk[i]], (*shard)[i]...)
			}
		}
	}
	return drains, nil
}

// ShowDrains gives drains that need attention a row of their own in the Web UI.
func (d *Drains) ShowDrains(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return model.StageResults{Results: each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
		_, err := d.temporal.Follow(ctx, wait.For.Region, s.InstanceID)
		return passed(), err
	})}, nil
}

// PlanDrain says what a Drain would find, and do.
func (d *Drains) PlanDrain(ctx context.Context, spec config.Drain) (model.Plan, error) {
	now := time.Now()
	// With a Since long past, EC2 is asked outright about an instance that it does not list.
	s := model.Subject{InstanceID: spec.InstanceID, Causes: model.Causes{decide.Request(spec, "plan", now)}}
	batch := model.DrainBatch{Region: spec.Region, Subjects: []model.Subject{s}}
	admitted, err := d.AdmitDrains(ctx, stageWait{For: batch})
	if err != nil {
		return model.Plan{}, err
	}
	seen := decide.DrainSurvey{Admitted: admitted.Results[0]}
	if seen.Admitted.Place == nil {
		return decide.PlanDrain(spec, seen, now), nil
	}
	s.Place, s.Life, s.Causes[0].Admitted = *seen.Admitted.Place, seen.Admitted.Life, true
	batch.Subjects[0], seen.Subject, seen.Policy = s, s, s.Policy(admitted.Pools)
	seen.Permitted = d.permit(ctx, batch, now)[0].Verdict
	if seen.Node, err = d.readNode(ctx, s, now); err != nil {
		return model.Plan{}, err
	}
	containers, err := d.containersOf(ctx, spec.Region, batch.InstanceIDs(), now)
	if err != nil {
		return model.Plan{}, err
	}
	if host, found := containers[s.InstanceID]; found {
		seen.Container = &host
	}
	targets, err := d.registrations(ctx, batch, now)
	seen.Targets = targets[s.InstanceID]
	return decide.PlanDrain(spec, seen, now), err
}
