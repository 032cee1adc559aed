package upgrade

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// This is the work that an upgrade in place finds open.

func (r *inPlaceRig) commandsOn(instanceIDs ...string) int {
	elsewhere := func(command sandbox.Command) bool { return !slices.Contains(instanceIDs, command.InstanceID) }
	return len(slices.DeleteFunc(r.Cloud.Commands(), elsewhere))
}

// launchFleet returns the instances of a new fleet, and makes its operation the rig's.
func (r *inPlaceRig) launchFleet(name string, capacity int, drain string) []string {
	r.Helper()
	r.ID = "fleet/" + r.Region + "/" + name
	return r.IDs(r.Serving(r.Spot(rig.OldImage, capacity).With("name", name).With("drain", drain)).ID)
}

func (r *inPlaceRig) beginReady() (finish func()) {
	r.Submit(r.Subnets(sandbox.PrivateSubnet, ""))
	resume := r.track(anOpenOperation, r.Await(core.Waiting, core.NoRoute))
	return func() {
		resume()
		r.Cloud.SetGateway("nat-1", "available")
		r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
		r.Control(0, "wait")
	}
}

func (r *inPlaceRig) beginDeploy() (finish func()) {
	r.ID = "deploy/" + r.Region + "/" + rig.ServiceCluster + "/" + rig.ServiceName
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	r.Submit(r.service.Deploy("web:2", "").With("stuck", ""))
	resume := r.track(anOpenOperation, r.Await(core.Waiting, core.ImagePull))
	return func() {
		resume()
		r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{})
		r.Control(0, "wait")
		r.service.RequireOnly("web:2", 2)
		assert.Equal(r, 1, r.Cloud.Record().Count("UpdateService"))
	}
}

func (r *inPlaceRig) beginMigration() (finish func()) {
	r.Submit(r.db.Version("42", rig.Logged, rig.Held).With("ready", "{cloudInit: false}").With("dryRun", "{parameters: {STAGE: dry}}"))
	r.db.AwaitRuns(1)
	resume := r.track(anOpenOperation, r.Await(core.Waiting, core.MigrationRunning))
	return func() {
		resume()
		assert.Equal(r, core.Applied, r.Control(0, "wait").Reason)
		assert.Equal(r, []string{"dry", "real"}, r.db.Runs(), "each release sends one")
	}
}

func (r *inPlaceRig) beginScaleDown() (finish func()) {
	r.ID = "scaledown/" + r.set.Namespace + "/broker"
	r.set.Brokers(2)
	release := r.set.HoldDrain("broker-1")
	r.set.Submit(r.set.To(1))
	r.set.AwaitDrainOf("broker-1")
	resume := r.track(anOpenOperation, r.Await(core.Waiting, core.PodRunning))
	return func() {
		resume()
		release()
		r.Control(0, "wait")
		assert.Equal(r, 100, r.set.Moved())
		assert.Equal(r, []string{"drain broker-1", "verify broker-1"}, r.set.Locks())
	}
}

// beginFleet shrinks a fleet by two. One instance runs its commands, and the other waits for the budget.
func (r *inPlaceRig) beginFleet() (finish func()) {
	ids := r.launchFleet("render", 3, "{budget: 1, commands: "+rig.YAMLList(rig.Held)+"}")
	fleetID := r.Cloud.Instance(ids[0]).FleetID
	r.Interlock(0, "scale", r.ID, "1")
	r.Eventually("the first commands", func() bool { return r.commandsOn(ids...) == 1 })
	resume := r.track(anOpenOperation, r.Await(core.Waiting, core.Draining))
	return func() {
		resume()
		r.Control(0, "wait")
		assert.Len(r, r.IDs(fleetID), 1)
		assert.Equal(r, 2, r.commandsOn(ids...), "each instance runs its commands once")
	}
}

// beginHaltedDrain has commands that fail while the others are held.
func (r *inPlaceRig) beginHaltedDrain() (finish func()) {
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id)
	halted := r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{commands: "+rig.YAMLList(`test ! -e "$DIR/hold"`)+"}"))
	require.Equal(r, core.CommandFailed, halted.Reason)
	resume := r.track(anOpenOperation, halted)
	return func() {
		resume()
		assert.Equal(r, 1, r.commandsOn(id), "an upgrade is no retry")
		assert.Equal(r, "running", r.Cloud.Instance(id).State)
		r.Control(0, "retry")
		assert.Equal(r, 2, r.commandsOn(id))
		assert.Equal(r, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
	}
}

