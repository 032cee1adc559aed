package fleet

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

// fleetDrains has the fleets of a region share their queries, each of which goes through all of a shard's drains.
func (a *Activities) fleetDrains(ctx context.Context, region string, request drain.FleetDrainsRequest, since time.Time) ([]drain.FleetDrain, error) {
	key, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	shared, _ := a.ordered.LoadOrStore(region, &poll.Batched[[]drain.FleetDrain]{
		Read: func(ctx context.Context, keys []string) (map[string][]drain.FleetDrain, error) {
			return a.queryFleetDrains(ctx, region, keys)
		},
	})
	drains, err := shared.(*poll.Batched[[]drain.FleetDrain]).Since(ctx, []string{string(key)}, since)
	return drains[string(key)], err
}

func (a *Activities) queryFleetDrains(ctx context.Context, region string, keys []string) (map[string][]drain.FleetDrain, error) {
	const perQuery = 50 // The answer has to fit in a payload.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	drains := map[string][]drain.FleetDrain{}
	for chunk := range slices.Chunk(keys, perQuery) {
		shards, err := remote.QueryShards[[][]drain.FleetDrain](ctx, a.Temporal, region, drain.QueryFleetDrains, json.RawMessage("["+strings.Join(chunk, ",")+"]"))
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
