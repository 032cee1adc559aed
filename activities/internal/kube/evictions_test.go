package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/internal/observed"
)

// evictFrom carries out one eviction from the node of i-1, and returns the bodies that the API server got by path.
func evictFrom(t *testing.T, node string, force bool) map[string]string {
	t.Helper()
	bodies := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		bodies[r.URL.Path] = string(body)
	}))
	defer server.Close()
	client, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	require.NoError(t, err)
	cluster, err := New(client, time.Second)
	require.NoError(t, err)
	require.NoError(t, cluster.view.nodes.GetStore().Add(fromYAML[corev1.Node](t, node)))

	cluster.evict(t.Context(), eviction{pod: observed.Pod{Namespace: "shop", Name: "web", UID: "seen"}, node: observed.NodeKey{InstanceID: "i-1"}, force: force})
	return bodies
}

func TestOnlyThePodThatWasSeenLeavesAndOnlyAClosedNode(t *testing.T) {
	const (
		closed = "spec: {providerID: 'aws:///z/i-1', unschedulable: true, taints: [{key: interlock/draining}]}"
		opened = "spec: {providerID: 'aws:///z/i-1'}"
		pod    = "/api/v1/namespaces/shop/pods/web"
	)
	for path, force := range map[string]bool{pod + "/eviction": false, pod: true} {
		assert.Contains(t, evictFrom(t, closed, force)[path], `"preconditions":{"uid":"seen"}`, path)
		assert.Empty(t, evictFrom(t, opened, force), path)
	}
}
