package metrics

import (
	"log/slog"
	"time"

	"github.com/uber-go/tally/v4"
	tallyprometheus "github.com/uber-go/tally/v4/prometheus"
	"go.temporal.io/sdk/client"
	sdktally "go.temporal.io/sdk/contrib/tally"
)

// SDK returns the handler that adds a Temporal client's own metrics, and those of its workers, until stop is called.
func (m *Metrics) SDK(logger *slog.Logger) (handler client.MetricsHandler, stop func()) {
	reporter := tallyprometheus.NewReporter(tallyprometheus.Options{
		Registerer:              m.registry,
		DefaultTimerType:        tallyprometheus.HistogramTimerType,
		DefaultHistogramBuckets: []float64{.01, .05, .25, 1, 5, 30, 120},
		OnRegisterError:         func(err error) { logger.Warn("Cannot serve a metric of Temporal's SDK", "error", err) },
	})
	scope, closer := tally.NewRootScope(tally.ScopeOptions{
		CachedReporter:         reporter,
		Separator:              tallyprometheus.DefaultSeparator,
		SanitizeOptions:        &sdktally.PrometheusSanitizeOptions,
		OmitCardinalityMetrics: true,
	}, time.Second)
	return sdktally.NewMetricsHandler(sdktally.NewPrometheusNamingScope(scope)), func() { _ = closer.Close() } // This reporter has nothing to close.
}
