package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const byAlarm = "[{name: errors, alarm: render-errors}]"

func setAlarm(r *rig.Rig, state string) {
	r.Cloud.SetAlarm(sandbox.Alarm{Name: "render-errors", State: state})
}

// byNewImage is a check that passes until an instance of the new image runs, and then answers with a status.
func byNewImage(r *rig.Rig, status int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		isNew := func(instance sandbox.Instance) bool { return instance.Image == rig.NewImage }
		if slices.ContainsFunc(r.Cloud.Instances(""), isNew) {
			w.WriteHeader(status)
		}
	}))
	r.Cleanup(server.Close)
	return fmt.Sprintf("[{name: site, http: {url: %q}}]", server.URL)
}

func TestChecksHoldBackOnlyAReplacement(t *testing.T) {
	r := rig.New(t)
	setAlarm(r, "ALARM")
	old := r.Serving(r.Spot(rig.OldImage, 1).With("checks", byAlarm))
	r.Control(0, "scale", "2")
	require.Zero(t, r.Cloud.Record().Count("DescribeAlarms"))

	next := r.Spot(rig.NewImage, 2).With("checks", byAlarm)
	assert.Contains(t, r.Try(next.String(), "plan", "-f", "-").Stdout, "the check errors fails")
	r.Submit(next)
	assert.Contains(t, r.Await(core.Waiting, checks.Failing).Message, "the alarm render-errors is in the state ALARM")
	r.AfterMore("DescribeAlarms")
	assert.Equal(t, old.ID, r.Only(rig.OldImage, 2).ID)

	setAlarm(r, "OK")
	r.Control(0, "wait")
	r.Only(rig.NewImage, 2)
	assert.Contains(t, r.History(), "every check passes")
	r.ReplayHistories("checks")
}

func TestACheckThatKeepsFailingRejectsTheNewFleet(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 2))
	next := r.Spot(rig.NewImage, 2).With("checks", byNewImage(r, http.StatusServiceUnavailable))
	r.RequireRejected(next, old, "the check site fails: it answers with the status 503")
}

func TestACheckWithNoResultHaltsAndRollsNothingBack(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 2))
	next := r.Spot(rig.NewImage, 2).With("checks", byNewImage(r, http.StatusForbidden)).With("ready", rig.Soon)
	assert.Equal(t, checks.Unknown, r.Apply(rig.ExitHalted, next).Reason)
	r.AfterMore("DescribeFleets")
	assert.Zero(t, r.Cloud.Record().Count("CancelSpotFleetRequests"))
	assert.Len(t, r.Cloud.Instances(""), 4)

	r.Control(0, "override", "--proof", "Checks", "--reason", "the check needs a new token")
	r.Only(rig.NewImage, 2)
	assert.Contains(t, r.History(), "waived by")

	third := r.Spot(rig.ThirdImage, 2).With("checks", next["checks"]).With("ready", rig.Soon)
	assert.Equal(t, checks.Unknown, r.Apply(rig.ExitHalted, third).Reason, "a waiver is for one replacement")
}

func TestACheckThatFailsMidwayStopsTheDrains(t *testing.T) {
	r := rig.New(t)
	setAlarm(r, "OK")
	old := r.Serving(r.Spot(rig.OldImage, 4))
	release := r.Hold()
	r.Submit(r.Spot(rig.NewImage, 4).With("checks", byAlarm))
	r.AwaitCommands(1)
	setAlarm(r, "ALARM")
	r.AwaitMessage("1 instance left to drain")
	release()

	r.Await(core.Waiting, checks.Failing)
	r.AfterMore("DescribeAlarms")
	assert.Len(t, r.IDs(old.ID), 3)

	setAlarm(r, "OK")
	r.Control(0, "wait")
	r.Only(rig.NewImage, 4)
}

const prometheusRules = `
groups:
  - name: kafka
    rules:
      - {alert: UnderReplicated, expr: under_replicated > 0, labels: {severity: page}}
      - {alert: Watchdog, expr: vector(1), labels: {severity: none}}`

func TestChecksOnARealPrometheus(t *testing.T) {
	r := rig.New(t)
	var underReplicated atomic.Int32
	underReplicated.Store(-1)
	url := testbed.Prometheus(t, "under_replicated", &underReplicated, prometheusRules)
	query := func(text string) string {
		return fmt.Sprintf("{name: kafka, prometheus: {url: %q, query: %q, max: 0}}", url, text)
	}
	alerts := fmt.Sprintf(`{name: quiet, alerts: {url: %q, match: 'severity="page"'}}`, url)
	replace := func(list ...string) {
		r.Submit(r.Spot(rig.NewImage, 1).With("checks", "["+strings.Join(list, ", ")+"]"))
	}
	old := r.Serving(r.Spot(rig.OldImage, 1))

	replace(query("sum(under_replicated"))
	assert.Contains(t, r.Await(core.Halted, checks.Unknown).Message, "Prometheus refuses the query")
	replace(query("sum(under_replicated)"))
	r.AwaitMessage("the query returns no series")
	underReplicated.Store(2)
	r.AwaitMessage("the value is 2, above the maximum of 0")
	replace(alerts, query("sum(under_replicated)"))
	r.AwaitMessage("the check quiet fails: Prometheus is firing UnderReplicated")
	assert.Equal(t, old.ID, r.Only(rig.OldImage, 1).ID)

	underReplicated.Store(0)
	r.Control(0, "wait")
	r.Only(rig.NewImage, 1)
}
