package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/encryption"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Dial connects to Temporal, and returns the settings with the address and
// namespace that it used. What they leave open comes from Temporal's own
// TEMPORAL_* variables and profiles, as do TLS and API keys. The error for settings that cannot be used is [config.Faults].
func Dial(ctx context.Context, settings config.TemporalSettings, logger *slog.Logger) (client.Client, config.TemporalSettings, error) {
	options, err := clientOptions(settings, logger)
	if err != nil {
		return nil, settings, err
	}
	settings.Address, settings.Namespace = options.HostPort, options.Namespace
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, settings, fmt.Errorf("cannot reach Temporal at %s: %w", settings.Address, err)
	}
	return temporal, settings, nil
}

func clientOptions(settings config.TemporalSettings, logger *slog.Logger) (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return options, config.Faults{{Message: "Temporal's client settings: " + err.Error()}}
	}
	keys, err := encryption.Load(settings.EncryptionKeyFile)
	if err != nil {
		return options, config.Faults{{Message: err.Error()}}
	}
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, keys.DialOption(logger))
	options.HostPort = cmp.Or(settings.Address, options.HostPort, "127.0.0.1:7233")
	options.Namespace = cmp.Or(settings.Namespace, options.Namespace, client.DefaultNamespace)
	options.Logger, options.PayloadLimits = remote.Logger(logger), remote.PayloadLimits()
	return options, nil
}

// awaitTemporal keeps dialling. To exit would leave the next try to a supervisor, which backs off for longer than a spot warning lasts.
func (w *process) awaitTemporal(ctx context.Context) error {
	const pause, complaintInterval = time.Second, 30 * time.Second
	var complained time.Time
	for {
		call, cancel := context.WithTimeout(ctx, answerTimeout)
		err := w.temporal.Ping(call)
		cancel()
		switch {
		case err == nil || ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, new(*serviceerror.NamespaceNotFound)):
			return fmt.Errorf("the worker cannot use Temporal at %s: %w", w.Settings.Temporal.Address, err)
		case time.Since(complained) >= complaintInterval:
			complained = time.Now()
			w.Logger.Warn("Cannot reach Temporal, so the worker keeps trying", "address", w.Settings.Temporal.Address, "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}
