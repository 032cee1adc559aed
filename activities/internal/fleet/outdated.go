package fleet

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
)

// This file keeps pods off the nodes of a fleet that is being replaced, so that each pod moves only once.

// countOutdated counts the nodes of the retiring fleets, by whether they have the taint.
func (o *observation) countOutdated(ctx context.Context) error {
	for _, member := range o.Members {
		if o.Cluster == nil || member.Seen.Condition != fleet.Retiring {
			continue
		}
		// A cluster that cannot be read stops the drains, which say so.
		if o.Cluster.AwaitNodes(ctx) != nil {
			return ctx.Err()
		}
		for _, instance := range member.Instances {
			switch node := o.Cluster.Node(instance.NodeKey()); {
			case node == nil, instance.Gone():
			case node.Outdated:
				o.result.Outdated.Tainted = true
			default:
				o.result.Outdated.Untainted = true
			}
		}
	}
	return nil
}

// TaintOutdatedNodes gives the nodes of some fleets a PreferNoSchedule taint, or lifts it.
func (a *Activities) TaintOutdatedNodes(ctx context.Context, request fleet.TaintRequest) (core.Act, error) {
	const nodesAtOnce = 16
	if a.Cluster == nil {
		return core.Act{}, core.Pendingf(core.ClusterNotVisible, "this worker has no cluster in which to taint nodes").Err()
	}
	if err := a.Cluster.AwaitNodes(ctx); err != nil {
		return core.Act{}, err
	}
	var keys []observed.NodeKey
	for _, id := range request.FleetIDs {
		instances, err := a.Account.Region(request.Region).FleetInstances(ctx, observed.Fleet{ID: id})
		if err != nil {
			return core.Act{}, err
		}
		for _, instance := range instances {
			key := instance.NodeKey()
			if node := a.Cluster.Node(key); node != nil && !instance.Gone() {
				key.Name = node.Name
				keys = append(keys, key)
			}
		}
	}

	var group errgroup.Group
	group.SetLimit(nodesAtOnce)
	for _, key := range keys {
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			return a.Cluster.SetOutdated(ctx, key, request.Tainted)
		})
	}
	if err := group.Wait(); err != nil {
		return core.Act{}, err
	}
	message := "lifted the taint from " + core.Count(len(keys), "old node")
	if request.Tainted {
		message = "tainted " + core.Count(len(keys), "old node") + " PreferNoSchedule, so that pods move to new ones"
	}
	// The next observation reads the view, which has to catch up first.
	return core.Act{Message: message}, poll.Sleep(ctx, min(a.Settings.Poll.Active, time.Second/2))
}
