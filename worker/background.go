package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// repeat does a chore after each interval, until the context ends.
func repeat(ctx context.Context, interval time.Duration, chore func(context.Context) error, logger *slog.Logger, warning string) {
	const limit = 5 * time.Minute
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		round, cancel := context.WithTimeout(ctx, limit)
		if err := chore(round); err != nil && ctx.Err() == nil {
			logger.Warn(warning, "error", err)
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
