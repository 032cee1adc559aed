package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/metrics"
)

// Run is [Start] with a client of its own, for a Temporal that need not be up yet. It sets options.Metrics and
// options.OnFatal itself, and returns nil once the context has ended and the worker has stopped.
func Run(ctx context.Context, options Options) error {
	options.Logger, options.Metrics = cmp.Or(options.Logger, slog.Default()), metrics.New()
	dialling, err := clientOptions(options.Settings.Temporal, options.Logger)
	if err != nil {
		return err
	}
	options.Settings.Temporal.Address, options.Settings.Temporal.Namespace = dialling.HostPort, dialling.Namespace
	handler, stopReporting := options.Metrics.SDK(options.Logger)
	defer stopReporting()
	dialling.MetricsHandler = handler
	temporal, err := client.NewLazyClient(dialling)
	if err != nil {
		return config.Faults{{Field: "temporal.address", Message: err.Error()}}
	}
	defer temporal.Close()

	working, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	options.OnFatal = giveUp
	stop, err := Start(ctx, temporal, options)
	if err == nil {
		<-working.Done()
		stop()
		err = fmt.Errorf("the worker cannot go on: %w", context.Cause(working))
	}
	if ctx.Err() == nil {
		return err
	}
	return nil
}
