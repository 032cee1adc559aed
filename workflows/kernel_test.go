package workflows_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/internal/model"
)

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

func TestAWorkflowUnderAnotherIDTakesNoStep(t *testing.T) {
	b := newBench(t, "typed-by-hand")
	stub(b, "AwaitEgress", func(model.Wait[model.EgressQuestion]) (model.Verdict, error) { return model.Metf(""), nil })
	stub(b, "ForwardSpec", func(apply model.Apply) (struct{}, error) {
		return struct{}{}, problem(model.Blockedf(model.AccessDenied, "%s is out of reach", apply.ID))
	})
	b.ExecuteWorkflow("Ready", json.RawMessage(`{"region": "us-east-1", "name": "network", "subnetIds": ["subnet-1"]}`), nil)
	require.ErrorContains(t, b.GetWorkflowError(), "ready/us-east-1/network is out of reach")
}
