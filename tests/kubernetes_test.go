package tests

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// kubeRig is a rig whose worker has a real control plane, which it shares with other rigs.
type kubeRig struct {
	*rig
	*testbed.Cluster
	wire    *wire
	witness *witness
}

// newKubeRig has no worker yet. Each is an installation of its own, so that no sweeper takes another's taints.
func newKubeRig(r *rig, cluster *testbed.Cluster) kubeRig {
	k := kubeRig{r, cluster, r.wireTo(cluster), &witness{rig: r, cluster: cluster}}
	r.settings.Owner, r.settings.Poll.Sweep = r.region, time.Second
	r.Cleanup(k.witness.check)
	return k
}

// withOwnCluster is for a worker that is a process. The caller defers its witness's check.
func (r *rig) withOwnCluster() kubeRig {
	cluster := testbed.Kubernetes(r.T)
	return kubeRig{rig: r, Cluster: cluster, witness: &witness{rig: r, cluster: cluster}}
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	for name, test := range map[string]func(kubeRig){
		"tiers, late pods and volumes":          tiersLatePodsAndVolumes,
		"protected pods halt, and abort undoes": protectedPodsHalt,
		"a deadline deletes protected pods":     aDeadlineDeletesProtectedPods,
		"a node joins after its notice":         aNodeJoinsLate,
		"a terminated instance's pods go":       aTerminatedInstancesPodsGo,
		"cordon only, until uncordoned":         cordonOnly,
		"a launch waits for its node":           aLaunchWaitsForItsNode,
		"the sweeper finds our taints":          theSweeperFindsOurTaints,
		"a stale view uncordons nothing":        aStaleViewUncordonsNothing,
		"a late cordon is fenced off":           aLateCordonIsFencedOff,
		"doctor names each missing verb":        doctorNamesEachMissingVerb,
		"blocked nodes delay no other":          blockedNodesDelayNoOther,
	} {
		t.Run(name, func(t *testing.T) {
			r := newKubeRig(newIdleRig(t), cluster)
			r.settings.Drain.Budget = "100%"
			r.listening()
			test(r)
		})
	}
	t.Run("sweep", func(t *testing.T) { sweepNodeDrain(t, cluster) })
}

// node adds a managed instance with its node, and returns the instance's id.
func (r kubeRig) node(tags sandbox.Tags, edits ...func(*corev1.Node)) string {
	id := r.managed(sandbox.Instance{Tags: tags})
	r.AddNode(r, id, edits...)
	return id
}

func (r kubeRig) pod(id, name string, edits ...func(*corev1.Pod)) string {
	return r.AddPod(r, "node-"+id, name+"-"+id, edits...).Name
}

func annotated(key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations[key] = "true" }
}

func (r kubeRig) closed(id string) bool {
	node := r.Node(r, "node-"+id)
	return node.Spec.Unschedulable && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "interlock/draining" })
}

