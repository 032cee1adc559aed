package checks

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func read(t *testing.T, set *clients.Set, check config.Check) core.Verdict {
	t.Helper()
	check.Name = "health"
	return Read(t.Context(), set, checks.Request{Region: sandbox.Region, Checks: []config.Check{check}})
}

func serve(t *testing.T, handler http.HandlerFunc) config.Endpoint {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return config.Endpoint{URL: server.URL}
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestNoBrokenReplyOfPrometheusPasses(t *testing.T) {
	const histogram = `{"status": "success", "data": {"resultType": "vector", "result": [{"metric": {}, "histogram": [1, {"count": "9", "sum": "9"}]}]}}`
	for name, handler := range map[string]http.HandlerFunc{
		"no reply":       func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"an empty reply": replying(http.StatusOK, ""),
		"no content":     replying(http.StatusNoContent, ""),
		"a login page":   replying(http.StatusOK, "<html>hunter2</html>"),
		"other JSON":     replying(http.StatusOK, `{"token": "hunter2"}`),
		"no data":        replying(http.StatusOK, `{"status": "success", "data": {}}`),
		"a histogram":    replying(http.StatusOK, histogram),
		"an error":       replying(http.StatusInternalServerError, "hunter2"),
		"a redirect":     replying(http.StatusFound, "hunter2"),
	} {
		endpoint := serve(t, handler)
		for _, check := range []config.Check{
			{Prometheus: &config.PrometheusCheck{Endpoint: endpoint, Query: "lag", Max: new(0.0)}},
			{Alerts: &config.AlertsCheck{Endpoint: endpoint}},
		} {
			verdict := read(t, &clients.Set{}, check)
			assert.Equal(t, checks.Unknown, verdict.Reason, "%s: %s", name, verdict.Message)
			assert.NotContains(t, verdict.Message, "hunter2", name)
		}
	}
}

func TestAnAlarmThatCannotBeReadDoesNotPass(t *testing.T) {
	s := activitytest.NewScene(t)
	s.Cloud.SetAlarm(sandbox.Alarm{Name: "errors", State: "OK", Composite: true})
	require.Equal(t, core.Met, read(t, s.Set, config.Check{Alarm: "errors"}).State)

	assert.Equal(t, checks.Unknown, read(t, s.Set, config.Check{Alarm: "errros"}).Reason)
	for _, mode := range []sandbox.Mode{sandbox.Empty, sandbox.FailBefore, sandbox.Denied} {
		fault := s.Cloud.Inject(sandbox.Fault{Action: "DescribeAlarms", Mode: mode})
		assert.Equal(t, checks.Unknown, read(t, s.Set, config.Check{Alarm: "errors"}).Reason, mode)
		fault.Remove()
	}
}

func TestCredentialsGoOnlyToTheirOwnServer(t *testing.T) {
	var strayed atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { strayed.Add(1) })
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case r.Header.Get("Authorization") != "Bearer hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	set := &clients.Set{}
	set.Settings.Checks.CredentialsDir = t.TempDir()
	for name, text := range map[string]string{"search": "origin: " + own.URL + "/\r\nauthorization: Bearer hunter2\r\n", "bare": "hunter2"} {
		require.NoError(t, os.WriteFile(filepath.Join(set.Settings.Checks.CredentialsDir, name), []byte(text), 0o600))
	}
	get := func(url, credentials string) core.Verdict {
		return read(t, set, config.Check{HTTP: &config.HTTPCheck{Endpoint: config.Endpoint{URL: url, Credentials: credentials}}})
	}
	require.Equal(t, core.Met, get(own.URL+"/health", "search").State)

	for want, verdict := range map[string]core.Verdict{
		"the status 401":           get(own.URL, ""),
		"the status 302":           get(own.URL+"/moved", "search"),
		"the file's origin is not": get(other.URL, "search"),
		"the two keys":             get(other.URL, "bare"),
		"no such file":             get(other.URL, "missing"),
	} {
		assert.Contains(t, verdict.Message, want)
		assert.Equal(t, checks.Unknown, verdict.Reason)
		assert.NotContains(t, verdict.Message, "hunter2")
	}
	assert.Zero(t, strayed.Load())
}

func TestALimitThatIsTightenedStopsARunningCheck(t *testing.T) {
	var asked atomic.Int32
	endpoint := serve(t, func(http.ResponseWriter, *http.Request) { asked.Add(1) })
	set := &clients.Set{}
	set.Settings.Limits.CheckHosts = config.AllowList{config.None}

	assert.Equal(t, core.Blocked, read(t, set, config.Check{HTTP: &config.HTTPCheck{Endpoint: endpoint}}).State)
	assert.Zero(t, asked.Load())
}

func TestAJobThatCannotBeReadDoesNotPass(t *testing.T) {
	const complete = `{"kind": "Job", "apiVersion": "batch/v1", "metadata": {"name": "check", "uid": "1", "resourceVersion": "1"},
		"status": {"conditions": [{"type": "Complete", "status": "True"}]}}`
	readFrom := func(status int, body string) core.Verdict {
		server := serve(t, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			replying(status, body)(w, request)
		})
		cluster, err := kube.New(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), time.Second)
		require.NoError(t, err)
		set := activitytest.NewScene(t).Set
		set.Cluster = cluster
		return read(t, set, config.Check{Job: []byte(`{"namespace": "ops", "containers": [{"name": "smoke", "image": "smoke"}]}`)})
	}
	require.Equal(t, core.Met, readFrom(http.StatusOK, complete).State)
	assert.NotEqual(t, core.Met, readFrom(http.StatusInternalServerError, complete).State)
	assert.NotEqual(t, core.Met, readFrom(http.StatusForbidden, "").State)
	assert.NotEqual(t, core.Met, readFrom(http.StatusOK, "").State)
	assert.NotEqual(t, core.Met, readFrom(http.StatusOK, `{"kind": "Job", "apiVersion": "batch/v1"}`).State)
}
