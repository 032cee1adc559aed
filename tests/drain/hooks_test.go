package drain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// The host is already DRAINING, with a task that is slow to stop.
func TestAHookIsKeptAliveEvenWhileHaltedAndCompletedOnlyOnceEmpty(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Drain.Timeout = config.Duration(time.Second)
	r.Listening().Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain", Heartbeat: rig.ShortHook})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	arn := r.Host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.Cloud.SetHostStatus(id, "DRAINING")
	bodies := r.ScaleIn(id)
	r.Cloud.Enqueue(append(bodies, bodies...)...)

	r.AwaitDrain(id, core.Halted, core.TasksRemain)
	r.Eventually("its row", r.HasRow)
	r.AwaitHeartbeats(2)
	deadline, err := time.Parse(time.RFC3339, strings.SplitAfter(r.Await(core.Halted, core.TasksRemain).Resources[0].Detail, "due at ")[1])
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(100*rig.ShortHook), deadline, rig.Timeout, "the hook's overall cap")

	r.Cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.AwaitHook()
	r.Await(core.Succeeded, core.Drained)
	assert.Equal(t, 1, r.Cloud.Record().Count("CompleteLifecycleAction"))
	r.RequireNoneTerminated()
}

func TestALaunchHookWaitsForTheGates(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "ready", Launching: true, Heartbeat: rig.ShortHook})
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	id, bodies := r.Cloud.ScaleOut(r.Region, sandbox.Instance{Group: rig.Group, Image: rig.NewImage, Tags: sandbox.Tags{"interlock:managed": ""}})
	r.Cloud.Enqueue(bodies...)
	r.AwaitDrain(id, core.Waiting, core.ChecksPending)
	r.AwaitHeartbeats(1)
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.Checked = true })
	r.AwaitHook()
	r.AwaitDrain(id, core.Succeeded, core.InService)
}

func TestTheSweeperFindsAHookWhoseWorkflowWasTerminated(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Poll.Sweep = 300 * time.Millisecond
	r.Listening().Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock"})
	r.Cloud.AddGroup("shared", sandbox.Hook{Name: "backup"}, sandbox.Hook{Name: "logs"})
	id, unclear := r.Managed(sandbox.Instance{Group: rig.Group}), r.Managed(sandbox.Instance{Group: "shared"})
	arn := r.Host(id, sandbox.Task{Service: "web", Hold: true})[0]
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	r.ScaleIn(unclear)
	r.AwaitDrain(id, core.Waiting, core.TasksRemain)
	r.AwaitEmptyQueue()

	r.TerminateWorkflow(drain.ShardID(r.Region, drain.ShardOf(id)))
	r.Cloud.EditTask(arn, func(task *sandbox.Task) { task.Hold = false })
	r.AwaitHook()
	for _, action := range r.Cloud.Actions()[1:] {
		assert.Empty(t, action.Result, "nothing says that %s is ours to complete", action.Hook)
	}
}
