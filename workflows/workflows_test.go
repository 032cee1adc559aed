package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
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

var pool = model.FleetRef{FleetName: model.FleetName{Region: "us-east-1", Name: "render"}, ID: "sfr-1"}

func TestAGrantEndsOnEvidenceAndNeverByTime(t *testing.T) {
	b := newBench(t, model.BudgetID(pool))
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
	b.RegisterDelayedCallback(func() { late = query[model.Budget](b, model.QueryBudget) }, 119*time.Minute)
	b.ExecuteWorkflow(model.WorkflowBudget, model.Budget{Pool: pool})

	assert.Equal(t, model.Budget{Pool: pool, Limit: 1, Holders: []string{"i-earlier"}, Queue: []string{"i-next"}}, late)
	require.NoError(t, b.GetWorkflowError())
}

// newShard has every stage pass but Terminate, which is the caller's.
func newShard(t *testing.T, terminate func() model.StageResult, instanceIDs ...string) bench {
	t.Helper()
	b := newBench(t, model.ShardID(pool.Region, 0))
	answer := func(name string, result func() model.StageResult) {
		stub(b, name, func(wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
			return slices.Repeat(model.StageResults{result()}, len(wait.For.Drains)), nil
		})
	}
	for _, name := range []string{"AdmitDrains", "AwaitBudget", "AwaitDeparture", "ReleaseBudget"} {
		answer(name, func() model.StageResult {
			return model.StageResult{Verdict: model.Metf(""), Gone: name == "AwaitDeparture"}
		})
	}
	answer("TerminateDrained", terminate)
	b.RegisterDelayedCallback(func() {
		b.SignalWorkflow(model.SignalDrainOrder, model.DrainOrder{
			Action: model.DrainSubmit, From: pool.FleetName, InstanceIDs: instanceIDs, Cause: &model.DrainCause{Fleet: pool, Timeout: time.Hour, Budget: 1},
		})
	}, 0)
	return b
}

func (b bench) drainsAfter(d time.Duration) (drains []model.Drain) {
	b.RegisterDelayedCallback(func() {
		drains = query[[]model.Drain](b, model.QueryDrains, pool)
		b.CancelWorkflow()
	}, d)
	b.ExecuteWorkflow(model.WorkflowDrainShard, nil)
	return drains
}

func TestAbortCannotTakeBackATerminateThatMayHaveBeenSent(t *testing.T) {
	for _, test := range []struct {
		failure model.Reason
		tried   bool
		want    model.DrainOutcome
	}{
		{model.AWSUnavailable, true, model.DrainTerminated},
		{model.AWSUnavailable, false, model.DrainWithdrawn},
		{model.Throttled, true, model.DrainWithdrawn},
	} {
		result := model.StageResult{Verdict: model.Pendingf(test.failure, ""), Tried: test.tried}
		b := newShard(t, func() model.StageResult { return result }, "i-1")
		b.RegisterDelayedCallback(func() {
			b.SignalWorkflow(model.SignalDrainOrder, model.DrainOrder{Action: model.DrainAbort, From: pool.FleetName})
			result.Verdict = model.Metf("")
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
			survey := model.FleetSurvey{Pins: &model.Pins{Hashes: []string{"v1:0"}}, Removal: model.Removal{Verdict: model.Metf("")}}
			for _, member := range wait.For.Record.Members {
				stuck := &model.Fleet{ID: pool.ID, State: "active", Target: model.Target{Spot: 9}}
				survey.Members = append(survey.Members, decide.Sight(member, stuck, decide.Clock{Now: b.Now(), Lag: 30 * time.Second}))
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
	for i := range 600 {
		ids = append(ids, fmt.Sprint("i-", i))
	}
	assert.Len(t, newShard(t, func() model.StageResult { return model.StageResult{Verdict: model.Metf("")} }, ids...).drainsAfter(time.Minute), 500)
}
