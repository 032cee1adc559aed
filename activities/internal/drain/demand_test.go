package drain

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

func TestTerminateNeedsItsOwnWordThatTheInstanceIsIdle(t *testing.T) {
	const idle = `{"groups": {"render": {"work": 1, "busy": ["i-0a"]}}}`
	all := activitytest.Spoilers{
		"a failure": func(_ *testing.T, s *activitytest.Scene) { s.Demand = replying(http.StatusInternalServerError, idle) },
		"a redirect": func(_ *testing.T, s *activitytest.Scene) {
			s.Demand = http.RedirectHandler("/elsewhere", http.StatusFound)
		},
		"no reply": func(_ *testing.T, s *activitytest.Scene) {
			s.Demand = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		},
		"busy": func(_ *testing.T, s *activitytest.Scene) {
			s.Demand = replying(http.StatusOK, fmt.Sprintf(`{"groups": {"render": {"work": 0, "busy": [%q]}}}`, s.Instance.ID))
		},
	}
	for name, body := range map[string]string{
		"empty": ``, "null": `null`, "cut short": idle[:30], "another group": `{"groups": {"comp": {"work": 0}}}`, "no work": `{"groups": {"render": {"busy": []}}}`,
		"a host's name": `{"groups": {"render": {"work": 1, "busy": ["ip-10-0-0-1"]}}}`, "stale": `{"time": "2020-01-01T00:00:00Z", ` + idle[1:],
	} {
		all[name] = func(_ *testing.T, s *activitytest.Scene) { s.Demand = replying(http.StatusOK, body) }
	}
	all.Check(t, "TerminateInstances", func(ctx context.Context, s *activitytest.Scene) error {
		routes := http.NewServeMux()
		if routes.Handle("/", replying(http.StatusOK, idle)); s.Demand != nil {
			routes.Handle("/demand", s.Demand)
		}
		server := httptest.NewServer(routes)
		defer server.Close()
		source := config.Demand{DemandSource: config.DemandSource{URL: server.URL + "/demand"}}.WithDefaults("render").DemandSource
		return s.RunStep(ctx, New(s.Set).TerminateEmptyInstances, drain.Cause{Kind: drain.CauseFleet, Key: s.Old.ID, Fleet: &s.Old, Terminate: true, Demand: &source})
	})
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestAMetricsOpenMinuteIsNoLull(t *testing.T) {
	for ago, want := range map[time.Duration]bool{time.Minute: true, 2 * time.Minute: false} {
		s, minute := activitytest.NewScene(t), time.Now().Truncate(time.Minute)
		s.Cloud.PutMetric("CI", "Jobs", nil, 1, minute.Add(-ago))
		s.Cloud.PutMetric("CI", "Jobs", nil, 0, minute)
		source := config.Demand{DemandSource: config.DemandSource{Metric: &config.Metric{Namespace: "CI", Name: "Jobs"}}}.WithDefaults("render").DemandSource
		reading, err := s.ReadDemand(t.Context(), s.Old.Region, source, time.Now())
		require.NoError(t, err)
		assert.Equal(t, want, reading.UnderWay, "with work %s ago", ago)
	}
}
