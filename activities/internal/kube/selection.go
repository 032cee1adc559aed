package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ListedNode is what says which instance a node is, and whether it takes pods.
type ListedNode struct {
	Name, ProviderID string
	Unschedulable    bool
}

// SelectNodes asks the API server for the nodes that match a label selector. An empty one matches all.
func (c *Cluster) SelectNodes(ctx context.Context, selector string) ([]ListedNode, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err := listed("list nodes", list, err); err != nil {
		return nil, err
	}
	nodes := make([]ListedNode, len(list.Items))
	for i, node := range list.Items {
		nodes[i] = ListedNode{Name: node.Name, ProviderID: node.Spec.ProviderID, Unschedulable: node.Spec.Unschedulable}
	}
	return nodes, nil
}
