package fleet

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestASuccessorHasToJoinTheECSCluster(t *testing.T) {
	r := rig.New(t)
	r.Cloud.AddCluster(rig.ECSCluster)
	r.Cloud.EnrolHosts(rig.ECSCluster)
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{NeverJoins: true})
	old := r.Serving(r.WithoutCommands(r.Spot(rig.OldImage, 2)))
	r.RequireRejected(r.WithoutCommands(r.Spot(rig.NewImage, 2)), old, "has not joined the ECS cluster "+rig.ECSCluster)

	r.Apply(0, r.WithoutCommands(r.Spot(rig.ThirdImage, 2)))
	r.Only(rig.ThirdImage, 2)
	assert.Contains(t, r.History(), "each is a connected host of the ECS cluster "+rig.ECSCluster)
}

func TestASuccessorHasToBeAHealthyTarget(t *testing.T) {
	r := rig.New(t)
	web := r.Cloud.AddTargetGroup("web", 0)
	behind := func(image, group string) rig.Spec {
		const request = "LaunchSpecifications: [{ImageId: %s}], LoadBalancersConfig: {TargetGroupsConfig: {TargetGroups: [{Arn: %q}]}}"
		return r.SpotOf(fmt.Sprintf(request, image, group), 1)
	}
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{NeverJoins: true})
	old := r.Serving(behind(rig.OldImage, web))
	r.RequireRejected(behind(rig.NewImage, web), old, "is no healthy target of web")

	// A request that names another group means to move.
	r.Apply(0, behind(rig.ThirdImage, r.Cloud.AddTargetGroup("api", 0)))
	r.Only(rig.ThirdImage, 1)
}

func TestASuccessorMayBeLetServeElsewhere(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 1))
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), r.IDs(old.ID)[0], 80)
	r.RequireRejected(r.Spot(rig.NewImage, 1), old, "is no healthy target of web")
	assert.Contains(t, r.Status().Next, "`ready.serving: false`")

	r.Apply(0, r.Spot(rig.NewImage, 1).With("ready", "{serving: false}"))
	r.Only(rig.NewImage, 1)
}

func TestASuccessorNeedsAnAgentForItsCommands(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{NoAgent: true})
	old := r.Serving(r.Spot(rig.OldImage, 1))
	agentless := r.Spot(rig.NewImage, 1).With("ready", rig.Soon).With("drain", "{commands: [finish-frame], timeout: 1s}")

	// The rejected instance may have taken work, and cannot be told to finish it.
	assert.Equal(t, core.AgentUnreachable, r.Apply(rig.ExitHalted, agentless).Reason)
	r.Terms.Waived = slices.DeleteFunc(r.IDs(""), func(id string) bool { return r.Cloud.Instance(id).Image == rig.OldImage })
	halted := r.Control(rig.ExitHalted, "override", "--proof", "Drained", "--reason", "it has no work")
	assert.Equal(t, core.FleetNotReady, halted.Reason)
	assert.Contains(t, halted.Message, "has no SSM agent online")
	assert.Equal(t, old.ID, r.Only(rig.OldImage, 1).ID)
}

func TestReadyWaitsUntilAnInstanceServes(t *testing.T) {
	r := rig.New(t)
	r.Cloud.AddCluster(rig.ECSCluster)
	id := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"AmazonECSManaged": ""}})
	r.ID = "ready/" + r.Region + "/host"
	r.Submit(rig.Spec{"kind": "Ready", "name": "host", "region": r.Region, "instanceId": id})
	assert.Contains(t, r.Await(core.Waiting, core.NotServing).Message, "has joined no ECS cluster")

	r.Cloud.AddHost(rig.ECSCluster, id)
	r.Control(0, "wait")
	assert.Contains(t, r.History(), "is a connected host of the ECS cluster "+rig.ECSCluster)
}

func TestALaunchHookWaitsUntilItsInstanceServes(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.AddCluster(rig.ECSCluster)
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "warm", Launching: true})
	r.StartWorker()

	id, messages := r.Cloud.ScaleOut(r.Region, sandbox.Instance{Group: rig.Group, Tags: sandbox.Tags{"interlock:managed": "true", "AmazonECSManaged": ""}})
	r.Cloud.Enqueue(messages...)
	r.AwaitDrain(id, core.Waiting, core.NotServing)
	assert.Empty(t, r.Cloud.Actions()[0].Result)
	r.Cloud.AddHost(rig.ECSCluster, id)
	r.AwaitHook()
}