// staying returns the pods of a node that have not been told to go.
func (r kubeRig) staying(id string) (names []string) {
	for _, pod := range r.Pods(r, "node-"+id) {
		if pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (r kubeRig) awaitEvent(object, reason string) {
	r.Helper()
	r.eventually("the Event "+reason, func() bool {
		events, err := r.Client.CoreV1().Events("").List(r.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + object + ",reason=" + reason})
		require.NoError(r, err)
		return len(events.Items) > 0
	})
}

func (r kubeRig) finish(pod string) {
	_, err := r.Client.CoreV1().Pods("default").Patch(r.Context(), pod, types.MergePatchType, []byte(`{"metadata": {"annotations": null}}`), metav1.PatchOptions{})
	require.NoError(r, err)
}

func (r kubeRig) patchNode(id, patch string, subresources ...string) {
	_, err := r.Client.CoreV1().Nodes().Patch(r.Context(), "node-"+id, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	require.NoError(r, err)
}

func tiersLatePodsAndVolumes(r kubeRig) {
	id := r.node(nil)
	slow := r.pod(id, "slow", annotated(testbed.Linger))
	critical := r.pod(id, "dns", func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" })
	daemon := r.pod(id, "agent", func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" })
	attachments := r.Client.StorageV1().VolumeAttachments()
	_, err := attachments.Create(r.Context(), &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: id},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: "ebs.csi.aws.com", NodeName: "node-" + id, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")}},
	}, metav1.CreateOptions{})
	require.NoError(r, err)

	r.submit(r.drain(id, "terminate"))
	r.awaitMessage(slow + " (terminating)")
	assert.True(r, r.closed(id))
	assert.ElementsMatch(r, []string{critical, daemon}, r.staying(id))

	r.pod(id, "late")
	r.finish(slow)
	assert.Contains(r, r.await(model.Waiting, model.VolumesAttached).Message, "data")
	assert.Equal(r, []string{daemon}, r.staying(id))
	r.requireNoneTerminated()

	require.NoError(r, attachments.Delete(r.Context(), id, metav1.DeleteOptions{}))
	r.control(0, "wait")
	assert.Empty(r, r.cloud.Instances(""))
	r.awaitEvent("node-"+id, "Cordoned")
	r.awaitEvent("node-"+id, "Drained")
}

func protectedPodsHalt(r kubeRig) {
	theirs := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
	id := r.node(nil, func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{theirs} })
	before := r.Node(r, "node-"+id)
	budgeted, busy := r.pod(id, "db"), r.pod(id, "job", annotated("karpenter.sh/do-not-disrupt"))
	r.Protect(r, budgeted)
	status := r.apply(exitHalted, r.drain(id, "terminate").with("drain", "{timeout: 5s}"))
	assert.Equal(r, model.PodsProtected, status.Reason)
	assert.Contains(r, status.Message, budgeted+" (its disruption budget allows no eviction)")
	assert.Contains(r, status.Message, busy+" (it is annotated do-not-disrupt)")
	r.awaitEvent(budgeted, "EvictionRefused")

	r.control(exitFailed, "abort")
	after := r.Node(r, "node-"+id)
	assert.Equal(r, before.Spec, after.Spec)
	assert.Empty(r, after.Labels)
	assert.NotContains(r, after.Annotations, "interlock/drain")
	assert.Len(r, r.staying(id), 2)
	r.requireNoneTerminated()
}

func aDeadlineDeletesProtectedPods(r kubeRig) {
	grace := func(seconds int64) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &seconds }
	}
	id := r.node(nil)
	long, busy, short := r.pod(id, "long", grace(3600)), r.pod(id, "job", grace(600), annotated("karpenter.sh/do-not-disrupt")), r.pod(id, "short", grace(1))
	r.Protect(r, long)
	r.Protect(r, short)
	// The deadline is far enough off for the short grace period, however slow this machine.
	r.warn(5*time.Minute, id)
	r.eventually("the pods that need long to go", func() bool { return len(r.Pods(r, "node-"+id)) == 1 })
	assert.Equal(r, []string{short}, r.staying(id))
	r.awaitEvent(long, "DeletedForDeadline")

	r.cloud.Interrupt(id)
	var losses []string
	for _, resource := range r.awaitDrain(id, model.Failed, model.WorkLost).Resources {
		if resource.Role == "unsaved" {
			losses = append(losses, resource.Detail)
		}
	}
	assert.ElementsMatch(r, []string{
		"pod default/" + long + " was deleted for the deadline, although its disruption budget allows no eviction",
		"pod default/" + busy + " was deleted for the deadline, although it is annotated do-not-disrupt",
		"pod default/" + short + " was still there when the instance went down",
	}, losses)
	assert.True(r, r.hasRow())

	// The record shows what was done and by whom, so under other terms it would not pass.
	assert.ElementsMatch(r, []guarantees.Violation{
		{Guarantee: "Bounded", Detail: "[node-" + id + "] were cordoned at once, with a budget of 0"},
		{Guarantee: "Proven", Detail: long + " was deleted, and not evicted, with no deadline"},
		{Guarantee: "Proven", Detail: busy + " was deleted, and not evicted, with no deadline"},
	}, r.witness.violations(guarantees.Terms{}))
}

func aNodeJoinsLate(r kubeRig) {
	id := r.managed(sandbox.Instance{})
	r.warn(2*time.Minute, id)
	r.awaitDrain(id, model.Steady, model.Drained)
	r.pod(id, "web")
	r.AddNode(r, id)
	r.eventually("it to be emptied", func() bool { return r.closed(id) && len(r.staying(id)) == 0 })
	r.awaitDrain(id, model.Steady, model.Drained)
	r.pod(id, "later")
	r.eventually("a late pod to go", func() bool { return len(r.staying(id)) == 0 })
}

func aTerminatedInstancesPodsGo(r kubeRig) {
	id := r.node(nil)
	pod := r.pod(id, "db", annotated(testbed.Linger))
	r.Protect(r, pod)
	r.cloud.Interrupt(id)
	r.cloud.Enqueue(sandbox.StateChange(r.region, id, "terminated", time.Now()))
	assert.Contains(r, r.awaitDrain(id, model.Failed, model.WorkLost).Message, pod)
	assert.Empty(r, r.staying(id))
}

func cordonOnly(r kubeRig) {
	id := r.node(sandbox.Tags{model.TagRebalance: "cordon"})
	r.pod(id, "web")
	r.cloud.Enqueue(sandbox.Rebalance(r.region, id, time.Now()))
	r.awaitDrain(id, model.Steady, model.Cordoned)
	assert.True(r, r.closed(id))

	r.patchNode(id, `{"spec": {"unschedulable": false}}`)
	assert.Contains(r, r.awaitDrain(id, model.Succeeded, model.InService).Message, "somebody uncordoned")
	assert.Empty(r, r.Node(r, "node-"+id).Spec.Taints)
	assert.Len(r, r.staying(id), 1)
}

func aLaunchWaitsForItsNode(r kubeRig) {
	r.cloud.AddGroup(group, sandbox.Hook{Name: "ready", Launching: true})
	id, bodies := r.cloud.ScaleOut(r.region, sandbox.Instance{Group: group, Tags: sandbox.Tags{"interlock:managed": "", "eks:cluster-name": "prod"}})
	r.cloud.Enqueue(bodies...)
	r.awaitDrain(id, model.Waiting, model.NodeNotReady)
	r.AddNode(r, id, func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse })
	r.awaitMessage("node-" + id + " is not Ready")
	assert.Empty(r, r.cloud.Actions()[0].Result)
	r.patchNode(id, `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`, "status")
	r.awaitHook()
}

