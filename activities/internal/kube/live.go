package kube

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/interlock-ops/interlock/internal/observed"
)

// Read is View for a proof: it asks the API server, by reads that began at since or later.
func (c *Cluster) Read(ctx context.Context, key observed.NodeKey, since time.Time) (*observed.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	node, err := c.readNode(ctx, key, since)
	if node == nil {
		return nil, err
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", node.Name)
	pods, err := c.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onNode.String()})
	if err := listed("list the pods of "+node.Name, pods, err); err != nil {
		return nil, err
	}
	if node.Deleted && len(pods.Items) == 0 {
		return nil, nil
	}
	c.addPods(node, pointers(pods.Items))
	return node, nil
}

// readNode takes the view's word only for where to look first. With no node, it returns a deleted one that may have pods.
func (c *Cluster) readNode(ctx context.Context, key observed.NodeKey, since time.Time) (*observed.Node, error) {
	if hint := c.Node(key); hint != nil {
		node, err := got(c.client.CoreV1().Nodes().Get(ctx, hint.Name, metav1.GetOptions{}))
		switch {
		case err == nil && belongsTo(node, key):
			return nodeOf(node), nil
		case err != nil && !apierrors.IsNotFound(err):
			return nil, problem("get the node "+hint.Name, err)
		}
	}
	nodes, _, err := c.liveNodes.Since(ctx, since)
	if err != nil {
		return nil, err
	}
	if node := newest(nodes, key); node != nil {
		return nodeOf(node), nil
	}
	if key.Name != "" && !slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Name == key.Name }) {
		return &observed.Node{Name: key.Name, Deleted: true}, nil
	}
	return c.deletedNode(key), nil
}

func (c *Cluster) listNodes(ctx context.Context) ([]*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	list, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err := listed("list nodes", list, err); err != nil {
		return nil, err
	}
	for i := range list.Items {
		_, _ = slim(&list.Items[i]) // It works in place, and cannot fail.
	}
	return pointers(list.Items), nil
}

func pointers[T any](items []T) []*T {
	each := make([]*T, len(items))
	for i := range items {
		each[i] = &items[i]
	}
	return each
}
