package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/activities/internal/presence"
	"github.com/interlock-ops/interlock/internal/core"
)

// Interceptor must be given to every worker of these activities. It heartbeats
// for them, fences their writes, keeps Temporal's time, and turns their errors into verdicts that a workflow can read.
//
// A worker of waits should set endsOnStop. Its activities then end as soon as it
// is told to stop, and another worker takes over without a heartbeat being missed.
func (o Outside) Interceptor(endsOnStop bool) interceptor.WorkerInterceptor {
	return &supervisor{clock: &o.set.TemporalClock, presence: o.presence, endsOnStop: endsOnStop}
}

type supervisor struct {
	interceptor.WorkerInterceptorBase
	clock      *clients.TemporalClock
	presence   *presence.Presence
	endsOnStop bool
}

func (s *supervisor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &supervised{interceptor.ActivityInboundInterceptorBase{Next: next}, s.clock, s.presence, s.endsOnStop}
}

type supervised struct {
	interceptor.ActivityInboundInterceptorBase
	clock      *clients.TemporalClock
	presence   *presence.Presence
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
	defer s.presence.Hold(info, end)()
	go s.heartbeat(ctx, end)

	result, err := s.Next.ExecuteActivity(fence.With(ctx, lease(ctx)), in)
	if err == nil || errors.Is(err, activity.ErrResultPending) {
		return result, err
	}
	verdict := failure.Judge(err)
	if ctx.Err() != nil {
		verdict = core.Pendingf(core.WorkerLost, "the worker gave up in the middle of a step")
	}
	return nil, failure.ForWorkflow(verdict)
}

// heartbeat also ends the activity's context once Temporal has given up on this attempt. An idle wait has no timeout, and so no beats.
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
