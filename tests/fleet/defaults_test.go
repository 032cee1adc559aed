package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAnInstanceThatEC2HasReplacedForRebalancingGoes(t *testing.T) {
	t.Parallel()
	for name, counted := range map[string]bool{"EC2 counts it": true, "EC2 does not": false} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			r.Cloud.Tune(func(o *sandbox.Options) { o.CountsMarked = counted })
			r.StartWorker()
			const request = "LaunchSpecifications: [{ImageId: ami-old}], SpotMaintenanceStrategies: {CapacityRebalance: {ReplacementStrategy: launch}}"
			fleet := r.Serving(r.SpotOf(request, 3))
			marked := r.IDs(fleet.ID)[1]

			r.Cloud.Enqueue(sandbox.Rebalance(r.Region, marked, time.Now()))
			r.Eventually("the notice to be stored", func() bool { return r.Try("", "status", r.DrainIDOf(marked)).Exit == 0 })
			r.Cloud.EditInstance(marked, func(i *sandbox.Instance) { i.Marked = true })
			r.Eventually("the marked instance to go", func() bool { return !r.Cloud.Instance(marked).Up() })
			r.Control(0, "wait")
			r.Only(rig.OldImage, 3)
			assert.Equal(t, 1, r.Cloud.Record().Count("TerminateInstances"))
			assert.Zero(t, r.Cloud.Record().Count("ModifySpotFleetRequest"))
		})
	}
}

func TestAFleetIsNotCancelledWithStoppedInstances(t *testing.T) {
	r := rig.New(t)
	stopping := r.SpotOf("LaunchSpecifications: [{ImageId: ami-old}], InstanceInterruptionBehavior: stop", 1)
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(stopping.String(), "apply", "-f", "-")).Stderr, "InstanceInterruptionBehavior")

	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	id := r.IDs(r.Serving(stopping.With("acknowledge", "[InstanceInterruptionBehavior]")).ID)[0]
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.State = "stopped" })
	r.Terms.Destroyed = true
	halted := r.Control(rig.ExitHalted, "destroy", "--yes")
	assert.Equal(t, core.StoppedInstances, halted.Reason)
	assert.Contains(t, halted.Message, id)
	assert.Equal(t, "stopped", r.Cloud.Instance(id).State)

	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.State = "running" })
	r.Await(core.Succeeded, core.Destroyed)
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestAMistypedDestroyOrScaleChangesNothing(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	r.Eventually("the closest id", func() bool {
		return len(rig.LinesWith(r.Interlock(rig.ExitInvalid, "destroy", "fleet/"+r.Region+"/rendr", "--yes").Stderr, "did you mean "+r.ID)) == 1
	})
	absent := r.Spot(rig.OldImage, 1).With("name", "absent").String()
	assert.Contains(t, r.Expect(0, r.Try(absent, "destroy", "-f", "-", "--yes")).Stdout, "there was nothing to destroy")

	assert.Contains(t, r.Interlock(rig.ExitInvalid, "scale", r.ID, "2147483647", "--yes").Stderr, "above the limit of 100000")
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try("20\n", "scale", r.ID, "200")).Stderr, "would grow from 1 to 200")
	assert.Zero(t, r.Cloud.Record().Count("ModifySpotFleetRequest"))

	r.Cloud.Tune(func(o *sandbox.Options) { o.InstanceQuota = 1 })
	r.Expect(0, r.Try("200\n", "scale", r.ID, "200"))
	r.Eventually("the new target", func() bool { return r.Cloud.LiveFleets()[0].Target.Total() == 200 })
}

func TestAnExpiredRequestIsRefusedWithoutTheCommandLine(t *testing.T) {
	r := rig.New(t)
	const expired = `{"name": "render", "region": %q, "capacity": 1, "spotFleet": {"IamFleetRole": %q, "ValidUntil": "2020-01-01", "LaunchSpecifications": [{"ImageId": "ami-old"}]}}`
	r.Start(r.ID, "Fleet", fmt.Appendf(nil, expired, r.Region, rig.Role))
	assert.Contains(t, r.Await(core.Halted, core.RequestRefused).Message, "expired at 2020-01-01")
	assert.Empty(t, r.Cloud.Fleets())

	file := r.SpotOf("ValidUntil: 2020-01-01, LaunchSpecifications: [{ImageId: ami-old}]", 1)
	r.Expect(0, r.Try(file.String(), "destroy", "-f", "-", "--yes"))
}

func TestAGatewayOfASharedSubnetIsSaidToBeUnchecked(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.SharedVPC = true })
	r.Cloud.SetGateway("nat-1", "deleted")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	r.Submit(r.Subnets(sandbox.PrivateSubnet, ""))
	r.Await(core.Waiting, core.RouteBlackhole)

	r.Cloud.SetGateway("nat-1", "available")
	assert.Contains(t, r.Control(0, "wait").Message, "the gateway itself is not checked")
}

func TestTwoInstallationsWithOneOwnerNeverShareAFleet(t *testing.T) {
	r := rig.New(t)
	id := r.Serving(r.Spot(rig.OldImage, 1)).ID
	ours := r.Cloud.LiveFleets()[0].Tags[observed.TagInstallation]
	require.NotEmpty(t, ours)

	// This is what another installation's adopt does.
	r.Cloud.EditFleet(id, func(f *sandbox.Fleet) { f.Tags[observed.TagInstallation], f.Target.Spot = "another", 2 })
	halted := r.Await(core.Halted, core.NotOwned)
	r.AfterMore("DescribeSpotFleetRequests")
	assert.Zero(t, r.Cloud.Record().Count("ModifySpotFleetRequest"))
	got := r.Interlock(0, "status")
	assert.NotContains(t, got.Stdout, "Leak:")
	assert.Contains(t, got.Stderr, "another installation with the owner")

	r.Shell(r.Suggested(halted.Next, "adopt") + " --wait")
	assert.Equal(t, ours, r.Only(rig.OldImage, 1).Tags[observed.TagInstallation])
}

func TestRepeatedOutsideResizesHalt(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	id := r.Serving(r.Spot(rig.OldImage, 1)).ID
	r.Eventually("the halt", func() bool {
		status := r.Status()
		if status.Phase == core.Steady && r.Cloud.LiveFleets()[0].Target.Spot == 1 {
			r.Cloud.EditFleet(id, func(f *sandbox.Fleet) { f.Target.Spot = 0 })
		}
		return status.Reason == core.FleetContested
	})
	assert.Zero(t, r.Cloud.LiveFleets()[0].Target.Spot)

	r.Control(0, "retry")
	assert.InDelta(t, 1, r.Cloud.LiveFleets()[0].Target.Spot, 0)
}
