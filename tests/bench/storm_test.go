package bench

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/devserver"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// BenchmarkStorm warns every node at once, and compares `interlock dev` with the floor on one control plane.
func BenchmarkStorm(b *testing.B) {
	timeStorm(b, func(r round) []process { return []process{startInterlock(b, r.cloud, r.kubeconfig())} })
}

// BenchmarkTwoWorkers does the same for two workers, with Temporal on PostgreSQL.
func BenchmarkTwoWorkers(b *testing.B) {
	timeStorm(b, func(r round) []process {
		address := startTemporalOnPostgres(b)
		return []process{
			startWorker(b, r.cloud, address, client.DefaultNamespace, r.kubeconfig()),
			startWorker(b, r.cloud, address, client.DefaultNamespace, r.kubeconfig()),
		}
	})
}

func timeStorm(b *testing.B, startProcesses func(round) []process) {
	b.Helper()
	cluster := testbed.Kubernetes(b)
	// The floor goes first, so that it does not share the machine with Interlock's informers.
	floorCordoned, floorEmpty := timeFloor(b, cluster)

	r := newRound(b, cluster, *stormSize)
	processes := startProcesses(r)
	r.warmUp(b, processes[0])
	cpuBefore := totalCPUTime(b, processes)
	start := r.cloud.warn(r.instances...)
	cordoned, empty := r.await(b, start, r.instances...)
	ec2Reads, _ := r.cloud.reads(b, start)
	cpu := totalCPUTime(b, processes) - cpuBefore

	nodes := float64(*stormSize)
	report(b, metrics{
		"cordoned-s": cordoned.Seconds(), "floor-cordoned-s": floorCordoned.Seconds(), "cordoned/floor": cordoned.Seconds() / floorCordoned.Seconds(),
		"empty-s": empty.Seconds(), "floor-empty-s": floorEmpty.Seconds(), "empty/floor": empty.Seconds() / floorEmpty.Seconds(),
		"ec2-reads/instance": ec2Reads / nodes, "cpu-ms/instance": float64(cpu.Milliseconds()) / nodes,
	})
}

func totalCPUTime(b *testing.B, processes []process) (total time.Duration) {
	b.Helper()
	for _, p := range processes {
		total += p.cpuTime(b)
	}
	return total
}

// startTemporalOnPostgres runs the server in this process, and returns its address.
func startTemporalOnPostgres(b *testing.B) string {
	b.Helper()
	const historyShards = 4
	database := rig.PostgresAt(testbed.StartPostgres(b).Port)
	rig.InstallSchemas(b, database)
	server, err := devserver.StartOn(b.Context(), database, historyShards, devserver.Options{
		LogFile: filepath.Join(b.TempDir(), "temporal.log"), Namespace: client.DefaultNamespace, Attributes: core.Attributes(),
	})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, server.Stop()) })
	return server.Address
}