func theSweeperFindsOurTaints(r kubeRig) {
	forced, chosen := r.node(nil), r.node(sandbox.Tags{model.TagRebalance: "drain"})
	releaseForced, releaseChosen := r.Protect(r, r.pod(forced, "db")), r.Protect(r, r.pod(chosen, "db"))
	r.cloud.Enqueue(sandbox.Rebalance(r.region, chosen, time.Now()))
	r.awaitDrain(chosen, model.Waiting, model.PodsProtected)
	r.warn(10*time.Minute, forced)
	r.awaitDrain(forced, model.Waiting, model.PodsProtected)
	r.awaitEmptyQueue()
	r.stopWorker()
	for _, shard := range slices.Compact([]int{model.ShardOf(forced), model.ShardOf(chosen)}) {
		r.terminateWorkflow(model.ShardID(r.region, shard))
	}
	releaseForced()
	releaseChosen()
	r.startWorker()

	r.awaitDrain(forced, model.Steady, model.Drained)
	assert.Empty(r, r.staying(forced))
	r.awaitDrain(chosen, model.Halted, model.LeftBehind)
	r.control(exitFailed, "abort")
	assert.False(r, r.closed(chosen))
	assert.Len(r, r.staying(chosen), 1)
}

// An API server that cannot stream a listing may answer a new informer from a cache of any age.
func aStaleViewUncordonsNothing(r kubeRig) {
	id := r.node(nil)
	before := r.Node(r, "node-"+id).ResourceVersion
	r.apply(0, r.drain(id, "keep"))
	r.stopWorker()
	r.wire.on("WATCH nodes", func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if request.URL.Query().Has("sendInitialEvents") {
			return answer(request, http.StatusUnprocessableEntity, "{}"), nil
		}
		return r.wire.fault(sandbox.Stale, patience)(nth, request, server)
	})
	r.wire.on("CACHED nodes", func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		return server.RoundTrip(asOf(before, request))
	})
	asked := r.wire.count("GET nodes")
	r.startWorker()
	r.eventually("the worker to doubt its view", func() bool { return r.wire.count("GET nodes") > asked+10 || !r.closed(id) })
	assert.True(r, r.closed(id))
	assert.Equal(r, model.Steady, r.status().Phase)
}

func aLateCordonIsFencedOff(r kubeRig) {
	id := r.node(nil)
	before := r.Node(r, "node-"+id)
	frozen := r.wire.freeze("PATCH nodes")
	r.submit(r.drain(id, "keep"))
	deliver := receive(r.rig, frozen)
	r.control(exitFailed, "abort")
	code, err := deliver()
	require.NoError(r, err)
	assert.Equal(r, http.StatusConflict, code)
	after := r.Node(r, "node-"+id)
	assert.Equal(r, before.Spec, after.Spec)
	assert.Equal(r, before.Annotations, after.Annotations)
}

// Two hundred warnings come at once, and ten of the nodes are held by a disruption budget.
func blockedNodesDelayNoOther(r kubeRig) {
	const nodes, held = 200, 10
	r.cloud.Tune(func(o *sandbox.Options) { o.PageSize = 1000 })
	ids, app := make([]string, nodes), "held-"+r.region
	for i := range ids {
		ids[i] = r.node(nil)
		r.pod(ids[i], "web", func(pod *corev1.Pod) { pod.Labels["app"] = map[bool]string{true: app, false: "free"}[i < held] })
	}
	r.Protect(r, app)
	r.warn(10*time.Minute, ids...)
	for _, id := range ids[held:] {
		r.eventually(fmt.Sprint(id, " to be empty"), func() bool { return len(r.Pods(r, "node-"+id)) == 0 })
	}
	for _, id := range ids[:held] {
		r.awaitDrain(id, model.Waiting, model.PodsProtected)
	}
	for i, id := range ids {
		assert.True(r, r.closed(id))
		assert.Equal(r, i < held, len(r.staying(id)) == 1)
	}
}

func TestAClusterThatCannotBeReachedIsNotEmpty(t *testing.T) {
	r := newIdleRig(t)
	r.kubernetes = &rest.Config{Host: "https://127.0.0.1:" + testbed.FreePort(t)}
	r.listening().cloud.AddGroup(group, sandbox.Hook{Name: "drain"})
	id := r.managed(sandbox.Instance{Group: group})
	r.host(id)
	r.cloud.Enqueue(r.scaleIn(id)...)
	r.eventually("ECS to go on regardless", func() bool { return r.cloud.Tasks(id)[0].Last == "STOPPED" })
	r.awaitDrain(id, model.Waiting, model.KubernetesUnavailable)
	r.afterMore("DescribeInstances")
	assert.Empty(t, r.cloud.Actions()[0].Result)
	assert.Regexp(t, `fail +Kubernetes`, r.run(exitFailed, "doctor").stdout)
}
