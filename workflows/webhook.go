package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

var webhook *activities.Webhook

// keepWebhookTold is the Webhook workflow. Since one workflow remembers what was told, several workers tell it once,
// a restart tells nothing again, and no operation ever waits for the webhook.
func keepWebhookTold(ctx workflow.Context, told model.Told) error {
	const patience = 10 * time.Minute
	if told == nil {
		told = model.Told{}
	}
	for failures := 0; !workflow.GetInfo(ctx).GetContinueAsNewSuggested(); {
		var news model.News
		wait := model.Wait[model.Told]{For: told, Last: news.Fingerprint(), Patience: patience, Idle: true}
		err := op.StartWait(ctx, "until an operation halts or recovers", webhook.AwaitNews, wait).Get(ctx, &news)
		if len(news.Operations) > 0 {
			err = op.Start(ctx, "post to the webhook", webhook.PostNews, news).Get(ctx, nil)
		}
		switch {
		case news.NoWebhook || ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			told.Hear(news)
			failures = 0
			continue
		}
		failures++
		if verdict := op.VerdictOf(err); verdict.Reason != model.WorkerLost {
			workflow.GetLogger(ctx).Warn("Cannot tell the webhook", "reason", verdict.Reason, "error", verdict.Message)
		}
		if err := workflow.NewTimerWithOptions(ctx, op.Backoff(failures), workflow.TimerOptions{Summary: "before trying again"}).Get(ctx, nil); err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, model.WorkflowWebhook, told)
}
