package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestEachWayOutOfAHaltCanBePasted(t *testing.T) {
	r := rig.New(t)
	noEgress := r.Subnets(sandbox.PrivateSubnet, "{timeout: 200ms}")
	next := r.Apply(rig.ExitHalted, noEgress).Next
	r.Shell(r.Suggested(next, "retry"))
	r.Control(rig.ExitHalted, "wait")

	override := r.Suggested(next, "override")
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Paste(override)).Stderr, "replace WHY")
	assert.Equal(t, core.Halted, r.Status().Phase)
	r.Shell(strings.Replace(override, "WHY", "'there is a proxy'", 1))
	r.Control(0, "wait")

	r.Shell(r.Suggested(r.Apply(rig.ExitHalted, noEgress).Next, "abort"))
	assert.Equal(t, core.Aborted, r.Control(rig.ExitFailed, "wait").Phase)
}

func TestTheAdviceOnAnUnrecordedFleetCanBePasted(t *testing.T) {
	r := rig.New(t)
	accepted := r.Expect(0, r.Try(r.Spot(rig.OldImage, 1).String(), "apply", "-f", "-"))
	r.Shell(r.Suggested(accepted.Stdout, "wait"))
	id := r.Only(rig.OldImage, 1).ID

	r.TerminateWorkflow(r.ID)
	r.Shell(r.Suggested(r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 1)).Next, "adopt"))
	r.Control(0, "wait")
	assert.Equal(t, id, r.Only(rig.OldImage, 1).ID)
}

func TestTheAdviceOnAKeptInstanceCanBePasted(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.Shell(r.Suggested(r.Apply(0, r.Drain(id, "keep")).Message, "abort"))
	r.AwaitHost(id, "ACTIVE")
}
