package drain

import (
	"time"

	"github.com/interlock-ops/interlock/internal/observed"
)

// joinTime is how long after its launch an instance may still be on its way into a cluster or a load balancer.
const joinTime = 15 * time.Minute

// PlacementOf says where an instance belongs, as far as that can be told without reading its fleet.
func PlacementOf(in Instance, seen Observed, cluster Cluster, now time.Time) Placement {
	instance := *seen.Instance
	placement := Placement{
		Type: instance.Type, Zone: instance.Zone, VPCID: instance.VPCID, Windows: instance.Windows,
		Address: instance.Address, Hostname: instance.Hostname, Joining: Joining(seen.State(), now),
		ClusterNames: ClusterNames(instance), WorkerHasCluster: cluster.Present,
	}
	for key, value := range instance.Tags {
		_, namesCluster := clusterNameIn(key, value)
		if namesCluster || key == "karpenter.sh/nodepool" {
			placement.NodeTag = max(placement.NodeTag, key)
		} else if key == "AmazonECSManaged" {
			placement.ECSTag = key
		}
	}

	ordered, byFleet := in.Causes.Latest(CauseFleet)
	switch {
	case byFleet:
		placement.Pool = ordered.Fleet.ID
	case seen.MayBeInFleet():
		placement.Pool, placement.Partial = in.Placement.Pool, true
	case instance.Tags[observed.TagGroup] != "":
		placement.Pool = PoolOfGroup + instance.Tags[observed.TagGroup]
	}
	return placement
}

// InFleet completes a partial placement. An instant fleet replaces nothing, and so is no pool.
func (p Placement) InFleet(fleet observed.Fleet) Placement {
	p.Partial = false
	if fleet.Type != "instant" {
		p.Pool = fleet.ID
	}
	return p
}

// Joining reports whether an instance may still be on its way into a cluster or a load balancer.
func Joining(state observed.InstanceState, now time.Time) bool {
	return now.Sub(state.Launched) < joinTime
}
