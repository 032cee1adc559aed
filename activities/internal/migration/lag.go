package migration

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
)

// outwaitLag repeats a read while it lags behind something that had happened by the time given.
// Once reads can lag no more, the last one stands.
func (a *Activities) outwaitLag(ctx context.Context, happened time.Time, read func() (lags bool)) {
	// The time may be by another worker's clock.
	ago := max(time.Since(happened), 0)
	deadline := time.Now().Add(a.Settings.AWS.ConsistencyWindow - ago)
	for read() && time.Now().Before(deadline) {
		if poll.Sleep(ctx, a.Settings.Poll.Active/4) != nil {
			return
		}
	}
}
