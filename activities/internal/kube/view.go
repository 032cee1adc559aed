package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// view is the cluster as informers have it. It may be stale, so it proves nothing.
type view struct {
	nodes, pods, attachments, volumes cache.SharedIndexInformer
}

// The indexes. Nodes are by host under their aliases, and the others under their node's name.
const (
	byHost       = "host"
	byController = "controller"
	byRole       = "role"
)

func indexBy[T any](keys func(*T) []string) cache.IndexFunc {
	return func(object any) ([]string, error) { return keys(object.(*T)), nil }
}

// indexed returns the informer's own objects, which must not be changed.
func indexed[T any](informer cache.SharedIndexInformer, index string, keys ...string) (found []*T) {
	for _, key := range keys {
		objects, _ := informer.GetIndexer().ByIndex(index, key) // It fails only for an index that is not there.
		for _, object := range objects {
			found = append(found, object.(*T))
		}
	}
	return found
}

func (v *view) init(client kubernetes.Interface, podGone func(*corev1.Pod)) error {
	v.nodes = coreinformers.NewNodeInformer(client, 0, cache.Indexers{byHost: indexBy(aliasesOf)})
	v.pods = cache.NewSharedIndexInformer(slimPods(client), &corev1.Pod{}, 0, cache.Indexers{
		byHost:       indexBy(func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} }),
		byController: indexBy(controllerUIDs),
		byRole:       indexBy(rolesOf),
	})
	v.attachments = storageinformers.NewVolumeAttachmentInformer(client, 0, cache.Indexers{
		byHost: indexBy(func(a *storagev1.VolumeAttachment) []string { return []string{a.Spec.NodeName} }),
	})
	v.volumes = coreinformers.NewPersistentVolumeInformer(client, 0, cache.Indexers{byHost: indexBy(pinnedTo)})
	_, err := v.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		if pod, ok := object.(*corev1.Pod); ok {
			podGone(pod)
		}
	}})
	return errors.Join(err, v.nodes.SetTransform(slim), v.pods.SetTransform(slim), v.volumes.SetTransform(slim))
}

// slimPods lists pods in pages, and slims each page before it asks for the next. An informer's own listing
// may be of any age, and the API server sends such a one whole, which takes several times the memory of the view.
func slimPods(client kubernetes.Interface) cache.ListerWatcher {
	const pageSize = 500
	pods := client.CoreV1().Pods(metav1.NamespaceAll)
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := pods.List(ctx, metav1.ListOptions{Limit: pageSize, Continue: options.Continue})
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			_, _ = slim(&page.Items[i]) // It works in place, and cannot fail.
		}
		return page, nil
	}
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: pods.Watch}, client)
}

func (v *view) informers() []cache.SharedIndexInformer {
	return []cache.SharedIndexInformer{v.nodes, v.pods, v.attachments, v.volumes}
}

// slim drops most of what a drain never reads, since every pod of the cluster is kept.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		o.ManagedFields, o.Status = nil, corev1.NodeStatus{
			Conditions: o.Status.Conditions, Addresses: o.Status.Addresses, NodeInfo: corev1.NodeSystemInfo{BootID: o.Status.NodeInfo.BootID},
		}
	case *corev1.Pod:
		if !hasWorkerLabel(o) {
			o.Labels = nil
		}
		o.Annotations = only(o.Annotations, corev1.MirrorPodAnnotationKey, doNotDisrupt, safeToEvict, lockKey)
		o.ManagedFields, o.Spec.Affinity, o.Spec.TopologySpreadConstraints = nil, nil, nil
		o.Spec.Containers, o.Spec.InitContainers, o.Spec.EphemeralContainers = nil, nil, nil
		volumes := slices.DeleteFunc(o.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim == nil && v.Ephemeral == nil && v.EmptyDir == nil
		})
		o.Spec.Volumes = append([]corev1.Volume(nil), volumes...) // A copy lets the longer array go.
		ready := slices.DeleteFunc(o.Status.Conditions, func(c corev1.PodCondition) bool { return !isReadyCondition(c) })
		o.Status = corev1.PodStatus{Phase: o.Status.Phase, StartTime: o.Status.StartTime, PodIP: o.Status.PodIP, Conditions: slices.Clone(ready)}
	case *corev1.PersistentVolume:
		o.ManagedFields, o.Annotations = nil, nil
	}
	return object, nil
}

