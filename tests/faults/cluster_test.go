package faults

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// TestCluster has real processes die and freeze: workers, Temporal and its PostgreSQL.
func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	on := func(play func(clusterRig)) func(*testing.T) {
		return func(t *testing.T) {
			r := newClusterRig(t, cluster)
			play(r)
			r.Finish()
		}
	}
	t.Run("workers", func(t *testing.T) {
		t.Run("two", on(twoWorkersShareTheWork))
		t.Run("killed", on(aWorkerIsKilledAtEachWrite))
		t.Run("frozen", on(aFrozenWorkerWakesTooLate))
	})
	// This takes the cluster away, so it comes last.
	t.Run("servers", on(temporalAndItsDatabaseAreKilled))
}

// workload is one operation of each kind, all under way at once.
type workload struct {
	operations, warned []string
}

// beginWork replaces a fleet of two, which must be serving, and starts a migration and a deploy.
func (r clusterRig) beginWork() (w workload) {
	r.Submit(r.fleet("render", rig.NewImage, 2))
	w.operations = append(w.operations, r.ID)
	r.Submit(r.migration())
	w.operations = append(w.operations, r.ID)
	r.Submit(r.deploy("web:2"))
	w.operations = append(w.operations, r.ID)
	return w
}

// interrupt sends spot warnings and a hook through the queue, and returns the instances that were warned.
func (r clusterRig) interrupt() (warned []string) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	leaving := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(leaving)
	r.Cloud.Enqueue(r.ScaleIn(leaving)...)
	for range 4 {
		warned = append(warned, r.warnedHost())
	}
	return warned
}

func (r clusterRig) warnedHost() string {
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.Warn(10*time.Minute, id)
	return id
}

// awaitWork requires that all of it was done, and done once.
func (r clusterRig) awaitWork(w workload) {
	r.Helper()
	r.AwaitHook()
	for _, id := range w.warned {
		r.AwaitDrain(id, core.Steady, core.Drained)
	}
	r.AwaitEmptyQueue()
	r.awaitMigration()
	for _, r.ID = range w.operations {
		r.Control(0, "wait")
	}
	assert.Equal(r, []string{rig.NewImage}, r.images("render"))
	assert.Len(r, r.Cloud.Fleets(), 2)
	assert.Empty(r, r.Cloud.Instances(r.Cloud.Fleets()[0].ID))
	assert.Equal(r, []string{"real"}, r.db.Runs())
	r.service.RequireOnly("web:2", 2)
	assert.Equal(r, 1, r.Cloud.Record().Count("UpdateService"))
}

func twoWorkersShareTheWork(r clusterRig) {
	first, second := r.addWorker(), r.addWorker()
	r.Apply(0, r.fleet("render", rig.OldImage, 2))
	work := r.beginWork()
	work.warned = r.interrupt()
	// Which worker gets a task is chance, so warnings come until each has taken a host out of service.
	r.Eventually("both workers to drain a host", func() bool {
		work.warned = append(work.warned, r.warnedHost())
		return slices.Contains(first.wrote(), "UpdateContainerInstancesState") && slices.Contains(second.wrote(), "UpdateContainerInstancesState")
	})
	r.awaitWork(work)
}

// Each write has taken effect, and its worker dies before the reply. Another is running by then.
func aWorkerIsKilledAtEachWrite(r clusterRig) {
	workers := []*tappedWorker{r.addWorker(), r.addWorker()}
	r.Apply(0, r.fleet("render", rig.OldImage, 2))
	hung := map[string]*sandbox.Injected{}
	for _, action := range []string{"RequestSpotFleet", "CancelSpotFleetRequests", "SendCommand", "TerminateInstances", "UpdateService"} {
		hung[action] = r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
	}
	work := r.beginWork()
	r.Eventually("each write to be cut off", func() bool {
		for action, call := range hung {
			if call.Hits() == 0 {
				continue
			}
			delete(hung, action)
			// There is none if it has died already, over another write.
			for i, worker := range workers {
				if worker.awaits(action) {
					worker.Kill()
					workers[i] = r.addWorker()
				}
			}
		}
		return len(hung) == 0
	})
	work.warned = r.interrupt()
	r.awaitWork(work)
}

// Both die with a launch unanswered, and the notices come while there is nowhere to store them.
func temporalAndItsDatabaseAreKilled(r clusterRig) {
	worker := r.addWorker()
	r.Apply(0, r.fleet("render", rig.OldImage, 2))
	launch := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	work := r.beginWork()
	r.Eventually("the launch", func() bool { return launch.Hits() > 0 })
	r.cluster.database.Kill()
	var received atomic.Bool
	worker.onReply(func(_ context.Context, action, _ string) {
		if action == "ReceiveMessage" {
			received.Store(true)
		}
	})
	work.warned = r.interrupt()
	r.Eventually("the worker to hold a message", received.Load)
	r.cluster.server.Kill()
	r.Eventually("the worker to give up", func() bool { return !worker.awaits("RequestSpotFleet") })

	r.cluster.database.Start(r.T)
	assert.Zero(r, r.Cloud.Record().Count("DeleteMessageBatch"))
	r.cluster.startServer(r.T)
	r.awaitWork(work)
}
