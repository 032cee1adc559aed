package workflows_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/workflows"
)

// These skip time, for what takes too long on the real server in the suites under tests.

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

func problem(verdict core.Verdict) error {
	return temporal.NewNonRetryableApplicationError(verdict.Message, core.ProblemType, nil, verdict)
}

var pool = observed.FleetRef{FleetName: observed.FleetName{Region: "us-east-1", Name: "render"}, ID: "sfr-1"}
