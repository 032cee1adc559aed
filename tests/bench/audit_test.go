package bench

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// BenchmarkAudit reads a week of 100,000 entries, which were recorded five at a time.
func BenchmarkAudit(b *testing.B) {
	const entries, atOnce, week = 100_000, 5, 7 * 24 * time.Hour
	p := startInterlock(b, newCloud(b))
	connection, err := client.Dial(client.Options{HostPort: p.address})
	require.NoError(b, err)
	defer connection.Close()
	temporal := remote.Temporal{Client: connection, Namespace: client.DefaultNamespace, TaskQueue: config.DefaultSettings().Temporal.TaskQueue}

	first := time.Now().Add(-week)
	for i := 0; i < entries; i += atOnce {
		var batch []core.AuditEntry
		for n := i; n < i+atOnce; n++ {
			batch = append(batch, termination(n, first.Add(week/entries*time.Duration(n))))
		}
		require.NoError(b, temporal.RecordAudit(b.Context(), batch))
	}
	p.awaitQuiet(b, time.Now().Add(time.Minute))

	seconds := func(want int, flags ...string) float64 {
		start := time.Now()
		lines := p.command(b, append([]string{"audit", "--since", "169h", "-o", "json"}, flags...)...)
		require.Equal(b, want, bytes.Count(lines, []byte("\n")))
		return time.Since(start).Seconds()
	}
	report(b, metrics{"export-s": seconds(entries), "one-resource-s": seconds(1, "--resource", "i-00000000000000007")})
}

func termination(n int, at time.Time) core.AuditEntry {
	id := fmt.Sprintf("i-%017d", n)
	return core.AuditEntry{
		ID: core.Digest(id), At: at, Operation: "roll/us-east-1/general", Type: core.EventDestroyed, Message: "terminated " + id,
		Why: "the operation roll/us-east-1/general", Requester: core.Requester{By: "ops@bastion"}, Resources: []string{id},
		Evidence: []core.Evidence{{Proof: core.ProofOwned, Detail: "it is tagged interlock:managed"}, {Proof: core.ProofNodeEmpty, Detail: "its node has no pod that has to leave"}},
	}
}
