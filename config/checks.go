package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Check is a sign of health that must be good before an operation goes on. It has exactly one source.
type Check struct {
	Name       string           `json:"name"`
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	Alerts     *AlertsCheck     `json:"alerts,omitempty"`
	// Alarm is the name of a CloudWatch alarm, which must be in the state OK.
	Alarm string     `json:"alarm,omitempty"`
	HTTP  *HTTPCheck `json:"http,omitempty"`
	// Job is a Kubernetes pod spec with a namespace. It runs as a Job, which must succeed.
	Job json.RawMessage `json:"job,omitempty"`
}

// Endpoint is a server that a check asks.
type Endpoint struct {
	URL string `json:"url"`
	// Credentials names a file in the worker's checks.credentialsDir.
	Credentials string `json:"credentials,omitempty"`
}

// PrometheusCheck passes if a query returns at least one value, and every value is within the bounds.
type PrometheusCheck struct {
	Endpoint
	Query string   `json:"query"`
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
}

// AlertsCheck passes if Prometheus has no firing alert that matches.
type AlertsCheck struct {
	Endpoint
	// Match has label matchers, such as severity="page". Without any, every alert counts.
	Match string `json:"match,omitempty"`
}

// HTTPCheck passes if a GET is answered with a status of 2xx.
type HTTPCheck struct {
	Endpoint
	// Match is text that the body must contain.
	Match string `json:"match,omitempty"`
}

// Server returns the endpoint that the check asks. It is zero for an alarm or a Job.
func (c Check) Server() Endpoint {
	switch {
	case c.Prometheus != nil:
		return c.Prometheus.Endpoint
	case c.Alerts != nil:
		return c.Alerts.Endpoint
	case c.HTTP != nil:
		return c.HTTP.Endpoint
	}
	return Endpoint{}
}

// JobNamespace returns the Kubernetes namespace in which the check's Job runs.
func (c Check) JobNamespace() string {
	var job struct {
		Namespace string `json:"namespace"`
	}
	_ = json.Unmarshal(c.Job, &job) // A check that was built by hand may have none, which Kubernetes refuses.
	return job.Namespace
}

// mostChecks bounds the calls of one poll.
const mostChecks = 20

func readChecks(list decode.Value) []Check {
	items := list.Items()
	if len(items) > mostChecks {
		list.Faultf("must list at most %d checks, not %d", mostChecks, len(items))
		return nil
	}
	var checks []Check
	named := map[string]bool{}
	for _, item := range items {
		check := readCheck(item)
		if named[check.Name] {
			item.Get("name").Faultf("is the name of an earlier check")
		}
		named[check.Name] = true
		checks = append(checks, check)
	}
	return checks
}

func readCheck(v decode.Value) (check Check) {
	v.Decode(&check, "job")
	checkName(v.Get("name"))

	var sources []string
	for _, source := range []string{"prometheus", "alerts", "alarm", "http", "job"} {
		if v.Get(source).Present() {
			sources = append(sources, source)
		}
	}
	if len(sources) != 1 {
		v.Faultf("needs exactly one of prometheus, alerts, alarm, http and job")
		return check
	}

	source := v.Get(sources[0])
	switch sources[0] {
	case "prometheus":
		checkEndpoint(source)
		checkQuery(source)
	case "alerts":
		checkEndpoint(source)
		checkText(source.Get("match"), validateMatchers)
	case "http":
		checkEndpoint(source)
	case "alarm":
		checkAlarm(source)
	case "job":
		check.Job = readJob(source)
	}
	return check
}

var credentialsPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

func checkEndpoint(v decode.Value) {
	address := v.Get("url")
	parsed, err := url.Parse(address.Text())
	switch {
	case err == nil && parsed.User != nil:
		address.Faultf("holds a user or a password, which Temporal would store; use credentials")
	case address.Text() == "" || validateURL(address.Text()) != nil:
		address.Faultf("must be an http or https URL, such as http://prometheus:9090")
	}
	// What is wrong with it is not quoted, since it may be the secret itself.
	if name := v.Get("credentials"); name.Present() && !credentialsPattern.MatchString(name.Text()) {
		name.Faultf("must be the name of a file in the worker's checks.credentialsDir, and not a path or the secret itself")
	}
}

func checkQuery(v decode.Value) {
	v.Get("query").Require()
	least, most := v.Get("min"), v.Get("max")
	switch {
	case !least.Present() && !most.Present():
		v.Faultf("needs min, max or both")
	case least.Present() && most.Present() && least.Number() > most.Number():
		least.Faultf("is above max")
	}
}

func checkAlarm(name decode.Value) {
	const longest = 255
	switch text := name.Text(); {
	case strings.HasPrefix(text, "arn:"):
		name.Faultf("must be the alarm's name, which is the part of its ARN after alarm:")
	case text == "" || len(text) > longest:
		name.Faultf("must be the name of a CloudWatch alarm, of up to %d characters", longest)
	}
}

func readJob(v decode.Value) json.RawMessage {
	var job struct {
		Namespace string `json:"namespace"`
		corev1.PodSpec
	}
	canonical := v.WithOctal().Decode(&job)
	v.Get("namespace").Require()
	checkText(v.Get("namespace"), validateLabelName)
	checkPod(v, job.PodSpec)
	return canonical
}

// Check is the same for one check. A Job is the spec's own code, as commands are.
func (l Limits) Check(check Check) error {
	if check.Job != nil {
		if l.NoInlineCommands {
			return errors.New("the worker's limits.inlineCommands does not allow a check that runs a Job")
		}
		return l.Namespace(check.JobNamespace())
	}
	address := check.Server().URL
	// A worker that is kept from other hosts for its demand must not reach them for a check.
	if address == "" || len(l.CheckHosts) == 0 {
		return l.DemandURL(address)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	return l.CheckHosts.check("checkHosts", "host", strings.ToLower(parsed.Hostname()))
}

func (l Limits) checks(checks []Check) (err error) {
	for _, check := range checks {
		err = cmp.Or(err, l.Check(check))
	}
	return err
}
