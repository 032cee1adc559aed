package activities

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// OrderDrains gives each shard its part of an order. An order that names no
// instance goes to every shard that is running.
func (d *Drains) OrderDrains(ctx context.Context, order model.DrainOrder) (struct{}, error) {
	return struct{}{}, eachShard(func(shard int) error {
		id, part := model.ShardID(order.From.Region, shard), order
		part.InstanceIDs = slices.DeleteFunc(slices.Clone(order.InstanceIDs), func(instance string) bool { return model.ShardOf(instance) != shard })
		switch {
		case len(order.InstanceIDs) > 0 && len(part.InstanceIDs) == 0:
			return nil
		case order.Action == model.DrainSubmit:
			_, err := d.temporal.Client.SignalWithStartWorkflow(ctx, id, model.SignalDrainOrder, part, d.temporal.Options(id), model.WorkflowDrainShard)
			return err
		}
		return ignoreNotFound(d.temporal.Signal(ctx, id, model.SignalDrainOrder, part))
	})
}

// drains returns the drains of one operation, or of one fleet, and which shards were there to answer.
func (o *outside) drains(ctx context.Context, of model.FleetRef) (drains []model.Drain, answered [model.DrainShards]bool, err error) {
	var parts [model.DrainShards][]model.Drain
	err = eachShard(func(shard int) (err error) {
		parts[shard], err = remote.QueryOpen[[]model.Drain](ctx, o.temporal, model.ShardID(of.Region, shard), model.QueryDrains, of)
		answered[shard] = err == nil
		return ignoreNotFound(err)
	})
	return slices.Concat(parts[:]...), answered, err
}

func eachShard(do func(shard int) error) error {
	var group errgroup.Group
	for shard := range model.DrainShards {
		group.Go(func() error { return do(shard) })
	}
	return group.Wait()
}

func ignoreNotFound(err error) error {
	if errors.Is(err, remote.ErrNotFound) {
		return nil
	}
	return err
}
