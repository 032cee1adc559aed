package kube

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
			cluster.Evict(observed.NodeKey{InstanceID: drained}, pod, force, allow)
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

func allow(context.Context) error { return nil }

func TestTheLatestGuardDecidesOnAQueuedEviction(t *testing.T) {
	refuse := func(context.Context) error { return core.Pendingf(core.Paused, "an incident").Err() }
	for name, test := range map[string]struct {
		first, latest fence.Guard
		sent          int32
	}{
		"held since it was queued":    {allow, refuse, 0},
		"allowed since it was queued": {refuse, allow, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, requests := counted(t)
			node, pod := observed.NodeKey{InstanceID: drained}, observed.Pod{Namespace: "default", Name: "web", UID: "1"}
			cluster.Evict(node, pod, false, test.first)
			queued := *cluster.evictions.pods["1"]
			cluster.Evict(node, pod, false, test.latest)
			cluster.evict(t.Context(), queued)
			assert.Equal(t, test.sent, requests.Load())
			assert.NotContains(t, cluster.evictions.refusal("1"), errUnwanted.Error())
		})
	}
}

// This runs on synctest's clock, so its times are exact.
func TestAGuardThatHangsHoldsUpNoEvictionForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		began := time.Now()
		e := &evictions{pods: map[types.UID]*eviction{"1": {wanted: began, allowed: hang}}}
		require.ErrorIs(t, e.whileWanted("1")(t.Context()), errUnwanted)
		assert.Equal(t, wantedFor, time.Since(began))
	})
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
