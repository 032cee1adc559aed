package worker

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/internal/panics"
	"github.com/interlock-ops/interlock/worker/internal/intake"
)

// longestJobRun keeps a run that hangs from stopping its job for good.
const longestJobRun = 5 * time.Minute

// startJobs starts all that a worker does outside any workflow, until the context ends.
func (w *process) startJobs(ctx context.Context) {
	for _, job := range w.outside.Jobs() {
		w.background.Go(func() { w.repeat(ctx, job) })
	}
	interruptions := w.Settings.Interruptions
	if interruptions.Queue == "" {
		return
	}
	reader := &intake.Intake{
		AWS: w.outside, Temporal: w.temporal, Submit: w.outside.Submit, Lead: interruptions.MaintenanceLead, Metrics: w.Metrics, Logger: w.Logger,
	}
	w.background.Go(func() { reader.Run(ctx) })
}

func (w *process) repeat(ctx context.Context, job activities.Job) {
	if job.AtOnce {
		w.runOnce(ctx, job)
	}
	for {
		select {
		case <-time.After(job.Every):
			w.runOnce(ctx, job)
		case <-ctx.Done():
			return
		}
	}
}

func (w *process) runOnce(ctx context.Context, job activities.Job) {
	run, cancel := context.WithTimeout(ctx, longestJobRun)
	defer cancel()
	err := panics.Do(func() error { return job.Run(run) })
	if err != nil && ctx.Err() == nil {
		w.Logger.Warn(job.Warning, "error", err)
	}
}
