//go:build nodes

package nodes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// With four replicas on three nodes, one node has two, and only the budget keeps them from going together.
const replicas, minAvailable = 4, 3

// workload takes a kind and a name. Its pods are slow to start, and stop answering as soon as they are told to go.
const workload = `
apiVersion: apps/v1
kind: %[1]s
metadata: {name: %[2]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers:
        - name: server
          image: %[5]s
          command: [sh, -c, "trap exit TERM; sleep 3; mkdir /www; hostname >/www/index.html; httpd -f -h /www & wait"]
          readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, timeoutSeconds: 5}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[2]s}
spec: {minAvailable: %[4]d, selector: {matchLabels: {app: %[2]s}}}
`

// poller is a client that keeps asking every pod of a workload for its page.
type poller struct {
	site
	app    string
	counts []int
}

func (p *poller) run(ctx context.Context) {
	for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
		pods, err := p.cluster.Client.CoreV1().Pods(namespace).List(p.Context(), metav1.ListOptions{LabelSelector: "app=" + p.app})
		if err != nil {
			p.Error(err)
			return
		}
		var answers atomic.Int32
		var asking sync.WaitGroup
		for _, pod := range pods.Items {
			asking.Go(func() {
				if p.answers(pod) {
					answers.Add(1)
				}
			})
		}
		asking.Wait()
		p.counts = append(p.counts, int(answers.Load()))
	}
}

func (p *poller) answers(pod corev1.Pod) bool {
	request, err := http.NewRequestWithContext(p.Context(), http.MethodGet, "http://"+pod.Status.PodIP, nil)
	if err != nil || pod.Status.PodIP == "" {
		return false
	}
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// startWorker starts a process with default settings, and with only the rights that the chart grants.
func (s site) startWorker() *testbed.Process {
	env := testbed.Env(s.T, append(s.Cloud.Env(), "AWS_REGION="+s.Region, "KUBECONFIG="+s.cluster.Worker.Kubeconfig,
		"INTERLOCK_TEMPORAL_ADDRESS="+rig.TemporalAddress, "INTERLOCK_TEMPORAL_TASK_QUEUE="+s.Settings.Temporal.TaskQueue)...)
	return testbed.Start(s.T, env, "", "interlock", "worker")
}

func TestARollKeepsEveryBudget(t *testing.T) {
	zones := []string{rig.ZoneA, rig.ZoneB, rig.ZoneC}
	s := newSite(t, zones...)
	s.awaitNodes(len(zones))
	var pollers []*poller
	for kind, app := range map[string]string{"Deployment": "web", "StatefulSet": "db"} {
		s.cluster.Create(t, namespace, fmt.Sprintf(workload, kind, app, replicas, minAvailable, testbed.Busybox))
		pollers = append(pollers, &poller{site: s, app: app})
	}
	s.awaitPods(namespace, "app", 2*replicas)

	polling, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, p := range pollers {
		clients.Go(func() { p.run(polling) })
	}

	var errors atomic.Int32
	errors.Store(-1)
	prometheus := testbed.Prometheus(t, "errors", &errors, "")
	worker := s.startWorker()
	s.Release(rig.NewImage)
	s.Submit(s.Roll().With("canary", "{instances: 1, bake: 5s}").
		With("checks", fmt.Sprintf("[{name: errors, prometheus: {url: %q, query: sum(errors), max: 0}}]", prometheus)))

	// No data is not healthy.
	s.awaitStatus(core.Waiting, checks.Unknown)
	require.Len(t, s.readyPods(namespace, "app"), 2*replicas)
	errors.Store(0)

	s.await("the first eviction", func() bool { return len(s.readyPods(namespace, "app")) < 2*replicas })
	worker.Kill()
	s.startWorker()
	s.awaitStatus(core.Succeeded, roll.Rolled)
	t.Log(s.History())

	stop()
	clients.Wait()
	for _, p := range pollers {
		require.NotEmpty(t, p.counts)
		t.Logf("in %d polls, at least %d pods of %s answered", len(p.counts), slices.Min(p.counts), p.app)
		assert.Equal(t, minAvailable, slices.Min(p.counts), "the fewest pods of %s that answered", p.app)
	}
	s.AssertRolled(rig.NewImage, zones...)
	assert.Len(t, s.readyPods(namespace, "app"), 2*replicas, "the roll ended before the pods had recovered")
	s.awaitNodes(len(zones))
	assert.Equal(t, len(zones), s.Cloud.Group(rig.Group).Max)
}
