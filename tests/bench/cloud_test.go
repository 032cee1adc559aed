package bench

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	group        = "workers"
	ecsCluster   = "prod"
	tasksPerHost = 3

	// patience bounds each wait, and pollEvery is the precision of those that have no watch.
	patience  = 5 * time.Minute
	pollEvery = 20 * time.Millisecond
)

// cloud is a sandbox that enforces AWS's request quotas.
type cloud struct{ *sandbox.Cloud }

func newCloud(b *testing.B) cloud {
	b.Helper()
	// With a seed of its own, it repeats no other cloud's instance ids.
	c, err := sandbox.Start(b.Context(), sandbox.Options{Seed: rand.Uint64(), Throttle: true})
	require.NoError(b, err)
	b.Cleanup(c.Close)
	c.AddGroup(group)
	return cloud{c}
}

func (c cloud) addInstances(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = c.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"interlock:managed": "true"}, Group: group})
	}
	return ids
}

func (c cloud) addHosts(count int) []string {
	ids := c.addInstances(count)
	for _, id := range ids {
		c.AddHost(ecsCluster, id)
		for range tasksPerHost {
			c.AddTask(sandbox.Task{InstanceID: id, Service: "web"})
		}
	}
	return ids
}

// warn sends spot warnings, all at once, and returns when it did.
func (c cloud) warn(ids ...string) time.Time {
	bodies := make([]string, len(ids))
	for i, id := range ids {
		bodies[i] = sandbox.SpotWarning(sandbox.Region, id, time.Now())
	}
	return c.enqueue(bodies)
}

func (c cloud) enqueue(bodies []string) time.Time {
	start := time.Now()
	c.Enqueue(bodies...)
	return start
}

func (c cloud) awaitEmptyQueue(b *testing.B) {
	b.Helper()
	require.Eventually(b, func() bool { return c.QueueDepth() == 0 }, patience, pollEvery, "messages are left in the queue")
}

func (c cloud) awaitStopped(b *testing.B, hosts ...string) {
	b.Helper()
	running := func(task sandbox.Task) bool { return task.Last != "STOPPED" }
	require.Eventually(b, func() bool {
		// Looking no further than the first busy host leaves the sandbox's lock to Interlock.
		for len(hosts) > 0 && !slices.ContainsFunc(c.Tasks(hosts[0]), running) {
			hosts = hosts[1:]
		}
		return len(hosts) == 0
	}, patience, pollEvery, "tasks are left running")
}
