package tests

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// chat is a webhook that refuses its first two posts.
type chat struct {
	mu    sync.Mutex
	posts int
	texts []string
}

func (c *chat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message struct{ Text string }
	if c.posts++; c.posts <= 2 || json.NewDecoder(r.Body).Decode(&message) != nil {
		http.Error(w, "busy", http.StatusServiceUnavailable)
		return
	}
	c.texts = append(c.texts, message.Text)
}

func (c *chat) told() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.texts)
}

func TestAHaltReachesWhoeverIsOnCall(t *testing.T) {
	r := newIdleRig(t)
	const token = "T000/B000/s3cr3t"
	channel := &chat{}
	hook := httptest.NewServer(channel)
	t.Cleanup(hook.Close)
	env := []string{
		"INTERLOCK_WEBHOOK_URL=" + hook.URL + "/" + token, "INTERLOCK_TEMPORAL_UI=https://ui.example", "INTERLOCK_LOG_FORMAT=json",
		"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS=" + ecsCluster,
	}
	r.cloud.AddCluster(ecsCluster)
	r.terms.Clusters = []string{ecsCluster}
	first := r.runWorker(env)
	r.cloud.Inject(sandbox.Fault{Action: "DescribeFleets", Mode: sandbox.Throttled, Times: 1})
	denial := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Denied})
	r.apply(exitHalted, r.spot(oldImage, 1))

	r.awaitMetric(first, `interlock_webhook_deliveries_total{result="ok"} 1`)
	page := r.awaitMetric(first, `interlock_halts{kind="Fleet",reason="AccessDenied"} 1`)
	for _, sample := range []string{
		`operations{kind="Fleet",phase="Halted"} 1`, `operations{kind="Deploy",phase="Halted"} 0`, `halt_age_seconds{kind="Fleet",reason="AccessDenied"} \d`,
		`api_calls_total{action="DescribeFleets",result="throttled",service="EC2"} 1`, `api_calls_total{action="RequestSpotFleet",result="denied",service="EC2"} \d`,
		`webhook_deliveries_total{result="failed"} 2`,
	} {
		assert.Regexp(t, "\ninterlock_"+sample, page)
	}

	// The next worker knows what has been told.
	second := r.runWorker(env)
	assert.Zero(t, first.Stop(t))
	denial.Remove()
	r.eventually("the recovery to be told", func() bool { return len(channel.told()) > 1 })
	r.await(model.Steady, model.FleetReady)
	link := "<https://ui.example/namespaces/default/workflows/" + url.PathEscape(r.id) + "|" + r.id + ">"
	told := channel.told()
	require.Len(t, told, 2)
	assert.Contains(t, told[0], "*Halted* (AccessDenied) "+link+": `EC2 RequestSpotFleet: UnauthorizedOperation")
	assert.Regexp(t, `^\*Recovered\* \(.*\) `+regexp.QuoteMeta(link), told[1])

	assertLogged(t, first.Output(), r.id)

	r.apply(0, r.subnets(sandbox.PublicSubnet, ""))
	r.awaitMetric(second, `interlock_operations_ended_total{kind="Ready",phase="Succeeded"} 1`)
	assert.NotContains(t, first.Output()+r.stored(), token)

	warned := r.managed(sandbox.Instance{})
	r.host(warned)
	r.warn(patience, warned)
	assertMonitored(t, page+r.awaitMetric(second, "interlock_interruption_notice_to_empty_seconds_count"))
	r.replayHistories("webhook")
}

func assertLogged(t *testing.T, log, id string) {
	t.Helper()
	type entry struct{ Level, WorkflowID, Event, Reason string }
	var entries []entry
	for line := range strings.Lines(log) {
		entries = append(entries, decode[entry](t, line))
	}
	assert.Contains(t, entries, entry{"WARN", id, "Halted", "AccessDenied"})
	assert.Contains(t, log, "the webhook was not told: it answers with the status 503")
}

// assertMonitored requires that the alerts and the dashboard use only metrics that exist, and that the manual has them all.
func assertMonitored(t *testing.T, page string) {
	t.Helper()
	for _, name := range captured(`(interlock_\w+)`, shipped(t, "deploy/helm/monitoring/alerts.yaml")+shipped(t, "deploy/helm/monitoring/dashboard.json")) {
		assert.Regexp(t, "\n"+name+"[ {]", page)
	}
	served := slices.Compact(slices.Sorted(slices.Values(captured(`# TYPE interlock_(\w+)`, page))))
	assert.ElementsMatch(t, served, captured("\n\\| `(\\w+)`", shipped(t, "docs/oncall.md")))
}

// Each worker is stopped while it has a write unanswered, or a wait.
func TestARollingUpgradeWithOperationsInFlight(t *testing.T) {
	r := newIdleRig(t)
	r.cloud.Tune(func(o *sandbox.Options) { o.PageSize = 100 })
	old := r.runWorker(nil)
	fleet := r.id
	r.serving(r.spot(oldImage, 2).with("drain", "{commands: [echo done]}"))
	db := r.withDatabase(sandbox.Instance{})
	release := db.holdRuns()
	r.submit(db.version("42", logged, held))
	db.awaitRuns(1)
	launch := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	r.submit(r.spot(newImage, 2).with("drain", "{commands: [echo done]}"))
	r.eventually("the launch", func() bool { return launch.Hits() > 0 })

	for range 2 {
		next := r.runWorker(nil)
		assert.Zero(t, old.Stop(t), old.Output())
		assert.Contains(t, old.Output(), "Stopped Worker")
		old = next
	}
	release()
	assert.Equal(t, model.Applied, r.control(0, "wait").Reason)
	assert.Equal(t, []string{"real"}, db.runs())
	r.id = fleet
	r.control(0, "wait")
	assert.Len(t, r.cloud.Fleets(), 2)
	assert.Empty(t, r.cloud.Instances(r.cloud.Fleets()[0].ID))
	assert.NotContains(t, r.history(), "Halted")
}
