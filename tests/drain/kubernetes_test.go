package drain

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

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// withOwnCluster is for a worker that is a process. The caller defers its witness's check.
func withOwnCluster(r *rig.Rig) rig.KubeRig {
	cluster := testbed.Kubernetes(r.T)
	return rig.KubeRig{Rig: r, Cluster: cluster, Witness: &rig.Witness{Rig: r, Cluster: cluster}}
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	for name, test := range map[string]func(rig.KubeRig){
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
		"a pause stops the evictions":           aPauseStopsTheEvictions,
		"blocked nodes delay no other":          blockedNodesDelayNoOther,
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewKubeRig(rig.NewIdle(t), cluster)
			r.Settings.Drain.Budget = "100%"
			r.Listening()
			test(r)
		})
	}
	t.Run("sweep", func(t *testing.T) { sweepNodeDrain(t, cluster) })
}

func annotated(key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations[key] = "true" }
}

func awaitEvent(r rig.KubeRig, object, reason string) {
	r.Helper()
	r.Eventually("the Event "+reason, func() bool {
		events, err := r.Client.CoreV1().Events("").List(r.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + object + ",reason=" + reason})
		require.NoError(r, err)
		return len(events.Items) > 0
	})
}

func finish(r rig.KubeRig, pod string) {
	_, err := r.Client.CoreV1().Pods("default").Patch(r.Context(), pod, types.MergePatchType, []byte(`{"metadata": {"annotations": null}}`), metav1.PatchOptions{})
	require.NoError(r, err)
}

func tiersLatePodsAndVolumes(r rig.KubeRig) {
	id := r.NewNode(nil)
	slow := r.NewPod(id, "slow", annotated(testbed.Linger))
	critical := r.NewPod(id, "dns", func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" })
	daemon := r.NewPod(id, "agent", func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" })
	attachments := r.Client.StorageV1().VolumeAttachments()
	_, err := attachments.Create(r.Context(), &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: id},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: "ebs.csi.aws.com", NodeName: "node-" + id, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")}},
	}, metav1.CreateOptions{})
	require.NoError(r, err)

	r.Submit(r.Drain(id, "terminate"))
	r.AwaitMessage(slow + " (terminating)")
	assert.True(r, r.Cordoned(id))
	assert.ElementsMatch(r, []string{critical, daemon}, r.Staying(id))

	r.NewPod(id, "late")
	finish(r, slow)
	assert.Contains(r, r.Await(core.Waiting, core.VolumesAttached).Message, "data")
	assert.Equal(r, []string{daemon}, r.Staying(id))
	r.RequireNoneTerminated()

	require.NoError(r, attachments.Delete(r.Context(), id, metav1.DeleteOptions{}))
	r.Control(0, "wait")
	assert.Empty(r, r.Cloud.Instances(""))
	awaitEvent(r, "node-"+id, "Cordoned")
	awaitEvent(r, "node-"+id, "Drained")
}

func protectedPodsHalt(r rig.KubeRig) {
	theirs := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
	id := r.NewNode(nil, func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{theirs} })
	before := r.Node(r, "node-"+id)
	budgeted, busy := r.NewPod(id, "db"), r.NewPod(id, "job", annotated("karpenter.sh/do-not-disrupt"))
	r.Protect(r, budgeted)
	status := r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{timeout: 5s}"))
	assert.Equal(r, core.PodsProtected, status.Reason)
	assert.Contains(r, status.Message, budgeted+" (its disruption budget "+r.BudgetOf(r, budgeted)+" allows no eviction)")
	assert.Contains(r, status.Message, busy+" (it is annotated do-not-disrupt)")
	awaitEvent(r, budgeted, "EvictionRefused")

	r.Control(rig.ExitFailed, "abort")
	after := r.Node(r, "node-"+id)
	assert.Equal(r, before.Spec, after.Spec)
	assert.Empty(r, after.Labels)
	assert.NotContains(r, after.Annotations, "interlock/drain")
	assert.Len(r, r.Staying(id), 2)
	r.RequireNoneTerminated()
}

