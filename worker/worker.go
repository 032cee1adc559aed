// Package worker wires Interlock's workflows and activities to a Temporal client.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/worker/internal/intake"
	"github.com/interlock-ops/interlock/workflows"
)

// Options say what a worker serves.
type Options struct {
	// Settings.Temporal must name the client's namespace, as [Dial] returns it.
	Settings config.Settings
	AWS      aws.Config
	// Kubernetes is nil for a worker that has no cluster. See [Kubernetes].
	Kubernetes *rest.Config
	// KubernetesClient, if set, is used in place of a client for Kubernetes.
	KubernetesClient kubernetes.Interface
	// Logger is slog's default if nil.
	Logger *slog.Logger
}

const (
	// handover is how long Temporal keeps a workflow for a worker that has stopped polling.
	handover = 2 * time.Second
	// grace is how long a step that changes something may take to finish at shutdown.
	grace = 5 * time.Second
	// maxWaits is high because a wait is a goroutine that mostly sleeps, and each operation has one.
	maxWaits = 20_000
)

// Start serves the task queue, and reads the interruption queue, until stop is called.
func Start(ctx context.Context, temporal client.Client, options Options) (stop func(), err error) {
	settings, logger, measures := options.Settings, cmp.Or(options.Logger, slog.Default()), metrics.New()
	outside, err := activities.New(activities.Options{
		Settings: settings, Temporal: temporal, Metrics: measures,
		AWS: options.AWS, Kubernetes: options.Kubernetes, KubernetesClient: options.KubernetesClient,
	})
	if err != nil {
		return nil, err
	}
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	end := func() {
		cancel()
		running.Wait()
	}
	running.Go(func() { outside.Watch(background) })
	if address := settings.Metrics.Address; address != "" {
		err = serveMetrics(background, address, measures.Handler, logger)
	}
	if err == nil {
		stop, err = startWorkers(ctx, temporal, options, outside, logger)
	}
	if err != nil {
		end()
		return nil, err
	}
	running.Go(func() {
		repeat(background, settings.Poll.Sweep, outside.Sweep, logger, "Cannot sweep for hooks, taints and lock pods that were left behind")
	})
	running.Go(func() { repeat(background, settings.Poll.Idle, outside.WatchSets, logger, "Cannot watch StatefulSets") })
	running.Go(func() {
		repeat(background, settings.Poll.Sweep, outside.WatchServices, logger, "Cannot watch ECS services")
	})
	if settings.Interruptions.Queue != "" {
		reader := &intake.Intake{
			AWS: outside, Temporal: remote.Temporal{Client: temporal, TaskQueue: settings.Temporal.TaskQueue},
			Lead: settings.Interruptions.MaintenanceLead, Metrics: measures, Logger: logger,
		}
		running.Go(func() { reader.Run(background) })
	}
	stopWorkers := stop
	return func() {
		stopWorkers()
		end()
	}, nil
}

func startWorkers(ctx context.Context, temporal client.Client, options Options, outside activities.Outside, logger *slog.Logger) (stop func(), err error) {
	settings := options.Settings
	searchable := ensureSearchAttributes(ctx, temporal, settings.Temporal.Namespace)
	if searchable != nil {
		logger.Warn("Going on without search attributes", "error", searchable)
	}
	common := worker.Options{
		WorkerStopTimeout:            grace,
		StickyScheduleToStartTimeout: handover,
		MaxHeartbeatThrottleInterval: 500 * time.Millisecond,
		// A busy machine is not a deadlock, and failing the task would only add to its work.
		DeadlockDetectionTimeout: 5 * time.Second,
	}
	stepOptions, waitOptions := common, common
	stepOptions.Interceptors = []interceptor.WorkerInterceptor{workflows.Interceptor(), activities.Interceptor(false)}
	waitOptions.Interceptors = []interceptor.WorkerInterceptor{activities.Interceptor(true)}
	waitOptions.DisableWorkflowWorker, waitOptions.MaxConcurrentActivityExecutionSize = true, maxWaits
	steps := worker.New(temporal, settings.Temporal.TaskQueue, stepOptions)
	waits := worker.New(temporal, model.WaitQueue(settings.Temporal.TaskQueue), waitOptions)
	workflows.Register(steps, workflows.Options{Region: options.AWS.Region, SearchAttributes: searchable == nil})
	outside.Register(steps, waits)

	if err := waits.Start(); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	if err := steps.Start(); err != nil {
		waits.Stop()
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return func() {
		steps.Stop()
		waits.Stop()
	}, nil
}
