package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// keepWebhook is the Webhook workflow. Since one workflow remembers what was told, several workers tell it once,
// a restart tells nothing again, and no operation ever waits for the webhook.
func keepWebhook(ctx workflow.Context, notified core.Notified) error {
	const patience = 10 * time.Minute
	if notified == nil {
		notified = core.Notified{}
	}
	for failures := 0; !workflow.GetInfo(ctx).GetContinueAsNewSuggested(); {
		var notification core.Notification
		wait := core.Wait[core.Notified]{For: notified, Last: notification.Fingerprint(), PollTimeout: patience, Idle: true}
		err := op.StartWait(ctx, "until an operation halts or recovers", core.AwaitNotification, wait).Get(ctx, &notification)
		if len(notification.Operations) > 0 {
			err = op.Start(ctx, "post to the webhook", core.PostNotification, notification).Get(ctx, nil)
		}
		switch {
		case notification.NoWebhook || ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			notified.Hear(notification)
			failures = 0
			continue
		}
		failures++
		if verdict := op.VerdictOf(err); verdict.Reason != core.WorkerLost {
			workflow.GetLogger(ctx).Warn("Cannot post to the webhook", "reason", verdict.Reason, "error", verdict.Message)
		}
		if err := workflow.NewTimerWithOptions(ctx, op.Backoff(failures), workflow.TimerOptions{Summary: "before trying again"}).Get(ctx, nil); err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, core.WorkflowWebhook, notified)
}
