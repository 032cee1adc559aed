package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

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
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, settings, config.Faults{{Message: "Temporal's client settings: " + err.Error()}}
	}
	keys, err := encryption.Load(settings.EncryptionKeyFile)
	if err != nil {
		return nil, settings, config.Faults{{Message: err.Error()}}
	}
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, keys.DialOption())
	settings.Address = cmp.Or(settings.Address, options.HostPort, "127.0.0.1:7233")
	settings.Namespace = cmp.Or(settings.Namespace, options.Namespace, client.DefaultNamespace)
	options.HostPort, options.Namespace, options.Logger = settings.Address, settings.Namespace, remote.Logger(logger)
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, settings, fmt.Errorf("cannot reach Temporal at %s: %w", settings.Address, err)
	}
	return temporal, settings, nil
}
