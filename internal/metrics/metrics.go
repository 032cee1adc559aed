// Package metrics holds what a worker tells Prometheus. The names are part of the public contract.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are one worker's.
type Metrics struct {
	// Handler serves them.
	Handler http.Handler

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
	const prefix = "interlock_interruption_"
	factory := promauto.With(registry)
	seconds := func(name, help string) prometheus.HistogramOpts {
		// Two minutes is a bound, since that is a spot warning's length.
		return prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: []float64{.05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 90, 120, 300, 900, 3600}}
	}
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		Received: factory.NewCounterVec(prometheus.CounterOpts{Name: prefix + "received_messages_total", Help: "Messages received from the queue."},
			[]string{"message_type"}),
		Deleted:   factory.NewCounter(prometheus.CounterOpts{Name: prefix + "deleted_messages_total", Help: "Messages deleted from the queue."}),
		QueueTime: factory.NewHistogram(seconds("message_queue_duration_seconds", "Time from a message's being sent to its being received.")),
		ToCordon:  factory.NewHistogramVec(seconds("notice_to_cordon_seconds", "Time from a notice until its node is cordoned or its ECS host is DRAINING."), []string{"cause"}),
		ToEmpty:   factory.NewHistogramVec(seconds("notice_to_empty_seconds", "Time from a notice until its instance is empty, with nothing lost."), []string{"cause"}),
	}
}