func aDeadlineDeletesProtectedPods(r rig.KubeRig) {
	grace := func(seconds int64) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &seconds }
	}
	id := r.NewNode(nil)
	long, busy, short := r.NewPod(id, "long", grace(3600)), r.NewPod(id, "job", grace(600), annotated("karpenter.sh/do-not-disrupt")), r.NewPod(id, "short", grace(1))
	r.Protect(r, long)
	r.Protect(r, short)
	// The deadline is far enough off for the short grace period, however slow this machine.
	r.Warn(5*time.Minute, id)
	r.Eventually("the pods that need long to go", func() bool { return len(r.Pods(r, "node-"+id)) == 1 })
	assert.Equal(r, []string{short}, r.Staying(id))
	awaitEvent(r, long, "DeletedForDeadline")

	r.Cloud.Interrupt(id)
	var losses []string
	for _, resource := range r.AwaitDrain(id, core.Failed, core.WorkLost).Resources {
		if resource.Role == "unsaved" {
			losses = append(losses, resource.Detail)
		}
	}
	assert.ElementsMatch(r, []string{
		"pod default/" + long + " was deleted for the deadline, although its disruption budget " + r.BudgetOf(r, long) + " allows no eviction",
		"pod default/" + busy + " was deleted for the deadline, although it is annotated do-not-disrupt",
		"pod default/" + short + " was still there when the instance went down",
	}, losses)
	assert.True(r, r.HasRow())

	// The record shows what was done and by whom, so under other terms it would not pass.
	assert.ElementsMatch(r, []guarantees.Violation{
		{Guarantee: "Bounded", Detail: "[node-" + id + "] were cordoned at once, with a budget of 0"},
		{Guarantee: "Proven", Detail: long + " was deleted, and not evicted, with no deadline"},
		{Guarantee: "Proven", Detail: busy + " was deleted, and not evicted, with no deadline"},
	}, r.Witness.Violations(guarantees.Terms{}))
}

func aNodeJoinsLate(r rig.KubeRig) {
	id := r.Managed(sandbox.Instance{})
	r.Warn(2*time.Minute, id)
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.NewPod(id, "web")
	r.AddNode(r, id)
	r.Eventually("it to be emptied", func() bool { return r.Cordoned(id) && len(r.Staying(id)) == 0 })
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.NewPod(id, "later")
	r.Eventually("a late pod to go", func() bool { return len(r.Staying(id)) == 0 })
}

func aTerminatedInstancesPodsGo(r rig.KubeRig) {
	id := r.NewNode(nil)
	pod := r.NewPod(id, "db", annotated(testbed.Linger))
	r.Protect(r, pod)
	r.Cloud.Interrupt(id)
	r.Cloud.Enqueue(sandbox.StateChange(r.Region, id, "terminated", time.Now()))
	assert.Contains(r, r.AwaitDrain(id, core.Failed, core.WorkLost).Message, pod)
	assert.Empty(r, r.Staying(id))
}

func cordonOnly(r rig.KubeRig) {
	id := r.NewNode(sandbox.Tags{observed.TagRebalance: "cordon"})
	r.NewPod(id, "web")
	r.Cloud.Enqueue(sandbox.Rebalance(r.Region, id, time.Now()))
	r.AwaitDrain(id, core.Steady, core.Cordoned)
	assert.True(r, r.Cordoned(id))

	r.PatchNode(id, `{"spec": {"unschedulable": false}}`)
	assert.Contains(r, r.AwaitDrain(id, core.Succeeded, core.InService).Message, "somebody uncordoned")
	assert.Empty(r, r.Node(r, "node-"+id).Spec.Taints)
	assert.Len(r, r.Staying(id), 1)
}

func aLaunchWaitsForItsNode(r rig.KubeRig) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "ready", Launching: true})
	id, bodies := r.Cloud.ScaleOut(r.Region, sandbox.Instance{Group: rig.Group, Tags: sandbox.Tags{"interlock:managed": "", "eks:cluster-name": "prod"}})
	r.Cloud.Enqueue(bodies...)
	r.AwaitDrain(id, core.Waiting, core.NodeNotReady)
	r.AddNode(r, id, func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse })
	r.AwaitMessage("node-" + id + " is not Ready")
	assert.Empty(r, r.Cloud.Actions()[0].Result)
	r.PatchNode(id, `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`, "status")
	r.AwaitHook()
}

