package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// nodeBudgetTests are about when the next node may be drained.
var nodeBudgetTests = map[string]func(rig.NodeRig){
	"an image that never joins stops at one": aBadImageStopsAtOneNode,
	"a good image replaces all ten":          aGoodImageReplacesAllNodes,
	"three groups share the cluster's":       threeGroupsShareABudget,
	"a node that joins while it waits":       aNodeThatJoinsWhileItWaitsNeedsASlot,
	"an aborted node that is not Ready":      anAbortedNodeHoldsItsPlace,
	"a ReplicaSet has to recover":            func(r rig.NodeRig) { aWorkloadHoldsThePlace(r, "ReplicaSet") },
	"a StatefulSet has to recover":           func(r rig.NodeRig) { aWorkloadHoldsThePlace(r, "StatefulSet") },
	"a crashing pod holds nothing":           aCrashingPodHoldsNoPlace,
	"a deleted controller holds nothing":     aDeletedControllerHoldsNoPlace,
}

// nodeGroup adds an Auto Scaling group of nodes, each with a pod. It replaces them with instances of NewImage.
func nodeGroup(r rig.NodeRig, name string, size int) (ids []string) {
	for range size {
		id := r.Managed(sandbox.Instance{Group: name, Image: rig.OldImage})
		r.AddNode(r, id)
		r.NewPod(id, "web")
		ids = append(ids, id)
	}
	r.Cloud.KeepGroup(sandbox.Group{Name: name, Desired: size, Template: sandbox.Instance{Image: rig.NewImage}})
	return ids
}

func stillUp(r rig.NodeRig, ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !r.Cloud.Instance(id).Up() })
}

func terminateNodes(r rig.NodeRig, ids []string) {
	for _, id := range ids {
		r.Submit(r.Drain(id, "terminate"))
	}
}

// awaitReplaced lets new instances join until some old ones have all gone. The witness sees to it that they went one at a time.
func awaitReplaced(r rig.NodeRig, ids []string) {
	r.Helper()
	r.Eventually("the old nodes to go", func() bool {
		r.JoinReplacements()
		return len(stillUp(r, ids)) == 0
	})
}

// awaitQueuedBehind waits until a drain says whose place it waits for, and fails if it goes on instead.
func awaitQueuedBehind(r rig.NodeRig, holder, waiter string) {
	r.Helper()
	r.Eventually(waiter+" to wait for "+holder, func() bool {
		status := r.DrainStatus(waiter)
		nodeUntouched(r, waiter)(status)
		return status.Phase == core.Waiting && status.Reason == core.BudgetFull && strings.Contains(status.Message, holder)
	})
}

// assertHoldsPlace waits until a drain is recovering, and shows that another waits for it.
func assertHoldsPlace(r rig.NodeRig, holder, waiter string) {
	r.Helper()
	r.Eventually(holder+" to be recovering", func() bool {
		status := r.DrainStatus(holder)
		nodeUntouched(r, waiter)(status)
		return status.Phase == core.Waiting && status.Reason == core.Recovering
	})
	awaitQueuedBehind(r, holder, waiter)
	awaitNodeSweeps(r, 2)
	nodeUntouched(r, waiter)(core.Status{})
}

func aBadImageStopsAtOneNode(r rig.NodeRig) {
	ids := nodeGroup(r, rig.Group, 10)
	r.HaltSoon()
	r.StartWorker()

	terminateNodes(r, ids)
	r.Eventually("the first node to go", func() bool { return len(stillUp(r, ids)) < len(ids) })
	first := slices.IndexFunc(ids, func(id string) bool { return !r.Cloud.Instance(id).Up() })
	gone, rest := ids[first], slices.Delete(slices.Clone(ids), first, first+1)
	for _, id := range rest {
		halted := reach(r, id, core.Halted, core.BudgetFull, nodeUntouched(r, rest...))
		assert.Contains(r, halted.Message, gone)
	}
	halted := r.AwaitDrain(gone, core.Halted, core.Recovering)
	assert.Contains(r, halted.Halt.Proofs, core.ProofRecovered)
}

func aGoodImageReplacesAllNodes(r rig.NodeRig) {
	ids := nodeGroup(r, rig.Group, 10)
	r.StartWorker()

	terminateNodes(r, ids)
	awaitReplaced(r, ids)
	for _, id := range ids {
		r.Eventually(id+" to be done", func() bool {
			r.JoinReplacements()
			return r.DrainStatus(id).Phase == core.Succeeded
		})
		assert.NotContains(r, r.History(), "Halted")
	}
}

func threeGroupsShareABudget(r rig.NodeRig) {
	ids := slices.Concat(nodeGroup(r, "zone-a", 1), nodeGroup(r, "zone-b", 1), nodeGroup(r, "zone-c", 1))
	release := r.Protect(r, "web-"+ids[0])
	r.StartWorker()
	terminateNodes(r, ids[:1])
	reach(r, ids[0], core.Waiting, core.PodsProtected)

	terminateNodes(r, ids[1:])
	for _, id := range ids[1:] {
		awaitQueuedBehind(r, ids[0], id)
	}
	release()
	awaitReplaced(r, ids)
}

