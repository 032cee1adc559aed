package bench

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// eventsOfFleets counts the history events that each fleet's workflow added between two times.
func (p process) eventsOfFleets(b *testing.B, fleets int, start, end time.Time) map[string]float64 {
	b.Helper()
	temporal, err := client.Dial(client.Options{HostPort: p.address, Namespace: p.namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(b, err)
	defer temporal.Close()

	counts := map[string]float64{}
	for number := range fleets {
		id := (&config.Fleet{Name: nameOf(number), Region: sandbox.Region}).ID()
		// No run id means the latest, and each run names the one that it continues.
		count, run := countEvents(b, temporal, id, "", start, end)
		for counts[id] = count; run != ""; counts[id] += count {
			count, run = countEvents(b, temporal, id, run, start, end)
		}
	}
	return counts
}

func countEvents(b *testing.B, temporal client.Client, id, run string, start, end time.Time) (count float64, previousRun string) {
	b.Helper()
	for events := temporal.GetWorkflowHistory(b.Context(), id, run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(b, err)
		if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
			previousRun = started.GetContinuedExecutionRunId()
		}
		if at := event.GetEventTime().AsTime(); !at.Before(start) && at.Before(end) {
			count++
		}
	}
	return count, previousRun
}
