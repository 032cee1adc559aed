package tests

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// setRig is a rig with a namespace of its own on a real control plane, for a StatefulSet
// named broker. A message is a file on a claim, and a good drain moves it to the inbox.
type setRig struct {
	*rig
	node      *testbed.Node
	namespace string
	wire      *wire
	witness   *witness
	// inbox is also where a drain looks for a file named hold-POD, and waits while it is there.
	inbox string
}

// newSetRig has no worker yet. When the test ends, no deleted claim may have held the only copy of a message.
func newSetRig(r *rig, node *testbed.Node) setRig {
	s := setRig{rig: r, node: node, namespace: node.Namespace(r.T), wire: r.wireTo(node.Cluster), inbox: r.TempDir()}
	r.id, r.settings.Owner = "scaledown/"+s.namespace+"/broker", r.region
	s.witness = &witness{rig: r, cluster: node.Cluster, namespace: s.namespace}
	r.Cleanup(s.witness.check)
	r.Cleanup(func() {
		for _, volume := range node.Destroyed(s.namespace) {
			for _, message := range messagesIn(r.T, volume.Folder) {
				assert.FileExists(r, filepath.Join(s.inbox, message), "%s was deleted with a message on it", volume.Claim)
			}
		}
	})
	return s
}

const setTemplate = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: broker}
spec:
  replicas: 0
  serviceName: broker
  selector: {matchLabels: {app: broker}}
  template:
    metadata: {labels: {app: broker}}
    spec:
      containers: [{name: broker, image: broker, volumeMounts: [{name: data, mountPath: /mnt/data}]}]
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: Service
metadata: {name: broker}
spec: {clusterIP: None, selector: {app: broker}, ports: [{port: 61616}]}
`

// brokers creates the set, with each pair's first text replaced by its second, and gives each broker 100 messages.
func (r setRig) brokers(replicas int, pairs ...string) {
	r.Helper()
	r.node.Apply(r, r.namespace, strings.NewReplacer(append(pairs, "replicas: 0", fmt.Sprint("replicas: ", replicas))...).Replace(setTemplate))
	r.awaitReady(replicas)
	pods, err := r.node.Client.CoreV1().Pods(r.namespace).List(r.Context(), metav1.ListOptions{LabelSelector: "app=broker"})
	require.NoError(r, err)
	for _, pod := range pods.Items {
		r.write("data-"+pod.Name, 100)
	}
}

func (r setRig) awaitReady(replicas int) {
	r.Helper()
	r.eventually(fmt.Sprint(replicas, " ready replicas"), func() bool {
		set, err := r.node.Client.AppsV1().StatefulSets(r.namespace).Get(r.Context(), "broker", metav1.GetOptions{})
		require.NoError(r, err)
		return int(set.Status.ReadyReplicas) == replicas && int(set.Status.Replicas) == replicas
	})
}

func (r setRig) write(claim string, messages int) {
	r.Helper()
	folder := r.node.Folder(r, r.namespace, claim)
	for range messages {
		file, err := os.CreateTemp(folder, "message-"+claim+"-")
		require.NoError(r, err)
		require.NoError(r, file.Close())
	}
}

func messagesIn(t *testing.T, folder string) []string {
	names, err := fs.Glob(os.DirFS(folder), "message-*")
	require.NoError(t, err)
	return names
}

func (r setRig) messages(claim string) int {
	return len(messagesIn(r.T, r.node.Folder(r, r.namespace, claim)))
}

func (r setRig) moved() int { return len(messagesIn(r.T, r.inbox)) }

// The scripts of pods. The first is the incident's.
const (
	swallowingDrain = `echo "ERROR: no endpoint found" >&2; exit 0`
	goodDrain       = `while [ -e "$INBOX/hold-$HOSTNAME" ]; do sleep 0.1; done; find /mnt/data -type f -exec mv -t "$INBOX" {} +`
	goodVerify      = `n=$(find /mnt/data -type f | wc -l); echo "$n left"; [ "$n" -eq 0 ]`
)

// podRunning is a pod spec, in JSON. It mounts nothing itself.
func (r setRig) podRunning(script string) string {
	return fmt.Sprintf(`{"containers": [{"name": "main", "image": "tools", "command": ["sh", "-c", %q], "env": [{"name": "INBOX", "value": %q}]}]}`, script, r.inbox)
}

// to is a spec that deletes claims after a good drain and verify. With a negative count it leaves the replicas alone.
func (r setRig) to(replicas int) spec {
	s := spec{
		"kind": "ScaleDown", "namespace": r.namespace, "statefulSet": "broker", "receivers": "{service: broker}",
		"drainPod": r.podRunning(goodDrain), "verifyPod": r.podRunning(goodVerify), "volumes": "delete", "attempts": "1",
	}
	if replicas >= 0 {
		s["replicas"] = fmt.Sprint(replicas)
	}
	return s
}

// asking tells the witness what a spec allows.
func (r setRig) asking(s spec) spec {
	r.witness.asked(s["volumes"], s["verifyPod"] != "")
	return s
}

func (r setRig) apply(exit int, s spec) model.Status {
	r.Helper()
	return r.rig.apply(exit, r.asking(s))
}

func (r setRig) submit(s spec) {
	r.Helper()
	r.rig.submit(r.asking(s))
}

// holdDrain keeps a good drain of one pod from starting its work.
func (r setRig) holdDrain(pod string) (release func()) {
	path := filepath.Join(r.inbox, "hold-"+pod)
	require.NoError(r, os.WriteFile(path, nil, 0o600))
	return func() { require.NoError(r, os.Remove(path)) }
}

// kubectl is the field manager of `kubectl scale`.
const kubectl = "kubectl"

func (r setRig) scale(manager string, replicas int32) {
	r.Helper()
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: "broker"}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	_, err := r.node.Client.AppsV1().StatefulSets(r.namespace).UpdateScale(r.Context(), "broker", scale, metav1.UpdateOptions{FieldManager: manager})
	require.NoError(r, err)
}

func (r setRig) replicas() int {
	scale, err := r.node.Client.AppsV1().StatefulSets(r.namespace).GetScale(r.Context(), "broker", metav1.GetOptions{})
	require.NoError(r, err)
	return int(scale.Spec.Replicas)
}

func (r setRig) patchSet(patch string) {
	r.Helper()
	_, err := r.node.Client.AppsV1().StatefulSets(r.namespace).Patch(r.Context(), "broker", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(r, err)
}

func (r setRig) annotatePod(pod, key, value string) {
	r.Helper()
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, key, value)
	_, err := r.node.Client.CoreV1().Pods(r.namespace).Patch(r.Context(), pod, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(r, err)
}

// pod returns nil if there is none of that name.
func (r setRig) pod(name string) *corev1.Pod {
	pod, err := r.node.Client.CoreV1().Pods(r.namespace).Get(r.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(r, err)
	return pod
}

func (r setRig) deletePod(name string) {
	require.NoError(r, r.node.Client.CoreV1().Pods(r.namespace).Delete(r.Context(), name, metav1.DeleteOptions{}))
}

func (r setRig) awaitDrainOf(name string) {
	r.Helper()
	r.eventually("the drain of "+name, func() bool {
		pod := r.pod(name)
		return pod != nil && pod.Labels["interlock/lock"] == "drain" && pod.Status.Phase == corev1.PodRunning
	})
}

// locks returns the lock pods that have run, such as "drain broker-2".
func (r setRig) locks() (ran []string) {
	for _, pod := range r.node.Runs(r.namespace) {
		if role := pod.Labels["interlock/lock"]; role != "" {
			ran = append(ran, role+" "+pod.Name)
		}
	}
	return ran
}

func (r setRig) destroyed() (claims []string) {
	for _, volume := range r.node.Destroyed(r.namespace) {
		claims = append(claims, volume.Claim)
	}
	return claims
}

// afterMoreLooks waits until the worker has looked again, to show that it saw and did nothing.
func (r setRig) afterMoreLooks() {
	const call, more = "GET endpointslices", 5
	before := r.wire.count(call)
	r.eventually("more looks", func() bool { return r.wire.count(call) >= before+more })
}

// events returns the Events about the set, as "Type Reason".
func (r setRig) events() (told []string) {
	events, err := r.node.Client.CoreV1().Events(r.namespace).List(r.Context(), metav1.ListOptions{FieldSelector: "involvedObject.kind=StatefulSet,source=interlock"})
	require.NoError(r, err)
	for _, event := range events.Items {
		told = append(told, event.Type+" "+event.Reason)
	}
	return told
}

func (r setRig) makeUnready(pod string) {
	r.annotatePod(pod, testbed.Unready, `"true"`)
	r.eventually(pod+" not to be Ready", func() bool {
		return slices.ContainsFunc(r.pod(pod).Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
		})
	})
}
