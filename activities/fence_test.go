package activities

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/activities/internal/fence"
)

var errOver = errors.New("the attempt is over")

func over(t *testing.T) context.Context {
	return fence.With(t.Context(), func(context.Context) error { return errOver })
}

// willing is a Temporal that takes every write.
type willing struct{ client.Client }

func (willing) SignalWorkflow(context.Context, string, string, string, any) error { return nil }

func (willing) SignalWithStartWorkflow(context.Context, string, string, any, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, nil
}

func (willing) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, nil
}

func TestAnAttemptThatIsOverWritesNothingToTemporal(t *testing.T) {
	for ctx, want := range map[context.Context]error{t.Context(): nil, over(t): errOver} {
		temporal := fencedClient{willing{}}
		_, signalStartErr := temporal.SignalWithStartWorkflow(ctx, "id", "order", nil, client.StartWorkflowOptions{}, "Drain")
		_, startErr := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{}, "Drain")
		assert.Equal(t, []error{want, want, want}, []error{temporal.SignalWorkflow(ctx, "id", "", "order", nil), signalStartErr, startErr})
	}
}
