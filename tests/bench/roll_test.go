package bench

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// BenchmarkRoll replaces a group of three zones at a surge of 10%. The cloud boots and terminates at once.
func BenchmarkRoll(b *testing.B) {
	c := newCloud(b)
	zones := []string{sandbox.Region + "a", sandbox.Region + "b", sandbox.Region + "c"}
	c.AddTemplateVersion(group, sandbox.TemplateData{Image: "ami-old"})
	for i := range *stormSize {
		c.AddInstance(sandbox.Instance{Group: group, Zone: zones[i%len(zones)], Image: "ami-old", Source: sandbox.Source{Template: group, Version: "1"}})
	}
	c.KeepGroup(sandbox.Group{Name: group, Desired: *stormSize, Max: *stormSize, Zones: zones, Source: sandbox.Source{Template: group, Version: "$Latest"}})
	c.AddTemplateVersion(group, sandbox.TemplateData{Image: "ami-new"})
	spec := filepath.Join(b.TempDir(), "roll.yaml")
	const text = "{kind: Roll, name: general, region: %s, autoScalingGroups: [%s], maxSurge: 10%%, canary: {instances: 0}}"
	require.NoError(b, os.WriteFile(spec, fmt.Appendf(nil, text, sandbox.Region, group), 0o600))

	p := startInterlock(b, c)
	start := time.Now()
	p.command(b, "apply", "-f", spec, "--wait")
	took := time.Since(start)
	members := c.Members(group)
	require.Len(b, members, *stormSize)
	require.False(b, slices.ContainsFunc(members, func(i sandbox.Instance) bool { return i.Image != "ami-new" }))

	record := c.Record()
	gaps := gapsBetweenBatches(record)
	throttled := slices.DeleteFunc(record.Calls, func(call sandbox.Call) bool { return call.Fault != sandbox.Throttled })
	runs, longest := p.runsOf(b, "roll/"+sandbox.Region+"/general")
	report(b, metrics{
		"total-s": took.Seconds(), "batches": float64(len(gaps) + 1), "gap-p50-ms": percentile(gaps, 50), "gap-max-ms": percentile(gaps, 100),
		"throttled": float64(len(throttled)), "runs": runs, "longest-run-events": longest,
	})
}

// gapsBetweenBatches returns the times from each batch's last termination to the next launch, in order of length.
func gapsBetweenBatches(record sandbox.Record) (gaps []time.Duration) {
	var ended time.Time
	for _, call := range record.Calls {
		switch {
		case call.Action == "TerminateInstanceInAutoScalingGroup":
			ended = call.At
		case call.Action == "LaunchInstances" && !ended.IsZero():
			gaps, ended = append(gaps, call.At.Sub(ended)), time.Time{}
		}
	}
	slices.Sort(gaps)
	return gaps
}

// runsOf counts a workflow's runs, and the history events of the longest.
func (p process) runsOf(b *testing.B, id string) (runs, longest float64) {
	b.Helper()
	temporal, err := client.Dial(client.Options{HostPort: p.address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(b, err)
	defer temporal.Close()
	for run := ""; runs == 0 || run != ""; runs++ {
		var events float64
		events, run = countEvents(b, temporal, id, run, time.Time{}, time.Now())
		longest = max(longest, events)
	}
	return runs, longest
}
