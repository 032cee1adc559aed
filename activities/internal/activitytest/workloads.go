package activitytest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// The paths that a proof reads from the API server.
const (
	NodesPath       = "/api/v1/nodes"
	PodsPath        = "/api/v1/pods"
	VolumesPath     = "/api/v1/persistentvolumes"
	AttachmentsPath = "/apis/storage.k8s.io/v1/volumeattachments"
)

// List is the API server's reply to a request for a list.
func List(items ...string) string {
	return `{"metadata": {"resourceVersion": "1"}, "items": [` + strings.Join(items, ",") + `]}`
}

// addWorkloads makes the scene's instance a node, an ECS host and a target, each
// emptied. No real API server gives the bad replies that are needed here.
func (s *Scene) addWorkloads(t *testing.T) {
	t.Helper()
	id := s.Instance.ID
	s.Instance.Served = drain.Served{Roles: observed.Roles{Node: true, ECSCluster: "prod"}}
	s.Cloud.AddHost("prod", id)
	s.Cloud.SetHostStatus(id, "DRAINING")
	s.Instance.Vacated = time.Now().Add(-time.Hour)
	s.Task = s.Cloud.AddTask(sandbox.Task{InstanceID: id, Service: "web", Desired: "STOPPED", Last: "STOPPED"})
	s.TargetGroup = s.Cloud.AddTargetGroup("web", time.Hour)

	s.Kubernetes = map[string]string{PodsPath: List(), VolumesPath: List(), AttachmentsPath: List(), NodesPath: List(fmt.Sprintf(
		`{"metadata": {"name": "n"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]},
"spec": {"providerID": "aws:///z/%s", "unschedulable": true, "taints": [{"key": "interlock/draining"}]}}`, id))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			s.Evictions.Add(1)
		}
		body := s.Kubernetes[r.URL.Path]
		if r.URL.Path == NodesPath+"/n" {
			_, items, _ := strings.Cut(s.Kubernetes[NodesPath], `"items": [`)
			body = strings.TrimSuffix(items, "]}")
		}
		if body == "" || r.URL.Query().Has("watch") {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	var err error
	s.Cluster, err = kube.Connect(&rest.Config{Host: server.URL}, kube.Options{QPS: 100, RetryInterval: time.Second})
	require.NoError(t, err)
}
