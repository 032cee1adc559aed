package roll

import (
	"context"
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// pick finds the instances of a node selector or an ECS cluster.
func (s *survey) pick(ctx context.Context) (err error) {
	switch {
	case s.spec.NodeSelector != "":
		err = s.pickNodes(ctx)
	case s.spec.ECSCluster != "":
		err = s.pickHosts(ctx)
	}
	if err != nil {
		return err
	}
	return s.readInstances(ctx, slices.Sorted(maps.Keys(s.picked)))
}

func (s *survey) refuse(reason core.Reason, remedy, format string, args ...any) {
	s.world.Refusal = new(core.Blockedf(reason, format, args...).WithRemedy(remedy))
}

// mayBeEmpty reports whether a selection with no instances is no sign of a mistake in the spec.
func (s *survey) mayBeEmpty() bool { return s.spec.Watch || !s.record.Pass.Began.IsZero() }

func (s *survey) pickNodes(ctx context.Context) error {
	if s.Cluster == nil {
		s.refuse(core.NoCluster, "Give the worker a kubeconfig, or use `autoScalingGroups`.", "the worker has no Kubernetes cluster in which to select nodes")
		return nil
	}
	if err := s.Cluster.AwaitNodes(ctx); err != nil {
		return err
	}
	nodes, err := s.Cluster.SelectNodes(ctx, s.spec.NodeSelector)
	if err != nil {
		return err
	}
	if len(nodes) == 0 && !s.mayBeEmpty() {
		s.refuse(core.NothingSelected, "Check `nodeSelector`.", "no node matches the selector %q", s.spec.NodeSelector)
	}
	for _, listed := range nodes {
		found, verdict := drain.InstanceOfNode(listed.Name, listed.ProviderID)
		if verdict.State != core.Met {
			s.refuse(core.Unsupported, "Leave it out of `nodeSelector`, or use `autoScalingGroups`.", "the node %s does not name an EC2 instance in its providerID", listed.Name)
			continue
		}
		node := s.Cluster.Node(observed.NodeKey{InstanceID: found.InstanceID})
		s.picked[found.InstanceID] = node == nil || node.Ready
	}
	return nil
}

func (s *survey) pickHosts(ctx context.Context) error {
	const remedy = "Check `ecsCluster` and `region`."
	name := s.spec.ECSCluster
	hosts, err := s.region.Cluster(name).AllHosts(ctx, s.since)
	switch {
	case cloud.IsClusterMissing(err):
		s.refuse(core.NothingSelected, remedy, "there is no ECS cluster %s in %s", name, s.spec.Region)
		return nil
	case err != nil:
		return err
	case len(s.Settings.ECS.Clusters) > 0 && !slices.Contains(s.Settings.ECS.Clusters, name):
		s.refuse(core.NotAllowed, "Add it to `ecs.clusters`.", "the worker's settings keep its drains out of the ECS cluster %s", name)
	case len(hosts) == 0 && !s.mayBeEmpty():
		s.refuse(core.NothingSelected, remedy, "the ECS cluster %s has no container instance", name)
	}
	for id, host := range hosts {
		if !config.IsInstanceID(id) {
			s.refuse(core.Unsupported, "Use `autoScalingGroups`.", "the ECS cluster %s has the host %s, which is not in EC2", name, id)
			continue
		}
		s.picked[id] = host.Connected
	}
	return nil
}
