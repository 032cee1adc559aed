package drain

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// inventory is what a worker has learnt ahead of time, so that a warning
// needs no read before its cordon. It may be stale, so it proves nothing.
type inventory struct {
	mu        sync.Mutex
	instances map[string]observed.Instance
	fleets    []observed.Fleet
	// nodes are the instances that have been asked for because a node names them.
	nodes map[string]bool
	// clusterNames are those in the tags of nodes' instances. None is forgotten.
	clusterNames []string
}

// learnInstances lists the instances of the queue's region that may be ours, and their fleets.
func (a *Activities) learnInstances(ctx context.Context) error {
	var keys []string
	for _, tag := range a.Settings.Interruptions.ManagedTags {
		key, _, _ := strings.Cut(tag, "=")
		keys = append(keys, key)
	}
	region := a.Account.Region(a.Home)
	instances, err := region.TaggedOrInFleets(ctx, keys)
	if err != nil {
		return err
	}
	a.inventory.replace(instances)

	for _, instance := range instances {
		if (drain.Observed{Instance: &instance}).MayBeInFleet() {
			fleets, _, err := region.Fleets(ctx, a.Recently())
			if err == nil {
				a.inventory.setFleets(fleets)
			}
			return err
		}
	}
	return nil
}

// learnNewNodes reads the instances of the nodes that are new. With none, it makes no call.
func (a *Activities) learnNewNodes(ctx context.Context) error {
	if a.Cluster == nil {
		return nil
	}
	return a.learnNodes(ctx, a.Home)
}

func (a *Activities) learnNodes(ctx context.Context, region string) error {
	nodes := a.Cluster.InstanceIDs()
	fresh := a.inventory.newNodes(nodes)
	instances, err := a.Account.Region(region).Instances(ctx, fresh)
	if err == nil && region == a.Home {
		a.inventory.addNodes(nodes, instances)
	} else if err == nil {
		a.inventory.addClusterNames(instances)
	}
	return err
}

// cluster returns what the worker knows of its Kubernetes cluster, without the node of any instance.
func (a *Activities) cluster() drain.Cluster {
	a.inventory.mu.Lock()
	defer a.inventory.mu.Unlock()
	return drain.Cluster{Present: a.Cluster != nil, OptedOut: a.Settings.Kubernetes.Context == config.None, Names: a.inventory.clusterNames}
}

// ClusterName is the name in the tags of the cluster's nodes, or "" if the worker has seen none. It makes no call.
func (a *Activities) ClusterName() string { return core.Some(a.cluster().Names) }

// namedCluster is cluster for a decision that depends on its names, which it reads if none is known.
func (a *Activities) namedCluster(ctx context.Context, region string) (drain.Cluster, error) {
	if cluster := a.cluster(); !cluster.Present || len(cluster.Names) > 0 {
		return cluster, nil
	}
	if err := a.Cluster.AwaitNodes(ctx); err != nil {
		return drain.Cluster{}, err
	}
	err := a.learnNodes(ctx, region)
	return a.cluster(), err
}

// warned returns what is known of an instance whose warning has yet to run out. It reports false if EC2 has to be asked.
func (v *inventory) warned(in drain.Instance, now time.Time) (drain.Observed, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	instance, known := v.instances[in.ID]
	inTime := in.Causes.Any(func(c drain.Cause) bool { return c.IsWarning() && now.Before(c.Deadline) })
	if !known || !inTime || !instance.Up() {
		return drain.Observed{}, false
	}
	return drain.Observed{Instance: &instance, Fleet: fleetWithID(v.fleets, instance.FleetID)}, true
}

// refresh takes newer reads of the instances that it has.
func (v *inventory) refresh(instances map[string]observed.Instance) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, instance := range instances {
		if known, has := v.instances[id]; has {
			v.instances[id] = later(known, instance)
		}
	}
}

func (v *inventory) replace(listing map[string]observed.Instance) {
	// The caller goes on reading its own map, without the lock.
	listed := maps.Clone(listing)
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, known := range v.instances {
		if instance, has := listed[id]; has {
			listed[id] = later(known, instance)
		} else if v.nodes[id] && drain.Joining(observed.InstanceState{Launched: known.Launched}, time.Now()) {
			listed[id] = known // The listing may be older than the node.
		}
	}
	v.instances = listed
}

// later prefers a fresh read, unless it lags behind what is known.
func later(known, read observed.Instance) observed.Instance {
	if (drain.Observed{Instance: &known}).State().After(drain.Observed{Instance: &read}.State()) {
		return known
	}
	return read
}

func (v *inventory) setFleets(fleets []observed.Fleet) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.fleets = fleets
}

func (v *inventory) newNodes(ids []string) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return v.nodes[id] })
}

// addNodes notes that all the cluster's nodes have been asked for, and takes the instances of the new ones.
func (v *inventory) addNodes(all []string, instances map[string]observed.Instance) {
	v.addClusterNames(instances)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.nodes = make(map[string]bool, len(all))
	for _, id := range all {
		v.nodes[id] = true
	}
	if v.instances == nil {
		v.instances = map[string]observed.Instance{}
	}
	maps.Copy(v.instances, instances)
}

func (v *inventory) addClusterNames(nodes map[string]observed.Instance) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, instance := range nodes {
		for _, name := range drain.ClusterNames(instance) {
			if !slices.Contains(v.clusterNames, name) {
				v.clusterNames = append(slices.Clip(v.clusterNames), name)
			}
		}
	}
}
