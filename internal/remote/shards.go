package remote

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/panics"
)

// noticesPerSignal keeps a signal well under Temporal's limit on a payload.
const noticesPerSignal = 1000

// Order gives each drain shard its part of an order. An order that names no
// instance goes to every shard that is running.
func (t Temporal) Order(ctx context.Context, order drain.Order) error {
	return eachShard(func(shard int) error {
		id, part := drain.ShardID(order.Region, shard), order
		part.InstanceIDs = ofShard(shard, order.InstanceIDs, func(id string) string { return id })
		if order.Action != drain.OrderSubmit {
			if len(order.InstanceIDs) > 0 && len(part.InstanceIDs) == 0 {
				return nil
			}
			return IgnoreNotFound(t.Signal(ctx, id, drain.SignalOrder, part))
		}
		for part.Notices = range slices.Chunk(ofShard(shard, order.Notices, func(n drain.Notice) string { return n.InstanceID }), noticesPerSignal) {
			if _, err := t.Client.SignalWithStartWorkflow(ctx, id, drain.SignalOrder, part, t.DrainOptions(id), core.WorkflowDrainShardV2); err != nil {
				return err
			}
		}
		return nil
	})
}

func ofShard[T any](shard int, items []T, instanceID func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return drain.ShardOf(instanceID(item)) != shard })
}

// Drains reports on those of the instances that have a drain on record.
func (t Temporal) Drains(ctx context.Context, region string, instanceIDs []string) (map[string]drain.Report, error) {
	const perQuery = 100
	var parts [drain.Shards][]drain.Report
	err := eachShard(func(shard int) error {
		for ids := range slices.Chunk(ofShard(shard, instanceIDs, func(id string) string { return id }), perQuery) {
			some, err := QueryOpen[[]drain.Report](ctx, t, drain.ShardID(region, shard), drain.QueryDrains, ids)
			if err != nil {
				return IgnoreNotFound(err)
			}
			parts[shard] = append(parts[shard], some...)
		}
		return nil
	})
	reports := map[string]drain.Report{}
	for _, report := range slices.Concat(parts[:]...) {
		reports[report.InstanceID] = report
	}
	return reports, err
}

// QueryShards asks all of a region's shards. The answer is nil of one that is not running.
func QueryShards[Answer any](ctx context.Context, t Temporal, region, name string, args ...any) (answers [drain.Shards]*Answer, err error) {
	err = eachShard(func(shard int) error {
		answer, err := QueryOpen[Answer](ctx, t, drain.ShardID(region, shard), name, args...)
		if err == nil {
			answers[shard] = &answer
		}
		return IgnoreNotFound(err)
	})
	return answers, err
}

func eachShard(do func(shard int) error) error {
	var group errgroup.Group
	for shard := range drain.Shards {
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			return do(shard)
		})
	}
	return group.Wait()
}

// Follow gives an instance's drain an operation of its own, unless it has one open.
func (t Temporal) Follow(ctx context.Context, region, instanceID string) (*Run, error) {
	spec := &config.Drain{Region: region, InstanceID: instanceID, Follow: true}
	run, err := t.Client.ExecuteWorkflow(ctx, t.operationOptions(spec.ID(), spec.Kind()), spec.Kind(), spec)
	if err != nil {
		return nil, err
	}
	return &Run{ID: spec.ID(), RunID: run.GetRunID()}, nil
}

// IgnoreNotFound is for a caller to whom a workflow that is not running has nothing to say.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
