package checks

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const passes core.Reason = "passes"

func resultOf(verdict core.Verdict) core.Reason {
	if verdict.State == core.Met {
		return passes
	}
	return verdict.Reason
}

func values(all ...float64) (result observed.QueryResult) {
	for _, value := range all {
		result.Samples = append(result.Samples, observed.Sample{Value: value})
	}
	return result
}

func TestAQueryPassesOnlyOnWholeDataWithinItsBounds(t *testing.T) {
	partial := values(1)
	partial.Warnings = []string{"a store did not answer"}
	for name, test := range map[string]struct {
		result observed.QueryResult
		want   core.Reason
	}{
		"at both bounds":   {values(1, 3), passes},
		"one above":        {values(1, 4), Failing},
		"one below":        {values(0, 1), Failing},
		"infinite":         {values(math.Inf(1)), Failing},
		"NaN and a breach": {values(math.NaN(), 4), Failing},
		"no series":        {values(), Unknown},
		"NaN":              {values(1, math.NaN()), Unknown},
		"partial":          {partial, Unknown},
	} {
		verdict := Query(config.PrometheusCheck{Min: new(1.0), Max: new(3.0)}, test.result)
		assert.Equal(t, test.want, resultOf(verdict), name)
	}
}

func TestOnlyAFiringAlertThatMatchesFails(t *testing.T) {
	matchers, err := config.ParseMatchers(`severity="page"`)
	require.NoError(t, err)
	page := map[string]string{"alertname": "DiskFull", "severity": "page"}

	assert.Equal(t, passes, resultOf(Alerts(matchers, nil)))
	assert.Equal(t, passes, resultOf(Alerts(matchers, []observed.Alert{{Labels: page}, {Firing: true}})))
	assert.Equal(t, "Prometheus is firing DiskFull", Alerts(matchers, []observed.Alert{{Labels: page, Firing: true}}).Message)
}

func TestOnlyAnAlarmThatIsOKPasses(t *testing.T) {
	for state, want := range map[string]core.Reason{"OK": passes, "ALARM": Failing, "INSUFFICIENT_DATA": Unknown, "": Unknown} {
		assert.Equal(t, want, resultOf(Alarm("errors", state)), state)
	}
}

func TestAnHTTPCheckNeedsItsStatusAndItsText(t *testing.T) {
	for reply, want := range map[observed.HTTPReply]core.Reason{
		{Status: 200, Body: "green"}:   passes,
		{Status: 200, Body: "hunter2"}: Failing,
		{Status: 503, Body: "green"}:   Failing,
		{Status: 200}:                  Unknown,
		{Status: 302, Body: "green"}:   Unknown,
		{Status: 401, Body: "green"}:   Unknown,
		{}:                             Unknown,
	} {
		verdict := HTTP(config.HTTPCheck{Match: "green"}, reply)
		assert.Equal(t, want, resultOf(verdict), reply)
		assert.NotContains(t, verdict.Message, "hunter2")
	}
}

func TestOnlyAJobThatIsCompletePasses(t *testing.T) {
	for job, want := range map[observed.Job]core.Reason{
		{Complete: true}:               passes,
		{Failed: true}:                 Failing,
		{Failed: true, TimedOut: true}: Unknown,
		{}:                             Unknown,
	} {
		assert.Equal(t, want, resultOf(Job(job)), job)
	}
}

func TestChecksPassOnlyIfEachDoes(t *testing.T) {
	list := []config.Check{{Name: "a"}, {Name: "b"}}
	good, bad := passing("fine"), failing("broken")

	assert.Equal(t, passes, resultOf(Sum(list, []core.Verdict{good, good})))
	assert.Equal(t, Unknown, resultOf(Sum(list, []core.Verdict{good, {}})), "a check that was not read")
	assert.Equal(t, "the check b fails: broken (not passing: a, b)", Sum(list, []core.Verdict{{}, bad}).Message)
}
