package client

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// fakeTemporal has one operation. Its first queries may go to a worker that is frozen.
type fakeTemporal struct {
	temporalclient.Client
	lost       int
	stuckUntil time.Time
	answer     Status
}

func (f *fakeTemporal) DescribeWorkflowExecution(
	context.Context, string, string,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	described := &workflowservice.DescribeWorkflowExecutionResponse{
		WorkflowExecutionInfo: &workflow.WorkflowExecutionInfo{Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING},
	}
	if time.Now().Before(f.stuckUntil) {
		described.PendingWorkflowTask = &workflow.PendingWorkflowTaskInfo{Attempt: 5}
	}
	return described, nil
}

func (f *fakeTemporal) QueryWorkflowWithOptions(
	ctx context.Context, _ *temporalclient.QueryWorkflowWithOptionsRequest,
) (*temporalclient.QueryWorkflowWithOptionsResponse, error) {
	if f.lost > 0 {
		f.lost--
		<-ctx.Done()
		return nil, ctx.Err()
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(f.answer)
	return &temporalclient.QueryWorkflowWithOptionsResponse{QueryResult: temporalclient.NewValue(payloads)}, err
}

// requested returns an operation that has accepted a request, and is steady, though the client has yet to hear so.
func requested(t *testing.T, temporal *fakeTemporal, options Options) *Operation {
	t.Helper()
	temporal.answer = Status{Summary: Summary{Phase: Steady}, Requests: []Receipt{{ID: "request", Accepted: true}}}
	c, err := New(temporal, options)
	require.NoError(t, err)
	return c.Resume(Ref{ID: "fleet/us-east-1/render", RequestID: "request"})
}

func TestARequestOutlastsAFrozenWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outages []error
		options := Options{OnOutage: func(_ string, err error) { outages = append(outages, err) }}
		op := requested(t, &fakeTemporal{lost: 2}, options)

		require.NoError(t, op.Confirm(t.Context()))
		assert.True(t, op.Ref().Accepted)
		require.Len(t, outages, 1)
		assert.ErrorContains(t, outages[0], "no worker answered")
	})
}

func TestARequestThatNoWorkerAnswersIsSaidToBeStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := requested(t, &fakeTemporal{lost: math.MaxInt}, Options{}).Confirm(t.Context())
		require.ErrorContains(t, err, "is stored, and will be acted on")
		require.ErrorAs(t, err, new(*PendingError))
		assert.ErrorIs(t, err, ErrUnreachable)
	})
}

func TestAClientThatWasIdleStillRidesOutAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		temporal := &fakeTemporal{}
		op := requested(t, temporal, Options{})
		require.NoError(t, op.Confirm(t.Context()))

		time.Sleep(time.Hour)
		temporal.lost = 2
		status, err := op.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, Steady, status.Phase)
	})
}

func TestAStuckWorkflowIsAHaltThatIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		temporal := &fakeTemporal{stuckUntil: time.Now().Add(5 * time.Minute)}
		op := requested(t, temporal, Options{})

		status, err := op.Wait(t.Context())
		require.ErrorIs(t, err, ErrHalted)
		assert.EqualValues(t, "WorkflowStuck", status.Reason)
		assert.Contains(t, status.Next, "The worker's log says why")

		status, err = op.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, Steady, status.Phase)

		temporal.stuckUntil = time.Now().Add(5 * time.Minute)
		_, err = op.Wait(t.Context())
		assert.ErrorAs(t, err, new(*StuckError), "it is stuck anew")
	})
}

func TestAWaitSkipsOnlyTheHaltThatItReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		temporal := &fakeTemporal{}
		op := requested(t, temporal, Options{})
		temporal.answer.Phase = Halted
		temporal.answer.Halt = &HaltRef{ID: "halt-1"}
		_, err := op.Wait(t.Context())
		require.ErrorIs(t, err, ErrHalted)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = op.Wait(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		temporal.answer.Halt = &HaltRef{ID: "halt-2"}
		status, err := op.Wait(t.Context())
		require.ErrorIs(t, err, ErrHalted)
		assert.Equal(t, "halt-2", status.Halt.ID)
	})
}
