package roll

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
)

// MarkNodes gives nodes a roll's taint and annotations, or takes them away.
func (a *Activities) MarkNodes(ctx context.Context, request roll.MarkRequest) (core.Act, error) {
	const nodesAtOnce = 16
	if a.Cluster == nil {
		return core.Act{}, core.Pendingf(core.ClusterNotVisible, "this worker has no cluster in which to mark nodes").Err()
	}
	if err := a.Cluster.AwaitNodes(ctx); err != nil {
		return core.Act{}, err
	}
	before := a.Cluster.RollMarks()
	for name, mark := range before {
		if request.LiftAll && mark.Roll == request.Roll && mark.Owner == a.Settings.Owner {
			request.Nodes = append(request.Nodes, roll.NodeMark{Name: name})
		}
	}

	var group errgroup.Group
	group.SetLimit(nodesAtOnce)
	for _, node := range request.Nodes {
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			return a.Cluster.SetRollMark(ctx, node.Name, observed.RollMark{Roll: request.Roll, Owner: a.Settings.Owner, Tainted: node.Tainted, Pinned: node.Pinned})
		})
	}
	if err := group.Wait(); err != nil {
		return core.Act{}, err
	}
	return core.Act{Message: describeTaints(before, request.Nodes)}, a.awaitView(ctx, request.Nodes)
}

func describeTaints(before map[string]observed.RollMark, nodes []roll.NodeMark) string {
	tainted, lifted := 0, 0
	for _, node := range nodes {
		switch was := before[node.Name].Tainted; {
		case node.Tainted && !was:
			tainted++
		case was && !node.Tainted:
			lifted++
		}
	}
	switch {
	case tainted > 0:
		return "tainted " + core.Count(tainted, "node") + " PreferNoSchedule, so that each pod moves once"
	case lifted > 1:
		return "lifted the taint from " + core.Count(lifted, "node")
	}
	return "" // Each node loses it in its turn, which is no news.
}

// awaitView gives the worker's view a moment to catch up, since the next observation reads that.
func (a *Activities) awaitView(ctx context.Context, nodes []roll.NodeMark) error {
	const pause, longest = 20 * time.Millisecond, time.Second
	for began := time.Now(); time.Since(began) < longest; {
		marks := a.Cluster.RollMarks()
		lags := func(node roll.NodeMark) bool {
			return marks[node.Name].Tainted != node.Tainted || marks[node.Name].Pinned != node.Pinned
		}
		if !slices.ContainsFunc(nodes, lags) {
			break
		}
		if err := poll.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}
