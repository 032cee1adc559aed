package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/workflows"
)

// These skip time, for what takes too long on the real server in package tests.

type bench struct {
	*testsuite.TestWorkflowEnvironment
	t *testing.T
}

func newBench(t *testing.T, id string) bench {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(remote.Logger(slog.New(slog.DiscardHandler)))
	b := bench{suite.NewTestWorkflowEnvironment(), t}
	b.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{workflows.Interceptor()}, DeadlockDetectionTimeout: time.Minute})
	b.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: id})
	b.SetTestTimeout(time.Minute)
	workflows.Register(b, workflows.Options{})
	return b
}

func stub[In, Out any](b bench, name string, do func(In) (Out, error)) {
	b.RegisterActivityWithOptions(func(_ context.Context, in In) (Out, error) { return do(in) }, activity.RegisterOptions{Name: name})
}

func query[Answer any](b bench, name string, args ...any) (answer Answer) {
	value, err := b.QueryWorkflow(name, args...)
	require.NoError(b.t, err)
	require.NoError(b.t, value.Get(&answer))
	return answer
}

func problem(verdict model.Verdict) error {
	return temporal.NewNonRetryableApplicationError(verdict.Message, model.ProblemType, nil, verdict)
}

func TestATransientFailureHaltsInTheEnd(t *testing.T) {
	b := newBench(t, "ready/us-east-1/network")
	attempts := 0
	stub(b, "AwaitEgress", func(model.Wait[model.EgressQuestion]) (model.Verdict, error) {
		attempts++
		return model.Verdict{}, problem(model.Pendingf(model.AWSUnavailable, "no reply"))
	})
	var seen []model.Summary
	for _, at := range []time.Duration{9 * time.Minute, 11 * time.Minute} {
		b.RegisterDelayedCallback(func() { seen = append(seen, query[model.Status](b, model.QueryStatus).Summary) }, at)
	}
	b.RegisterDelayedCallback(b.CancelWorkflow, 24*time.Hour)
	b.ExecuteWorkflow("Ready", json.RawMessage(`{"name": "network", "subnetIds": ["subnet-1"]}`), nil)

	require.Len(t, seen, 2)
	assert.Equal(t, model.Waiting, seen[0].Phase)
	assert.Equal(t, model.Halted, seen[1].Phase)
	assert.Equal(t, "after 10m, no reply", seen[1].Message)
	assert.Less(t, attempts, 30, "it backs off, and stops at the halt")
}

func TestAStepThatAnOlderWorkerDoesNotKnowIsTriedAgain(t *testing.T) {
	b := newBench(t, "ready/us-east-1/network")
	errs := []error{temporal.NewApplicationError("unable to find activityType", "ActivityNotRegisteredError"), nil}
	stub(b, "AwaitEgress", func(model.Wait[model.EgressQuestion]) (model.Verdict, error) {
		err := errs[0]
		errs = errs[1:]
		return model.Metf(""), err
	})
	b.RegisterDelayedCallback(b.CancelWorkflow, time.Hour)
	b.ExecuteWorkflow("Ready", json.RawMessage(`{"name": "network", "subnetIds": ["subnet-1"]}`), nil)
	require.NoError(t, b.GetWorkflowError())
}

var pool = model.FleetRef{FleetName: model.FleetName{Region: "us-east-1", Name: "render"}, ID: "sfr-1"}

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

func TestAResizeThatNeverShowsHalts(t *testing.T) {
	b := newBench(t, pool.OperationID())
	stub(b, "AwaitEgress", func(model.Wait[model.EgressQuestion]) (model.Verdict, error) { return model.Metf(""), nil })
	stub(b, "LaunchFleet", func(model.Launch) (string, error) { return pool.ID, nil })
	stub(b, "ResizeFleet", func(model.ResizeFleet) (model.Act, error) { return model.Act{}, nil })
	stub(b, "SurveyFleet", func(model.Wait[model.FleetQuestion]) (model.FleetSurvey, error) { return model.FleetSurvey{}, nil })
	b.OnActivity("SurveyFleet", mock.Anything, mock.Anything).After(20 * time.Second).Return(
		func(_ context.Context, wait model.Wait[model.FleetQuestion]) (model.FleetSurvey, error) {
			aim := new(model.AimAt(model.Target{Spot: 2}))
			survey := model.FleetSurvey{
				Pins: &model.Pins{Hashes: []string{"v1:0"}}, Size: model.FleetSize{Target: 2}, Newcomer: model.Sighting{Aim: aim},
				Demand: model.Metf(""), Removal: model.Removal{Verdict: model.Metf("")},
			}
			for _, member := range wait.For.Record.Members {
				seen := decide.Sight(member, &model.Fleet{ID: pool.ID, State: "active", Target: model.Target{Spot: 9}}, decide.Clock{Now: b.Now(), Lag: 30 * time.Second})
				seen.Aim = aim
				survey.Members = append(survey.Members, seen)
			}
			return survey, nil
		})
	var late model.Status
	b.RegisterDelayedCallback(func() {
		late = query[model.Status](b, model.QueryStatus)
		b.CancelWorkflow()
	}, 20*time.Minute)
	b.ExecuteWorkflow("Fleet", json.RawMessage(`{"name": "render", "capacity": 2, "spotFleet": {"IamFleetRole": "arn:role", "LaunchSpecifications": [{}]}}`), nil)
	assert.Equal(t, model.Halted, late.Phase, late.Message)
	assert.Equal(t, model.FleetModifying, late.Reason)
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
