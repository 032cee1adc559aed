package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

var (
	listedDesc  = prometheus.NewDesc("interlock_operations_listed", "Whether Temporal could list the open operations.", nil, nil)
	openDesc    = prometheus.NewDesc("interlock_operations", "Open operations.", []string{"kind", "phase"}, nil)
	haltsDesc   = prometheus.NewDesc("interlock_halts", "Halted operations.", []string{"kind", "reason"}, nil)
	pausedDesc  = prometheus.NewDesc("interlock_paused", "A pause, of one operation or with an empty label of all.", []string{"operation", "by", "reason"}, nil)
	haltAgeDesc = prometheus.NewDesc("interlock_halt_age_seconds", "Age of the oldest halt.", []string{"kind", "reason"}, nil)
)

// ShowOperations has each scrape tell of the open operations. They are the task queue's, so every worker tells the same.
func (m *Metrics) ShowOperations(list func() ([]core.Summary, error)) {
	m.registry.MustRegister(operations(list))
}

type operations func() ([]core.Summary, error)

func (operations) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{listedDesc, openDesc, haltsDesc, haltAgeDesc, pausedDesc} {
		descs <- desc
	}
}

func (list operations) Collect(samples chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		samples <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	summaries, err := list()
	if err != nil {
		// Zeros would say that nothing is halted.
		gauge(listedDesc, 0)
		return
	}
	gauge(listedDesc, 1)

	type labels struct{ kind, state string }
	open, halts, oldest := map[labels]float64{}, map[labels]float64{}, map[labels]time.Duration{}
	for _, summary := range summaries {
		open[labels{summary.Kind, string(summary.Phase)}] += float64(max(summary.Count, 1))
		if pause := summary.Pause; pause != (core.Pause{}) {
			gauge(pausedDesc, 1, pause.Operation, pause.By, pause.Reason)
		}
		if summary.Phase == core.Halted {
			halt := labels{summary.Kind, string(summary.Reason)}
			halts[halt]++
			oldest[halt] = max(oldest[halt], time.Since(summary.Since))
		}
	}
	for _, kind := range config.Kinds() {
		for _, phase := range []core.Phase{core.Running, core.Waiting, core.Halted, core.Steady} {
			gauge(openDesc, open[labels{kind, string(phase)}], kind, string(phase))
		}
	}
	for halt, count := range halts {
		gauge(haltsDesc, count, halt.kind, halt.state)
		gauge(haltAgeDesc, oldest[halt].Seconds(), halt.kind, halt.state)
	}
}
