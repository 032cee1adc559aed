package workflows_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

func TestAGrantEndsOnEvidenceAndNeverByTime(t *testing.T) {
	b := newBench(t, model.BudgetID(pool.Region, pool.ID))
	start := b.Now()
	stub(b, "RecoverHolders", func(model.Budget) ([]string, error) { return []string{"i-earlier"}, nil })
	stub(b, "AuditHolders", func(budget model.Budget) ([]string, error) {
		switch age := b.Now().Sub(start); {
		case age < time.Hour:
			return nil, problem(model.Blockedf(model.AccessDenied, "denied"))
		case age < 2*time.Hour:
			return nil, nil
		}
		return budget.Holders, nil
	})
	var late model.Budget
	b.RegisterDelayedCallback(func() {
		b.SignalWorkflow(model.SignalBudgetChange, model.BudgetChange{Limit: 1, Request: []string{"i-next"}})
	}, 0)
	// News comes more often than audits are due.
	for at := 110 * time.Minute; at < 130*time.Minute; at += 20 * time.Second {
		b.RegisterDelayedCallback(func() { b.SignalWorkflow(model.SignalBudgetChange, model.BudgetChange{Limit: 1}) }, at)
	}
	b.RegisterDelayedCallback(func() { late = query[model.Budget](b, model.QueryBudget) }, 119*time.Minute)
	b.ExecuteWorkflow(model.WorkflowBudget, model.Budget{Pool: pool.ID})
	assert.Less(t, b.Now().Sub(start), 125*time.Minute, "both places were freed")

	assert.Equal(t, model.Budget{Pool: pool.ID, Limit: 1, Holders: []string{"i-earlier"}, Queue: []string{"i-next"}}, late)
	require.NoError(t, b.GetWorkflowError())
}

// newShard has every stage pass but Terminate, which is the caller's.
func newShard(t *testing.T, terminate func() model.StageResult, instanceIDs ...string) bench {
	t.Helper()
	b := newBench(t, model.ShardID(pool.Region, 0))
	b.stage("AdmitDrains", admitted)
	for _, name := range []string{"AwaitBudget", "ReleaseBudget", "RestoreInstances"} {
		b.stage(name, func(model.Subject) model.StageResult { return model.StageResult{Verdict: model.Metf("")} })
	}
	b.stage("AwaitDeparture", func(model.Subject) model.StageResult {
		return model.StageResult{Verdict: model.Metf(""), Life: model.Life{State: "terminated"}}
	})
	b.stage("WatchInstances", func(model.Subject) model.StageResult { return decide.Quiet() })
	b.stage("TerminateDrained", func(model.Subject) model.StageResult { return terminate() })
	order := model.DrainOrder{Action: model.DrainSubmit, Region: pool.Region, Fleet: pool.Name, Pool: &model.Pool{Size: 1}}
	for _, id := range instanceIDs {
		order.Notices = append(order.Notices, model.Notice{InstanceID: id, Cause: model.Cause{Kind: model.CauseFleet, Key: pool.ID, Fleet: &pool, Terminate: true}})
	}
	b.RegisterDelayedCallback(func() { b.SignalWorkflow(model.SignalDrainOrder, order) }, 0)
	return b
}

// admitted is for an instance that runs nothing but what commands may stop.
func admitted(s model.Subject) model.StageResult {
	settings := config.Settings{LoadBalancers: config.LoadBalancerSettings{TargetGroups: []string{config.None}}}
	result := model.StageResult{Verdict: model.Metf(""), Place: &model.Place{Pool: pool.ID}, Skip: append(decide.Absent(model.Place{}, false, settings), model.StagePermit)}
	for _, c := range s.Causes {
		result.Rulings = append(result.Rulings, model.Ruling{Cause: c.ID(), Admit: true})
	}
	return result
}

func (b bench) stage(name string, result func(model.Subject) model.StageResult) {
	stub(b, name, func(wait model.Wait[model.DrainBatch]) (answer model.StageResults, _ error) {
		for _, s := range wait.For.Subjects {
			answer.Results = append(answer.Results, result(s))
		}
		return answer, nil
	})
}

func (b bench) drainsAfter(d time.Duration) (drains []model.FleetDrain) {
	b.RegisterDelayedCallback(func() {
		drains = query[[][]model.FleetDrain](b, model.QueryFleetDrains, []model.DrainsQuestion{{Fleet: pool.Name}})[0]
		b.CancelWorkflow()
	}, d)
	b.ExecuteWorkflow(model.WorkflowDrainShard, nil)
	return drains
}

func TestAbortCannotTakeBackATerminateThatMayHaveBeenSent(t *testing.T) {
	for _, test := range []struct {
		failure model.Reason
		acted   bool
		want    model.DrainOutcome
	}{
		{model.AWSUnavailable, true, model.DrainTerminated},
		{model.AWSUnavailable, false, model.DrainWithdrawn},
	} {
		result := model.StageResult{Verdict: model.Pendingf(test.failure, ""), Acted: test.acted}
		b := newShard(t, func() model.StageResult { return result }, "i-1")
		b.RegisterDelayedCallback(func() {
			b.SignalWorkflow(model.SignalDrainOrder, model.DrainOrder{Action: model.DrainAbort, Region: pool.Region, Fleet: pool.Name})
			result = model.StageResult{Verdict: model.Metf(""), Acted: true}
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
	b := newShard(t, func() model.StageResult { return model.StageResult{Verdict: model.Metf(""), Acted: true} }, ids...)
	var soon, later []model.DrainReport
	b.RegisterDelayedCallback(func() { soon = query[[]model.DrainReport](b, model.QueryDrains, ids) }, time.Minute)
	b.RegisterDelayedCallback(func() { b.SignalWorkflow(model.SignalDrainOrder, model.DrainOrder{}) }, 2*time.Hour)
	b.RegisterDelayedCallback(func() { later = query[[]model.DrainReport](b, model.QueryDrains, ids) }, 3*time.Hour)
	b.drainsAfter(4 * time.Hour)
	assert.Equal(t, 5000, len(soon)) //nolint:testifylint // Len would print them all.
	assert.Empty(t, later)
}

func TestAnOperationTakesBackOnlyItsOwnRequest(t *testing.T) {
	b := newBench(t, model.ShardID(pool.Region, 0))
	b.stage("AdmitDrains", func(model.Subject) model.StageResult {
		return model.StageResult{Verdict: model.Pendingf(model.AWSUnavailable, ""), Again: time.Minute}
	})
	b.RegisterDelayedCallback(func() {
		b.SignalWorkflow(model.SignalDrainOrder, model.DrainOrder{Action: model.DrainSubmit, Notices: []model.Notice{
			{InstanceID: "i-1", Cause: model.Cause{Kind: model.CauseRebalance, At: b.Now()}}, {InstanceID: "i-1", Cause: model.Cause{Kind: model.CauseRequest, Key: "ours"}},
		}})
		b.SignalWorkflow(model.SignalDrainOrder, model.DrainOrder{Action: model.DrainAbort, InstanceIDs: []string{"i-1"}, Request: "ours"})
	}, 0)
	var causes model.Causes
	b.RegisterDelayedCallback(func() { causes = query[[]model.DrainReport](b, model.QueryDrains, []string{"i-1"})[0].Causes }, time.Second)
	b.drainsAfter(2 * time.Second)
	require.Len(t, causes, 2)
	assert.Equal(t, []model.DrainOutcome{"", model.DrainWithdrawn}, []model.DrainOutcome{causes[0].Outcome, causes[1].Outcome})
}
