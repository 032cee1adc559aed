// Package local runs all of Interlock in one process: Temporal, its Web UI, a
// worker and, if asked, the simulated cloud.
package local

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/devserver"
	"github.com/interlock-ops/interlock/internal/encryption"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/worker"
)

// Serve is what the command line needs for dev and apply --local.
func Serve(ctx context.Context, options starter.LocalOptions) (starter.Local, error) {
	if !options.Sandbox {
		account, err := worker.AWS(ctx)
		if err != nil {
			return starter.Local{}, err
		}
		cluster, err := worker.Kubernetes(options.Settings.Kubernetes)
		if err != nil {
			return starter.Local{}, err
		}
		return ServeWith(ctx, options, worker.Options{AWS: account, Kubernetes: cluster})
	}
	return serveSandbox(ctx, options)
}

func serveSandbox(ctx context.Context, options starter.LocalOptions) (starter.Local, error) {
	cloud, err := sandbox.Start(ctx, sandbox.Lifelike())
	if err != nil {
		return starter.Local{}, err
	}
	addExamples(ctx, cloud)
	// Nothing real is within the sandbox's reach: no cluster, no queue but its own, and nobody to page.
	options.Settings.Webhook = config.WebhookSettings{}
	options.Settings.Interruptions.Queue, options.Settings.Kubernetes.WatchNamespaces = cloud.QueueURL(), nil
	if options.Settings.DryRun {
		cloud.TagQueue(sandbox.Tags{observed.TagDryRun: "true"})
	}
	served, err := ServeWith(ctx, options, worker.Options{AWS: cloud.Config()})
	if err != nil {
		cloud.Close()
		return served, err
	}

	stopServing := served.Stop
	stopTrouble, err := (&trouble{cloud: cloud, dryRun: options.Settings.DryRun}).serve(served.Client)
	served.SandboxEnv, served.SandboxQueue = cloud.Env(), cloud.QueueURL()
	served.Stop = func() {
		stopTrouble()
		stopServing()
		cloud.Close()
	}
	if err != nil {
		served.Stop()
	}
	return served, err
}

// ServeWith is Serve for the AWS account and the cluster that the caller has set up.
func ServeWith(ctx context.Context, options starter.LocalOptions, reach worker.Options) (served starter.Local, err error) {
	var stops []func()
	served.Stop = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
		stops = nil
	}
	defer func() {
		if err != nil {
			served.Stop()
		}
	}()

	keys, err := encryption.Load(options.Settings.Temporal.EncryptionKeyFile)
	if err != nil {
		return served, err
	}
	dir, release, err := claimDataDir(options.DataDir, options.Sandbox)
	if err != nil {
		return served, err
	}
	stops = append(stops, release)

	settings, logger := options.Settings, cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	namespace := cmp.Or(settings.Temporal.Namespace, client.DefaultNamespace)
	server, err := devserver.Start(ctx, devserver.Options{
		Database: filepath.Join(dir, "temporal.db"), LogFile: filepath.Join(dir, "temporal.log"),
		Port: options.Port, Namespace: namespace, Attributes: core.Attributes(),
	})
	if err != nil {
		return served, err
	}
	stops = append(stops, func() {
		if err := server.Stop(); err != nil {
			logger.Warn("Temporal did not stop cleanly", "error", err)
		}
	})
	if options.UI {
		ui, err := server.StartUI(ctx, options.UIPort, namespace)
		if err != nil {
			return served, err
		}
		served.UI, stops = ui.URL, append(stops, ui.Stop)
	}

	reach.Metrics = metrics.New()
	sdkMetrics, stopReporting := reach.Metrics.SDK(logger)
	stops = append(stops, stopReporting)

	// Not worker.Dial: the user's TLS settings and API key are for some other server.
	served.Client, err = client.DialContext(ctx, client.Options{
		HostPort: server.Address, Namespace: namespace, Logger: remote.Logger(logger), MetricsHandler: sdkMetrics, PayloadLimits: remote.PayloadLimits(),
		ConnectionOptions: client.ConnectionOptions{
			GrpcCompression: &client.GrpcCompressionNone{}, // It is all one process.
			DialOptions:     []grpc.DialOption{keys.DialOption(logger)},
		},
	})
	if err != nil {
		return served, err
	}
	stops = append(stops, served.Client.Close)
	settings.Temporal.Address, settings.Temporal.Namespace, settings.Temporal.UI = server.Address, namespace, served.UI
	served.Temporal = settings.Temporal

	reach.Settings, reach.Logger = settings, logger
	stop, err := worker.Start(ctx, served.Client, reach)
	if err == nil {
		stops = append(stops, stop)
	}
	return served, err
}
