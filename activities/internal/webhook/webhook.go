// Package webhook has the activities that report halts and recoveries to the webhook.
package webhook

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/endpoint"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/metrics"
)

// Webhook has the activities of the webhook's workflow.
type Webhook struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Webhook{set} }

// Register implements clients.Kind.
func (w *Webhook) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, core.AwaitNotification, w.AwaitNotification)
	clients.Serve(registry, core.PostNotification, w.PostNotification)
}

// Jobs implements clients.Periodic.
func (w *Webhook) Jobs() []clients.Job {
	if w.Settings.Webhook.URL == "" {
		return nil
	}
	return []clients.Job{{AtOnce: true, Every: w.Settings.Poll.Sweep, Run: w.startWorkflow, Warning: "Cannot start the webhook's workflow"}}
}

// startWorkflow starts the workflow that remembers what the webhook was told, unless it is running.
func (w *Webhook) startWorkflow(ctx context.Context) error {
	options := w.Temporal.Options(core.WebhookID(w.Temporal.TaskQueue))
	_, err := w.Temporal.Client.ExecuteWorkflow(ctx, options, core.WorkflowWebhook)
	return err
}

// AwaitNotification waits until an operation halts or recovers.
func (w *Webhook) AwaitNotification(ctx context.Context, wait core.Wait[core.Notified]) (core.Notification, error) {
	if w.Settings.Webhook.URL == "" {
		return core.Notification{NoWebhook: true}, nil
	}
	return poll.ForChange(ctx, w.Pace(true), wait, func(time.Time) (core.Notification, error) { return w.notification(ctx, wait.For) })
}

func (w *Webhook) notification(ctx context.Context, notified core.Notified) (notification core.Notification, err error) {
	// These keep a storm's notification within one payload.
	const mostOperations, longestMessage = 500, 600
	open, err := w.OpenOperations(ctx)
	if err != nil {
		return notification, err
	}
	for _, id := range core.MayNeedNotifying(notified, open) {
		operation, err := w.current(ctx, id, open)
		switch {
		case err != nil:
			return notification, err
		case notified[id] == core.WorkLost && operation.Phase != core.Halted:
			notification.Forget = append(notification.Forget, id) // A loss has no recovery to tell of.
		case core.NeedsNotifying(notified, operation, time.Now(), w.Settings.Poll.Idle):
			operation.Message = core.Clip(operation.Message, longestMessage)
			notification.Operations = append(notification.Operations, operation)
			if !notified.Halted(id) && operation.Phase != core.Halted {
				notification.NotHalted = append(notification.NotHalted, id)
			}
		}
		if len(notification.Operations) == mostOperations {
			break
		}
	}
	return notification, nil
}

// current reads one operation afresh, since a listing lags.
func (w *Webhook) current(ctx context.Context, id string, open []core.Summary) (core.Summary, error) {
	i := slices.IndexFunc(open, func(row core.Summary) bool { return row.ID == id })
	if i >= 0 && (open[i].Reason == core.WorkLost || open[i].Reason == core.WorkflowStuck) {
		return open[i], nil
	}
	return w.Temporal.Current(ctx, id)
}

// PostNotification makes one attempt to deliver a notification.
func (w *Webhook) PostNotification(ctx context.Context, notification core.Notification) (struct{}, error) {
	settings := w.Settings
	webhook := endpoint.Webhook{
		URL: settings.Webhook.URL, PagerDutyKey: settings.Webhook.PagerDutyKey,
		UI: settings.Temporal.UI, Namespace: settings.Temporal.Namespace, Origin: w.Origin(ctx),
	}
	err := webhook.Post(ctx, notification)
	result := metrics.OK
	if err != nil {
		result = metrics.Failed
	}
	w.Metrics.Deliveries.WithLabelValues(string(result)).Inc()
	return struct{}{}, err
}