func theSweeperFindsOurTaints(r rig.KubeRig) {
	forced, chosen := r.NewNode(nil), r.NewNode(sandbox.Tags{observed.TagRebalance: "drain"})
	releaseForced, releaseChosen := r.Protect(r, r.NewPod(forced, "db")), r.Protect(r, r.NewPod(chosen, "db"))
	r.Cloud.Enqueue(sandbox.Rebalance(r.Region, chosen, time.Now()))
	r.AwaitDrain(chosen, core.Waiting, core.PodsProtected)
	r.Warn(10*time.Minute, forced)
	r.AwaitDrain(forced, core.Waiting, core.PodsProtected)
	r.AwaitEmptyQueue()
	r.StopWorker()
	for _, shard := range slices.Compact([]int{drain.ShardOf(forced), drain.ShardOf(chosen)}) {
		r.TerminateWorkflow(drain.ShardID(r.Region, shard))
	}
	releaseForced()
	releaseChosen()
	r.StartWorker()

	r.AwaitDrain(forced, core.Steady, core.Drained)
	assert.Empty(r, r.Staying(forced))
	r.AwaitDrain(chosen, core.Halted, core.LeftBehind)
	r.Control(rig.ExitFailed, "abort")
	assert.False(r, r.Cordoned(chosen))
	assert.Len(r, r.Staying(chosen), 1)
}

// An API server that cannot stream a listing may answer a new informer from a cache of any age.
func aStaleViewUncordonsNothing(r rig.KubeRig) {
	id := r.NewNode(nil)
	before := r.Node(r, "node-"+id).ResourceVersion
	r.Apply(0, r.Drain(id, "keep"))
	r.StopWorker()
	r.Wire.On("WATCH nodes", func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if request.URL.Query().Has("sendInitialEvents") {
			return rig.Answer(request, http.StatusUnprocessableEntity, "{}"), nil
		}
		return r.Wire.Fault(sandbox.Stale, rig.Timeout)(nth, request, server)
	})
	r.Wire.On("CACHED nodes", func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		return server.RoundTrip(rig.AsOf(before, request))
	})
	asked := r.Wire.Count("GET nodes")
	r.StartWorker()
	r.Eventually("the worker to doubt its view", func() bool { return r.Wire.Count("GET nodes") > asked+10 || !r.Cordoned(id) })
	assert.True(r, r.Cordoned(id))
	assert.Equal(r, core.Steady, r.Status().Phase)
}

func aLateCordonIsFencedOff(r rig.KubeRig) {
	id := r.NewNode(nil)
	before := r.Node(r, "node-"+id)
	frozen := r.Wire.Freeze("PATCH nodes")
	r.Submit(r.Drain(id, "keep"))
	deliver := rig.Receive(r.Rig, frozen)
	r.Control(rig.ExitFailed, "abort")
	code, err := deliver()
	require.NoError(r, err)
	assert.Equal(r, http.StatusConflict, code)
	after := r.Node(r, "node-"+id)
	assert.Equal(r, before.Spec, after.Spec)
	assert.Equal(r, before.Annotations, after.Annotations)
}

// Two hundred warnings come at once, and ten of the nodes are held by a disruption budget.
func blockedNodesDelayNoOther(r rig.KubeRig) {
	const nodes, held = 200, 10
	r.Cloud.Tune(func(o *sandbox.Options) { o.PageSize = 1000 })
	ids, app := make([]string, nodes), "held-"+r.Region
	for i := range ids {
		ids[i] = r.NewNode(nil)
		r.NewPod(ids[i], "web", func(pod *corev1.Pod) { pod.Labels["app"] = map[bool]string{true: app, false: "free"}[i < held] })
	}
	r.Protect(r, app)
	r.Warn(10*time.Minute, ids...)
	for _, id := range ids[held:] {
		r.Eventually(fmt.Sprint(id, " to be empty"), func() bool { return len(r.Pods(r, "node-"+id)) == 0 })
	}
	for _, id := range ids[:held] {
		r.AwaitDrain(id, core.Waiting, core.PodsProtected)
	}
	for i, id := range ids {
		assert.True(r, r.Cordoned(id))
		assert.Equal(r, i < held, len(r.Staying(id)) == 1)
	}
}

func TestAClusterThatCannotBeReachedIsNotEmpty(t *testing.T) {
	r := rig.NewIdle(t)
	r.Kubernetes = &rest.Config{Host: "https://127.0.0.1:" + testbed.FreePort(t)}
	r.Listening().Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(id)
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	r.Eventually("ECS to go on regardless", func() bool { return r.Cloud.Tasks(id)[0].Last == "STOPPED" })
	r.AwaitDrain(id, core.Waiting, core.KubernetesUnavailable)
	r.AfterMore("DescribeInstances")
	assert.Empty(t, r.Cloud.Actions()[0].Result)
	assert.Regexp(t, `fail +Kubernetes`, r.Interlock(rig.ExitFailed, "doctor").Stdout)
}
