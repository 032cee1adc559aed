package tests

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// brink holds a worker's activities at the last reply that each needs before it writes.
type brink struct {
	clusterRig
	worker   *tappedWorker
	released chan struct{}
}

// reach applies a spec, and returns once a workflow's activity waits for the reply to an action.
func (b brink) reach(s spec, workflowID, activity, action string) {
	b.Helper()
	var held atomic.Bool
	b.worker.onReply(func(ctx context.Context, replied, parameters string) {
		// Every survey shares the listing of impaired instances, so holding that would stall the next fleet until the calls held earlier time out.
		if replied == action && !strings.Contains(parameters, "impaired") && b.running(ctx, workflowID, activity) {
			held.Store(true)
			select {
			case <-b.released:
			case <-ctx.Done():
			}
		}
	})
	b.submit(s)
	b.eventually(activity+" to call "+action, held.Load)
}

// The worker freezes with the proofs of five writes in hand. By the time it wakes, none of them holds.
func aFrozenWorkerWakesTooLate(r clusterRig) {
	sleeper := r.addWorker()
	r.apply(0, r.fleet("render", oldImage, 1))
	spared := r.cloud.AddInstance(sandbox.Instance{})
	r.cloud.Register(r.cloud.AddTargetGroup("web", 0), spared, 80)

	// In this order, no activity shares a read with one that is held already.
	b := brink{r, sleeper, make(chan struct{})}
	migration := r.migration()
	b.reach(migration, r.id, "ClaimAndSend", "PutParameter")
	deploy := r.deploy("web:2")
	b.reach(deploy, r.id, "UpdateService", "DescribeServices")
	b.reach(r.drain(spared, "terminate"), model.ShardID(r.region, model.ShardOf(spared)), "TerminateDrained", "DescribeTargetHealth")
	replacement := r.fleet("render", newImage, 1)
	b.reach(replacement, r.id, "CancelFleet", "DescribeInstanceStatus")
	launch := r.fleet("batch", oldImage, 1)
	b.reach(launch, r.id, "LaunchFleet", "DescribeFleets")
	thaw := sleeper.Freeze(r.T)
	close(b.released)
	before := len(sleeper.wrote())

	// A drain that may have terminated its instance cannot be aborted, but a tag still stops it.
	r.protect(spared)
	r.terms.Held = []string{spared}
	r.cloud.CancelFleet(r.cloud.Fleets()[1].ID, true) // the successor
	other := r.addWorker()
	r.submit(r.fleet("render", oldImage, 1))
	r.apply(0, r.fleet("batch", oldImage, 1))
	r.submit(r.fleet("batch", newImage, 1))
	r.apply(0, r.deploy("web:2"))
	r.apply(0, r.deploy("web:1"))
	r.awaitMigration()
	r.awaitDrain(spared, model.Halted, model.InstanceProtected)
	r.apply(0, r.fleet("batch", newImage, 1))
	r.apply(0, r.fleet("render", oldImage, 1))
	require.Len(r, sleeper.wrote(), before)

	// Once it has seen an operation through by itself, it has long since dealt with what it held.
	other.Kill()
	thaw()
	r.apply(0, r.subnets(sandbox.PublicSubnet, ""))
	assert.Empty(r, sleeper.wrote()[before:], "the writes of the worker that woke")
	assert.Equal(r, []string{"real"}, r.db.runs())
	r.service.requireOnly("web:1", 2)
	assert.Equal(r, "running", r.cloud.Instance(spared).State)
	assert.Equal(r, []string{oldImage}, r.images("render"))
	assert.Equal(r, []string{newImage}, r.images("batch"))
}
