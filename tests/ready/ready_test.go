package ready

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestReadyWaitsForBothTheNATAndItsRoute(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetGateway("nat-1", "available")
	r.Submit(r.Subnets(sandbox.PrivateSubnet, ""))
	r.Await(core.Waiting, core.NoRoute)
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(r.Subnets(sandbox.PublicSubnet, "").String(), "apply", "-f", "-")).Stderr, "still running with another spec")

	r.Cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
	assert.Contains(t, r.Await(core.Waiting, core.RouteBlackhole).Message, "0.0.0.0/0 to tgw-1")
	r.Cloud.SetGateway("tgw-1", "pending")
	r.Await(core.Waiting, core.AttachmentPending)
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	assert.Contains(t, r.Control(0, "wait").Message, "routes to nat-1")

	// After a success it checks afresh.
	r.Cloud.SetGateway("nat-1", "deleted")
	assert.Equal(t, core.NATFailed, r.Apply(rig.ExitHalted, r.Subnets(sandbox.PrivateSubnet, "")).Reason)
}

func TestReadyByEndpoints(t *testing.T) {
	r := rig.New(t)
	r.Cloud.AddEndpoints(r.Region, "ssm", "ssmmessages")
	r.Submit(r.Subnets(sandbox.PrivateSubnet, "{egress: endpoints}"))
	assert.Contains(t, r.Await(core.Waiting, core.EndpointMissing).Message, "ec2messages")
	r.Cloud.AddEndpoints(r.Region, "ec2messages")
	r.Control(0, "wait")
}

func TestAHaltedOneShotWaitsForAPerson(t *testing.T) {
	t.Parallel()
	for name, wayOut := range map[string]func(*rig.Rig){
		"retry":        func(r *rig.Rig) { r.Control(0, "retry") },
		"override":     func(r *rig.Rig) { r.Control(0, "override", "--proof", "Egress", "--reason", "there is a proxy") },
		"changed spec": func(r *rig.Rig) { r.Apply(0, r.Subnets(sandbox.PublicSubnet, "")) },
		"abort":        func(r *rig.Rig) { assert.Equal(r, core.Aborted, r.Control(rig.ExitFailed, "abort").Phase) },
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			hasty := r.Subnets(sandbox.PrivateSubnet, "{timeout: 300ms}")
			halted := r.Apply(rig.ExitHalted, hasty)
			assert.Equal(t, "after 300ms, "+sandbox.PrivateSubnet+" has no default route in rtb-0c2d", halted.Message)

			calls := len(r.Cloud.Record().Calls)
			if name == "retry" {
				r.Cloud.SetGateway("nat-1", "available")
				r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
			}
			time.Sleep(1500 * time.Millisecond) // A standing operation would have looked again by now.
			assert.Equal(t, halted.Halt, r.Apply(rig.ExitHalted, hasty).Halt, "the same spec attaches")
			assert.Len(t, r.Cloud.Record().Calls, calls)
			wayOut(r)
		})
	}
}

func TestTimeoutsOfTheCommandLine(t *testing.T) {
	r := rig.New(t)
	waiting := r.Subnets("subnet-0missing", "")
	assert.False(t, r.Apply(rig.ExitGoesOn, waiting, "--timeout", "1s").Phase.Settled())
	assert.Equal(t, core.Aborted, r.Apply(rig.ExitFailed, waiting, "--timeout", "1s", "--abort-on-timeout").Phase)

	r.ID = "fleet/" + r.Region + "/render"
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Impaired: true})
	r.Submit(r.Spot(rig.OldImage, 1))
	r.Await(core.Waiting, core.ChecksPending)
	assert.False(t, r.Apply(rig.ExitGoesOn, r.Spot(rig.OldImage, 1), "--timeout", "1s", "--abort-on-timeout").Phase.Closed(), "what has begun goes on")
}
