package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func TestFarmRefusals(t *testing.T) {
	demand := func(fields string) string { return fleetSpec + "demand: {" + fields + "}\n" }
	const url, queue = "url: 'http://farm/demand', ", "queue: 'https://sqs.us-east-1.amazonaws.com/1/jobs', "
	replace := func(fields string) string { return fleetSpec + "replace: {" + fields + "}\n" }
	testRefusals(t, []refusal{
		{"demand and capacity", demand(url+"max: 2") + "capacity: 1\n", "capacity", "together with demand"},
		{"no source", demand("max: 2"), "demand", "needs one of"},
		{"two sources", demand(url + queue + "max: 2"), "demand.queue", "together with url"},
		{"no max", demand(url + "min: 1"), "demand.max", "is required"},
		{"min above max", demand(url + "min: 3, max: 2"), "demand.min", "above max"},
		{"no work per instance", demand(url + "max: 2, workPerInstance: 0"), "demand.workPerInstance", "positive"},
		{"no step", demand(url + "max: 2, step: 0"), "demand.step", "between 1"},
		{"an interval alone", demand(url + "max: 2, stepInterval: 1m"), "demand.stepInterval", "only with step"},
		{"a queue's name", demand("max: 2, queue: jobs"), "demand.queue", "the queue's URL"},
		{"a queue's group", demand(queue + "max: 2, group: a"), "demand.group", "only with url"},
		{"a file", demand("max: 2, url: 'file:///demand'"), "demand.url", "http or https"},
		{"a password", demand("max: 2, url: 'http://me:secret@farm/'"), "demand.url", "password"},
		{"a nameless metric", demand("max: 2, metric: {namespace: CI}"), "demand.metric.name", "is required"},
		{"an empty dimension", demand("max: 2, metric: {namespace: CI, name: Jobs, dimensions: {Pool: }}"), "demand.metric.dimensions.Pool", "is required"},
		{"nothing may move", replace("maxSurge: 0%, maxUnavailable: 0"), "replace", "could replace nothing"},
		{"a negative surge", replace("maxSurge: -1"), "replace.maxSurge", "a count, or a share"},
		{"the worker's zone", replace("timeZone: Local, windows: [{start: '02:00', duration: 1h}]"), "replace.timeZone", "not a time zone"},
		{"a zone alone", replace("timeZone: Europe/Berlin"), "replace.timeZone", "only with windows"},
		{"no time of day", replace("windows: [{start: '25:00', duration: 1h}]"), "replace.windows[0].start", "time of day"},
		{"no day", replace("windows: [{days: [Sunday], start: '02:00', duration: 1h}]"), "replace.windows[0].days[0]", "Sun"},
		{"no length", replace("windows: [{start: '02:00'}]"), "replace.windows[0].duration", "is required"},
		{"fallback without templates", fleetHead + "capacity: 1\nonDemandFallback: {}\nspotFleet: {IamFleetRole: role, LaunchSpecifications: [{ImageId: ami-1}]}\n",
			"spotFleet.LaunchSpecifications", "cannot launch on-demand"},
		{"no fleet's id", fleetSpec + "adoptFleet: i-1\n", "adoptFleet", "not a fleet's id"},
	})
}

func TestAFallbackWithAllItsDefaultsSurvivesTheWayToTheWorkflow(t *testing.T) {
	spec, err := config.Parse([]byte(encode(t, loadFleet(t, fleetSpec+"onDemandFallback: {}\n"))), config.KindFleet, region)
	require.NoError(t, err)
	assert.NotNil(t, spec.(*config.Fleet).OnDemandFallback)
}

func TestRollingLimits(t *testing.T) {
	for want, replace := range map[[2]int]config.Replace{
		{3, 2}: {MaxSurge: "25%", MaxUnavailable: "25%"},
		{4, 0}: {MaxSurge: "4"},
		{0, 1}: {MaxUnavailable: "1%"},
	} {
		surge, unavailable := replace.Limits(10)
		assert.Equal(t, want, [2]int{surge, unavailable}, "%+v", replace)
	}
}

func TestNextWindow(t *testing.T) {
	// Berlin's clocks go forward in the night of Sunday 31 March 2030.
	replace := loadFleet(t, fleetSpec+"replace: {timeZone: Europe/Berlin, windows: [{days: [Sat], start: 22:00, duration: 6h}, {days: [Wed], start: 9:30, duration: 1h}]}\n").Replace
	for now, want := range map[string]string{
		"2030-03-30T20:59:59Z": "2030-03-30T21:00:00Z",
		"2030-03-30T21:00:00Z": "open",
		"2030-03-31T02:59:59Z": "open",
		"2030-03-31T03:00:00Z": "2030-04-03T07:30:00Z",
		"2030-04-03T08:30:00Z": "2030-04-06T20:00:00Z",
	} {
		at, err := time.Parse(time.RFC3339, now)
		require.NoError(t, err)
		next, err := replace.NextWindow(at)
		require.NoError(t, err)
		got := next.Format(time.RFC3339)
		if next.IsZero() {
			got = "open"
		}
		assert.Equal(t, want, got, now)
	}
}
