package rig

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// stepPatience ends a wait for one step of a drain, which takes a second or two.
const stepPatience = 40 * time.Second

// NewWithDefaults has the settings of somebody who has named a queue and nothing else. It has no worker yet.
func NewWithDefaults(t *testing.T) *Rig {
	t.Helper()
	r := NewIdle(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.StopTime, o.MaxVisibility = 50*time.Millisecond, time.Second })
	r.Settings.Interruptions.Queue = r.Cloud.QueueURL()
	return r
}

// LinesWith returns the lines of a text that have all of the parts.
func LinesWith(text string, parts ...string) (lines []string) {
	for line := range strings.Lines(text) {
		lacks := func(part string) bool { return !strings.Contains(line, part) }
		if !slices.ContainsFunc(parts, lacks) {
			lines = append(lines, line)
		}
	}
	return lines
}

// WithMetrics has the next worker serve its metrics.
func (r *Rig) WithMetrics() {
	r.Settings.Metrics.Address = "127.0.0.1:" + testbed.FreePort(r.T)
}

// AwaitSample waits for a line of the worker's metrics that has all of the parts.
func (r *Rig) AwaitSample(parts ...string) {
	r.Helper()
	r.AwaitStep(fmt.Sprint("the metric ", parts), func() bool {
		_, page := r.Get("http://" + r.Settings.Metrics.Address + "/metrics")
		return len(LinesWith(page, parts...)) > 0
	})
}

// AwaitAtLeast waits until a sample of the worker's metrics has reached a value.
func (r *Rig) AwaitAtLeast(sample string, least float64) {
	r.Helper()
	r.AwaitStep(fmt.Sprint(sample, " to reach ", least), func() bool {
		_, page := r.Get("http://" + r.Settings.Metrics.Address + "/metrics")
		_, rest, _ := strings.Cut(page, "\n"+sample+" ")
		var value float64
		_, err := fmt.Sscan(rest, &value)
		return err == nil && value >= least
	})
}

// AwaitStep waits for one step. The guards require what must stay true meanwhile.
func (r *Rig) AwaitStep(what string, done func() bool, guards ...func()) {
	r.Helper()
	deadline := time.Now().Add(stepPatience)
	r.Eventually(what, func() bool {
		finished := done()
		for _, guard := range guards {
			guard()
		}
		require.True(r, finished || time.Now().Before(deadline), "gave up waiting for %s", what)
		return finished
	})
}

// DrainIDOf returns the id of an instance's Drain operation.
func (r *Rig) DrainIDOf(instanceID string) string { return "drain/" + r.Region + "/" + instanceID }

// AwaitListedAs waits for a row of `interlock status`.
func (r *Rig) AwaitListedAs(id string, phase core.Phase, reason core.Reason) (row core.Summary) {
	r.Helper()
	r.AwaitStep(fmt.Sprint(id, " to be listed as ", phase, " ", reason), func() bool {
		for _, row = range Decode[[]core.Summary](r, r.Interlock(0, "status", "--leaks=false", "-o", "json").Stdout) {
			if row.ID == id && row.Phase == phase && row.Reason == reason {
				return true
			}
		}
		return false
	})
	return row
}

// AwaitDraining waits until an instance's ECS host is DRAINING. The guards must hold meanwhile.
func (r *Rig) AwaitDraining(id string, guards ...func()) {
	r.Helper()
	r.AwaitStep(id+" to be DRAINING", func() bool { return r.Cloud.Host(id).Status == "DRAINING" }, guards...)
}
