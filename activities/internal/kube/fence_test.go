package kube

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const drained = "i-0123456789abcdef0"

// counted returns a cluster whose view has one closed node, and the number of requests that reach its server.
func counted(t *testing.T) (*Cluster, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusConflict)
	}))
	t.Cleanup(server.Close)
	cluster, err := Connect(&rest.Config{Host: server.URL}, Options{QPS: 100, RetryInterval: time.Hour})
	require.NoError(t, err)
	require.NoError(t, cluster.view.nodes.GetIndexer().Add(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node"},
		Spec: corev1.NodeSpec{
			ProviderID: "aws:///us-east-1a/" + drained, Unschedulable: true, Taints: []corev1.Taint{{Key: taintKey, Effect: corev1.TaintEffectNoSchedule}},
		},
	}))
	return cluster, &requests
}

func TestAGuardHoldsBackWritesAndNoReads(t *testing.T) {
	cluster, requests := counted(t)
	ctx := fence.With(t.Context(), func(context.Context) error { return core.Pendingf(core.WorkerLost, "the attempt is over").Err() })
	require.EqualError(t, cluster.Close(ctx, observed.NodeKey{InstanceID: drained, Name: "node"}, observed.NodeMark{InstanceID: drained}), "the attempt is over")
	assert.Zero(t, requests.Load())
	_, err := cluster.listNodes(ctx)
	require.Error(t, err)
	assert.EqualValues(t, 1, requests.Load())
}

func TestAnEvictionThatWasSleptThroughWaitsForAnotherLook(t *testing.T) {
	for _, force := range []bool{false, true} {
		cluster, requests := counted(t)
		pod := observed.Pod{Namespace: "default", Name: "web", UID: "1"}
		evictAfter := func(freeze time.Duration) {
			cluster.Evict(observed.NodeKey{InstanceID: drained}, pod, force)
			job := cluster.evictions.pods["1"]
			require.NotZero(t, job.asked)
			job.wanted = job.wanted.Add(-freeze)
			cluster.evict(t.Context(), *job)
		}
		evictAfter(wantedFor)
		assert.Zero(t, requests.Load())
		evictAfter(0)
		assert.EqualValues(t, 1, requests.Load())
	}
}

func TestADryRunSendsOnlyReads(t *testing.T) {
	var sent []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent = append(sent, r.Method+" "+r.URL.Path) }))
	defer server.Close()
	cluster, err := Connect(&rest.Config{Host: server.URL}, Options{QPS: 100, RetryInterval: time.Hour, DryRun: true})
	require.NoError(t, err)
	api := cluster.client.CoreV1().RESTClient()
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		require.ErrorContains(t, api.Verb(method).Resource("nodes").Do(t.Context()).Error(), "dry run", method)
	}
	require.NoError(t, api.Get().Resource("nodes").Do(t.Context()).Error())
	require.NoError(t, api.Post().AbsPath(accessReviews).Do(t.Context()).Error())
	assert.Equal(t, []string{"GET /api/v1/nodes", "POST " + accessReviews}, sent)
}
