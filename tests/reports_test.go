package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestPlanTellsAndChangesNothing(t *testing.T) {
	r := newRig(t)
	plan := func(exit int, s spec, flags ...string) string {
		before := r.writes()
		text := r.expect(exit, r.try(s.String(), append([]string{"plan", "-f", "-"}, flags...)...)).stdout
		assert.Equal(t, before, r.writes())
		return text
	}
	assert.Contains(t, plan(0, r.spot(oldImage, 2)), "changes   launch a fleet with a target of 2")
	assert.Contains(t, plan(exitHalted, r.ec2Of("missing", "1", 2)), "ConfigUnresolved")

	id := r.serving(r.spot(oldImage, 2)).ID
	assert.Contains(t, plan(0, r.spot(oldImage, 2)), "Nothing would change")
	assert.Contains(t, plan(0, r.spot(oldImage, 1)), "destroys  drain and terminate the surplus instances of "+id+"  needs [Owned Unprotected WithinBudget NodeEmpty TasksStopped Deregistered Drained]")
	assert.Contains(t, plan(0, r.spot(newImage, 2)), "destroys  cancel "+id+", leaving its instances running  needs [Owned SuccessorReady]")

	r.terminateWorkflow(r.id)
	assert.Contains(t, plan(exitHalted, r.spot(oldImage, 2)), "AdoptionRequired")
	assert.Equal(t, []model.Change{{Action: "adopt " + id}}, decode[model.Plan](t, plan(0, r.spot(oldImage, 2), "--adopt", "-o", "json")).Changes)
	assert.Contains(t, plan(0, r.subnets(sandbox.PrivateSubnet, "")), "waits     NoRoute")
}

func TestSeveralSpecsAtOnce(t *testing.T) {
	r := newRig(t)
	specs := r.spot(oldImage, 1).String() + "---\n" + r.spot(newImage, 1).with("name", "comp").String() + "---\n" + r.subnets(sandbox.PrivateSubnet, "{timeout: 200ms}").String()
	got := r.expect(exitHalted, r.try(specs, "apply", "-f", "-", "--wait"))
	assert.Regexp(t, `\nFLEET +PHASE +REASON +DEMAND +TARGET +READY +DRAINING .*\n\S+/comp +Steady +FleetReady +- +1 +1 +0 .*\n\S+/render +Steady .*\n$`, got.stdout)
	assert.Contains(t, got.stdout, "/network  Halted")
	assert.Contains(t, got.stderr, "/comp: launched sfr-")
}

func TestWatchEndsWithTheOperation(t *testing.T) {
	r := newRig(t)
	r.submit(r.subnets(sandbox.PrivateSubnet, ""))
	watched := make(chan result)
	go func() { watched <- r.try("", "status", r.id, "--watch") }()
	r.afterMore("DescribeRouteTables")
	r.cloud.SetGateway("tgw-1", "available")
	r.cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
	assert.Contains(t, r.expect(0, <-watched).stdout, "Succeeded (EgressReady)")
}
