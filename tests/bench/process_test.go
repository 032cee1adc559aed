package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/testbed"
)

var binary = sync.OnceValues(func() (string, error) {
	if *prebuilt != "" {
		return filepath.Abs(*prebuilt)
	}
	path := filepath.Join(buildDir, "interlock")
	if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", path, "../..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build interlock: %w\n%s", err, output)
	}
	return path, nil
})

// process is an `interlock worker`, or an `interlock dev`, whose time and memory include Temporal's.
type process struct {
	*testbed.Process
	cloud cloud
	// address and namespace are its Temporal's.
	address, namespace string
}

func startInterlock(b *testing.B, c cloud, env ...string) process {
	b.Helper()
	program, err := binary()
	require.NoError(b, err)
	env = slices.Concat(testbed.Env(b, "INTERLOCK_INTERRUPTIONS_QUEUE="+c.QueueURL()), c.Env(), env, moreEnv)
	port, uiPort := testbed.FreePort(b), testbed.FreePort(b)
	dev := testbed.Start(b, env, uiPort, program, "dev", "--data-dir", b.TempDir(), "--port", port, "--ui-port", uiPort)
	p := process{dev, c, "127.0.0.1:" + port, "default"}
	b.Cleanup(func() { p.logWarnings(b) })
	return p
}

// startWorker returns once the worker polls.
func startWorker(b *testing.B, c cloud, address, namespace string, env ...string) process {
	b.Helper()
	program, err := binary()
	require.NoError(b, err)
	p := process{cloud: c, address: address, namespace: namespace}
	env = slices.Concat(p.callerEnv(b), []string{"INTERLOCK_INTERRUPTIONS_QUEUE=" + c.QueueURL()}, c.Env(), env, moreEnv)
	p.Process = testbed.Start(b, env, "", program, "worker")
	b.Cleanup(func() { p.logWarnings(b) })
	const taskQueues = 4
	require.Eventually(b, func() bool { return strings.Count(p.Output(), "Started Worker") == taskQueues }, patience, pollEvery)
	return p
}

func (p process) callerEnv(b *testing.B) []string {
	b.Helper()
	return testbed.Env(b, "INTERLOCK_TEMPORAL_ADDRESS="+p.address, "INTERLOCK_TEMPORAL_NAMESPACE="+p.namespace)
}

// logWarnings shows what may explain a slow run.
func (p process) logWarnings(b *testing.B) {
	b.Helper()
	for line := range strings.Lines(p.Output()) {
		if strings.Contains(line, "WARN") || strings.Contains(line, "ERROR") {
			b.Log(strings.TrimSpace(line))
		}
	}
}

// command runs the command line against the process, requires it to succeed, and returns its output.
func (p process) command(b *testing.B, args ...string) []byte {
	b.Helper()
	program, err := binary()
	require.NoError(b, err)
	var stderr strings.Builder
	command := exec.CommandContext(b.Context(), program, args...)
	command.Env, command.Dir, command.Stderr = p.callerEnv(b), b.TempDir(), &stderr
	output, err := command.Output()
	require.NoError(b, err, "interlock %v wrote, in the end:\n%s", args, stderr.String()[max(stderr.Len()-2000, 0):])
	return output
}

// warmUp has a spare instance drained, so that connections are open and caches full before anything is timed.
func (p process) warmUp(b *testing.B, spare string, awaitDrained func()) {
	b.Helper()
	p.cloud.warn(spare)
	p.cloud.awaitEmptyQueue(b)
	awaitDrained()
	p.awaitQuiet(b, time.Now().Add(15*time.Second))
}

// awaitQuiet returns the time from which the process used under a tenth of a core.
// If that has not come by the deadline, it returns the time at which it gave up.
func (p process) awaitQuiet(b *testing.B, deadline time.Time) time.Time {
	b.Helper()
	const (
		step = 250 * time.Millisecond
		// window is longer than poll.active, so that the gap between two polls is not taken for quiet.
		window = 3 * time.Second
		steps  = int(window / step)
	)
	var used []time.Duration
	for ticks := time.Tick(step); time.Now().Before(deadline); <-ticks {
		used = append(used, p.cpuTime(b))
		if last := len(used) - 1; last >= steps && used[last]-used[last-steps] < window/10 {
			return time.Now().Add(-window)
		}
	}
	return time.Now()
}

func (p process) cpuTime(b *testing.B) time.Duration {
	b.Helper()
	// After the program's name, the 12th and 13th fields are user and system time, in hundredths of a second.
	fields := p.procFields(b, "stat", ") ")
	return time.Duration(number(b, fields[11])+number(b, fields[12])) * 10 * time.Millisecond
}

// peakMB is the most resident memory that the process has had.
func (p process) peakMB(b *testing.B) float64 {
	b.Helper()
	return float64(number(b, p.procFields(b, "status", "VmHWM:")[0])) * 1024 / 1e6
}

// procFields returns the words that follow a marker in one of the process's files in /proc.
func (p process) procFields(b *testing.B, file, marker string) []string {
	b.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), file))
	require.NoError(b, err)
	_, rest, found := strings.Cut(string(text), marker)
	require.True(b, found, "%s has no %q", file, marker)
	return strings.Fields(rest)
}

func number(b *testing.B, text string) int64 {
	b.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	require.NoError(b, err)
	return n
}
