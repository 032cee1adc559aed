// Package metrics holds what a worker tells Prometheus. The names are part of the public contract.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/version"
)

// Metrics are one worker's.
type Metrics struct {
	registry *prometheus.Registry

	Calls Calls
	// Ended is by kind and phase.
	Ended *prometheus.CounterVec
	// Deliveries are the webhook's, by result.
	Deliveries *prometheus.CounterVec

	Received  *prometheus.CounterVec
	Deleted   prometheus.Counter
	QueueTime prometheus.Histogram
	// ToCordon and ToEmpty are by the kind of cause.
	ToCordon, ToEmpty *prometheus.HistogramVec
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) prometheus.HistogramOpts {
		// Two minutes is a bound, since that is a spot warning's length.
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: []float64{.05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 90, 120, 300, 900, 3600}}
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "interlock_build_info", Help: "The worker's version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	m := &Metrics{
		registry:   registry,
		Calls:      Calls{counter("interlock_api_calls_total", "Calls to AWS and Kubernetes.", "service", "action", "result")},
		Ended:      counter("interlock_operations_ended_total", "Operations that ended on this worker.", "kind", "phase"),
		Deliveries: counter("interlock_webhook_deliveries_total", "Attempts to post to the webhook.", "result"),
		Received:   counter("interlock_interruption_received_messages_total", "Messages received from the queue.", "message_type"),
		Deleted:    counter("interlock_interruption_deleted_messages_total", "Messages deleted from the queue.").WithLabelValues(),
		QueueTime:  factory.NewHistogram(seconds("interlock_interruption_message_queue_duration_seconds", "Time from a message's being sent to its being received.")),
		ToCordon: factory.NewHistogramVec(
			seconds("interlock_interruption_notice_to_cordon_seconds", "Time from a notice until its node is cordoned or its ECS host is DRAINING."), []string{"cause"}),
		ToEmpty: factory.NewHistogramVec(
			seconds("interlock_interruption_notice_to_empty_seconds", "Time from a notice until its instance is empty, with nothing lost."), []string{"cause"}),
	}
	// Prometheus sees no increase in a series that begins at 1, so it would miss the first failure or notice.
	for _, kind := range config.Kinds() {
		for _, phase := range []core.Phase{core.Succeeded, core.Failed, core.Aborted} {
			m.Ended.WithLabelValues(kind, string(phase))
		}
	}
	for _, cause := range []drain.CauseKind{
		drain.CauseSpot, drain.CauseReservation, drain.CauseStateChange, drain.CauseRebalance, drain.CauseMaintenance, drain.CauseTerminateHook,
	} {
		m.ToCordon.WithLabelValues(string(cause))
		m.ToEmpty.WithLabelValues(string(cause))
	}
	m.Deliveries.WithLabelValues(string(OK))
	m.Deliveries.WithLabelValues(string(Failed))
	return m
}

// ShowReady has each scrape tell whether the worker can work.
func (m *Metrics) ShowReady(ready func() bool) {
	options := prometheus.GaugeOpts{Name: "interlock_worker_ready", Help: "Whether this worker takes work, as /readyz says."}
	promauto.With(m.registry).NewGaugeFunc(options, func() float64 {
		if ready() {
			return 1
		}
		return 0
	})
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
