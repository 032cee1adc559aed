package worker

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows"
)

const (
	// handover is how long Temporal keeps a workflow for a worker that has stopped polling.
	handover = 2 * time.Second
	// grace is how long a step that changes something may take to finish at shutdown.
	grace = 5 * time.Second
	// maxWaits is high because a wait is a goroutine that mostly sleeps, and each operation has one.
	maxWaits = 20_000
	// maxWorkflowPollers bounds the polls of each task queue, and again those of its sticky queue.
	maxWorkflowPollers = 4
)

// poll serves the operations' task queue, the drain's, and the queue for the waits of each.
func (w *process) poll(ctx context.Context) (stop func(), err error) {
	settings := w.Settings
	attributesErr := ensureSearchAttributes(ctx, w.temporal.Client, settings.Temporal.Namespace)
	if attributesErr != nil {
		w.Logger.Warn("Going on without search attributes", "error", attributesErr)
	}
	options := workflows.Options{
		Region: w.AWS.Region, SearchAttributes: attributesErr == nil, DryRun: settings.DryRun, Limits: settings.Limits,
		Ended: func(kind, phase string) { w.Metrics.Ended.WithLabelValues(kind, phase).Inc() },
	}

	var steps, waits []worker.Worker
	// The operations' queue comes last, since its pollers are what tells the command line that a worker is there.
	for _, queue := range []string{settings.Temporal.TaskQueue + core.DrainQueueSuffix, settings.Temporal.TaskQueue} {
		steps = append(steps, w.stepWorker(queue, options))
		waits = append(waits, w.waitWorker(core.WaitQueue(queue)))
	}
	stop = func() {
		stopAll(steps)
		stopAll(waits)
	}
	for _, each := range slices.Concat(waits, steps) {
		if err := each.Start(); err != nil {
			stop()
			return nil, fmt.Errorf("start the worker: %w", err)
		}
	}
	return stop, nil
}

// stepWorker runs workflows, and the activities that do not wait.
func (w *process) stepWorker(queue string, host workflows.Options) worker.Worker {
	options := w.workerOptions()
	options.Interceptors = []interceptor.WorkerInterceptor{workflows.Interceptor(), w.outside.Interceptor(false)}
	// These keep a poll open on the task queue itself. The default pollers all turn to the sticky queue after
	// a backlog there, and can then leave a new workflow waiting for a minute.
	options.WorkflowTaskPollerBehavior = worker.NewPollerBehaviorAutoscaling(worker.PollerBehaviorAutoscalingOptions{
		InitialNumberOfPollers: 1,
		MaximumNumberOfPollers: maxWorkflowPollers,
	})
	steps := worker.New(w.temporal.Client, queue, options)
	workflows.Register(steps, host)
	w.outside.Register(steps)
	return steps
}

func (w *process) waitWorker(queue string) worker.Worker {
	options := w.workerOptions()
	options.Interceptors = []interceptor.WorkerInterceptor{w.outside.Interceptor(true)}
	options.DisableWorkflowWorker = true
	options.MaxConcurrentActivityExecutionSize = maxWaits
	waits := worker.New(w.temporal.Client, queue, options)
	w.outside.Register(waits)
	return waits
}

func (w *process) workerOptions() worker.Options {
	return worker.Options{
		Identity:                     w.identity,
		OnFatalError:                 w.OnFatal,
		WorkerStopTimeout:            grace,
		StickyScheduleToStartTimeout: handover,
		MaxHeartbeatThrottleInterval: 500 * time.Millisecond,
		// A busy machine is not a deadlock, and failing the task would only add to its work.
		DeadlockDetectionTimeout: 5 * time.Second,
	}
}

// stopAll stops workers together, so that their periods of grace do not add up.
func stopAll(workers []worker.Worker) {
	var stopping sync.WaitGroup
	for _, each := range workers {
		stopping.Go(each.Stop)
	}
	stopping.Wait()
}
