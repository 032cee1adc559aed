package kube

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	rollAnnotation    = "interlock/roll"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// rollMark is the value of rollAnnotation.
type rollMark struct {
	observed.RollMark
	// WasPinned is set if somebody else had annotated the node for Cluster Autoscaler, which is not ours to undo.
	WasPinned bool `json:"wasPinned,omitempty"`
}

func rollMarkOf(node *corev1.Node) (mark rollMark) {
	if text, marked := node.Annotations[rollAnnotation]; !marked || json.Unmarshal([]byte(text), &mark) != nil {
		return rollMark{}
	}
	return mark
}

// RollMarks returns the marks of all rolls, by the node's name, as the view has them.
func (c *Cluster) RollMarks() map[string]observed.RollMark {
	marks := map[string]observed.RollMark{}
	for _, object := range c.view.nodes.GetStore().List() {
		node := object.(*corev1.Node)
		if mark := rollMarkOf(node); mark.Roll != "" {
			marks[node.Name] = mark.RollMark
		}
	}
	return marks
}

// SetRollMark makes a node as a mark says. One that asks for nothing is removed. Another roll's mark is left alone.
func (c *Cluster) SetRollMark(ctx context.Context, name string, wanted observed.RollMark) error {
	object, exists, _ := c.view.nodes.GetStore().GetByKey(name) // A store in memory cannot fail.
	if !exists {
		return nil
	}
	key := observed.NodeKey{InstanceID: instanceOf(object.(*corev1.Node)), Hostname: name, Name: name}
	return problem("mark "+name, c.edit(ctx, key, false, func(node *corev1.Node, patch *nodePatch) (bool, error) {
		earlier := rollMarkOf(node)
		if earlier.Roll != "" && (earlier.Roll != wanted.Roll || earlier.Owner != wanted.Owner) {
			return false, nil
		}
		patch.Spec.Unschedulable, patch.Spec.Taints = node.Spec.Unschedulable, node.Spec.Taints
		if wanted.Tainted || earlier.Tainted {
			patch.Spec.Taints = withOutdated(node.Spec.Taints, wanted.Tainted)
		}

		mark := rollMark{RollMark: wanted, WasPinned: earlier.WasPinned}
		switch {
		case wanted.Pinned && !earlier.Pinned:
			mark.WasPinned = node.Annotations[scaleDownDisabled] == "true"
			patch.Metadata.Annotations[scaleDownDisabled] = new("true")
		case !wanted.Pinned && earlier.Pinned && !earlier.WasPinned:
			patch.Metadata.Annotations[scaleDownDisabled] = nil
		}

		text, err := json.Marshal(mark)
		patch.Metadata.Annotations[rollAnnotation] = nil
		if wanted.Tainted || wanted.Pinned {
			patch.Metadata.Annotations[rollAnnotation] = new(string(text))
		}
		return true, err
	}))
}

// withOutdated returns a copy of some taints, with or without that of an outdated node.
func withOutdated(taints []corev1.Taint, outdated bool) []corev1.Taint {
	taints = slices.DeleteFunc(slices.Clone(taints), isOutdated)
	if outdated {
		taints = append(taints, corev1.Taint{Key: outdatedKey, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return taints
}
