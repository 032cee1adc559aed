package tests

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/testbed"
)

// workerProcess is an `interlock worker` on the tests' Temporal.
type workerProcess struct {
	*testbed.Process
	url string
}

// env is that of a process that works with the rig's cloud and task queue. Later entries win.
func (r *rig) env(more ...string) []string {
	return testbed.Env(r.T, slices.Concat(r.cloud.Env(), quick, []string{
		"AWS_REGION=" + r.region, "INTERLOCK_TEMPORAL_ADDRESS=" + temporalAddress, "INTERLOCK_TEMPORAL_TASK_QUEUE=" + r.settings.Temporal.TaskQueue,
	}, more)...)
}

// runWorker returns once the worker is ready. Like one in the image, it has no home.
func (r *rig) runWorker(env []string, args ...string) workerProcess {
	r.Helper()
	port := testbed.FreePort(r.T)
	env = r.env(append([]string{"HOME=", "INTERLOCK_METRICS_ADDRESS=127.0.0.1:" + port}, env...)...)
	w := workerProcess{testbed.Start(r.T, env, port, "interlock", append([]string{"worker"}, args...)...), "http://127.0.0.1:" + port}
	r.eventually("the worker to be ready", func() bool {
		code, _ := r.get(w.url + "/readyz")
		return code == http.StatusOK
	})
	return w
}

// asProcesses has the rig's commands run as processes.
func (r *rig) asProcesses(env ...string) {
	env = r.env(env...)
	r.command = func(stdin string, args ...string) result { return execute(r.T, env, stdin, "interlock", args...) }
}

func (r *rig) get(url string) (code int, body string) {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, url, nil)
	require.NoError(r, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return response.StatusCode, string(text)
}

// awaitMetric waits for a sample that begins so, and returns the whole page.
func (r *rig) awaitMetric(w workerProcess, sample string) (page string) {
	r.Helper()
	r.eventually(sample, func() bool {
		_, page = r.get(w.url + "/metrics")
		return strings.Contains(page, "\n"+sample)
	})
	return page
}
