package rig

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/testbed"
)

// These run interlock as a process, as a user does.

// Quick has a worker process look as often as the rig's do.
var Quick = []string{"INTERLOCK_POLL_ACTIVE=200ms", "INTERLOCK_POLL_IDLE=300ms", "INTERLOCK_AWS_CONSISTENCY_WINDOW=1s", "INTERLOCK_AWS_RATE_SHARE=100"}

// Execute runs a program to its end.
func Execute(t *testing.T, env []string, stdin, program string, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = env, strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	testbed.AssertNoRace(t, stderr.String())
	return Result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Dev is an `interlock dev` that can be killed and started again.
type Dev struct {
	*testbed.Process
	Port, uiPort, Dir string
	Env               []string
}

// UseDev has the rig's commands run as processes, against a Temporal and worker of their own.
func (r *Rig) UseDev(env ...string) *Dev {
	d := &Dev{Port: testbed.FreePort(r.T), uiPort: testbed.FreePort(r.T), Dir: filepath.Join(r.TempDir(), "data 100%?#")}
	d.Env = testbed.Env(r.T, append(env, Quick...)...)
	callerEnv := testbed.Env(r.T, "TEMPORAL_ADDRESS=127.0.0.1:"+d.Port)
	r.Command = func(stdin string, args ...string) Result { return Execute(r.T, callerEnv, stdin, "interlock", args...) }
	d.Start(r)
	return d
}

// Start starts `interlock dev`, on the data that an earlier start has left.
func (d *Dev) Start(r *Rig) {
	d.Process = testbed.Start(r.T, d.Env, d.uiPort, "interlock", "dev", "--data-dir", d.Dir, "--port", d.Port, "--ui-port", d.uiPort)
}

// UI is the URL of its Web UI.
func (d *Dev) UI() string { return "http://127.0.0.1:" + d.uiPort }

// WorkerProcess is an `interlock worker` on the tests' Temporal.
type WorkerProcess struct {
	*testbed.Process
	URL string
}

// Env is that of a process that works with the rig's cloud and task queue. Later entries win.
func (r *Rig) Env(more ...string) []string {
	return testbed.Env(r.T, slices.Concat(r.Cloud.Env(), Quick, []string{
		"AWS_REGION=" + r.Region, "INTERLOCK_TEMPORAL_ADDRESS=" + TemporalAddress, "INTERLOCK_TEMPORAL_TASK_QUEUE=" + r.Settings.Temporal.TaskQueue,
	}, more)...)
}

// RunWorker returns once the worker is ready. Like one in the image, it has no home.
func (r *Rig) RunWorker(env []string, args ...string) WorkerProcess {
	r.Helper()
	port := testbed.FreePort(r.T)
	env = r.Env(append([]string{"HOME=", "INTERLOCK_METRICS_ADDRESS=127.0.0.1:" + port}, env...)...)
	w := WorkerProcess{testbed.Start(r.T, env, port, "interlock", append([]string{"worker"}, args...)...), "http://127.0.0.1:" + port}
	r.Eventually("the worker to be ready", func() bool {
		code, _ := r.Get(w.URL + "/readyz")
		return code == http.StatusOK
	})
	return w
}

// Get makes an HTTP request.
func (r *Rig) Get(url string) (code int, body string) {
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

// AwaitMetric waits for a sample that begins so, and returns the whole page.
func (r *Rig) AwaitMetric(w WorkerProcess, sample string) (page string) {
	r.Helper()
	r.Eventually(sample, func() bool {
		_, page = r.Get(w.URL + "/metrics")
		return strings.Contains(page, "\n"+sample)
	})
	return page
}
