package kube

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/observed"
)

// nodePatch is a JSON merge patch, in which null removes.
type nodePatch struct {
	Metadata struct {
		// Taints are replaced as a whole, so the patch must fail if they have changed.
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
		Labels          map[string]*string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool           `json:"unschedulable"`
		Taints        []corev1.Taint `json:"taints"`
	} `json:"spec"`
}

// Close cordons and taints a node, and keeps load balancer controllers from registering it again.
func (c *Cluster) Close(ctx context.Context, key observed.NodeKey, mark observed.NodeMark) error {
	c.ExpectCordons()
	defer c.ExpectCordons()
	return problem("cordon "+key.Name, c.edit(ctx, key, true, func(node *corev1.Node, patch *nodePatch) (bool, error) {
		_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
		mark.WasCordoned, mark.WasExcluded = node.Spec.Unschedulable, excluded
		if earlier := markOf(node); earlier != nil {
			mark.Since, mark.WasCordoned, mark.WasExcluded = earlier.Since, earlier.WasCordoned && node.Spec.Unschedulable, earlier.WasExcluded
		}
		text, err := json.Marshal(mark)
		patch.Metadata.Annotations[markAnnotation] = new(string(text))
		if !excluded {
			patch.Metadata.Labels[corev1.LabelNodeExcludeBalancers] = new("interlock")
		}
		patch.Spec.Unschedulable, patch.Spec.Taints = true, append(patch.Spec.Taints, corev1.Taint{Key: taintKey, Effect: corev1.TaintEffectNoSchedule})
		return true, err
	}))
}

// Open undoes what Close did, and nothing that somebody else had. It reports whether there was anything to undo.
func (c *Cluster) Open(ctx context.Context, key observed.NodeKey) (opened bool, err error) {
	err = c.edit(ctx, key, false, func(node *corev1.Node, patch *nodePatch) (bool, error) {
		mark := markOf(node)
		patch.Metadata.Annotations[markAnnotation] = nil
		patch.Spec.Unschedulable = node.Spec.Unschedulable && (mark == nil || mark.WasCordoned)
		if mark != nil && !mark.WasExcluded {
			patch.Metadata.Labels[corev1.LabelNodeExcludeBalancers] = nil
		}
		opened = mark != nil || slices.ContainsFunc(node.Spec.Taints, ourTaint)
		return opened || metav1.HasAnnotation(node.ObjectMeta, markAnnotation), nil
	})
	return opened, problem("uncordon "+key.Name, err)
}

// VoidLateClose changes a node, so that a Close that is still on its way fails. Open removes what it writes.
func (c *Cluster) VoidLateClose(ctx context.Context, key observed.NodeKey) error {
	return problem("uncordon "+key.Name, c.edit(ctx, key, false, func(node *corev1.Node, patch *nodePatch) (bool, error) {
		patch.Metadata.Annotations[markAnnotation] = new("")
		patch.Spec.Unschedulable, patch.Spec.Taints = node.Spec.Unschedulable, node.Spec.Taints
		return !metav1.HasAnnotation(node.ObjectMeta, markAnnotation), nil
	}))
}

// edit patches the node that a key names, unless it has gone. The patch starts with the
// node's taints, less ours. If the view may be tried first, that usually saves a read.
func (c *Cluster) edit(ctx context.Context, key observed.NodeKey, tryView bool, change func(*corev1.Node, *nodePatch) (needed bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	nodes := c.client.CoreV1().Nodes()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		node := c.viewedNode(key)
		if node == nil || !tryView {
			// Names are used again, by other instances.
			if node, err = got(nodes.Get(ctx, key.Name, metav1.GetOptions{})); err != nil || !belongsTo(node, key) {
				return err
			}
		}
		tryView = false
		var patch nodePatch
		patch.Metadata.ResourceVersion, patch.Metadata.Annotations, patch.Metadata.Labels = node.ResourceVersion, map[string]*string{}, map[string]*string{}
		patch.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), ourTaint)
		if needed, err := change(node, &patch); err != nil || !needed {
			return err
		}
		body, err := json.Marshal(patch)
		if err == nil {
			_, err = nodes.Patch(ctx, node.Name, types.MergePatchType, body, metav1.PatchOptions{})
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

const (
	// hush is how long after the last cordon other calls go ahead.
	hush = 250 * time.Millisecond
	// mostYielded is how long cordons can hold back an eviction.
	mostYielded = 10 * time.Second
)

// ExpectCordons has other calls give way for a moment. In a storm, a pod evicted
// early could land on a node that is about to go too and not yet cordoned.
func (c *Cluster) ExpectCordons() { c.cordoned.Store(time.Now().UnixNano()) }

// Yield waits for a pause in the cordons, but no longer than mostYielded after a time.
func (c *Cluster) Yield(ctx context.Context, asked time.Time) error {
	for {
		wait := min(time.Until(time.Unix(0, c.cordoned.Load()).Add(hush)), time.Until(asked.Add(mostYielded)))
		if wait <= 0 {
			return ctx.Err()
		}
		if err := poll.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