// only returns the annotations with some keys. It is nil if there are none.
func only(annotations map[string]string, keys ...string) (kept map[string]string) {
	for _, key := range keys {
		value, has := annotations[key]
		if !has {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[key] = value
	}
	return kept
}

// AwaitNodes returns once the view has the nodes. Each part of the view is awaited
// only by what needs it, so that one which cannot be read delays no cordon.
func (c *Cluster) AwaitNodes(ctx context.Context) error {
	return await(ctx, c.view.nodes, "nodes", c.client.CoreV1().Nodes().List)
}

// AwaitPods returns once it has their pods too.
func (c *Cluster) AwaitPods(ctx context.Context) error {
	if err := c.AwaitNodes(ctx); err != nil {
		return err
	}
	return await(ctx, c.view.pods, "pods", c.client.CoreV1().Pods(metav1.NamespaceAll).List)
}

// await makes the smallest listing of what an informer lacks, since only that says why.
func await[List any](ctx context.Context, informer cache.SharedIndexInformer, what string, list func(context.Context, metav1.ListOptions) (List, error)) error {
	const timeout = 5 * time.Second
	if informer.HasSynced() {
		return nil
	}
	probe, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := list(probe, metav1.ListOptions{Limit: 1}); err != nil {
		return problem("list "+what, err)
	}
	for began := time.Now(); !informer.HasSynced(); {
		if time.Since(began) > timeout {
			return problem("watch "+what, errors.New("they have not all arrived"))
		}
		if err := poll.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) viewedNode(key observed.NodeKey) *corev1.Node {
	return newest(indexed[corev1.Node](c.view.nodes, byHost, append(namesOf(key), key.Address)...), key)
}

// Node returns an instance's node as the view has it, without what runs on it, or nil.
func (c *Cluster) Node(key observed.NodeKey) *observed.Node { return nodeOf(c.viewedNode(key)) }

// View is Node with its pods. It also finds a node that has been deleted, while pods are bound to it.
func (c *Cluster) View(key observed.NodeKey) *observed.Node {
	node := cmp.Or(c.Node(key), c.deletedNode(key))
	if node != nil {
		c.addPods(node, indexed[corev1.Pod](c.view.pods, byHost, node.Name))
	}
	return node
}

// deletedNode looks for pods under the names that an instance's node may have had, and no other node has now.
func (c *Cluster) deletedNode(key observed.NodeKey) *observed.Node {
	for _, name := range append(namesOf(key), key.Name) {
		_, taken, _ := c.view.nodes.GetStore().GetByKey(name) // A store in memory cannot fail.
		if name != "" && !taken && len(indexed[corev1.Pod](c.view.pods, byHost, name)) > 0 {
			return &observed.Node{Name: name, Deleted: true}
		}
	}
	return nil
}

func (c *Cluster) addPods(node *observed.Node, pods []*corev1.Pod) {
	for _, pod := range pods {
		converted := podOf(pod)
		converted.Refusal = c.evictions.refusal(pod.UID)
		node.Pods = append(node.Pods, converted)
	}
	slices.SortFunc(node.Pods, func(a, b observed.Pod) int { return cmp.Compare(a.String(), b.String()) })
	node.Workers = c.workers()
}

// Size counts the nodes.
func (c *Cluster) Size() int { return len(c.view.nodes.GetStore().ListKeys()) }

// InstanceIDs lists the instances that the nodes name.
func (c *Cluster) InstanceIDs() (ids []string) {
	for _, object := range c.view.nodes.GetStore().List() {
		if id := instanceOf(object.(*corev1.Node)); config.IsInstanceID(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Marks returns those of the nodes that some Interlock has closed, by the node's name.
// A kubelet can annotate its own node, so a mark need not be about the instance that it is on.
func (c *Cluster) Marks() map[string]observed.NodeMark {
	marks := map[string]observed.NodeMark{}
	for _, object := range c.view.nodes.GetStore().List() {
		node := object.(*corev1.Node)
		if mark := markOf(node); mark != nil {
			marks[node.Name] = *mark
		}
	}
	return marks
}
