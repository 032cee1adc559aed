package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// answerTimeout bounds what a probe or a scrape asks of Temporal.
const answerTimeout = 4 * time.Second

// serve listens at once on metrics.address, if there is one, and serves until the context ends.
func (w *process) serve(ctx context.Context) error {
	address := w.Settings.Metrics.Address
	if address == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return config.Faults{{Field: "metrics.address", Message: err.Error()}}
	}
	w.metrics.ShowOperations(func() ([]model.Summary, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		return w.outside.OpenOperations(ctx)
	})
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", w.metrics.Handler())
	// A restart mends no outage of Temporal, and a worker that cannot go on exits. So to answer is to be healthy.
	routes.HandleFunc("GET /healthz", func(reply http.ResponseWriter, _ *http.Request) { fmt.Fprintln(reply, "ok") })
	routes.HandleFunc("GET /readyz", w.answerReady)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	w.background.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			w.Logger.Error("Cannot serve metrics", "error", err)
		}
	})
	context.AfterFunc(ctx, func() { _ = server.Close() }) // It can fail only to close the listener.
	return nil
}

func (w *process) answerReady(reply http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), answerTimeout)
	defer cancel()
	if !w.polling.Load() {
		http.Error(reply, "the worker is starting or stopping", http.StatusServiceUnavailable)
	} else if err := w.temporal.Ping(ctx); err != nil {
		http.Error(reply, "Temporal does not answer", http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(reply, "ok")
	}
}
