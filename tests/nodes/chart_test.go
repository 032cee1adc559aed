//go:build nodes

package nodes

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const values = `
image: %s
aws: {region: %s}
scaleDownNamespaces: [default]
settings:
  temporal: {address: %q, taskQueue: %q}
  interruptions: {queue: %q}
env: {AWS_ENDPOINT_URL: "http://%s", AWS_ACCESS_KEY_ID: dummy, AWS_SECRET_ACCESS_KEY: dummy, AWS_EC2_METADATA_DISABLED: "true"}
`

// newChartSite has three nodes, and the chart's two workers as pods on them.
func newChartSite(t *testing.T) site {
	s := newSite(t, rig.ZoneA, rig.ZoneB, rig.ZoneC)
	s.cluster.AddWorkerImage()
	s.awaitNodes(3)

	cloud := s.cluster.Expose(strings.TrimPrefix(*s.Cloud.Config().BaseEndpoint, "http://"))
	file := filepath.Join(t.TempDir(), "values.yaml")
	text := fmt.Sprintf(values, testbed.WorkerImage, s.Region, s.cluster.Expose(rig.TemporalAddress), s.Settings.Temporal.TaskQueue, s.Cloud.QueueURL(), cloud)
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	output, err := s.cluster.Helm(t, "upgrade", testbed.Release, testbed.Shipped("deploy/helm"), "--namespace", testbed.Release, "--values", file)
	require.NoError(t, err, output)
	s.awaitPods(testbed.Release, "", 2)
	return s
}

// inbox keeps what pods post to it.
type inbox struct {
	url string

	mu     sync.Mutex
	bodies []string
}

func (s site) newInbox() *inbox {
	box := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		assert.NoError(s, err)
		box.mu.Lock()
		defer box.mu.Unlock()
		box.bodies = append(box.bodies, string(body))
	}))
	s.Cleanup(server.Close)
	box.url = "http://" + s.cluster.Expose(server.Listener.Addr().String())
	return box
}

func (b *inbox) received() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.bodies)
}

// politeWorkload says goodbye from its preStop hook. It prefers the node of one of the chart's workers.
const politeWorkload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchFields: [{key: metadata.name, operator: In, values: [%s]}]}}
      containers:
        - name: server
          image: %s
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
          lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 2; wget -q -O- --post-data $HOSTNAME %s"]}}}
`

func TestTheChartEmptiesAWarnedNodeThatAWorkerRunsOn(t *testing.T) {
	s := newChartSite(t)
	box := s.newInbox()
	node := s.readyPods(testbed.Release, "")[0].Spec.NodeName
	s.cluster.Create(t, namespace, fmt.Sprintf(politeWorkload, node, testbed.Busybox, box.url))
	pod := s.awaitPods(namespace, "app=web", 1)[0]
	require.Equal(t, node, pod.Spec.NodeName)

	const notice = 2 * time.Minute
	instance, deadline := s.About(strings.TrimPrefix(node, "node-")), time.Now().Add(notice)
	s.Terms.MinServing = 0
	s.Warn(notice, instance)
	s.await("the node to be empty", func() bool { return len(s.cluster.Pods(t, node)) == 0 })
	assert.Positive(t, time.Until(deadline))
	assert.Equal(t, []string{pod.Name}, box.received(), "the preStop hook")
	assert.NotEqual(t, node, s.awaitPods(namespace, "app=web", 1)[0].Spec.NodeName)
	s.awaitPods(testbed.Release, "", 2)
	t.Log(s.History())
}

const (
	localVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: broker-%[1]d}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: default, name: data-broker-%[1]d}
  local: {path: /srv}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-%[2]s]}]}]}}
`
	messagesEach = 20
)

func TestTheChartScalesDownASetOnLocalVolumes(t *testing.T) {
	s := newChartSite(t)
	box := s.newInbox()
	var leaving []string
	for ordinal, member := range s.Cloud.Members(rig.Group) {
		s.cluster.Create(t, "", fmt.Sprintf(localVolume, ordinal, member.ID))
		for n := range messagesEach {
			message := fmt.Sprintf("message-%d-%d", ordinal, n)
			require.NoError(t, os.WriteFile(filepath.Join(s.cluster.Machine(member.ID).Disk, message), []byte(message), 0o600))
			if ordinal > 0 {
				leaving = append(leaving, message)
			}
		}
	}
	s.cluster.Create(t, namespace, strings.NewReplacer("replicas: 0", "replicas: 3",
		"image: broker", "image: "+testbed.Busybox+`, command: [sh, -c, "trap exit TERM; sleep infinity & wait"]`).Replace(rig.SetTemplate))
	s.awaitPods(namespace, "app=broker", 3)

	podRunning := func(script string) string {
		return fmt.Sprintf("{containers: [{name: main, image: %q, command: [sh, -ec, %q]}]}", testbed.Busybox, script)
	}
	s.ID = "scaledown/" + namespace + "/broker"
	s.Submit(rig.Spec{
		"kind": "ScaleDown", "namespace": namespace, "statefulSet": "broker", "replicas": "1", "receivers": "{service: broker}", "volumes": "delete",
		"drainPod":  podRunning(`for file in /mnt/data/*; do wget -q -O- --post-file "$file" ` + box.url + `; rm "$file"; done`),
		"verifyPod": podRunning(`test -z "$(ls /mnt/data)"`),
	})
	s.awaitStatus(core.Succeeded, core.ScaledDown)
	t.Log(s.History())

	assert.ElementsMatch(t, leaving, box.received())
	claims, err := s.cluster.Client.CoreV1().PersistentVolumeClaims(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, claims.Items, 1)
	assert.Equal(t, "data-broker-0", claims.Items[0].Name)
	assert.Len(t, rig.MessagesIn(t, s.cluster.Machine(s.Cloud.Members(rig.Group)[0].ID).Disk), messagesEach)
}
