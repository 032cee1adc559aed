package tests

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// shortHook runs out unless it gets its heartbeats, with room for a busy machine.
const shortHook = 9 * time.Second

func (r *rig) awaitHeartbeats(more int) {
	r.Helper()
	want := r.cloud.Actions()[0].Heartbeats + more
	r.eventually("heartbeats", func() bool { return r.cloud.Actions()[0].Heartbeats >= want || r.cloud.Actions()[0].Result != "" })
	require.Empty(r, r.cloud.Actions()[0].Result)
}

// The host is already DRAINING, with a task that is slow to stop.
func TestAHookIsKeptAliveEvenWhileHaltedAndCompletedOnlyOnceEmpty(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Drain.Timeout = config.Duration(time.Second)
	r.listening().cloud.AddGroup(group, sandbox.Hook{Name: "drain", Heartbeat: shortHook})
	id := r.managed(sandbox.Instance{Group: group})
	arn := r.host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.cloud.SetHostStatus(id, "DRAINING")
	bodies := r.scaleIn(id)
	r.cloud.Enqueue(append(bodies, bodies...)...)

	r.awaitDrain(id, model.Halted, model.TasksRemain)
	r.eventually("its row", r.hasRow)
	r.awaitHeartbeats(2)
	deadline, err := time.Parse(time.RFC3339, strings.SplitAfter(r.await(model.Halted, model.TasksRemain).Resources[0].Detail, "due at ")[1])
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(100*shortHook), deadline, patience, "the hook's overall cap")

	r.cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.awaitHook()
	r.await(model.Succeeded, model.Drained)
	assert.Equal(t, 1, r.cloud.Record().Count("CompleteLifecycleAction"))
	r.requireNoneTerminated()
}

func TestALaunchHookWaitsForTheGates(t *testing.T) {
	r := newIdleRig(t).listening()
	r.cloud.AddGroup(group, sandbox.Hook{Name: "ready", Launching: true, Heartbeat: shortHook})
	r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
	id, bodies := r.cloud.ScaleOut(r.region, sandbox.Instance{Group: group, Image: newImage, Tags: sandbox.Tags{"interlock:managed": ""}})
	r.cloud.Enqueue(bodies...)
	r.awaitDrain(id, model.Waiting, model.ChecksPending)
	r.awaitHeartbeats(1)
	r.cloud.EditInstance(id, func(i *sandbox.Instance) { i.Checked = true })
	r.awaitHook()
	r.awaitDrain(id, model.Succeeded, model.InService)
}

func TestTheSweeperFindsAHookWhoseWorkflowWasTerminated(t *testing.T) {
	r := newIdleRig(t)
	r.settings.Poll.Sweep = 300 * time.Millisecond
	r.listening().cloud.AddGroup(group, sandbox.Hook{Name: "drain"})
	r.cloud.AddGroup("shared", sandbox.Hook{Name: "backup"}, sandbox.Hook{Name: "logs"})
	id, unclear := r.managed(sandbox.Instance{Group: group}), r.managed(sandbox.Instance{Group: "shared"})
	arn := r.host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.cloud.Enqueue(r.scaleIn(id)...)
	r.scaleIn(unclear)
	r.awaitDrain(id, model.Waiting, model.TasksRemain)
	r.awaitEmptyQueue()

	r.terminateWorkflow(model.ShardID(r.region, model.ShardOf(id)))
	r.cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.awaitHook()
	for _, action := range r.cloud.Actions()[1:] {
		assert.Empty(t, action.Result, "nothing says that %s is ours to complete", action.Hook)
	}
}
