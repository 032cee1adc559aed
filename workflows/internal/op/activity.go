package op

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

const (
	// stepTimeout bounds an activity's own work, apart from any waiting.
	stepTimeout = 5 * time.Minute
	// heartbeatTimeout is how soon a worker's death is noticed while there is work in hand.
	heartbeatTimeout = 4 * time.Second
	// maxSummary keeps a summary under Temporal's 400 bytes, even with every character escaped.
	maxSummary = 160
)

// Start begins one attempt at an activity. Temporal does not retry it: between
// attempts there is a status to show, and a control may change the plan.
func Start[In, Out any](ctx workflow.Context, summary string, activity core.Activity[In, Out], in In) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options(summary)), string(activity), in)
}

// StartWait is Start for an activity that polls.
func StartWait[Q, Out any](ctx workflow.Context, summary string, activity core.Activity[core.Wait[Q], Out], wait core.Wait[Q]) workflow.Future {
	opts := options(summary)
	opts.TaskQueue = core.WaitQueue(workflow.GetInfo(ctx).TaskQueueName)
	opts.StartToCloseTimeout += wait.PollTimeout
	if wait.Idle {
		// One heartbeat of its worker stands for all such waits.
		opts.HeartbeatTimeout = 0
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, opts), string(activity), wait)
}

func options(summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary:             core.Escape(core.Clip(summary, maxSummary)),
		StartToCloseTimeout: stepTimeout,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}
}

// Try runs an activity for a caller that waits for an answer. It gives a
// transient failure a few more chances, and then returns a *core.Problem.
func Try[In, Out any](ctx workflow.Context, summary string, activity core.Activity[In, Out], in In) (out Out, err error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		if err = Start(ctx, summary, activity, in).Get(ctx, &out); err == nil {
			return out, nil
		}
		verdict := VerdictOf(err)
		if verdict.State != core.Pending || attempt == attempts {
			return out, verdict.Err()
		}
		if _, err := workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{
			Timeout: Backoff(attempt), TimerOptions: workflow.TimerOptions{Summary: core.Escape("before trying again to " + core.Clip(summary, maxSummary))},
		}, func() bool { return false }); err != nil {
			return out, err
		}
	}
}

// VerdictOf sorts an activity's failure into its class.
func VerdictOf(err error) core.Verdict {
	var verdict core.Verdict
	var failure *temporal.ApplicationError
	switch {
	// The last is what the SDK reports, whatever the activity returned, if its worker was stopped meanwhile.
	case temporal.IsTimeoutError(err), temporal.IsCanceledError(err), errors.As(err, &failure) && failure.Message() == context.Canceled.Error():
		return core.Pendingf(core.WorkerLost, "the worker stopped answering in the middle of a step")
	case NeverStarted(err):
		return core.Pendingf(core.WorkerLost, "a worker of another release was given a step that it does not know")
	case errors.As(err, &failure) && failure.Type() == core.ProblemType && failure.Details(&verdict) == nil:
		return verdict
	}
	return core.Blockedf(core.InternalError, "%s", core.OneLine(err.Error())).WithRemedy("See the worker's log.")
}

// NeverStarted reports whether an activity went to a worker that does not have it, as in a rolling upgrade.
func NeverStarted(err error) bool {
	failure, failed := errors.AsType[*temporal.ApplicationError](err)
	return failed && failure.Type() == "ActivityNotRegisteredError"
}

// Backoff is the pause after so many failures in a row.
func Backoff(failures int) time.Duration {
	return min(250*time.Millisecond<<min(failures-1, 8), 30*time.Second)
}
