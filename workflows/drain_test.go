package workflows_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestAGrantEndsOnEvidenceAndNeverByTime(t *testing.T) {
	b := newBench(t, drain.BudgetID(pool.Region, pool.ID))
	start := b.Now()
	stub(b, "RecoverHolders", func(drain.Budget) ([]string, error) { return []string{"i-earlier"}, nil })
	stub(b, "AuditHolders", func(budget drain.Budget) ([]string, error) {
		switch age := b.Now().Sub(start); {
		case age < time.Hour:
			return nil, problem(core.Blockedf(core.AccessDenied, "denied"))
		case age < 2*time.Hour:
			return nil, nil
		}
		return budget.Holders, nil
	})
	var late drain.Budget
	b.RegisterDelayedCallback(func() {
		b.SignalWorkflow(drain.SignalBudgetChange, drain.BudgetChange{Limit: 1, Request: []string{"i-next"}})
	}, 0)
	// News comes more often than audits are due.
	for at := 110 * time.Minute; at < 130*time.Minute; at += 20 * time.Second {
		b.RegisterDelayedCallback(func() { b.SignalWorkflow(drain.SignalBudgetChange, drain.BudgetChange{Limit: 1}) }, at)
	}
	b.RegisterDelayedCallback(func() { late = query[drain.Budget](b, drain.QueryBudget) }, 119*time.Minute)
	b.ExecuteWorkflow(core.WorkflowBudget, drain.Budget{Pool: pool.ID})
	assert.Less(t, b.Now().Sub(start), 125*time.Minute, "both slots were freed")

	assert.Equal(t, drain.Budget{Pool: pool.ID, Limit: 1, Holders: []string{"i-earlier"}, Queue: []string{"i-next"}}, late)
	require.NoError(t, b.GetWorkflowError())
}

// newShard has every step pass but Terminate, which is the caller's.
func newShard(t *testing.T, terminate func() drain.Result, instanceIDs ...string) bench {
	t.Helper()
	b := newBench(t, drain.ShardID(pool.Region, 0))
	b.step("AdmitInstances", admitted)
	for _, name := range []string{"PermitDisruption", "ReserveBudgetSlots", "AwaitRecovery", "ReleaseBudgetSlots"} {
		b.step(name, func(drain.Instance) drain.Result { return drain.Passed() })
	}
	b.step("AwaitTermination", func(drain.Instance) drain.Result {
		return drain.Result{Verdict: core.Metf(""), State: observed.InstanceState{Name: "terminated"}}
	})
	b.step("WatchInstanceStates", func(drain.Instance) drain.Result { return drain.Quiet() })
	b.step("TerminateEmptyInstances", func(drain.Instance) drain.Result { return terminate() })
	order := drain.Order{Action: drain.OrderSubmit, Region: pool.Region, Fleet: pool.Name, Pool: &drain.Pool{Size: 1}}
	for _, id := range instanceIDs {
		order.Notices = append(order.Notices, drain.Notice{InstanceID: id, Cause: drain.Cause{Kind: drain.CauseFleet, Key: pool.ID, Fleet: &pool, Terminate: true}})
	}
	b.RegisterDelayedCallback(func() { b.SignalWorkflow(drain.SignalOrder, order) }, 0)
	return b
}

// admitted is for an instance that has no work in any source.
func admitted(in drain.Instance) drain.Result {
	result := drain.Passed()
	result.Placement = &drain.Placement{Pool: pool.ID}
	result.Empty = []drain.SourceName{drain.Kubernetes, drain.ECS, drain.LoadBalancers}
	for _, c := range in.Causes {
		result.Updates = append(result.Updates, drain.Update{Cause: c.ID(), Admit: true})
	}
	return result
}

func (b bench) step(name string, result func(drain.Instance) drain.Result) {
	stub(b, name, func(wait core.Wait[drain.Batch]) (answer drain.Results, _ error) {
		for _, in := range wait.For.Instances {
			answer.Results = append(answer.Results, result(in))
		}
		return answer, nil
	})
}

