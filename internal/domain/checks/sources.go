package checks

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Query judges the result of a Prometheus query. No data is not healthy.
func Query(check config.PrometheusCheck, result observed.QueryResult) core.Verdict {
	for _, sample := range result.Samples {
		switch {
		case check.Max != nil && sample.Value > *check.Max:
			return failing("%s, above the maximum of %v", sample, *check.Max)
		case check.Min != nil && sample.Value < *check.Min:
			return failing("%s, below the minimum of %v", sample, *check.Min)
		}
	}
	isNaN := func(sample observed.Sample) bool { return math.IsNaN(sample.Value) }
	switch {
	case len(result.Samples) == 0:
		return unknown("the query returns no series")
	case slices.ContainsFunc(result.Samples, isNaN):
		return unknown("the query returns NaN")
	case len(result.Warnings) > 0:
		return unknown("the result may be partial: %s", result.Warnings[0])
	case len(result.Samples) == 1:
		return passing("%s", result.Samples[0])
	}
	return passing("all %d values are within bounds", len(result.Samples))
}

// Alerts judges the alerts that Prometheus has listed.
func Alerts(matchers []config.Matcher, alerts []observed.Alert) core.Verdict {
	var names []string
	for _, alert := range alerts {
		differs := func(matcher config.Matcher) bool { return !matcher.Matches(alert.Labels) }
		if alert.Firing && !slices.ContainsFunc(matchers, differs) {
			names = append(names, alert.Labels["alertname"])
		}
	}
	if len(names) == 0 {
		return passing("no alert that matches is firing")
	}
	slices.Sort(names)
	return failing("Prometheus is firing %s", core.Some(slices.Compact(names)))
}

// Alarm judges a CloudWatch alarm by its state, which is empty if CloudWatch does not list it.
func Alarm(name, state string) core.Verdict {
	switch state {
	case "OK":
		return passing("the alarm %s is OK", name)
	case "ALARM":
		return failing("the alarm %s is in the state ALARM", name)
	case "":
		return unknown("CloudWatch lists no alarm named %s", name)
	}
	return unknown("the alarm %s is in the state %s", name, state)
}

// HTTP judges a reply, and never quotes its body. A redirect or a 4xx status is about the request, not about health.
func HTTP(check config.HTTPCheck, reply observed.HTTPReply) core.Verdict {
	switch {
	case reply.Status >= http.StatusInternalServerError:
		return failing("it answers with the status %d", reply.Status)
	case reply.Status < http.StatusOK || reply.Status >= http.StatusMultipleChoices:
		return unknown("it answers with the status %d", reply.Status)
	case strings.Contains(reply.Body, check.Match):
		return passing("it answers with the status %d", reply.Status)
	case reply.Body == "":
		return unknown("its reply is empty")
	}
	return failing("its reply does not contain %s", check.Match)
}

// Job judges a Kubernetes Job by its conditions. One that has ended cannot change, so it is not waited for.
func Job(job observed.Job) core.Verdict {
	switch {
	case job.TimedOut:
		return core.Blockedf(Unknown, "the Job %s did not end in time", job.Name)
	case job.Failed:
		return core.Blockedf(Failing, "the Job %s failed", job.Name)
	case job.Complete:
		return passing("the Job %s succeeded", job.Name)
	}
	return unknown("the Job %s has not ended yet", job.Name)
}
