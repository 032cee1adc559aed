package kube

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/interlock-ops/interlock/internal/model"
)

// Read is View for a proof: it asks the API server, by reads that began at since or later.
func (c *Cluster) Read(ctx context.Context, instanceID string, since time.Time) (*model.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	node, err := c.readNode(ctx, instanceID, since)
	if node == nil {
		return nil, err
	}
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String()})
	if err := listed("list the pods of "+node.Name, pods, err); err != nil {
		return nil, err
	}
	attachments, _, err := c.liveAttachments.Since(ctx, since)
	if err != nil {
		return nil, err
	}
	return node, c.fill(ctx, node, pointers(pods.Items), attachments)
}

// readNode takes the view's word only for where to look first.
func (c *Cluster) readNode(ctx context.Context, instanceID string, since time.Time) (*model.Node, error) {
	if hint := c.Node(instanceID); hint != nil {
		node, err := got(c.client.CoreV1().Nodes().Get(ctx, hint.Name, metav1.GetOptions{}))
		switch {
		case err == nil && instanceOf(node) == instanceID:
			return nodeOf(node), nil
		case err != nil && !apierrors.IsNotFound(err):
			return nil, problem("get the node "+hint.Name, err)
		}
	}
	nodes, _, err := c.liveNodes.Since(ctx, since)
	return nodeOf(newest(nodes, instanceID)), err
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

func (c *Cluster) listAttachments(ctx context.Context) ([]*storagev1.VolumeAttachment, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	list, err := c.client.StorageV1().VolumeAttachments().List(ctx, metav1.ListOptions{})
	if err := listed("list volume attachments", list, err); err != nil {
		return nil, err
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

// fill gives a node its pods, and the volumes that will detach once they have left.
func (c *Cluster) fill(ctx context.Context, node *model.Node, pods []*corev1.Pod, attachments []*storagev1.VolumeAttachment) error {
	for _, pod := range pods {
		converted := podOf(pod)
		converted.Refusal = c.evictions.refusal(pod.UID)
		node.Pods = append(node.Pods, converted)
	}
	slices.SortFunc(node.Pods, func(a, b model.Pod) int { return cmp.Compare(a.String(), b.String()) })
	for _, attachment := range attachments {
		if volume := attachment.Spec.Source.PersistentVolumeName; attachment.Spec.NodeName == node.Name && volume != nil {
			node.Volumes = append(node.Volumes, *volume)
		}
	}
	slices.Sort(node.Volumes)
	if len(node.Volumes) == 0 || slices.ContainsFunc(node.Pods, func(pod model.Pod) bool { return !pod.Stays }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, pod := range node.Pods {
		for _, name := range pod.Claims {
			claim, err := got(c.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{}))
			if err != nil && !apierrors.IsNotFound(err) {
				return problem("get the claim "+pod.Namespace+"/"+name, err)
			}
			node.Volumes = slices.DeleteFunc(node.Volumes, func(volume string) bool { return err == nil && volume == claim.Spec.VolumeName })
		}
	}
	return nil
}
