package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// sample is a metric's value at a time.
type sample struct {
	at    time.Time
	value float64
}

// metricKey tells metrics apart as CloudWatch does, by all of their dimensions in any order.
func metricKey(namespace, name string, dimensions map[string]string) string {
	return fmt.Sprintf("%q %q %q", namespace, name, dimensions)
}

// PutMetric adds a value to a CloudWatch metric, which it creates if need be.
func (c *Cloud) PutMetric(namespace, name string, dimensions map[string]string, value float64, at time.Time) {
	defer c.lock()()
	key := metricKey(namespace, name, dimensions)
	c.metrics[key] = append(c.metrics[key], sample{at, value})
}

// statistics sum up the values of a period, which has at least one.
var statistics = map[string]func([]float64) float64{
	"Maximum":     slices.Max[[]float64],
	"Minimum":     slices.Min[[]float64],
	"Sum":         sum,
	"Average":     func(values []float64) float64 { return sum(values) / float64(len(values)) },
	"SampleCount": func(values []float64) float64 { return float64(len(values)) },
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// aggregate returns a sample at the beginning of each period that has any, oldest first.
// Periods count from the start, which is rounded down to the minute, or to a shorter period.
func aggregate(samples []sample, start, end time.Time, period time.Duration, statistic func([]float64) float64) (points []sample) {
	start = start.Truncate(min(period, time.Minute))
	periods := map[time.Duration][]float64{}
	for _, s := range samples {
		if !s.at.Before(start) && s.at.Before(end) {
			offset := s.at.Sub(start).Truncate(period)
			periods[offset] = append(periods[offset], s.value)
		}
	}
	for _, offset := range slices.Sorted(maps.Keys(periods)) {
		points = append(points, sample{start.Add(offset), statistic(periods[offset])})
	}
	return points
}
