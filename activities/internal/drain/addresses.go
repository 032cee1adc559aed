package drain

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
)

// addresses matches a batch's instances to the targets that are registered by IP. It reads nothing if there are none.
type addresses struct {
	*Activities
	batch drain.Batch
	since time.Time

	readOnce  sync.Once
	instances map[string]observed.Instance
	err       error
}

// targetsOf returns the targets that it has found even if it fails to find the rest.
func (a *addresses) targetsOf(ctx context.Context, in drain.Instance, listed map[string][]observed.Registration) ([]observed.Registration, error) {
	if !hasAddresses(listed) || in.State.Down() {
		return listed[in.ID], nil
	}
	instance, err := a.instance(ctx, in)
	if err != nil {
		return listed[in.ID], err
	}
	var node *observed.Node
	if a.Cluster != nil {
		node = a.Cluster.View(in.NodeKey())
	}
	targets := drain.TargetsOf(in, instance, node, listed)

	// An address that is not its own may be a pod's or a task's, although no step has found its cluster yet.
	inDoubt := func(t observed.Registration) bool {
		return t.Address != "" && !t.Delegated && !instance.OwnsAddress(t.Address)
	}
	if !slices.ContainsFunc(targets, inDoubt) {
		return targets, nil
	}
	found, err := a.searchHosts(ctx, a.batch.Region, []string{in.ID}, a.since).of(in.ID)
	if err == nil && a.Cluster != nil {
		err = a.Cluster.AwaitPods(ctx)
		node = a.Cluster.View(in.NodeKey())
	}
	if err != nil {
		return slices.DeleteFunc(targets, inDoubt), err
	}
	if found.Host != nil {
		in.Served.ECSCluster = found.Host.Cluster
	}
	return drain.TargetsOf(in, instance, node, listed), nil
}

func hasAddresses(listed map[string][]observed.Registration) bool {
	for id := range listed {
		if !config.IsInstanceID(id) {
			return true
		}
	}
	return false
}

func (a *addresses) instance(ctx context.Context, in drain.Instance) (observed.Instance, error) {
	// The end of a warned instance rests on no proof of ours, unless it has another cause too.
	if known, warned := a.inventory.warned(in, time.Now()); warned && in.Causes.All(drain.Cause.IsWarning) {
		return *known.Instance, nil
	}
	a.readOnce.Do(func() {
		defer panics.Recover(&a.err)
		a.instances, a.err = a.Account.Region(a.batch.Region).InstancesSince(ctx, a.batch.IDs(), a.since)
	})
	instance, listed := a.instances[in.ID]
	if a.err == nil && !listed {
		return instance, drain.Departed(in.ID, drain.Observed{}).Verdict.Err()
	}
	return instance, a.err
}
