package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/testbed"
)

const (
	podsPerNode = 3
	// concurrency is enough to keep the API server busy.
	concurrency = 64
)

// round is a cloud of its own, whose instances are the nodes of a cluster.
type round struct {
	*watcher
	cluster *testbed.Cluster
	cloud   cloud
	// The instances are timed, and the spare is for warming up.
	instances []string
	spare     string
}

func newRound(b *testing.B, cluster *testbed.Cluster, size int) round {
	b.Helper()
	c := newCloud(b)
	ids := c.addInstances(size + 1)
	require.NoError(b, each(b.Context(), ids, func(_ context.Context, id string) error {
		node := cluster.AddNode(b, id)
		for _, pod := range podNames(id) {
			cluster.AddPod(b, node.Name, pod)
		}
		return nil
	}))
	if b.Failed() {
		b.FailNow() // A helper that failed could end only its own goroutine.
	}
	return round{watcher: watch(b, cluster.Client, ids), cluster: cluster, cloud: c, instances: ids[1:], spare: ids[0]}
}

// kubeconfig is the variable that gives a worker the round's cluster.
func (r round) kubeconfig() string { return "KUBECONFIG=" + r.cluster.Worker.Kubeconfig }

func (r round) warmUp(b *testing.B, p process) {
	b.Helper()
	start := time.Now()
	p.warmUp(b, r.spare, func() { r.await(b, start, r.spare) })
}

// remove leaves the cluster as it was before the round, whose pods are gone already.
func (r round) remove(b *testing.B) {
	b.Helper()
	r.stop()
	core := r.cluster.Client.CoreV1()
	// A DeleteCollection would go one by one, and time out on a large round.
	require.NoError(b, each(b.Context(), append([]string{r.spare}, r.instances...), func(ctx context.Context, id string) error {
		return core.Nodes().Delete(ctx, nodeName(id), metav1.DeleteOptions{})
	}))
	events, err := core.Events(metav1.NamespaceAll).List(b.Context(), metav1.ListOptions{})
	require.NoError(b, err)
	require.NoError(b, each(b.Context(), events.Items, func(ctx context.Context, event corev1.Event) error {
		return core.Events(event.Namespace).Delete(ctx, event.Name, metav1.DeleteOptions{})
	}))
}

func nodeName(instanceID string) string { return "node-" + instanceID }

func podNames(instanceIDs ...string) (names []string) {
	for _, id := range instanceIDs {
		for i := range podsPerNode {
			names = append(names, fmt.Sprintf("pod-%s-%d", id, i))
		}
	}
	return names
}

// each works on several items at once, and returns the first error.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(concurrency)
	for _, item := range items {
		workers.Go(func() error { return work(ctx, item) })
	}
	return workers.Wait()
}
