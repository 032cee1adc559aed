package bench

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// aftermath is how long calls are still counted once the instances are empty, which Interlock has yet to
// find out. It covers one idle poll.
const aftermath = 20 * time.Second

// reads counts the read calls, throttled or not, from a start until the aftermath is over. It logs all calls by action.
func (c cloud) reads(b *testing.B, start time.Time) (ec2Reads, ecsReads float64) {
	b.Helper()
	time.Sleep(aftermath)
	calls := map[string]int{}
	for _, call := range c.Record().Calls {
		if !call.At.Before(start) {
			calls[call.Action]++
		}
	}
	b.Logf("AWS calls: %v", calls)

	for action, count := range calls {
		switch {
		case !sandbox.IsRead(action), mentions(action, "AutoScaling", "Lifecycle", "Target", "Queue", "Message", "Command", "Parameter", "Identity"):
		case mentions(action, "Task", "Container", "Cluster", "Service"):
			ecsReads += float64(count)
		default: // A read that is not known here counts against Interlock.
			ec2Reads += float64(count)
		}
	}
	return ec2Reads, ecsReads
}

// readsBetween counts and logs the reads in a period, whatever they were for, but not those of the queue.
func (c cloud) readsBetween(b *testing.B, start, end time.Time) (reads int) {
	b.Helper()
	for _, call := range c.Record().Calls {
		if sandbox.IsRead(call.Action) && !mentions(call.Action, "Message") && call.At.After(start) && call.At.Before(end) {
			b.Log(call.Action, "came", call.At.Sub(start), "after a warning")
			reads++
		}
	}
	return reads
}

func mentions(action string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(action, word) })
}
