package upgrade

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// upgradeRolling has spot warnings come before, while and after both releases serve the same task queues.
func upgradeRolling(r upgradeRig) {
	old := testbed.Start(r.T, r.Env(r.workerEnv...), "", r.released, "worker")
	endsBesideOld, endsAfterOld := r.warnWave(), r.warnWave()

	r.RunWorker(r.workerEnv)
	besideOld, outlastsOld := r.warnWave(), r.warnWave()
	r.emptyWave(endsBesideOld)
	r.emptyWave(besideOld)

	assert.Zero(r, old.Stop(r))
	r.emptyWave(endsAfterOld)
	r.emptyWave(outlastsOld)
	r.emptyWave(r.warnWave())
	r.AwaitEmptyQueue()
	r.AwaitKept(false)
	r.checkNewShardsNeverMetTheOldWorker()
}

// checkNewShardsNeverMetTheOldWorker fails for a task that the old worker took and could not run, which holds every drain of a shard up.
func (r upgradeRig) checkNewShardsNeverMetTheOldWorker() {
	shards := 0
	for _, run := range r.Histories() {
		started := run.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
		if started.GetWorkflowType().GetName() != core.WorkflowDrainShardV2 {
			continue
		}
		shards++
		for _, event := range run.GetEvents() {
			assert.NotContains(r, event.GetWorkflowTaskFailedEventAttributes().GetFailure().GetMessage(), "unable to find")
			assert.NotContains(r, event.GetActivityTaskFailedEventAttributes().GetFailure().GetMessage(), "unable to find")
		}
	}
	assert.Positive(r, shards)
}

// warnedWave is some nodes and ECS hosts with a spot warning, whose work stays until it is released.
type warnedWave struct {
	nodes, hosts []string
	releases     []func()
}

// warnWave returns once all of the wave's instances take no new work.
func (r upgradeRig) warnWave() warnedWave {
	r.Helper()
	var wave warnedWave
	for range 2 {
		node, releasePod := r.heldNode()
		host := r.Managed(sandbox.Instance{})
		wave.nodes = append(wave.nodes, node)
		wave.hosts = append(wave.hosts, host)
		wave.releases = append(wave.releases, releasePod, r.heldHost(host))
	}
	r.Warn(10*time.Minute, slices.Concat(wave.nodes, wave.hosts)...)
	for _, id := range wave.nodes {
		r.Eventually(id+" to be cordoned", func() bool { return r.Cordoned(id) })
	}
	for _, id := range wave.hosts {
		r.AwaitHost(id, "DRAINING")
	}
	return wave
}

// emptyWave lets the work move, and waits until Interlock says that it has.
func (r upgradeRig) emptyWave(wave warnedWave) {
	r.Helper()
	for _, release := range wave.releases {
		release()
	}
	for _, id := range wave.nodes {
		r.AwaitDrain(id, core.Steady, core.Drained)
		assert.True(r, r.Cordoned(id))
		assert.Empty(r, r.Pods(r, "node-"+id))
	}
	for _, id := range wave.hosts {
		r.AwaitDrain(id, core.Steady, core.Drained)
		assert.Equal(r, "DRAINING", r.Cloud.Host(id).Status)
		assert.Equal(r, "STOPPED", r.Cloud.Tasks(id)[0].Last)
	}
}
