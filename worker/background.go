package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/interlock-ops/interlock/activities"
)

// sweep looks for what lost workflows have left behind, until the context ends.
func sweep(ctx context.Context, outside activities.Outside, interval time.Duration, logger *slog.Logger) {
	const limit = 5 * time.Minute
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		round, cancel := context.WithTimeout(ctx, limit)
		if err := outside.Sweep(round); err != nil && ctx.Err() == nil {
			logger.Warn("Cannot sweep for hooks and taints that were left behind", "error", err)
		}
		cancel()
	}
}

// serveMetrics listens at once, and serves until the context ends.
func serveMetrics(ctx context.Context, address string, handler http.Handler, logger *slog.Logger) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("metrics.address: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", handler)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // It can fail only to close the listener.
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("Cannot serve metrics", "error", err)
		}
	}()
	return nil
}
