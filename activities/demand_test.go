package activities

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

func TestTerminateNeedsItsOwnWordThatTheInstanceIsIdle(t *testing.T) {
	const idle = `{"groups": {"render": {"work": 1, "busy": ["i-0a"]}}}`
	all := spoilers{
		"a failure":  func(_ *testing.T, s *scene) { s.demand = replying(http.StatusInternalServerError, idle) },
		"a redirect": func(_ *testing.T, s *scene) { s.demand = http.RedirectHandler("/elsewhere", http.StatusFound) },
		"no reply": func(_ *testing.T, s *scene) {
			s.demand = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		},
		"busy": func(_ *testing.T, s *scene) {
			s.demand = replying(http.StatusOK, fmt.Sprintf(`{"groups": {"render": {"work": 0, "busy": [%q]}}}`, s.drain.InstanceID))
		},
	}
	for name, body := range map[string]string{
		"empty": ``, "null": `null`, "cut short": idle[:30], "another group": `{"groups": {"comp": {"work": 0}}}`, "no work": `{"groups": {"render": {"busy": []}}}`,
		"a host's name": `{"groups": {"render": {"work": 1, "busy": ["ip-10-0-0-1"]}}}`, "stale": `{"time": "2020-01-01T00:00:00Z", ` + idle[1:],
	} {
		all[name] = func(_ *testing.T, s *scene) { s.demand = replying(http.StatusOK, body) }
	}
	all.check(t, "TerminateInstances", func(ctx context.Context, s *scene) error {
		routes := http.NewServeMux()
		if routes.Handle("/", replying(http.StatusOK, idle)); s.demand != nil {
			routes.Handle("/demand", s.demand)
		}
		server := httptest.NewServer(routes)
		defer server.Close()
		source := config.Demand{DemandSource: config.DemandSource{URL: server.URL + "/demand"}}.WithDefaults("render").DemandSource
		return s.run(ctx, (*Drains).TerminateDrained, model.Cause{Kind: model.CauseFleet, Key: s.old.ID, Fleet: &s.old, Terminate: true, Demand: &source})
	})
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestOneEmptyReadOfAQueueIsNoLull(t *testing.T) {
	var l lulls
	start := time.Now()
	for _, read := range []struct {
		second     int
		work, want bool
	}{{0, false, false}, {30, false, false}, {60, false, true}, {70, true, false}, {100, false, false}, {130, false, true}, {300, false, false}} {
		reading := model.DemandReading{UnderWay: read.work, At: start.Add(time.Duration(read.second) * time.Second)}
		assert.Equal(t, read.want, l.lasts("jobs", reading, time.Minute, 30*time.Second), "at %d s", read.second)
	}
}

func TestAMetricsOpenMinuteIsNoLull(t *testing.T) {
	for ago, want := range map[time.Duration]bool{time.Minute: true, 2 * time.Minute: false} {
		s, minute := newScene(t), time.Now().Truncate(time.Minute)
		s.cloud.PutMetric("CI", "Jobs", nil, 1, minute.Add(-ago))
		s.cloud.PutMetric("CI", "Jobs", nil, 0, minute)
		source := config.Demand{DemandSource: config.DemandSource{Metric: &config.Metric{Namespace: "CI", Name: "Jobs"}}}.WithDefaults("render").DemandSource
		reading, err := s.readDemand(t.Context(), s.old.Region, source, time.Now())
		require.NoError(t, err)
		assert.Equal(t, want, reading.UnderWay, "with work %s ago", ago)
	}
}
