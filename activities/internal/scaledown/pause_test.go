package scaledown

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
)

// serve puts the fake's objects behind HTTP, because the fence is in the transport. It counts the writes, and carries none out.
func (o orphan) serve(t *testing.T) (writes *atomic.Int32) {
	t.Helper()
	mux, writes := http.NewServeMux(), new(atomic.Int32)
	reply := func(pattern string, object runtime.Object, err error) {
		require.NoError(t, err)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				writes.Add(1)
			}
			w.Header().Set("Content-Type", "application/json")
			assert.NoError(t, json.NewEncoder(w).Encode(object))
		})
	}
	const core, apps = "/api/v1/namespaces/mq/", "/apis/apps/v1/namespaces/mq/"
	ctx, all := t.Context(), metav1.ListOptions{}
	claims, err := o.client.CoreV1().PersistentVolumeClaims("mq").List(ctx, all)
	reply(core+"persistentvolumeclaims", claims, err)
	pods, err := o.client.CoreV1().Pods("mq").List(ctx, all)
	reply(core+"pods", pods, err)
	sets, err := o.client.AppsV1().StatefulSets("mq").List(ctx, all)
	reply(apps+"statefulsets", sets, err)
	reply(apps+"statefulsets/", &sets.Items[0], nil)
	reply(core, &corev1.Pod{}, nil)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	o.Cluster, err = kube.Connect(&rest.Config{Host: server.URL}, kube.Options{QPS: 100, RetryInterval: time.Second})
	require.NoError(t, err)
	return writes
}

func TestAPauseKeepsAClaimThatIsProvenEmpty(t *testing.T) {
	o := newOrphan(t, 1)
	o.verify(t, corev1.PodSucceeded)
	writes := o.serve(t)
	deleteClaims := func() error {
		_, err := o.DeleteProvenClaims(t.Context(), o.request)
		return err
	}

	o.pauses.RequireHeld(t, deleteClaims)
	require.Zero(t, writes.Load())
	require.NoError(t, deleteClaims())
	assert.EqualValues(t, 2, writes.Load(), "the pin, and the delete")
}

func TestAPauseKeepsTheLastPodRunning(t *testing.T) {
	o := newOrphan(t, 1)
	writes := o.serve(t)
	lower := func() error {
		_, err := o.LowerReplicas(t.Context(), scaledown.ScaleRequest{Spec: o.request.Spec, From: observed.SetRevision{UID: "uid-broker"}})
		return err
	}

	o.pauses.RequireHeld(t, lower)
	require.Zero(t, writes.Load())
	require.NoError(t, lower())
	assert.EqualValues(t, 1, writes.Load())
}
