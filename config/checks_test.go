package config_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func withChecks(checks string) (config.Spec, error) {
	const spec = "kind: ScaleDown\nnamespace: mq\nstatefulSet: broker\nfromAnnotations: true\nchecks: "
	return config.Parse([]byte(spec+checks), "", "")
}

func TestChecksSurviveTheirCanonicalForm(t *testing.T) {
	spec, err := withChecks(`
  - {name: kafka, prometheus: {url: "http://prometheus:9090", query: "sum(lag)", max: 0, credentials: prometheus}}
  - {name: quiet, alerts: {url: "http://prometheus:9090", match: 'severity="page"'}}
  - {name: errors, alarm: web-5xx}
  - {name: search, http: {url: "http://es:9200/_cluster/health", match: '"status":"green"'}}
  - {name: smoke, job: {namespace: ops, containers: [{name: smoke, image: tools}]}}`)
	require.NoError(t, err)
	checks := spec.(*config.ScaleDown).Checks
	require.Len(t, checks, 5)
	assert.Equal(t, new(0.0), checks[0].Prometheus.Max, "a maximum of 0 is a bound")
	assert.Equal(t, "ops", checks[4].JobNamespace())

	canonical, err := json.Marshal(spec)
	require.NoError(t, err)
	again, err := config.Parse(canonical, "", "")
	require.NoError(t, err)
	assert.Equal(t, spec, again)
}

func TestAFaultyCheckIsRefusedWithItsPlace(t *testing.T) {
	for check, want := range map[string]string{
		`{name: a}`: "needs exactly one of",
		`{name: a, alarm: x, http: {url: "http://h"}}`: "needs exactly one of",
		`{alarm: x}`: "checks[0].name",
		`{name: a, alarm: x}, {name: a, alarm: y}`:                            "the name of an earlier check",
		`{name: a, alarm: "arn:aws:cloudwatch:us-east-1:1:alarm:x"}`:          "the alarm's name",
		`{name: a, prometheus: {url: "http://h", query: up}}`:                 "needs min, max or both",
		`{name: a, prometheus: {url: "http://h", query: up, min: 2, max: 1}}`: "is above max",
		`{name: a, prometheus: {url: "http://h", max: 1}}`:                    "checks[0].prometheus.query",
		`{name: a, http: {url: "es:9200"}}`:                                   "must be an http or https URL",
		`{name: a, http: {url: "http://me:hunter2@h"}}`:                       "use credentials",
		`{name: a, http: {url: "http://h", credentials: "Bearer hunter2"}}`:   "the name of a file",
		`{name: a, http: {url: "http://h", credentials: ../token}}`:           "the name of a file",
		`{name: a, alerts: {url: "http://h", match: "severity=page"}}`:        "double quotes",
		`{name: a, alerts: {url: "http://h", match: 'team=~"("'}}`:            "the value for team",
		`{name: a, job: {containers: [{name: a, image: a}]}}`:                 "checks[0].job.namespace",
		`{name: a, job: {namespace: ops}}`:                                    "at least one container",
	} {
		_, err := withChecks("[" + check + "]")
		require.ErrorContains(t, err, want, check)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestMatchersMeanWhatTheyDoInPrometheus(t *testing.T) {
	labels := map[string]string{"severity": "page", "team": "db, core"}
	for text, want := range map[string]bool{
		``:                                       true,
		`severity="page"`:                        true,
		`{ severity = "page", team="db, core" }`: true,
		`severity="page",team="db"`:              false,
		`severity="p.ge"`:                        false,
		`severity=~"page|ticket"`:                true,
		`severity=~"pag"`:                        false,
		`severity!="page"`:                       false,
		`severity!~"info|none"`:                  true,
		`region=""`:                              true,
	} {
		matchers, err := config.ParseMatchers(text)
		require.NoError(t, err, text)
		matches := true
		for _, matcher := range matchers {
			matches = matches && matcher.Matches(labels)
		}
		assert.Equal(t, want, matches, text)
	}
}

func TestChecksFallUnderTheLimits(t *testing.T) {
	const (
		web = `[{name: a, http: {url: "http://ES:9200"}}]`
		job = `[{name: a, job: {namespace: ops, containers: [{name: a, image: a}]}}]`
	)
	none := config.AllowList{config.None}
	for _, test := range []struct {
		checks  string
		limits  config.Limits
		refusal string
	}{
		{web, config.Limits{CheckHosts: config.AllowList{"es"}, DemandHosts: none}, ""},
		{web, config.Limits{CheckHosts: none}, "limits.checkHosts"},
		{web, config.Limits{DemandHosts: none}, "limits.demandHosts"},
		{job, config.Limits{Namespaces: config.AllowList{"mq", "ops"}}, ""},
		{job, config.Limits{Namespaces: config.AllowList{"mq"}}, "limits.namespaces"},
		{job, config.Limits{NoInlineCommands: true}, "limits.inlineCommands"},
	} {
		spec, err := withChecks(test.checks)
		require.NoError(t, err)
		if test.refusal == "" {
			require.NoError(t, test.limits.Spec(spec))
		} else {
			require.ErrorContains(t, test.limits.Spec(spec), test.refusal)
		}
	}
}
