package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Interceptor must be given to every worker of these activities. It heartbeats
// for them, fences their writes, and turns their errors into verdicts that a workflow can read.
//
// A worker of waits should be impatient. Its activities then end as soon as it
// is told to stop, and another worker takes over without a heartbeat being missed.
func Interceptor(impatient bool) interceptor.WorkerInterceptor {
	return &supervisor{impatient: impatient}
}

type supervisor struct {
	interceptor.WorkerInterceptorBase
	impatient bool
}

func (s *supervisor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &supervised{interceptor.ActivityInboundInterceptorBase{Next: next}, s.impatient}
}

type supervised struct {
	interceptor.ActivityInboundInterceptorBase
	impatient bool
}

func (s *supervised) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	ctx, end := context.WithCancel(cloud.For(ctx, activity.GetInfo(ctx).WorkflowExecution.ID))
	defer end()
	go s.heartbeat(ctx, end)

	result, err := s.Next.ExecuteActivity(fence.With(ctx, lease(ctx)), in)
	if err == nil {
		return result, nil
	}
	verdict := judge(err)
	options := temporal.ApplicationErrorOptions{NonRetryable: true}
	if ctx.Err() != nil {
		verdict = model.Pendingf(model.WorkerLost, "the worker gave up in the middle of a step")
	}
	if verdict.Reason != model.InternalError {
		// The operation's status tells of it, so it need not be logged as a fault of the worker.
		options.Category = temporal.ApplicationErrorCategoryBenign
	}
	options.Details = []any{verdict}
	return nil, temporal.NewApplicationErrorWithOptions(verdict.Message, model.ProblemType, options)
}

// heartbeat also ends the activity's context once Temporal has given up on this attempt.
func (s *supervised) heartbeat(ctx context.Context, end func()) {
	var stopping <-chan struct{}
	if s.impatient {
		stopping = activity.GetWorkerStopChannel(ctx)
	}
	for beats := time.Tick(activity.GetInfo(ctx).HeartbeatTimeout / 4); ; {
		select {
		case <-beats:
			activity.RecordHeartbeat(ctx)
		case <-stopping:
			end()
			return
		case <-ctx.Done():
			return
		}
	}
}

// judge sorts an error into its class.
func judge(err error) model.Verdict {
	if verdict, judged := cloud.Judge(err); judged {
		return verdict
	}
	var fromTemporal serviceerror.ServiceError
	switch {
	case errors.As(err, &fromTemporal), errors.Is(err, remote.ErrNotFound):
		return model.Pendingf(model.TemporalUnavailable, "Temporal: %s", model.OneLine(err.Error()))
	// A shared read that is given up on does not say whose reply it lacked.
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return model.Pendingf(model.WorkerLost, "the worker stopped waiting for a reply")
	}
	return model.Blockedf(model.InternalError, "%s", model.OneLine(err.Error())).WithRemedy("See the worker's log.")
}