func (r *inPlaceRig) beginEviction() (finish func()) {
	id, release := r.heldNode()
	r.Submit(r.Drain(id, "terminate"))
	resume := r.track(anOpenOperation, r.Await(core.Waiting, core.PodsProtected))
	return func() {
		resume()
		assert.Len(r, r.Staying(id), 1)
		release()
		r.Await(core.Succeeded, core.Drained)
		assert.Empty(r, r.Pods(r, "node-"+id))
		assert.Equal(r, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
	}
}

// beginKeptDrain takes an instance out of Kubernetes, ECS and a target group, all of which an abort has to restore.
func (r *inPlaceRig) beginKeptDrain() (finish func()) {
	id := r.NewNode(nil)
	r.NewPod(id, "web")
	r.Host(id)
	r.Cloud.Register(r.Cloud.AddTargetGroup("kept", 0), id, 8080)
	untouched := r.Node(r, "node-"+id).Spec
	r.Apply(0, r.Drain(id, "keep"))
	resume := r.track(anEndedOperation, r.Await(core.Steady, core.Drained))
	return func() {
		resume()
		assert.True(r, r.Cordoned(id))
		assert.Equal(r, "DRAINING", r.Cloud.Host(id).Status)
		assert.Equal(r, "unused", r.Cloud.Targets(id)[0].State)
		r.Control(rig.ExitFailed, "abort")
		assert.Equal(r, untouched, r.Node(r, "node-"+id).Spec)
		assert.Equal(r, "ACTIVE", r.Cloud.Host(id).Status)
		assert.Equal(r, "healthy", r.Cloud.Targets(id)[0].State)
	}
}

// beginBudgetWait has a kept instance hold its fleet's one place, and another wait for it.
func (r *inPlaceRig) beginBudgetWait() (finish func()) {
	ids := r.launchFleet("web", 2, "{budget: 1}")
	holder, waiter := ids[0], ids[1]
	targets := r.Cloud.AddTargetGroup("web", 0)
	r.Cloud.Register(targets, holder, 80)
	r.Cloud.Register(targets, waiter, 80)
	r.Apply(0, r.Drain(holder, "keep"))
	resumeHolder := r.track(anEndedOperation, r.Await(core.Steady, core.Drained))
	r.Submit(r.Drain(waiter, "keep"))
	resumeWaiter := r.track(anOpenOperation, r.Await(core.Waiting, core.BudgetFull))
	return func() {
		resumeWaiter()
		assert.Contains(r, r.Await(core.Waiting, core.BudgetFull).Message, holder)
		assert.Equal(r, "healthy", r.Cloud.Targets(waiter)[0].State)
		resumeHolder()
		r.Control(rig.ExitFailed, "abort")
		assert.Equal(r, "healthy", r.Cloud.Targets(holder)[0].State)
		resumeWaiter()
		// If the operation has just ended, `wait` would start another, with a history of its own.
		r.Await(core.Steady, core.Drained)
		assert.Equal(r, "unused", r.Cloud.Targets(waiter)[0].State)
	}
}

// beginWarning has a pod that is still there when AWS takes its node.
func (r *inPlaceRig) beginWarning() (finish func()) {
	id, _ := r.heldNode()
	r.Warn(20*time.Minute, id)
	blocked := r.AwaitDrain(id, core.Waiting, core.PodsProtected)
	r.trackNotice(blocked)
	return func() {
		// Once it has a workflow, its history no longer comes from the shard.
		r.ID = blocked.ID
		r.Eventually("the drain's own workflow", func() bool { return r.Status().Seq > 0 })
		assert.Contains(r, proofsIn(r.eventsOf(blocked.ID)), core.ProofOwned, "a proof from before the upgrade")

		r.InterruptInPlainSight(id)
		assert.Contains(r, r.AwaitDrain(id, core.Failed, core.WorkLost).Message, "db-"+id)
	}
}

func (r *inPlaceRig) beginDrainedWarning() (finish func()) {
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.Warn(20*time.Minute, id)
	r.trackNotice(r.AwaitDrain(id, core.Steady, core.Drained))
	require.Contains(r, proofsIn(r.eventsOf(r.ID)), core.ProofTasksStopped)
	return func() {
		r.Cloud.Interrupt(id)
		r.AwaitDrain(id, core.Succeeded, core.Drained)
	}
}

func (r *inPlaceRig) beginMaintenance() (finish func()) {
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	start := time.Now().AddDate(0, 0, 14)
	r.Cloud.Enqueue(sandbox.Maintenance(r.Region, "reboot", "upcoming", time.Now(), start, start.Add(time.Hour), id))
	r.trackNotice(r.AwaitDrain(id, core.Waiting, core.Scheduled))
	return func() {
		r.Cloud.Enqueue(sandbox.Maintenance(r.Region, "reboot", "closed", time.Now(), start, start.Add(time.Hour), id))
		r.AwaitDrain(id, core.Succeeded, core.InService)
		assert.Equal(r, "ACTIVE", r.Cloud.Host(id).Status)
	}
}

// beginHook has a heartbeat timeout that outlasts the restart on a busy machine.
func (r *inPlaceRig) beginHook() (finish func()) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock", Heartbeat: time.Minute})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	release := r.heldHost(id)
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	r.AwaitDrain(id, core.Waiting, core.TasksRemain)
	// The deadline is known once the hook has been read.
	r.Eventually("a heartbeat", func() bool { return r.Cloud.Actions()[0].Heartbeats > 0 })
	r.trackNotice(r.Await(core.Waiting, core.TasksRemain))
	return func() {
		r.Eventually("a heartbeat from the present release", func() bool { return r.Cloud.Actions()[0].Heartbeats > r.oldHeartbeats })
		release()
		r.AwaitHook()
		r.AwaitDrain(id, core.Succeeded, core.Drained)
	}
}
