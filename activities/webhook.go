package activities

import (
	"context"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/endpoint"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Webhook tells people of halts. Its URL is a secret, so it is never an argument or part of an error.
type Webhook struct{ *outside }

// KeepWebhook starts the workflow that remembers what the webhook was told, unless it is running.
func (o Outside) KeepWebhook(ctx context.Context) error {
	_, err := o.temporal.Client.ExecuteWorkflow(ctx, o.temporal.Options(model.WebhookID(o.temporal.TaskQueue)), model.WorkflowWebhook)
	return err
}

// OpenOperations returns a listing that is at most one idle poll old.
func (o Outside) OpenOperations(ctx context.Context) ([]model.Summary, error) {
	open, _, err := o.open.Since(ctx, o.lately())
	return open, err
}

// AwaitNews waits until an operation halts or recovers.
func (w *Webhook) AwaitNews(ctx context.Context, wait model.Wait[model.Told]) (model.News, error) {
	if w.settings.Webhook.URL == "" {
		return model.News{NoWebhook: true}, nil
	}
	return poll.ForChange(ctx, w.pace(true), wait, func(time.Time) (model.News, error) { return w.news(ctx, wait.For) })
}

func (w *Webhook) news(ctx context.Context, told model.Told) (news model.News, err error) {
	// These keep a storm's news within one payload.
	const mostOperations, longestMessage = 500, 600
	open, err := Outside{w.outside}.OpenOperations(ctx)
	if err != nil {
		return news, err
	}
	for _, id := range decide.MayBeNews(told, open) {
		operation := model.Summary{ID: id, Phase: model.Failed, Reason: model.WorkflowEnded, Message: "Temporal no longer has its workflow"}
		if info, err := w.temporal.Describe(ctx, &remote.Run{ID: id}); err == nil {
			operation = remote.Summary(info)
		} else if !errors.Is(err, remote.ErrNotFound) {
			return news, err
		}
		if decide.IsNews(told, operation, time.Now(), w.settings.Poll.Idle) {
			operation.Message = model.Clip(operation.Message, longestMessage)
			news.Operations = append(news.Operations, operation)
		}
		if len(news.Operations) == mostOperations {
			break
		}
	}
	return news, nil
}

// PostNews makes one attempt to deliver news.
func (w *Webhook) PostNews(ctx context.Context, news model.News) (struct{}, error) {
	temporal := w.settings.Temporal
	err := endpoint.Webhook{URL: w.settings.Webhook.URL, UI: temporal.UI, Namespace: temporal.Namespace}.Post(ctx, news.Operations)
	result := metrics.OK
	if err != nil {
		result = metrics.Failed
	}
	w.metrics.Deliveries.WithLabelValues(string(result)).Inc()
	return struct{}{}, err
}
