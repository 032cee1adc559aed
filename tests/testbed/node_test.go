package testbed_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/tests/testbed"
)

const store = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers:
        - name: main
          image: any
          command: [sh, -c, 'echo $(GREETING) $HOSTNAME >>/data/starts; exec sleep 600']
          env: [{name: GREETING, value: hello}]
          volumeMounts: [{name: data, mountPath: /data}]
          readinessProbe: {exec: {command: [test, -s, /data/starts]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

const snapshot = `
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata: {name: copy}
spec: {source: {persistentVolumeClaimName: data-store-0}}
`

const mishaps = `
# Each of these goes wrong in its own way.
{apiVersion: v1, kind: Pod, metadata: {name: fails}, spec: {restartPolicy: Never,
  containers: [{name: main, image: any, command: [sh, -c, 'echo one; echo two >&2; exit 3']}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: late}, spec: {restartPolicy: Never, activeDeadlineSeconds: 1, terminationGracePeriodSeconds: 1,
  containers: [{name: main, image: any, command: [sh, -c, 'trap "" TERM; sleep 600']}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: unpulled}, spec: {containers: [{name: main, image: missing}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: idle, annotations: {testbed/unready: "", testbed/linger: ""}},
  spec: {containers: [{name: main, image: any}]}}
`

func TestNode(t *testing.T) {
	t.Parallel()
	node := testbed.KubernetesWithNode(t)
	// awaitPod gives the condition nil for a pod that does not exist.
	awaitPod := func(t *testing.T, namespace, name string, holds func(*corev1.Pod) bool) (pod *corev1.Pod) {
		t.Helper()
		require.Eventually(t, func() bool {
			var err error
			if pod, err = node.Client.CoreV1().Pods(namespace).Get(t.Context(), name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
				return holds(nil)
			}
			return err == nil && holds(pod)
		}, time.Minute, 20*time.Millisecond, name)
		return pod
	}
	absent := func(pod *corev1.Pod) bool { return pod == nil }
	failed := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }
	ready := func(pod *corev1.Pod) bool {
		return pod != nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	}

	t.Run("a claim's data outlives its pod, and its snapshot outlives it", func(t *testing.T) {
		t.Parallel()
		ctx, namespace := t.Context(), node.Namespace(t)
		node.Create(t, namespace, store)
		awaitPod(t, namespace, "store-0", ready)
		folder := node.Folder(t, namespace, "data-store-0")

		release := node.HoldSnapshots(namespace)
		node.Create(t, namespace, snapshot)
		node.KillContainers(t, namespace, "store-0")
		pod := awaitPod(t, namespace, "store-0", func(pod *corev1.Pod) bool {
			starts, _ := os.ReadFile(filepath.Join(folder, "starts"))
			return pod.Status.ContainerStatuses[0].RestartCount == 1 && string(starts) == "hello store-0\nhello store-0\n"
		})
		assert.EqualValues(t, 137, pod.Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode)
		release()
		starts, err := os.ReadFile(filepath.Join(node.SnapshotFolder(t, namespace, "copy"), "starts"))
		require.NoError(t, err)
		assert.Equal(t, "hello store-0\nhello store-0\n", string(starts))

		assert.Empty(t, node.Destroyed(namespace))
		require.NoError(t, node.Client.CoreV1().PersistentVolumeClaims(namespace).Delete(ctx, "data-store-0", metav1.DeleteOptions{}))
		assert.Equal(t, []testbed.Volume{{Claim: "data-store-0", Folder: folder}}, node.Destroyed(namespace))
		require.NoError(t, node.Client.CoreV1().Pods(namespace).Delete(ctx, "store-0", metav1.DeleteOptions{}))
		awaitPod(t, namespace, "store-0", func(next *corev1.Pod) bool { return ready(next) && next.UID != pod.UID })
		assert.NotEqual(t, folder, node.Folder(t, namespace, "data-store-0"))
		assert.Len(t, node.Runs(namespace), 2)
	})

	t.Run("pods go wrong as on a kubelet", func(t *testing.T) {
		t.Parallel()
		ctx, namespace := t.Context(), node.Namespace(t)
		pods := node.Client.CoreV1().Pods(namespace)
		node.Create(t, namespace, mishaps)

		assert.EqualValues(t, 3, awaitPod(t, namespace, "fails", failed).Status.ContainerStatuses[0].State.Terminated.ExitCode)
		log, err := pods.GetLogs("fails", &corev1.PodLogOptions{TailLines: new(int64(1))}).DoRaw(ctx)
		require.NoError(t, err)
		assert.Equal(t, "two\n", string(log))
		assert.Equal(t, "DeadlineExceeded", awaitPod(t, namespace, "late", failed).Status.Reason)
		awaitPod(t, namespace, "unpulled", func(pod *corev1.Pod) bool {
			return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Waiting.Reason == "ErrImagePull"
		})

		lift := func(annotation string) {
			_, err := pods.Patch(ctx, "idle", types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+annotation+`":null}}}`), metav1.PatchOptions{})
			require.NoError(t, err)
		}
		assert.False(t, ready(awaitPod(t, namespace, "idle", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })))
		lift(testbed.Unready)
		awaitPod(t, namespace, "idle", ready)
		require.NoError(t, pods.Delete(ctx, "idle", metav1.DeleteOptions{}))
		awaitPod(t, namespace, "idle", func(pod *corev1.Pod) bool { return pod != nil && !ready(pod) })
		lift(testbed.Linger)
		awaitPod(t, namespace, "idle", absent)
	})
}
