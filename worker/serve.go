package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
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
	w.Metrics.ShowOperations(func() ([]core.Summary, error) {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		return w.outside.OpenOperations(ctx)
	})
	w.Metrics.ShowReady(func() bool { return w.whyNotReady(ctx) == nil })
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", w.Metrics.Handler())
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
	if err := w.whyNotReady(request.Context()); err != nil {
		http.Error(reply, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(reply, "ok")
}

func (w *process) whyNotReady(ctx context.Context) error {
	if !w.polling.Load() {
		return errors.New("the worker is waiting for Temporal, or stopping")
	}
	if err := w.outside.WrongWorld(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := w.temporal.Ping(ctx); err != nil {
		return errors.New("the worker gets no answer from Temporal")
	}
	return nil
}
