// Package worker wires Interlock's workflows and activities to a Temporal client.
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.temporal.io/sdk/client"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/encryption"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/remote"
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
	// Metrics, if set, are those that the client's own are added to.
	Metrics *metrics.Metrics
	// OnFatal, if set, is told why the worker has stopped taking work for good, as when its namespace is deleted.
	OnFatal func(error)
}

// process is a worker that runs.
type process struct {
	Options
	identity   string
	temporal   remote.Temporal
	outside    activities.Outside
	background sync.WaitGroup
	// polling is set while it takes work.
	polling atomic.Bool
}

// Start serves the task queue, and reads the interruption queue, until stop is called.
// That lets the steps under way finish, and hands the waits to another worker at once.
//
// It returns once Temporal answers, and serves metrics and health while it waits.
// The error for settings that cannot be used is [config.Faults].
func Start(ctx context.Context, temporal client.Client, options Options) (stop func(), err error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Metrics == nil {
		options.Metrics = metrics.New()
	}
	settings := options.Settings.Temporal
	keys, err := encryption.Load(settings.EncryptionKeyFile)
	if err != nil {
		return nil, config.Faults{{Message: err.Error()}}
	}
	w := &process{
		Options: options, identity: remote.Identity(keys.IDs(), options.Settings.DryRun),
		temporal: remote.Temporal{Client: temporal, Namespace: settings.Namespace, TaskQueue: settings.TaskQueue},
	}
	w.outside, err = activities.New(activities.Options{
		Settings: options.Settings, Temporal: temporal, Metrics: w.Metrics, Logger: w.Logger, Identity: w.identity,
		AWS: options.AWS, Kubernetes: options.Kubernetes, KubernetesClient: options.KubernetesClient,
	})
	if err != nil {
		return nil, config.Faults{{Message: err.Error()}}
	}

	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	end := func() {
		cancel()
		w.background.Wait()
	}
	defer func() {
		if err != nil {
			end()
		}
	}()
	if err := w.serve(running); err != nil {
		return nil, err
	}
	if err := w.awaitTemporal(ctx); err != nil {
		return nil, err
	}
	if err := w.claimMode(ctx); err != nil {
		return nil, err
	}
	// The cluster is checked against Temporal's record, so any sooner its informers would only learn to back off.
	w.background.Go(func() { w.outside.Watch(running) })
	stopPolling, err := w.poll(ctx)
	if err != nil {
		return nil, err
	}
	w.polling.Store(true)
	w.startJobs(running)
	return func() {
		w.polling.Store(false)
		stopPolling()
		end()
	}, nil
}
