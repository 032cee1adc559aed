package activities

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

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