func aNodeThatJoinsWhileItWaitsNeedsASlot(r rig.NodeRig) {
	node, members := r.NewNode(nil), r.TargetsInOneGroup(2)
	first, joiner := members[0], members[1]
	r.StartWorker()
	r.Apply(0, r.Drain(node, "keep"))
	r.Apply(0, r.Drain(first, "keep"))
	r.Submit(r.Drain(joiner, "keep"))
	reach(r, joiner, core.Waiting, core.BudgetFull)

	r.AddNode(r, joiner)
	r.Interlock(0, "abort", r.DrainIDOf(first))
	awaitQueuedBehind(r, node, joiner)
	untouched(r.Rig, joiner)()

	r.Interlock(0, "abort", r.DrainIDOf(node))
	reach(r, joiner, core.Steady, core.Drained)
	assert.True(r, r.Cordoned(joiner))
}

func anAbortedNodeHoldsItsPlace(r rig.NodeRig) {
	ids := nodeGroup(r, rig.Group, 2)
	rebooted, next := ids[0], ids[1]
	r.StartWorker()
	r.Apply(0, r.Drain(rebooted, "keep"))
	r.SetNodeReady(rebooted, corev1.ConditionUnknown)
	r.Submit(r.Drain(next, "keep"))
	awaitQueuedBehind(r, rebooted, next)

	r.About(rebooted)
	r.Interlock(0, "abort", r.ID)
	assertHoldsPlace(r, rebooted, next)
	assert.False(r, r.Cordoned(rebooted))

	r.SetNodeReady(rebooted, corev1.ConditionTrue)
	reach(r, next, core.Steady, core.Drained)
}

// nodeWorkload is a ReplicaSet or a StatefulSet of two pods, whose controller the test stands in for.
type nodeWorkload struct {
	rig.NodeRig
	kind, name string
	uid        types.UID
}

func addWorkload(r rig.NodeRig, kind string, ready int) nodeWorkload {
	r.Helper()
	w := nodeWorkload{NodeRig: r, kind: kind, name: "app-" + r.Region}
	meta := metav1.ObjectMeta{Name: w.name}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.name}}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "never-pulled"}}},
	}
	var created metav1.Object
	var err error
	if kind == "ReplicaSet" {
		set := &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2)), Selector: selector, Template: template}}
		created, err = r.Client.AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(r.Context(), set, metav1.CreateOptions{})
	} else {
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2)), Selector: selector, Template: template}}
		created, err = r.Client.AppsV1().StatefulSets(metav1.NamespaceDefault).Create(r.Context(), set, metav1.CreateOptions{})
	}
	require.NoError(r, err)
	w.uid = created.GetUID()
	w.setReady(ready)
	return w
}

func (w nodeWorkload) resource() string {
	return map[string]string{"ReplicaSet": "replicasets", "StatefulSet": "statefulsets"}[w.kind]
}

func (w nodeWorkload) setReady(ready int) {
	w.Helper()
	status := fmt.Sprintf(`{"status": {"observedGeneration": 1, "replicas": 2, "readyReplicas": %d, "availableReplicas": %[1]d}}`, ready)
	patch := w.Client.AppsV1().RESTClient().Patch(types.MergePatchType).Body([]byte(status))
	patch.Namespace(metav1.NamespaceDefault).Resource(w.resource()).Name(w.name).SubResource("status")
	require.NoError(w, patch.Do(w.Context()).Error())
}

// owns makes a pod one of the workload's.
func (w nodeWorkload) owns(pod *corev1.Pod) {
	pod.Labels["app"] = w.name
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: w.kind, Name: w.name, UID: w.uid, Controller: new(true)}}
}

// loseAPod terminates a node that has one of a workload's two pods, and asks for the next node's end too.
func loseAPod(r rig.NodeRig, kind string) (w nodeWorkload, gone, next, spare string) {
	gone, next, spare = r.NewNode(nil), r.NewNode(nil), r.NewNode(nil)
	w = addWorkload(r, kind, 2)
	evicted := r.NewPod(gone, "app", w.owns, annotated(testbed.Linger))
	r.NewPod(spare, "app", w.owns)
	r.StartWorker()

	r.Submit(r.Drain(gone, "terminate"))
	awaitEvicted(r.KubeRig, gone, evicted)
	w.setReady(1)
	finish(r.KubeRig, evicted)
	awaitNodeTerminated(r, gone)
	r.Submit(r.Drain(next, "terminate"))
	return w, gone, next, spare
}

func aWorkloadHoldsThePlace(r rig.NodeRig, kind string) {
	w, gone, next, spare := loseAPod(r, kind)
	assertHoldsPlace(r, gone, next)
	assert.Contains(r, r.DrainStatus(gone).Message, w.name)
	assert.Positive(r, r.Wire.Count("GET "+w.resource()))

	r.NewPod(spare, "successor", w.owns)
	w.setReady(2)
	awaitNodeTerminated(r, next)
}

func aDeletedControllerHoldsNoPlace(r rig.NodeRig) {
	w, gone, next, _ := loseAPod(r, "ReplicaSet")
	assertHoldsPlace(r, gone, next)

	require.NoError(r, r.Client.AppsV1().ReplicaSets(metav1.NamespaceDefault).Delete(r.Context(), w.name, metav1.DeleteOptions{}))
	awaitNodeTerminated(r, next)
}

func aCrashingPodHoldsNoPlace(r rig.NodeRig) {
	first, next, spare := r.NewNode(nil), r.NewNode(nil), r.NewNode(nil)
	w := addWorkload(r, "ReplicaSet", 1)
	r.NewPod(first, "app", w.owns, func(pod *corev1.Pod) { pod.Status.Conditions[0].Status = corev1.ConditionFalse })
	r.NewPod(spare, "app", w.owns)
	r.StartWorker()

	r.Apply(0, r.Drain(first, "terminate"))
	r.Apply(0, r.Drain(next, "terminate"))
	assert.Empty(r, stillUp(r, []string{first, next}))
}
