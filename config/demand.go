package config

import (
	"cmp"
	"math"
	"net/url"
	"regexp"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Demand sizes a fleet by the work that there is for it.
type Demand struct {
	DemandSource
	// Min and Max bound the capacity.
	Min int `json:"min,omitempty"`
	Max int `json:"max"`
	// WorkPerInstance is how much work one unit of capacity takes on. The default is 1.
	WorkPerInstance float64 `json:"workPerInstance,omitempty"`
	// Step, unless it is zero, is the most by which the capacity changes within StepInterval, which is 1m by default.
	Step         int      `json:"step,omitempty"`
	StepInterval Duration `json:"stepInterval,omitempty"`
	// Idle is how long capacity must be unwanted, and an instance not busy, before it goes. The default is 10m.
	Idle Duration `json:"idle,omitempty"`
}

// DemandSource is where demand is read. Exactly one of Queue, Metric and URL is set.
type DemandSource struct {
	// Queue is the URL of an SQS queue, whose messages count whether they wait or are in flight.
	Queue  string  `json:"queue,omitempty"`
	Metric *Metric `json:"metric,omitempty"`
	// URL answers with each group's work and busy instances. Group is the fleet's name by default.
	URL   string `json:"url,omitempty"`
	Group string `json:"group,omitempty"`
	// StaleAfter is the age from which a figure counts as unknown. The default is 5m.
	StaleAfter Duration `json:"staleAfter,omitempty"`
}

// Metric is a CloudWatch metric, which is read by the minute.
type Metric struct {
	Namespace  string            `json:"namespace"`
	Name       string            `json:"name"`
	Dimensions map[string]string `json:"dimensions,omitempty"`
	// Statistic is Maximum by default.
	Statistic string `json:"statistic,omitempty"`
}

// WithDefaults returns d with every unset field at its default, for the fleet of that name.
func (d Demand) WithDefaults(fleetName string) Demand {
	d.WorkPerInstance = cmp.Or(d.WorkPerInstance, 1)
	d.StepInterval = cmp.Or(d.StepInterval, Duration(time.Minute))
	d.Idle = cmp.Or(d.Idle, Duration(10*time.Minute))
	d.StaleAfter = cmp.Or(d.StaleAfter, Duration(5*time.Minute))
	if d.URL != "" {
		d.Group = cmp.Or(d.Group, fleetName)
	}
	if d.Metric != nil {
		d.Metric = new(*d.Metric)
		d.Metric.Statistic = cmp.Or(d.Metric.Statistic, "Maximum")
	}
	return d
}

func (d Demand) check(v decode.Value) {
	if most := v.Get("max"); most.Require() {
		checkCount(most, d.Max, 0)
	}
	if checkCount(v.Get("min"), d.Min, 0); d.Min > d.Max && v.Get("max").Present() {
		v.Get("min").Faultf("is above max")
	}
	if work := v.Get("workPerInstance"); work.Present() && d.WorkPerInstance <= 0 {
		work.Faultf("must be positive")
	}
	if checkCount(v.Get("step"), d.Step, 1); !v.Get("step").Present() {
		forbid(v, "applies only with step", "stepInterval")
	}
	d.DemandSource.check(v)
}

func (s DemandSource) check(v decode.Value) {
	switch {
	case v.Get("url").Present():
		forbid(v, "cannot be used together with url", "queue", "metric")
		checkDemandURL(v.Get("url"))
		return
	case v.Get("queue").Present():
		forbid(v, "cannot be used together with queue", "metric")
		if err := validateQueue(s.Queue); v.Get("queue").Require() && err != nil {
			v.Get("queue").Faultf("%v", err)
		}
	case s.Metric != nil:
		s.Metric.check(v.Get("metric"))
	default:
		v.Faultf("needs one of queue, metric and url")
	}
	forbid(v, "applies only with url", "group")
}

func checkDemandURL(v decode.Value) {
	switch parsed, err := url.Parse(v.Text()); {
	case err == nil && parsed.User != nil:
		v.Faultf("holds a user or a password, which status and history would show")
	case v.Text() == "" || validateURL(v.Text()) != nil:
		v.Faultf("must be an http or https URL, such as http://deadline.internal:8090/demand")
	}
}

var metricTextPattern = regexp.MustCompile(`^[[:print:]]{1,255}$`)

func (m Metric) check(v decode.Value) {
	const mostDimensions = 30
	for _, field := range []decode.Value{v.Get("namespace"), v.Get("name")} {
		if field.Require() && !metricTextPattern.MatchString(field.Text()) {
			field.Faultf("must be up to 255 ASCII characters")
		}
	}
	dimensions := v.Get("dimensions")
	if len(m.Dimensions) > mostDimensions {
		dimensions.Faultf("must be at most %d", mostDimensions)
	}
	for _, name := range dimensions.Keys() {
		dimensions.Get(name).Require()
	}
	v.Get("statistic").OneOf("Maximum", "Average", "Sum", "Minimum")
}

// checkCount keeps a number of capacity units within what EC2 can be sent.
func checkCount(v decode.Value, count, least int) {
	if v.Present() && (count < least || count > math.MaxInt32) {
		v.Faultf("must be between %d and %d", least, math.MaxInt32)
	}
}
