package intake

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

var (
	sent   = time.Date(2026, 3, 10, 14, 5, 9, 0, time.UTC)
	window = time.Date(2026, 3, 24, 2, 0, 0, 0, time.UTC)
)

func sample(t testing.TB, name string) string {
	t.Helper()
	body, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(body)
}

func wrapped(t *testing.T, body string) string {
	t.Helper()
	text, err := json.Marshal(map[string]string{"Type": "Notification", "Message": body})
	require.NoError(t, err)
	return string(text)
}

// gist is what a cause asks for.
type gist struct {
	kind           drain.CauseKind
	from, deadline time.Time
	closed         bool
}

func TestEverySample(t *testing.T) {
	warning, now := sent.Add(2*time.Minute), gist{kind: drain.CauseStateChange, deadline: sent}
	maintenance := gist{kind: drain.CauseMaintenance, from: window.Add(-time.Hour), deadline: window}
	hook := gist{kind: drain.CauseTerminateHook, deadline: sent.Add(48 * time.Hour)}
	// A sample that is not here asks for no drain.
	causes := map[string]gist{
		"spot-interruption-terminate.json": {kind: drain.CauseSpot, deadline: warning}, "spot-interruption-stop.json": {kind: drain.CauseSpot, deadline: warning},
		"capacity-reservation-interruption.json": {kind: drain.CauseReservation, deadline: warning},
		"rebalance-recommendation.json":          {kind: drain.CauseRebalance},
		"state-change-stopping.json":             now, "state-change-stopped.json": now, "state-change-shutting-down.json": now, "state-change-terminated.json": now,
		"health-scheduled-retirement.json": maintenance, "health-scheduled-multi-instance.json": maintenance,
		"health-scheduled-closed.json":   {maintenance.kind, maintenance.from, maintenance.deadline, true},
		"asg-terminate-eventbridge.json": hook, "asg-terminate-to-warm-pool.json": hook, "asg-terminate-direct.json": hook, "sns-asg-terminate.json": hook,
		"asg-launch-eventbridge.json": {kind: drain.CauseLaunchHook},
	}
	rows := strings.Split(strings.TrimSpace(sample(t, "expected.tsv")), "\n")[1:]
	require.Len(t, rows, 31)
	for _, row := range rows {
		fields := strings.Split(row, "\t")
		name, kind, instances := fields[0], fields[1], strings.Split(fields[2], ",")
		bodies := []string{sample(t, name)}
		if !strings.HasPrefix(name, "sns-") {
			bodies = append(bodies, wrapped(t, bodies[0]))
		}
		for _, body := range bodies {
			e, err := parse(core.Message{Body: body}, time.Hour)
			assert.Equal(t, kind, e.kind, name)
			assert.Equal(t, kind == "malformed", err != nil, name)
			assert.Equal(t, strings.HasSuffix(kind, "fleet_state_change"), config.IsFleetID(e.fleetID), name)
			want, drains := causes[name]
			if !drains {
				instances = nil
			}
			require.Len(t, e.notices, len(instances), name)
			for i, notice := range e.notices {
				c := notice.Cause
				assert.Equal(t, instances[i], notice.InstanceID, name)
				assert.Equal(t, want, gist{c.Kind, c.From, c.Deadline.Truncate(time.Second), c.Outcome != ""}, name)
				assert.Equal(t, strings.Contains(name, "warm-pool"), c.Hook.WarmPool, name)
			}
		}
	}
}

func TestAClosedNoticeCancelsInEitherOrder(t *testing.T) {
	for _, order := range [][]string{{"multi-instance", "closed"}, {"closed", "multi-instance"}, {"multi-instance", "closed", "multi-instance"}} {
		var d drain.Drain
		for _, name := range order {
			e, err := parse(core.Message{Body: sample(t, "health-scheduled-"+name+".json")}, time.Hour)
			require.NoError(t, err)
			d.Submit(e.notices[0].Cause, sent)
		}
		assert.Len(t, d.Causes, 1, order)
		assert.Empty(t, d.Live(), order)
	}
}

func TestOddMessages(t *testing.T) {
	edit := func(name, old, replacement string) string {
		body := sample(t, name)
		require.Contains(t, body, old)
		return strings.ReplaceAll(body, old, replacement)
	}
	const spot = "spot-interruption-stop.json"
	for body, kind := range map[string]string{
		"": "malformed", "[]": "malformed", "null": "unknown", "{}": "unknown",
		`{"Type": "SubscriptionConfirmation"}`:                      "unknown",
		`{"detail-type": "Something New"}`:                          "unknown",
		wrapped(t, "not JSON"):                                      "malformed",
		edit(spot, "i-0dfd946609351d8c6", "i-1'] or x in ['"):       "malformed",
		edit(spot, `"us-east-1"`, `"../other"`):                     "malformed",
		edit(spot, "2026-03-10T14:05:09Z", "yesterday"):             "malformed",
		edit(spot, "2026-03-10T14:05", "9999-12-31T23:59"):          "malformed",
		edit("asg-terminate-direct.json", "render-workers", ""):     "malformed",
		edit("health-scheduled-retirement.json", "startTime", "no"): "malformed",
	} {
		e, err := parse(core.Message{Body: body}, time.Hour)
		require.Error(t, err, body)
		assert.Equal(t, event{kind: kind}, e, body)
	}

	e, err := parse(core.Message{Body: edit("health-scheduled-retirement.json", "Tue, 24 Mar", "Tue, 3 Mar")}, time.Hour)
	require.NoError(t, err)
	assert.Equal(t, window.AddDate(0, 0, -21), e.notices[0].Cause.Deadline, "a day of one digit")

	e, err = parse(core.Message{Body: edit("asg-terminate-direct.json", "drain-before-terminate", observed.ECSManagedHook)}, time.Hour)
	require.NoError(t, err)
	assert.Empty(t, e.notices, "ECS completes its own hook")
}

func TestTimesThatAreNotTheUsual(t *testing.T) {
	cause := func(name, old, replacement string) drain.Cause {
		e, err := parse(core.Message{Body: strings.Replace(sample(t, name), old, replacement, 1)}, time.Hour)
		require.NoError(t, err)
		return e.notices[0].Cause
	}
	assert.Equal(t, sent, cause("spot-interruption-stop.json", `"stop"`, `"hibernate"`).Deadline)
	assert.Equal(t, window.Add(2*time.Hour), cause("health-scheduled-multi-instance.json", "", "").Until)
	assert.Zero(t, cause("health-scheduled-multi-instance.json", "2026 04:00:00", "2026 02:00:00").Until, "it must not lapse as its window opens")
}
