package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestOnlyAnInstancesOwnSlotPutsItWithinBudget(t *testing.T) {
	in := running(terminate)
	in.Waivers = []core.Waiver{{Proof: core.ProofUnprotected}}
	assert.True(t, WithinBudget(in, Budget{Holders: []string{"i-1"}}, nil).Passed())
	assert.False(t, WithinBudget(in, Budget{}, nil).Passed())
	assert.False(t, WithinBudget(in, Budget{Holders: []string{"i-2"}, Queue: []string{"i-1"}}, nil).Passed())
}

func TestABudgetGrantsItsFreeSlotsInTheOrderAsked(t *testing.T) {
	var budget Budget
	for _, step := range []struct {
		change  BudgetChange
		holders []string
	}{
		{BudgetChange{Limit: 2, Request: []string{"a"}}, []string{"a"}},
		{BudgetChange{Request: []string{"a", "b", "c", "d"}}, []string{"a", "b"}},
		{BudgetChange{Force: []string{"e"}}, []string{"a", "b", "e"}},
		{BudgetChange{Release: []string{"a"}}, []string{"b", "e"}},
		{BudgetChange{Release: []string{"e"}}, []string{"b", "c"}},
	} {
		budget.Apply(step.change)
		require.Equal(t, step.holders, budget.Holders, "after %+v", step.change)
	}
}

func TestAnInstanceCountsAgainstItsPoolAndItsClusters(t *testing.T) {
	for name, test := range map[string]struct {
		pool   string
		served Served
		want   []string
	}{
		"on its own":        {},
		"in a pool":         {"pool", Served{}, []string{"pool"}},
		"a node":            {"pool", Served{Roles: observed.Roles{Node: true}}, []string{"pool", PoolOfNodes}},
		"a node in no pool": {"", Served{Roles: observed.Roles{Node: true}}, []string{PoolOfNodes}},
		"an ECS host":       {"pool", Served{Roles: observed.Roles{ECSCluster: "prod"}}, []string{"pool", PoolOfECS + "prod"}},
	} {
		in := Instance{Placement: Placement{Pool: test.pool}, Served: test.served}
		assert.Equal(t, test.want, in.Budgets(), name)
	}
}

func TestOnlyAForcedDrainBeginsWithoutItsSlots(t *testing.T) {
	for _, cause := range []Cause{terminate, warning(time.Minute)} {
		s := simulate()
		s.stuck[Key{Action: Reserve}] = WithinBudget(s.Instance, Budget{}, nil)
		s.submit(cause)
		s.settle(t)
		assert.Equal(t, cause.IsWarning(), s.Touched(), cause)
		assert.Equal(t, cause.IsWarning(), s.holds("pool") && s.holds(PoolOfNodes), cause)
	}
}

func TestAWaitHaltsOnceEveryHolderIsHaltedInRecovery(t *testing.T) {
	recovering := Report{Phase: core.Waiting, Recovering: true}
	unrecovered := Report{Phase: core.Halted, Recovering: true}
	budget := Budget{Limit: 2, Holders: []string{"i-2", "i-3"}}
	for name, test := range map[string]struct {
		holders []Report
		want    core.State
	}{
		"both are":          {[]Report{unrecovered, unrecovered}, core.Blocked},
		"one may recover":   {[]Report{unrecovered, recovering}, core.Pending},
		"one is kept":       {[]Report{unrecovered, {Phase: core.Steady, Kept: true}}, core.Pending},
		"one is not known":  {[]Report{unrecovered}, core.Pending},
		"neither was heard": {nil, core.Pending},
	} {
		assert.Equal(t, test.want, WithinBudget(running(terminate), budget, test.holders).Verdict.State, name)
	}
}

func TestAnInstanceThatAWSTookGivesUpItsSlotsWhileAStepStillFails(t *testing.T) {
	s := simulate()
	s.stuck[Key{Find, ECS}] = Result{Verdict: core.Pendingf(core.Throttled, "slow down")}
	s.submit(warning(time.Minute))
	s.settle(t)
	require.NotEmpty(t, s.Slots)

	s.become("terminated")
	s.settle(t)
	assert.Contains(t, s.keys(), Key{Find, ECS})
	assert.Empty(t, s.Slots)
}

func TestAnAbortEndsOnlyOnceTheBudgetsKnow(t *testing.T) {
	releasing := Report{InstanceID: "i-1", Phase: core.Waiting, DrainPhase: PhaseRecover, Verdict: core.Pendingf(core.Draining, "under way")}
	assert.Equal(t, core.Pending, releasing.TakenBack("i-1", now).State)
	releasing.Phase = core.Succeeded
	assert.Equal(t, core.Met, releasing.TakenBack("i-1", now).State)
}
