package bench

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/testbed"
)

var podCount = flag.Int("pods", 20_000, "how many pods the cluster has when the worker's memory is measured")

// BenchmarkMemory measures a worker's peak with no pods, and with many. Each is taken once the worker has drained a node, for which it needs them all.
func BenchmarkMemory(b *testing.B) {
	const podsOnANode = 100
	cluster, server := testbed.Kubernetes(b), startTemporal(b, "empty", "full")
	peak := func(namespace string) float64 {
		r := newRound(b, cluster, 0)
		p := startWorker(b, r.cloud, server.address, namespace, r.kubeconfig())
		defer p.Kill()
		r.await(b, r.cloud.warn(r.spare), r.spare)
		return p.peakMB(b)
	}
	empty := peak("empty")

	numbers := make([]int, *podCount)
	for i := range numbers {
		if numbers[i] = i; i%podsOnANode == 0 {
			cluster.AddNode(b, fmt.Sprintf("i-%017d", i/podsOnANode))
		}
	}
	require.NoError(b, each(b.Context(), numbers, func(ctx context.Context, i int) error {
		pod := largePod(fmt.Sprint("pod-", i), nodeName(fmt.Sprintf("i-%017d", i/podsOnANode)))
		_, err := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
		return err
	}))
	full := peak("full")
	report(b, metrics{"no-pods-MB": empty, "peak-MB": full, "kB/pod": (full - empty) * 1000 / float64(*podCount)})
}

// largePod takes about 8 kB, most of it in its environment and in what kubectl last applied.
func largePod(name, node string) *corev1.Pod {
	container := corev1.Container{Name: "main", Image: "never-pulled"}
	for i := range 20 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 130)})
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"app": "web", "tier": "front"},
			Annotations:     map[string]string{corev1.LastAppliedConfigAnnotation: strings.Repeat("x", 3000)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container}},
	}
}
