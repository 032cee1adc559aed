package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
)

// Interceptor must be given to every worker of these activities. It heartbeats
// for them, fences their writes, keeps Temporal's time, and turns their errors into verdicts that a workflow can read.
//
// A worker of waits should set endsOnStop. Its activities then end as soon as it
// is told to stop, and another worker takes over without a heartbeat being missed.
func (o Outside) Interceptor(endsOnStop bool) interceptor.WorkerInterceptor {
	return &supervisor{clock: &o.set.TemporalClock, endsOnStop: endsOnStop}
}

type supervisor struct {
	interceptor.WorkerInterceptorBase
	clock      *clients.TemporalClock
	endsOnStop bool
}

func (s *supervisor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &supervised{interceptor.ActivityInboundInterceptorBase{Next: next}, s.clock, s.endsOnStop}
}

type supervised struct {
	interceptor.ActivityInboundInterceptorBase
	clock      *clients.TemporalClock
	endsOnStop bool
}

func (s *supervised) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info := activity.GetInfo(ctx)
	// A local activity has neither Temporal's time nor a lease of its own, and only adds to the audit log.
	if info.IsLocalActivity {
		return s.Next.ExecuteActivity(ctx, in)
	}
	s.clock.Sample(info.StartedTime)
	ctx, end := context.WithCancel(cloud.For(ctx, info.WorkflowExecution.ID))
	defer end()
	go s.heartbeat(ctx, end)

	result, err := s.Next.ExecuteActivity(fence.With(ctx, lease(ctx)), in)
	if err == nil {
		return result, nil
	}
	verdict := failure.Judge(err)
	options := temporal.ApplicationErrorOptions{NonRetryable: true}
	if ctx.Err() != nil {
		verdict = core.Pendingf(core.WorkerLost, "the worker gave up in the middle of a step")
	}
	if verdict.Reason != core.InternalError {
		// The operation's status tells of it, so it need not be logged as a fault of the worker.
		options.Category = temporal.ApplicationErrorCategoryBenign
	}
	options.Details = []any{verdict}
	return nil, temporal.NewApplicationErrorWithOptions(verdict.Message, core.ProblemType, options)
}

// heartbeat also ends the activity's context once Temporal has given up on this attempt.
func (s *supervised) heartbeat(ctx context.Context, end func()) {
	var stopping <-chan struct{}
	if s.endsOnStop {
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
