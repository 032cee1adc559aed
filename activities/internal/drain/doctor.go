package drain

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Examine checks each place in AWS where a drain looks for work, and the region's shards.
func (a *Activities) Examine(ctx context.Context, region string) []core.Check {
	return slices.Concat([]core.Check{a.examineECS(ctx, region), a.examineLoadBalancers(ctx, region)}, a.examineShards(ctx, region))
}

func checked(name, detail string, err error) core.Check {
	if err != nil {
		return core.Check{Name: name, Result: core.CheckFailed, Detail: failure.Judge(err).Message}
	}
	return core.Check{Name: name, Result: core.CheckPassed, Detail: detail}
}

func (a *Activities) examineECS(ctx context.Context, region string) core.Check {
	const name = "ECS"
	if slices.Contains(a.Settings.ECS.Clusters, config.None) {
		return core.Check{Name: name, Result: core.CheckSkipped, Detail: "ecs.clusters is none"}
	}
	search := a.searchHosts(ctx, region, []string{"i-0"}, time.Now())
	switch {
	case search.err == nil && len(search.missing) > 0:
		detail := "ecs.clusters names " + core.Some(search.missing) + ", which " + region + " does not have, so every cluster there is searched"
		return core.Check{Name: name, Result: core.CheckFailed, Detail: detail}
	case len(a.Settings.ECS.Clusters) > 0:
		return checked(name, core.Some(a.Settings.ECS.Clusters), search.err)
	}
	return checked(name, "every cluster is searched", search.err)
}

func (a *Activities) examineLoadBalancers(ctx context.Context, region string) core.Check {
	const name = "Load balancers"
	source := loadBalancers{Activities: a}
	if source.optedOut() {
		return core.Check{Name: name, Result: core.CheckSkipped, Detail: "loadBalancers.targetGroups is none"}
	}
	// No VPC has this id, so only the listings and the named groups are read.
	return checked(name, "target groups and Classic Load Balancers can be read", source.list(ctx, region, "none", time.Now()).whole())
}

// examineShards queries them, which has a worker replay each even if it has no work in hand.
func (a *Activities) examineShards(ctx context.Context, region string) (failed []core.Check) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for shard := range drain.Shards {
		id := drain.ShardID(region, shard)
		err := a.Temporal.Stuck(ctx, id)
		if err == nil {
			_, err = remote.QueryOpen[[]drain.Report](ctx, a.Temporal, id, drain.QueryDrains, []string{})
		}
		if remote.IgnoreNotFound(err) != nil {
			failed = append(failed, checked(id, "", err))
		}
	}
	if len(failed) == 0 {
		return []core.Check{checked("Drain shards", "each that is running answers", nil)}
	}
	return failed
}
