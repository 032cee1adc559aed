package starter

import (
	"context"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/remote"
)

// loadToSend is load for specs that Temporal will store. It refuses a secret before any of them is sent.
func (a *app) loadToSend(ctx context.Context, paths []string) ([]config.Spec, error) {
	specs, err := a.load(ctx, paths)
	if err != nil || a.settings.Temporal.EncryptionKeyFile != "" {
		return specs, err
	}
	for _, spec := range specs {
		if err := remote.PlainSecret(spec); err != nil {
			return nil, err
		}
	}
	return specs, nil
}
