package op

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/stretchr/testify/mock"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// The kernel's tests run a runbook of their own, which borrows the spec of a Ready. They skip time.

const (
	demolitionID   = "ready/us-east-1/shed"
	demolitionSpec = `{"region": "us-east-1", "name": "shed", "subnetIds": ["subnet-1"]}`
	proofTimeout   = 5 * time.Minute

	awaitEmpty core.Activity[core.Wait[string], core.Verdict] = "AwaitEmpty"
	demolish   core.Activity[string, core.Act]                = "Demolish"
)

// demolition waits for one proof, and then destroys one thing.
type demolition struct {
	spec *config.Ready
}

func (d *demolition) Apply(_ *Op, spec *config.Ready, _ bool) { d.spec = spec }
func (*demolition) Control(*Op, string, core.Control) error   { return ErrUnknownControl }
func (*demolition) Resume(Halt, *core.Waiver)                 {}
func (*demolition) OnAbort(*Op) (left string, err error)      { return "the shed stands", nil }

func (d *demolition) Reconcile(o *Op) error {
	empty, err := Until(o, "wait until it is empty", core.ProofDrained, proofTimeout, awaitEmpty, d.spec.Name)
	if err != nil {
		return err
	}
	if err := Destroy(o, "demolish it", demolish, d.spec.Name); err != nil {
		return err
	}
	o.Settle(core.Succeeded, core.Destroyed, "it is gone", empty)
	return nil
}

// kernel runs one demolition.
type kernel struct {
	*testsuite.TestWorkflowEnvironment
	t *testing.T
	// empty answers each wait, and demolished counts the destructive calls.
	empty      func() (core.Verdict, error)
	demolished int
}

func newKernel(t *testing.T, id string, empty func() (core.Verdict, error)) *kernel {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	k := &kernel{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), t: t, empty: empty}
	k.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{Interceptor()}, DeadlockDetectionTimeout: time.Minute})
	k.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: id})
	k.SetTestTimeout(time.Minute)
	Definition[*config.Ready, *demolition]{New: func() *demolition { return &demolition{} }}.Register(k, Runtime{})

	serve(k, awaitEmpty, func(core.Wait[string]) (core.Verdict, error) { return k.empty() })
	serve(k, demolish, func(string) (core.Act, error) {
		k.demolished++
		return core.Act{Message: "demolished the shed"}, nil
	})
	return k
}

func serve[In, Out any](k *kernel, name core.Activity[In, Out], run func(In) (Out, error)) {
	k.RegisterActivityWithOptions(func(_ context.Context, in In) (Out, error) { return run(in) }, activity.RegisterOptions{Name: string(name)})
}

func always(verdict core.Verdict) func() (core.Verdict, error) {
	return func() (core.Verdict, error) { return verdict, nil }
}

// problem is an activity's error, as the worker's interceptor passes it on.
func problem(verdict core.Verdict) error {
	return temporal.NewNonRetryableApplicationError(verdict.Message, core.ProblemType, nil, verdict)
}

// slowWaits has each wait take some of the workflow's time, as a real one does.
func (k *kernel) slowWaits() {
	k.OnActivity(string(awaitEmpty), mock.Anything, mock.Anything).After(time.Minute).Return(
		func(context.Context, core.Wait[string]) (core.Verdict, error) { return k.empty() })
}

func (k *kernel) at(after time.Duration, do func()) { k.RegisterDelayedCallback(do, after) }

// run cancels an operation that is still open after a day.
func (k *kernel) run() {
	k.at(24*time.Hour, k.CancelWorkflow)
	k.ExecuteWorkflow(config.KindReady, json.RawMessage(demolitionSpec), nil)
}

func (k *kernel) status() (status core.Status) {
	value, err := k.QueryWorkflow(core.QueryStatus)
	require.NoError(k.t, err)
	require.NoError(k.t, value.Get(&status))
	return status
}

func (k *kernel) receipt(requestID string) core.Receipt {
	receipt, answered := k.status().Receipt(requestID)
	require.True(k.t, answered, requestID)
	return receipt
}
