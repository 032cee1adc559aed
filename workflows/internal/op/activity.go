package op

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
)

// Activity is the shape of every activity, so that the compiler checks each call.
type Activity[In, Out any] = func(context.Context, In) (Out, error)

const (
	// stepTimeout bounds an activity's own work, apart from any waiting.
	stepTimeout = 5 * time.Minute
	// A worker's death is noticed by a missed heartbeat: soon if there is work
	// in hand, and otherwise at a rate that hundreds of idle fleets can afford.
	urgentHeartbeat = 4 * time.Second
	idleHeartbeat   = 30 * time.Second
)

// Start begins one attempt at an activity. Temporal does not retry it: between
// attempts there is a status to show, and a control may change the plan.
func Start[In, Out any](ctx workflow.Context, summary string, activity Activity[In, Out], in In) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options(summary)), activity, in)
}

// StartWait is Start for an activity that polls.
func StartWait[Q, Out any](ctx workflow.Context, summary string, activity Activity[model.Wait[Q], Out], wait model.Wait[Q]) workflow.Future {
	opts := options(summary)
	opts.TaskQueue = model.WaitQueue(workflow.GetInfo(ctx).TaskQueueName)
	opts.StartToCloseTimeout += wait.Patience
	if wait.Idle {
		opts.HeartbeatTimeout = idleHeartbeat
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, opts), activity, wait)
}

func options(summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary:             Escape(model.Clip(summary, maxSummary)),
		StartToCloseTimeout: stepTimeout,
		HeartbeatTimeout:    urgentHeartbeat,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}
}

// Try runs an activity for a caller that waits for an answer. It gives a
// transient failure a few more chances, and then returns a *model.Problem.
func Try[In, Out any](ctx workflow.Context, summary string, activity Activity[In, Out], in In) (out Out, err error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		if err = Start(ctx, summary, activity, in).Get(ctx, &out); err == nil {
			return out, nil
		}
		verdict := VerdictOf(err)
		if verdict.State != model.Pending || attempt == attempts {
			return out, verdict.Err()
		}
		if _, err := workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{
			Timeout: Backoff(attempt), TimerOptions: workflow.TimerOptions{Summary: Escape("before trying again to " + model.Clip(summary, maxSummary))},
		}, func() bool { return false }); err != nil {
			return out, err
		}
	}
}

// VerdictOf sorts an activity's failure into its class.
func VerdictOf(err error) model.Verdict {
	var verdict model.Verdict
	var failure *temporal.ApplicationError
	switch {
	// The last is what the SDK reports, whatever the activity returned, if its worker was stopped meanwhile.
	case temporal.IsTimeoutError(err), temporal.IsCanceledError(err), errors.As(err, &failure) && failure.Message() == context.Canceled.Error():
		return model.Pendingf(model.WorkerLost, "the worker stopped answering in the middle of a step")
	case errors.As(err, &failure) && failure.Type() == "ActivityNotRegisteredError":
		return model.Pendingf(model.WorkerLost, "a worker of an older release was given a step that it does not know")
	case errors.As(err, &failure) && failure.Type() == model.ProblemType && failure.Details(&verdict) == nil:
		return verdict
	}
	return model.Blockedf(model.InternalError, "%s", model.OneLine(err.Error())).WithRemedy("See the worker's log.")
}

// Backoff is the pause after so many failures in a row.
func Backoff(failures int) time.Duration {
	return min(250*time.Millisecond<<min(failures-1, 8), 30*time.Second)
}
