package testbed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestKubernetes(t *testing.T) {
	cluster := testbed.Kubernetes(t)
	pods := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault)
	evict := func(t *testing.T, name string) error {
		return pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	awaitPods := func(t *testing.T, node string, count int) {
		require.Eventually(t, func() bool { return len(cluster.Pods(t, node)) == count }, time.Minute, 20*time.Millisecond)
	}

	t.Run("a budget refuses evictions until it is released", func(t *testing.T) {
		t.Parallel()
		node := cluster.AddNode(t, "i-1").Name
		assert.Empty(t, cluster.Node(t, node).Spec.Taints)
		cluster.AddPod(t, node, "web")
		cluster.AddPod(t, node, "db")
		release := cluster.Protect(t, "db")

		err := evict(t, "db")
		require.True(t, apierrors.IsTooManyRequests(err), "got %v", err)
		require.NoError(t, evict(t, "web"))
		awaitPods(t, node, 1)

		release()
		require.NoError(t, evict(t, "db"))
		awaitPods(t, node, 0)
	})

	t.Run("a pod lingers while it has the annotation", func(t *testing.T) {
		t.Parallel()
		node := cluster.AddNode(t, "i-2").Name
		cluster.AddPod(t, node, "slow", func(pod *corev1.Pod) { pod.Annotations[testbed.Linger] = "" })
		cluster.AddPod(t, node, "quick")
		require.NoError(t, evict(t, "slow"))
		require.NoError(t, evict(t, "quick"))
		awaitPods(t, node, 1)

		slow := cluster.Pods(t, node)[0]
		require.Equal(t, "slow", slow.Name)
		delete(slow.Annotations, testbed.Linger)
		_, err := pods.Update(t.Context(), &slow, metav1.UpdateOptions{})
		require.NoError(t, err)
		awaitPods(t, node, 0)
	})

	t.Run("a node's own pods are admitted", func(t *testing.T) {
		t.Parallel()
		node := cluster.AddNode(t, "i-3").Name
		pod := cluster.AddPod(t, node, "proxy", func(pod *corev1.Pod) {
			pod.Annotations[corev1.MirrorPodAnnotationKey] = "hash"
			pod.Spec.PriorityClassName = "system-node-critical"
		})
		assert.Positive(t, *pod.Spec.Priority)
		assert.Equal(t, corev1.PodRunning, pod.Status.Phase)
	})
}
