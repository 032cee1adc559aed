package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestPlanTellsAndChangesNothing(t *testing.T) {
	r := rig.New(t)
	plan := func(exit int, s rig.Spec, flags ...string) string {
		before := r.Writes()
		text := r.Expect(exit, r.Try(s.String(), append([]string{"plan", "-f", "-"}, flags...)...)).Stdout
		assert.Equal(t, before, r.Writes())
		return text
	}
	assert.Contains(t, plan(0, r.Spot(rig.OldImage, 2)), "changes   launch a fleet with a target of 2")
	assert.Contains(t, plan(rig.ExitHalted, r.EC2Of("missing", "1", 2)), "ConfigUnresolved")

	id := r.Serving(r.Spot(rig.OldImage, 2)).ID
	assert.Contains(t, plan(0, r.Spot(rig.OldImage, 2)), "Nothing would change")
	assert.Contains(t, plan(0, r.Spot(rig.OldImage, 1)), "destroys  drain and terminate the surplus instances of "+id+"  needs [Owned Unprotected WithinBudget NodeEmpty TasksStopped Deregistered Drained]")
	assert.Contains(t, plan(0, r.Spot(rig.NewImage, 2)), "destroys  cancel "+id+", leaving its instances running  needs [Owned SuccessorReady]")

	r.TerminateWorkflow(r.ID)
	assert.Contains(t, plan(rig.ExitHalted, r.Spot(rig.OldImage, 2)), "AdoptionRequired")
	assert.Equal(t, []core.Change{{Action: "adopt " + id}}, rig.Decode[core.Plan](t, plan(0, r.Spot(rig.OldImage, 2), "--adopt", "-o", "json")).Changes)
	assert.Contains(t, plan(0, r.Subnets(sandbox.PrivateSubnet, "")), "waits     NoRoute")
}

func TestSeveralSpecsAtOnce(t *testing.T) {
	r := rig.New(t)
	specs := r.Spot(rig.OldImage, 1).String() + "---\n" + r.Spot(rig.NewImage, 1).With("name", "comp").String() + "---\n" + r.Subnets(sandbox.PrivateSubnet, "{timeout: 200ms}").String()
	got := r.Expect(rig.ExitHalted, r.Try(specs, "apply", "-f", "-", "--wait"))
	assert.Regexp(t, `\nFLEET +PHASE +REASON +DEMAND +TARGET +READY +DRAINING .*\n\S+/comp +Steady +FleetReady +- +1 +1 +0 .*\n\S+/render +Steady .*\n$`, got.Stdout)
	assert.Contains(t, got.Stdout, "/network  Halted")
	assert.Contains(t, got.Stderr, "/comp: launched sfr-")
}

func TestWatchEndsWithTheOperation(t *testing.T) {
	r := rig.New(t)
	r.Submit(r.Subnets(sandbox.PrivateSubnet, ""))
	watched := make(chan rig.Result)
	go func() { watched <- r.Try("", "status", r.ID, "--watch") }()
	r.AfterMore("DescribeRouteTables")
	r.Cloud.SetGateway("tgw-1", "available")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
	assert.Contains(t, r.Expect(0, <-watched).Stdout, "Succeeded (EgressReady)")
}
