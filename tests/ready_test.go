package tests

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestReadyWaitsForBothTheNATAndItsRoute(t *testing.T) {
	r := newRig(t)
	r.cloud.SetGateway("nat-1", "available")
	r.submit(r.subnets(sandbox.PrivateSubnet, ""))
	r.await(model.Waiting, model.NoRoute)
	assert.Contains(t, r.expect(exitInvalid, r.try(r.subnets(sandbox.PublicSubnet, "").String(), "apply", "-f", "-")).stderr, "still running with another spec")

	r.cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
	assert.Contains(t, r.await(model.Waiting, model.RouteBlackhole).Message, "0.0.0.0/0 to tgw-1")
	r.cloud.SetGateway("tgw-1", "pending")
	r.await(model.Waiting, model.AttachmentPending)
	r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	assert.Contains(t, r.control(0, "wait").Message, "routes to nat-1")

	// After a success it checks afresh.
	r.cloud.SetGateway("nat-1", "deleted")
	assert.Equal(t, model.NATFailed, r.apply(exitHalted, r.subnets(sandbox.PrivateSubnet, "")).Reason)
}

func TestReadyByEndpoints(t *testing.T) {
	r := newRig(t)
	r.cloud.AddEndpoints(r.region, "ssm", "ssmmessages")
	r.submit(r.subnets(sandbox.PrivateSubnet, "{egress: endpoints}"))
	assert.Contains(t, r.await(model.Waiting, model.EndpointMissing).Message, "ec2messages")
	r.cloud.AddEndpoints(r.region, "ec2messages")
	r.control(0, "wait")
}

func TestAHaltedOneShotWaitsForAPerson(t *testing.T) {
	t.Parallel()
	for name, wayOut := range map[string]func(*rig){
		"retry":        func(r *rig) { r.control(0, "retry") },
		"override":     func(r *rig) { r.control(0, "override", "--proof", "Egress", "--reason", "there is a proxy") },
		"changed spec": func(r *rig) { r.apply(0, r.subnets(sandbox.PublicSubnet, "")) },
		"abort":        func(r *rig) { assert.Equal(r, model.Aborted, r.control(exitFailed, "abort").Phase) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			hasty := r.subnets(sandbox.PrivateSubnet, "{timeout: 300ms}")
			halted := r.apply(exitHalted, hasty)
			assert.Equal(t, "after 300ms, "+sandbox.PrivateSubnet+" has no default route in rtb-0c2d", halted.Message)

			calls := len(r.cloud.Record().Calls)
			if name == "retry" {
				r.cloud.SetGateway("nat-1", "available")
				r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
			}
			time.Sleep(1500 * time.Millisecond) // A standing operation would have looked again by now.
			assert.Equal(t, halted.Halt, r.apply(exitHalted, hasty).Halt, "the same spec attaches")
			assert.Len(t, r.cloud.Record().Calls, calls)
			wayOut(r)
		})
	}
}

func TestTimeoutsOfTheCommandLine(t *testing.T) {
	r := newRig(t)
	waiting := r.subnets("subnet-0missing", "")
	assert.False(t, r.apply(exitGoesOn, waiting, "--timeout", "1s").Phase.Settled())
	assert.Equal(t, model.Aborted, r.apply(exitFailed, waiting, "--timeout", "1s", "--abort-on-timeout").Phase)

	r.id = "fleet/" + r.region + "/render"
	r.cloud.SetImage(oldImage, sandbox.Image{Impaired: true})
	r.submit(r.spot(oldImage, 1))
	r.await(model.Waiting, model.ChecksPending)
	assert.False(t, r.apply(exitGoesOn, r.spot(oldImage, 1), "--timeout", "1s", "--abort-on-timeout").Phase.Closed(), "what has begun goes on")
}
