package worker

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/worker/internal/intake"
)

// startChores starts all that a worker does unasked, until the context ends.
func (w *process) startChores(ctx context.Context) {
	settings := w.Settings
	w.repeat(ctx, settings.Poll.Sweep, settings.Poll.Sweep, w.outside.Sweep, "Cannot sweep for hooks, taints and lock pods that were left behind")
	w.repeat(ctx, settings.Poll.Idle, settings.Poll.Idle, w.outside.WatchSets, "Cannot watch StatefulSets")
	w.repeat(ctx, settings.Poll.Sweep, settings.Poll.Sweep, w.outside.WatchServices, "Cannot watch ECS services")
	if settings.Webhook.URL != "" {
		w.repeat(ctx, 0, settings.Poll.Sweep, w.outside.KeepWebhook, "Cannot start the webhook's workflow")
	}
	if settings.Interruptions.Queue != "" {
		reader := &intake.Intake{AWS: w.outside, Temporal: w.temporal, Lead: settings.Interruptions.MaintenanceLead, Metrics: w.metrics, Logger: w.Logger}
		w.background.Go(func() { reader.Run(ctx) })
	}
}

// repeat does a chore after a first pause, and again after each interval.
func (w *process) repeat(ctx context.Context, first, interval time.Duration, chore func(context.Context) error, warning string) {
	const limit = 5 * time.Minute
	w.background.Go(func() {
		for pause := first; ; pause = interval {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
			round, cancel := context.WithTimeout(ctx, limit)
			if err := chore(round); err != nil && ctx.Err() == nil {
				w.Logger.Warn(warning, "error", err)
			}
			cancel()
		}
	})
}
