package bench

import (
	"bufio"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// BenchmarkCost counts actions, by which Temporal Cloud bills, with the server's own metric. Each case has a namespace and a worker of its own.
func BenchmarkCost(b *testing.B) {
	// A wait that is blocked becomes an idle one within this time.
	const among, settling = 100, 270 * time.Second
	server := startTemporal(b, "alone", "fleets", "watchers", "blocked")
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer webhook.Close()
	start := func(namespace string, c cloud, env ...string) process {
		return startWorker(b, c, server.address, namespace, append(env, "INTERLOCK_WEBHOOK_URL="+webhook.URL)...)
	}

	start("alone", newCloud(b))
	blockDrain(b, func(c cloud, env ...string) process { return start("blocked", c, env...) })
	settled := time.Now().Add(settling)

	farm, services := newCloud(b), newCloud(b)
	fleets := start("fleets", farm)
	fleets.command(b, "apply", writeFarm(b, farm, among), "--wait")
	start("watchers", services).command(b, "apply", writeWatchers(b, services, among), "--wait")
	// Fleets ask the shards for spot warnings, so those have to be running.
	farm.warn(farm.addInstances(20)...)
	time.Sleep(time.Until(settled))

	began, before := time.Now(), server.actions(b)
	time.Sleep(*idleWindow)
	ended, after := time.Now(), server.actions(b)
	hours := ended.Sub(began).Hours()
	hourly := func(namespace string) float64 {
		rates := map[string]float64{}
		for kind, count := range after[namespace] {
			if more := count - before[namespace][kind]; more > 0 {
				rates[kind] = float64(int(more / hours))
			}
		}
		b.Logf("%s: %v", namespace, rates)
		return total(rates)
	}
	worker := hourly("alone")
	events := fleets.eventsOfFleets(b, among, began, ended)
	report(b, metrics{
		"worker/h": worker, "fleet/h": (hourly("fleets") - worker) / among, "watcher/h": (hourly("watchers") - worker) / among,
		"blocked-drain/h": hourly("blocked") - worker, "worst-fleet-events/h": slices.Max(slices.Collect(maps.Values(events))) / hours,
	})
}

// blockDrain leaves a drain that a PodDisruptionBudget blocks, and a command that waits for it.
func blockDrain(b *testing.B, start func(cloud, ...string) process) {
	b.Helper()
	cluster, c := testbed.Kubernetes(b), newCloud(b)
	id := c.addInstances(1)[0]
	cluster.Protect(b, cluster.AddPod(b, cluster.AddNode(b, id).Name, "web").Name)
	p := start(c, "KUBECONFIG="+cluster.Worker.Kubeconfig)
	spec := filepath.Join(b.TempDir(), "drain.yaml")
	require.NoError(b, os.WriteFile(spec, fmt.Appendf(nil, "{kind: Drain, region: %s, instanceId: %s, then: terminate}", sandbox.Region, id), 0o600))
	program, err := binary()
	require.NoError(b, err)
	waiting := testbed.Start(b, p.callerEnv(b), "", program, "apply", spec, "--wait")
	b.Cleanup(func() {
		require.Contains(b, waiting.Output(), "PodsProtected")
		require.NotContains(b, waiting.Output(), "error")
	})
}

func writeWatchers(b *testing.B, c cloud, count int) (folder string) {
	b.Helper()
	folder = b.TempDir()
	c.AddCluster(ecsCluster)
	for i := range count {
		name := nameOf(i)
		definition := c.AddTaskDefinition(sandbox.TaskDefinition{Family: name, Image: "app:1", CPU: 256, Memory: 512})
		c.AddService(sandbox.Service{Cluster: ecsCluster, Name: name, TaskDefinition: definition, Desired: 1, Fargate: true})
		spec := fmt.Appendf(nil, "{kind: Deploy, region: %s, cluster: %s, service: %s, watch: true}", sandbox.Region, ecsCluster, name)
		require.NoError(b, os.WriteFile(filepath.Join(folder, name+".yaml"), spec, 0o600))
	}
	return folder
}

// meteredTemporal is Temporal's own development server, which serves its metrics.
type meteredTemporal struct{ address, metricsURL string }

func startTemporal(b *testing.B, namespaces ...string) meteredTemporal {
	b.Helper()
	port, metricsPort := testbed.FreePort(b), testbed.FreePort(b)
	args := []string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--metrics-port", metricsPort,
		"--dynamic-config-value", "system.enableServerVersionCheck=false",
	}
	for _, namespace := range namespaces {
		args = append(args, "--namespace", namespace)
	}
	testbed.Start(b, testbed.Env(b), port, testbed.Program(b, "temporal"), args...)
	return meteredTemporal{"127.0.0.1:" + port, "http://127.0.0.1:" + metricsPort + "/metrics"}
}

var actionSample = regexp.MustCompile(`^action(?:_total)?\{.*action_type="([^"]*)".*namespace="([^"]*)".*\} (\S+)$`)

// actions returns the counts so far, by namespace and kind.
func (t meteredTemporal) actions(b *testing.B) map[string]map[string]float64 {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, t.metricsURL, nil)
	require.NoError(b, err)
	page, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	defer page.Body.Close()

	counts := map[string]map[string]float64{}
	for lines := bufio.NewScanner(page.Body); lines.Scan(); {
		sample := actionSample.FindStringSubmatch(lines.Text())
		if sample == nil {
			continue
		}
		kind, namespace := sample[1], sample[2]
		count, err := strconv.ParseFloat(sample[3], 64)
		require.NoError(b, err)
		if counts[namespace] == nil {
			counts[namespace] = map[string]float64{}
		}
		counts[namespace][kind] += count
	}
	require.NotEmpty(b, counts, "the server has no metric of actions")
	return counts
}