func (b bench) drainsAfter(d time.Duration) (drains []drain.FleetDrain) {
	b.RegisterDelayedCallback(func() {
		drains = query[[][]drain.FleetDrain](b, drain.QueryFleetDrains, []drain.FleetDrainsRequest{{Fleet: pool.Name}})[0]
		b.CancelWorkflow()
	}, d)
	b.ExecuteWorkflow(core.WorkflowDrainShardV2, nil)
	return drains
}

func TestAbortCannotTakeBackATerminateThatMayHaveBeenSent(t *testing.T) {
	for _, test := range []struct {
		failure core.Reason
		acted   bool
		want    drain.Outcome
	}{
		{core.AWSUnavailable, true, drain.DrainTerminated},
		{core.AWSUnavailable, false, drain.DrainWithdrawn},
	} {
		result := drain.Result{Verdict: core.Pendingf(test.failure, ""), Acted: test.acted}
		b := newShard(t, func() drain.Result { return result }, "i-1")
		b.RegisterDelayedCallback(func() {
			b.SignalWorkflow(drain.SignalOrder, drain.Order{Action: drain.OrderAbort, Region: pool.Region, Fleet: pool.Name})
			result = drain.Result{Verdict: core.Metf(""), Acted: true}
		}, time.Minute)
		drains := b.drainsAfter(10 * time.Minute)
		require.Len(t, drains, 1)
		assert.Equal(t, test.want, drains[0].Outcome, "%+v", test)
	}
}

func TestAShardsMemoryIsBounded(t *testing.T) {
	var ids []string
	for i := range 5100 {
		ids = append(ids, fmt.Sprint("i-", i))
	}
	b := newShard(t, func() drain.Result { return drain.Result{Verdict: core.Metf(""), Acted: true} }, ids...)
	var soon, later []drain.Report
	b.RegisterDelayedCallback(func() { soon = query[[]drain.Report](b, drain.QueryDrains, ids) }, time.Minute)
	b.RegisterDelayedCallback(func() { b.SignalWorkflow(drain.SignalOrder, drain.Order{}) }, 2*time.Hour)
	b.RegisterDelayedCallback(func() { later = query[[]drain.Report](b, drain.QueryDrains, ids) }, 3*time.Hour)
	b.drainsAfter(4 * time.Hour)
	assert.Equal(t, 5000, len(soon)) //nolint:testifylint // Len would print them all.
	assert.Empty(t, later)
}

func TestAnOperationTakesBackOnlyItsOwnRequest(t *testing.T) {
	b := newBench(t, drain.ShardID(pool.Region, 0))
	b.step("AdmitInstances", func(drain.Instance) drain.Result {
		return drain.Result{Verdict: core.Pendingf(core.AWSUnavailable, ""), Again: time.Minute}
	})
	b.RegisterDelayedCallback(func() {
		b.SignalWorkflow(drain.SignalOrder, drain.Order{Action: drain.OrderSubmit, Notices: []drain.Notice{
			{InstanceID: "i-1", Cause: drain.Cause{Kind: drain.CauseRebalance, At: b.Now()}}, {InstanceID: "i-1", Cause: drain.Cause{Kind: drain.CauseRequest, Key: "ours"}},
		}})
		b.SignalWorkflow(drain.SignalOrder, drain.Order{Action: drain.OrderAbort, InstanceIDs: []string{"i-1"}, Request: "ours"})
	}, 0)
	var causes drain.Causes
	b.RegisterDelayedCallback(func() { causes = query[[]drain.Report](b, drain.QueryDrains, []string{"i-1"})[0].Causes }, time.Second)
	b.drainsAfter(2 * time.Second)
	require.Len(t, causes, 2)
	assert.Equal(t, []drain.Outcome{"", drain.DrainWithdrawn}, []drain.Outcome{causes[0].Outcome, causes[1].Outcome})
}
