package worker

import (
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAHaltReachesWhoeverIsOnCall(t *testing.T) {
	r := rig.NewIdle(t)
	const token = "T000/B000/s3cr3t"
	channel := &rig.Chat{}
	hook := httptest.NewServer(channel)
	t.Cleanup(hook.Close)
	env := []string{
		"INTERLOCK_WEBHOOK_URL=" + hook.URL + "/" + token, "INTERLOCK_TEMPORAL_UI=https://ui.example", "INTERLOCK_LOG_FORMAT=json",
		"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.Cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS=" + rig.ECSCluster,
	}
	r.Cloud.AddCluster(rig.ECSCluster)
	r.Terms.Clusters = []string{rig.ECSCluster}
	first := r.RunWorker(env)
	r.Cloud.Inject(sandbox.Fault{Action: "DescribeFleets", Mode: sandbox.Throttled, Times: 1})
	denial := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Denied})
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 1))

	r.AwaitMetric(first, `interlock_webhook_deliveries_total{result="ok"} 1`)
	page := r.AwaitMetric(first, `interlock_halts{kind="Fleet",reason="AccessDenied"} 1`)
	for _, sample := range []string{
		`operations{kind="Fleet",phase="Halted"} 1`, `operations{kind="Deploy",phase="Halted"} 0`, `halt_age_seconds{kind="Fleet",reason="AccessDenied"} \d`,
		`api_calls_total{action="DescribeFleets",result="throttled",service="EC2"} 1`, `api_calls_total{action="RequestSpotFleet",result="denied",service="EC2"} \d`,
		`webhook_deliveries_total{result="failed"} 2`,
	} {
		assert.Regexp(t, "\ninterlock_"+sample, page)
	}

	// The next worker knows what has been told.
	second := r.RunWorker(env)
	assert.Zero(t, first.Stop(t))
	denial.Remove()
	r.Eventually("the recovery to be told", func() bool { return len(channel.Texts()) > 1 })
	r.Await(core.Steady, core.FleetReady)
	link := "<https://ui.example/namespaces/default/workflows/" + url.PathEscape(r.ID) + "|" + r.ID + ">"
	told := channel.Texts()
	require.Len(t, told, 2)
	assert.Contains(t, told[0], "*Halted* (AccessDenied) "+link+": `EC2 RequestSpotFleet: UnauthorizedOperation")
	assert.Regexp(t, `^\*Recovered\* \(.*\) `+regexp.QuoteMeta(link), told[1])

	assertLogged(t, first.Output(), r.ID)

	r.Apply(0, r.Subnets(sandbox.PublicSubnet, ""))
	r.AwaitMetric(second, `interlock_operations_ended_total{kind="Ready",phase="Succeeded"} 1`)
	assert.NotContains(t, first.Output()+stored(r), token)

	assert.Contains(t, told[0], "From the installation default, account 111122223333")

	r.Interlock(0, "pause", "--reason", "an incident")
	r.AwaitMetric(second, `interlock_paused{by=`)
	r.Eventually("the pause to be told", func() bool { return len(channel.Texts()) > 2 })
	assert.Regexp(t, `^\*Paused\* .*all voluntary disruption is paused by .+: an incident`, channel.Texts()[2])

	warned := r.Managed(sandbox.Instance{})
	r.Host(warned)
	r.Warn(rig.Timeout, warned)
	assertMonitored(t, page+r.AwaitMetric(second, `interlock_interruption_notice_to_empty_seconds_count{cause="SpotInterruption"} 1`))
	r.Interlock(0, "resume")
	r.Eventually("its end to be told", func() bool { return len(rig.LinesWith(strings.Join(channel.Texts(), "\n"), "*Resumed*")) > 0 })
	r.ReplayHistories("webhook")
}

func assertLogged(t *testing.T, log, id string) {
	t.Helper()
	type entry struct{ Level, WorkflowID, Event, Reason string }
	var entries []entry
	for line := range strings.Lines(log) {
		entries = append(entries, rig.Decode[entry](t, line))
	}
	assert.Contains(t, entries, entry{"WARN", id, "Halted", "AccessDenied"})
	assert.Contains(t, log, "the webhook did not get the message: it answers with the status 503")
}

// assertMonitored requires that the alerts and the dashboard use only metrics that exist, and that the manual has them all.
func assertMonitored(t *testing.T, page string) {
	t.Helper()
	for _, name := range rig.Captured(`((?:interlock|temporal)_\w+)`, rig.Shipped(t, "deploy/helm/monitoring/alerts.yaml")+rig.Shipped(t, "deploy/helm/monitoring/dashboard.json")) {
		assert.Regexp(t, "\n"+name+"[ {]", page)
	}
	served := slices.Compact(slices.Sorted(slices.Values(rig.Captured(`# TYPE interlock_(\w+)`, page))))
	assert.ElementsMatch(t, served, rig.Captured("\n\\| `(\\w+)`", rig.Shipped(t, "docs/oncall.md")))
}

// Each worker is stopped while it has a write unanswered, or a wait.
func TestARollingUpgradeWithOperationsInFlight(t *testing.T) {
	r := rig.NewIdle(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.PageSize = 100 })
	old := r.RunWorker(nil)
	fleet := r.ID
	r.Serving(r.Spot(rig.OldImage, 2).With("drain", "{commands: [echo done]}"))
	db := r.WithDatabase(sandbox.Instance{})
	release := db.HoldRuns()
	r.Submit(db.Version("42", rig.Logged, rig.Held))
	db.AwaitRuns(1)
	launch := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	r.Submit(r.Spot(rig.NewImage, 2).With("drain", "{commands: [echo done]}"))
	r.Eventually("the launch", func() bool { return launch.Hits() > 0 })

	for range 2 {
		next := r.RunWorker(nil)
		assert.Zero(t, old.Stop(t), old.Output())
		assert.Contains(t, old.Output(), "Stopped Worker")
		old = next
	}
	release()
	assert.Equal(t, core.Applied, r.Control(0, "wait").Reason)
	assert.Equal(t, []string{"real"}, db.Runs())
	r.ID = fleet
	r.Control(0, "wait")
	assert.Len(t, r.Cloud.Fleets(), 2)
	assert.Empty(t, r.Cloud.Instances(r.Cloud.Fleets()[0].ID))
	assert.NotContains(t, r.History(), "Halted")
}
