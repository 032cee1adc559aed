package bench

import (
	"encoding/json"
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

var (
	fleetCount  = flag.Int("fleets", 500, "how many fleets the farm has")
	fleetSize   = flag.Int("fleet-size", 40, "how many instances each of them has")
	demandShare = flag.Float64("demand-share", 0.5, "the share of them that follow a demand endpoint")
	idleWindow  = flag.Duration("idle", 11*time.Minute, "how long the idle farm is watched; an idle fleet's wait returns only every 10m")
	cancels     = flag.Int("cancels", 6, "how many fleets are cancelled with an event, and how many without")
)

// BenchmarkFleets brings up a large farm on one worker, leaves it idle, and then cancels some of its fleets from outside.
func BenchmarkFleets(b *testing.B) {
	require.GreaterOrEqual(b, *fleetCount, 2**cancels, "each cancel needs a fleet of its own, whose relaunch has no back-off")
	c := newCloud(b)
	specs := writeFarm(b, c, *fleetCount)
	p := startInterlock(b, c)

	start := time.Now()
	p.command(b, "apply", "-f", specs, "--wait", "--timeout", "30m")
	figures := metrics{"steady-s": time.Since(start).Seconds()}
	require.Len(b, c.Instances(""), *fleetCount**fleetSize)

	p.awaitQuiet(b, time.Now().Add(15*time.Second))
	maps.Copy(figures, p.watchIdle(b))
	figures["status-s"] = p.timeStatus(b).Seconds()

	// The two APIs take turns in this order.
	fleets := c.LiveFleets()
	slices.SortFunc(fleets, func(a, b sandbox.Fleet) int { return numberOf(a) - numberOf(b) })
	polled, told := c.timeRelaunches(b, fleets[:*cancels], false), c.timeRelaunches(b, fleets[*cancels:][:*cancels], true)
	maps.Copy(figures, metrics{
		"polled-p50-ms": percentile(polled, 50), "polled-max-ms": percentile(polled, 100),
		"event-p50-ms": percentile(told, 50), "event-max-ms": percentile(told, 100),
	})

	throttled := countCalls(c.Record(), func(call sandbox.Call) bool { return call.Fault == sandbox.Throttled })
	figures["throttled"], figures["peak-rss-MB"] = total(throttled), p.peakMB(b)
	report(b, figures)
	// A benchmark that fails prints only its log.
	if !assert.Empty(b, throttled, "throttled calls") {
		b.Log(figures)
	}
}

// watchIdle measures what it costs to change nothing. It logs the AWS calls by action.
func (p process) watchIdle(b *testing.B) metrics {
	b.Helper()
	start, cpuBefore := time.Now(), p.cpuTime(b)
	time.Sleep(*idleWindow)
	end, cpu, memory := time.Now(), p.cpuTime(b)-cpuBefore, p.peakMB(b)
	window := end.Sub(start)

	calls := countCalls(p.cloud.Record(), func(call sandbox.Call) bool { return !call.At.Before(start) && call.At.Before(end) })
	for action := range calls {
		calls[action] = math.Round(10*calls[action]/window.Minutes()) / 10
	}
	b.Logf("idle AWS calls a minute: %v", calls)
	events := p.eventsOfFleets(b, *fleetCount, start, end)
	return metrics{
		"idle-calls/min": total(calls), "idle-cores": cpu.Seconds() / window.Seconds(), "idle-peak-rss-MB": memory,
		"idle-events/fleet/h": total(events) / float64(*fleetCount) / window.Hours(),
		"idle-max-events/h":   slices.Max(slices.Collect(maps.Values(events))) / window.Hours(),
	}
}

// timeStatus is the median of a few runs, each of which must show every fleet as steady and nothing else.
func (p process) timeStatus(b *testing.B) time.Duration {
	b.Helper()
	var times [3]time.Duration
	for i := range times {
		start := time.Now()
		output := p.command(b, "status", "-o", "json")
		times[i] = time.Since(start)

		var rows []core.Summary
		require.NoError(b, json.Unmarshal(output, &rows))
		require.Len(b, rows, *fleetCount)
		require.Empty(b, slices.DeleteFunc(rows, func(row core.Summary) bool { return row.Phase == core.Steady }))
	}
	slices.Sort(times[:])
	return times[len(times)/2]
}

// timeRelaunches cancels fleets, one after another, and returns the times to the calls that launch them again, shortest first.
func (c cloud) timeRelaunches(b *testing.B, fleets []sandbox.Fleet, withEvent bool) (times []time.Duration) {
	b.Helper()
	for _, fleet := range fleets {
		// The last relaunch came just after a poll, so without a pause every cancel would too.
		time.Sleep(rand.N(config.DefaultSettings().Poll.Idle))
		cancelled := time.Now()
		c.CancelFleet(fleet.ID, true)
		if withEvent {
			state := "deleted_terminating"
			if observed.IsSpotFleet(fleet.ID) {
				state = "cancelled_terminating"
			}
			c.Enqueue(sandbox.FleetChange(sandbox.Region, fleet.ID, state, cancelled))
		}
		require.Eventually(b, func() bool {
			return slices.ContainsFunc(c.LiveFleets(), func(other sandbox.Fleet) bool { return numberOf(other) == numberOf(fleet) })
		}, patience, pollEvery, "%s is not launched again", fleet.ID)
		times = append(times, c.lastLaunch().Sub(cancelled))
	}
	slices.Sort(times)
	return times
}

func (c cloud) lastLaunch() (at time.Time) {
	for _, call := range c.Record().Calls {
		if call.Action == "RequestSpotFleet" || call.Action == "CreateFleet" {
			at = call.At
		}
	}
	return at
}

// countCalls counts, by action, those that pass a test.
func countCalls(record sandbox.Record, counts func(sandbox.Call) bool) map[string]float64 {
	calls := map[string]float64{}
	for _, call := range record.Calls {
		if counts(call) {
			calls[call.Action]++
		}
	}
	return calls
}

func total(counts map[string]float64) (sum float64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}
