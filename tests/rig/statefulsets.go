package rig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/testbed"
)

// SetRig is a rig with a namespace of its own on a real control plane, for a StatefulSet
// named broker. A message is a file on a claim, and a good drain moves it to the inbox.
type SetRig struct {
	*Rig
	Kubelet   *testbed.Node
	Namespace string
	Wire      *Wire
	Witness   *Witness
	// Inbox is also where a drain looks for a file named hold-POD, and waits while it is there.
	Inbox string
}

// NewSetRig has no worker yet. When the test ends, no deleted claim may have held the only copy of a message.
func NewSetRig(r *Rig, node *testbed.Node) SetRig {
	s := SetRig{Rig: r, Kubelet: node, Namespace: node.Namespace(r.T), Wire: r.WireTo(node.Cluster), Inbox: r.TempDir()}
	r.ID, r.Settings.Owner = "scaledown/"+s.Namespace+"/broker", r.Region
	s.Witness = &Witness{Rig: r, Cluster: node.Cluster, Namespace: s.Namespace}
	r.Cleanup(s.Witness.Check)
	r.Cleanup(func() {
		for _, volume := range node.Destroyed(s.Namespace) {
			for _, message := range MessagesIn(r.T, volume.Folder) {
				assert.FileExists(r, filepath.Join(s.Inbox, message), "%s was deleted with a message on it", volume.Claim)
			}
		}
	})
	return s
}

// SetTemplate is the manifest of the brokers' StatefulSet.
const SetTemplate = `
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

// Brokers creates the set, with each pair's first text replaced by its second, and gives each broker 100 messages.
func (r SetRig) Brokers(replicas int, pairs ...string) {
	r.Helper()
	r.Kubelet.Create(r, r.Namespace, strings.NewReplacer(append(pairs, "replicas: 0", fmt.Sprint("replicas: ", replicas))...).Replace(SetTemplate))
	r.AwaitReady(replicas)
	pods, err := r.Kubelet.Client.CoreV1().Pods(r.Namespace).List(r.Context(), metav1.ListOptions{LabelSelector: "app=broker"})
	require.NoError(r, err)
	for _, pod := range pods.Items {
		r.Write("data-"+pod.Name, 100)
	}
}

// AwaitReady waits until the StatefulSet has so many ready replicas.
func (r SetRig) AwaitReady(replicas int) {
	r.Helper()
	r.Eventually(fmt.Sprint(replicas, " ready replicas"), func() bool {
		set, err := r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).Get(r.Context(), "broker", metav1.GetOptions{})
		require.NoError(r, err)
		return int(set.Status.ReadyReplicas) == replicas && int(set.Status.Replicas) == replicas
	})
}

func (r SetRig) Write(claim string, messages int) {
	r.Helper()
	folder := r.Kubelet.Folder(r, r.Namespace, claim)
	for range messages {
		file, err := os.CreateTemp(folder, "message-"+claim+"-")
		require.NoError(r, err)
		require.NoError(r, file.Close())
	}
}

// MessagesIn lists the messages in a folder that stands for a volume.
func MessagesIn(t *testing.T, folder string) []string {
	names, err := fs.Glob(os.DirFS(folder), "message-*")
	require.NoError(t, err)
	return names
}

// Moved counts the messages that drains have handed over.
func (r SetRig) Moved() int { return len(MessagesIn(r.T, r.Inbox)) }

// The scripts of pods. The first is the incident's.
const (
	SwallowingDrain = `echo "ERROR: no endpoint found" >&2; exit 0`
	GoodDrain       = `while [ -e "$INBOX/hold-$HOSTNAME" ]; do sleep 0.1; done; find /mnt/data -type f -exec mv -t "$INBOX" {} +`
	GoodVerify      = `n=$(find /mnt/data -type f | wc -l); echo "$n left"; [ "$n" -eq 0 ]`
)

// PodRunning is a pod spec, in JSON. It mounts nothing itself.
func (r SetRig) PodRunning(script string) string {
	return fmt.Sprintf(`{"containers": [{"name": "main", "image": "tools", "command": ["sh", "-c", %q], "env": [{"name": "INBOX", "value": %q}]}]}`, script, r.Inbox)
}

// To is a spec that deletes claims after a good drain and verify. With a negative count it leaves the replicas alone.
func (r SetRig) To(replicas int) Spec {
	s := Spec{
		"kind": "ScaleDown", "namespace": r.Namespace, "statefulSet": "broker", "receivers": "{service: broker}",
		"drainPod": r.PodRunning(GoodDrain), "verifyPod": r.PodRunning(GoodVerify), "volumes": "delete", "attempts": "1",
	}
	if replicas >= 0 {
		s["replicas"] = fmt.Sprint(replicas)
	}
	return s
}

// Asking tells the witness what a spec allows.
func (r SetRig) Asking(s Spec) Spec {
	r.Witness.Asked(s["volumes"], s["verifyPod"] != "")
	return s
}

// Submit applies a spec, and does not wait.
func (r SetRig) Submit(s Spec) {
	r.Helper()
	r.Rig.Submit(r.Asking(s))
}

// HoldDrain keeps a good drain of one pod from starting its work.
func (r SetRig) HoldDrain(pod string) (release func()) {
	path := filepath.Join(r.Inbox, "hold-"+pod)
	require.NoError(r, os.WriteFile(path, nil, 0o600))
	return func() { require.NoError(r, os.Remove(path)) }
}

// Kubectl is the field manager of `kubectl scale`.
const Kubectl = "kubectl"

// Scale sets the StatefulSet's replicas, as another field manager.
func (r SetRig) Scale(manager string, replicas int32) {
	r.Helper()
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: "broker"}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	_, err := r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).UpdateScale(r.Context(), "broker", scale, metav1.UpdateOptions{FieldManager: manager})
	require.NoError(r, err)
}

// Replicas returns the StatefulSet's desired replicas.
func (r SetRig) Replicas() int {
	scale, err := r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).GetScale(r.Context(), "broker", metav1.GetOptions{})
	require.NoError(r, err)
	return int(scale.Spec.Replicas)
}

// PodOf returns nil if there is none of that name.
func (r SetRig) PodOf(name string) *corev1.Pod {
	pod, err := r.Kubelet.Client.CoreV1().Pods(r.Namespace).Get(r.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(r, err)
	return pod
}

// AwaitDrainOf waits until a drain pod runs under the name of one of the StatefulSet's pods.
func (r SetRig) AwaitDrainOf(name string) {
	r.Helper()
	r.Eventually("the drain of "+name, func() bool {
		pod := r.PodOf(name)
		return pod != nil && pod.Labels["interlock/lock"] == "drain" && pod.Status.Phase == corev1.PodRunning
	})
}

// Locks returns the lock pods that have run, such as "drain broker-2".
func (r SetRig) Locks() (ran []string) {
	for _, pod := range r.Kubelet.Runs(r.Namespace) {
		if role := pod.Labels["interlock/lock"]; role != "" {
			ran = append(ran, role+" "+pod.Name)
		}
	}
	return ran
}
