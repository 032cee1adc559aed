package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/observed"
)

const outdatedKey = "interlock/outdated"

func isOutdated(taint corev1.Taint) bool { return taint.Key == outdatedKey }

// SetOutdated has the scheduler prefer other nodes to this one, or no longer.
func (c *Cluster) SetOutdated(ctx context.Context, key observed.NodeKey, outdated bool) error {
	return problem("taint "+key.Name, c.edit(ctx, key, false, func(node *corev1.Node, patch *nodePatch) (bool, error) {
		patch.Spec.Unschedulable = node.Spec.Unschedulable
		patch.Spec.Taints = withOutdated(node.Spec.Taints, outdated)
		return slices.ContainsFunc(node.Spec.Taints, isOutdated) != outdated, nil
	}))
}
