package kube

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/model"
)

// view is the cluster as informers have it. It may be stale, so it proves nothing.
type view struct {
	// Nodes are indexed by instance id, and the others by node name.
	nodes, pods, attachments cache.SharedIndexInformer
}

const index = "host"

func indexBy[T any](key func(*T) string) cache.Indexers {
	return cache.Indexers{index: func(object any) ([]string, error) { return []string{key(object.(*T))}, nil }}
}

// indexed returns the informer's own objects, which must not be changed.
func indexed[T any](informer cache.SharedIndexInformer, key string) []*T {
	objects, _ := informer.GetIndexer().ByIndex(index, key) // It fails only for an index that is not there.
	found := make([]*T, len(objects))
	for i, object := range objects {
		found[i] = object.(*T)
	}
	return found
}

func (v *view) init(client kubernetes.Interface, podGone func(*corev1.Pod)) error {
	v.nodes = coreinformers.NewNodeInformer(client, 0, indexBy(instanceOf))
	v.pods = coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0, indexBy(func(pod *corev1.Pod) string { return pod.Spec.NodeName }))
	v.attachments = storageinformers.NewVolumeAttachmentInformer(client, 0, indexBy(func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName }))
	_, err := v.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		if pod, ok := object.(*corev1.Pod); ok {
			podGone(pod)
		}
	}})
	return errors.Join(err, v.nodes.SetTransform(slim), v.pods.SetTransform(slim))
}

func (v *view) informers() []cache.SharedIndexInformer {
	return []cache.SharedIndexInformer{v.nodes, v.pods, v.attachments}
}

// slim drops most of what a drain never reads, since every pod of the cluster is kept.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		o.ManagedFields, o.Status = nil, corev1.NodeStatus{Conditions: o.Status.Conditions}
	case *corev1.Pod:
		o.ManagedFields, o.Labels, o.Spec.Affinity = nil, nil, nil
		o.Spec.Containers, o.Spec.InitContainers, o.Spec.EphemeralContainers = nil, nil, nil
		o.Spec.Volumes = slices.DeleteFunc(o.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil && v.Ephemeral == nil })
		o.Status = corev1.PodStatus{Phase: o.Status.Phase, StartTime: o.Status.StartTime}
	}
	return object, nil
}

// Await returns once the view has been filled. It says why if it cannot be.
func (c *Cluster) Await(ctx context.Context) error {
	const patience = 5 * time.Second
	if c.viewable() {
		return nil
	}
	if err := c.probe(ctx); err != nil {
		return err
	}
	for began := time.Now(); !c.viewable(); {
		if time.Since(began) > patience {
			return problem("watch the cluster", errors.New("its nodes and pods have not all arrived"))
		}
		if err := poll.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// viewable reports whether the view has been filled. Until then, it says nothing.
func (c *Cluster) viewable() bool {
	return !slices.ContainsFunc(c.view.informers(), func(informer cache.SharedIndexInformer) bool { return !informer.HasSynced() })
}

// Node returns an instance's node as the view has it, without what runs on it, or nil.
func (c *Cluster) Node(instanceID string) *model.Node {
	return nodeOf(newest(indexed[corev1.Node](c.view.nodes, instanceID), instanceID))
}

// View is Node, with its pods and volumes.
func (c *Cluster) View(ctx context.Context, instanceID string) (*model.Node, error) {
	node := c.Node(instanceID)
	if node == nil {
		return nil, nil
	}
	return node, c.fill(ctx, node, indexed[corev1.Pod](c.view.pods, node.Name), indexed[storagev1.VolumeAttachment](c.view.attachments, node.Name))
}

// Size counts the nodes.
func (c *Cluster) Size() int { return len(c.view.nodes.GetStore().ListKeys()) }

// Marks returns those of the nodes that some Interlock has closed.
func (c *Cluster) Marks() (marks []model.NodeMark) {
	for _, object := range c.view.nodes.GetStore().List() {
		// A kubelet can annotate its own node, so a mark speaks for no other instance.
		if node := object.(*corev1.Node); markOf(node) != nil && markOf(node).InstanceID == instanceOf(node) {
			marks = append(marks, *markOf(node))
		}
	}
	return marks
}
