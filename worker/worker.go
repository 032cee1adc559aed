// Package worker wires Interlock's workflows and activities to a Temporal client.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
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
	// OnFatal, if set, is told why the worker has stopped taking work for good, as when its namespace is deleted.
	OnFatal func(error)
}

const (
	// handover is how long Temporal keeps a workflow for a worker that has stopped polling.
	handover = 2 * time.Second
	// grace is how long a step that changes something may take to finish at shutdown.
	grace = 5 * time.Second
	// maxWaits is high because a wait is a goroutine that mostly sleeps, and each operation has one.
	maxWaits = 20_000
)

// process is a worker that runs.
type process struct {
	Options
	temporal   remote.Temporal
	outside    activities.Outside
	metrics    *metrics.Metrics
	background sync.WaitGroup
	// polling is set while it takes work.
	polling atomic.Bool
}

// Start serves the task queue, and reads the interruption queue, until stop is called.
// That lets the steps under way finish, and hands the waits to another worker at once.
// The error for settings that cannot be used is [config.Faults].
func Start(ctx context.Context, temporal client.Client, options Options) (stop func(), err error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	w := &process{Options: options, temporal: remote.Temporal{Client: temporal, TaskQueue: options.Settings.Temporal.TaskQueue}, metrics: metrics.New()}
	if w.outside, err = activities.New(activities.Options{
		Settings: options.Settings, Temporal: temporal, Metrics: w.metrics,
		AWS: options.AWS, Kubernetes: options.Kubernetes, KubernetesClient: options.KubernetesClient,
	}); err != nil {
		return nil, config.Faults{{Message: err.Error()}}
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	end := func() {
		cancel()
		w.background.Wait()
	}
	w.background.Go(func() { w.outside.Watch(running) })
	var stopPolling func()
	if err = w.serve(running); err == nil {
		stopPolling, err = w.poll(ctx)
	}
	if err != nil {
		end()
		return nil, err
	}
	w.polling.Store(true)
	w.startChores(running)
	return func() {
		w.polling.Store(false)
		stopPolling()
		end()
	}, nil
}

// poll starts one Temporal worker for the steps, and one for the waits.
func (w *process) poll(ctx context.Context) (stop func(), err error) {
	settings, temporal := w.Settings, w.temporal.Client
	attributesErr := ensureSearchAttributes(ctx, temporal, settings.Temporal.Namespace)
	if attributesErr != nil {
		w.Logger.Warn("Going on without search attributes", "error", attributesErr)
	}
	common := worker.Options{
		Identity:                     remote.Identity(settings.Temporal.EncryptionKeyFile != ""),
		OnFatalError:                 w.OnFatal,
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
	workflows.Register(steps, workflows.Options{
		Region: w.AWS.Region, SearchAttributes: attributesErr == nil, Limits: settings.Limits,
		Ended: func(kind, phase string) { w.metrics.Ended.WithLabelValues(kind, phase).Inc() },
	})
	w.outside.Register(steps, waits)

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
