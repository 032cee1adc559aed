package faults

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// brink holds a worker's activities at the last reply that each needs before it writes.
type brink struct {
	clusterRig
	worker   *tappedWorker
	released chan struct{}
}

// reach applies a spec, and returns once a workflow's activity waits for the reply to an action.
func (b brink) reach(s rig.Spec, workflowID, activity, action string) {
	b.Helper()
	var held atomic.Bool
	b.worker.onReply(func(ctx context.Context, replied, parameters string) {
		// Every observation shares the listing of impaired instances, so holding that would stall the next fleet until the calls held earlier time out.
		if replied == action && !strings.Contains(parameters, "impaired") && b.running(ctx, workflowID, activity) {
			held.Store(true)
			select {
			case <-b.released:
			case <-ctx.Done():
			}
		}
	})
	b.Submit(s)
	b.Eventually(activity+" to call "+action, held.Load)
}

// The worker freezes with the proofs of five writes in hand. By the time it wakes, none of them holds.
func aFrozenWorkerWakesTooLate(r clusterRig) {
	sleeper := r.addWorker()
	r.Apply(0, r.fleet("render", rig.OldImage, 1))
	spared := r.Cloud.AddInstance(sandbox.Instance{})
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), spared, 80)

	// In this order, no activity shares a read with one that is held already.
	b := brink{r, sleeper, make(chan struct{})}
	migration := r.migration()
	b.reach(migration, r.ID, "ClaimAndSendRun", "PutParameter")
	deploy := r.deploy("web:2")
	b.reach(deploy, r.ID, "UpdateService", "DescribeServices")
	replacement := r.fleet("render", rig.NewImage, 1)
	b.reach(replacement, r.ID, "RetireFleet", "DescribeInstanceStatus")
	launch := r.fleet("batch", rig.OldImage, 1)
	b.reach(launch, r.ID, "LaunchFleet", "DescribeFleets")
	// A replacement reads the target groups too, to learn where its fleet serves.
	b.reach(r.Drain(spared, "terminate"), drain.ShardID(r.Region, drain.ShardOf(spared)), "TerminateEmptyInstances", "DescribeTargetHealth")
	thaw := sleeper.Freeze(r.T)
	close(b.released)
	before := len(sleeper.wrote())

	// A drain that may have terminated its instance cannot be aborted, but a tag still stops it.
	r.ProtectInstance(spared)
	r.Terms.Held = []string{spared}
	r.Cloud.CancelFleet(r.Cloud.Fleets()[1].ID, true) // the successor
	other := r.addWorker()
	r.Submit(r.fleet("render", rig.OldImage, 1))
	r.Apply(0, r.fleet("batch", rig.OldImage, 1))
	r.Submit(r.fleet("batch", rig.NewImage, 1))
	r.Apply(0, r.deploy("web:2"))
	r.Apply(0, r.deploy("web:1"))
	r.awaitMigration()
	r.AwaitDrain(spared, core.Halted, core.InstanceProtected)
	r.Apply(0, r.fleet("batch", rig.NewImage, 1))
	r.Apply(0, r.fleet("render", rig.OldImage, 1))
	require.Len(r, sleeper.wrote(), before)

	// Once it has seen an operation through by itself, it has long since dealt with what it held.
	other.Kill()
	thaw()
	r.Apply(0, r.Subnets(sandbox.PublicSubnet, ""))
	assert.Empty(r, sleeper.wrote()[before:], "the writes of the worker that woke")
	assert.Equal(r, []string{"real"}, r.db.Runs())
	r.service.RequireOnly("web:1", 2)
	assert.Equal(r, "running", r.Cloud.Instance(spared).State)
	assert.Equal(r, []string{rig.OldImage}, r.images("render"))
	assert.Equal(r, []string{rig.NewImage}, r.images("batch"))
}
