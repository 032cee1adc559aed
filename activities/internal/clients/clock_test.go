package clients

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
)

// This runs on synctest's clock, so its times are exact.
func TestTheConsistencyWindowIsMeasuredByTemporalsClock(t *testing.T) {
	for _, ahead := range []time.Duration{0, 30 * time.Second, -30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			o := &Set{Settings: config.DefaultSettings()}
			temporalNow := func() time.Time { return time.Now().Add(-ahead) }
			written := temporalNow()
			o.TemporalClock.Sample(temporalNow())

			time.Sleep(o.Settings.AWS.ConsistencyWindow - time.Second)
			assert.False(t, o.Clock(time.Now()).Shows(written), ahead)

			time.Sleep(time.Second)
			o.TemporalClock.Sample(temporalNow().Add(-10 * time.Second))
			assert.True(t, o.Clock(time.Now()).Shows(written), "a task that came late does not set the clock back")

			time.Sleep(sampleMaxAge)
			ahead += time.Hour
			o.TemporalClock.Sample(temporalNow())
			assert.Equal(t, temporalNow().UTC(), o.Clock(time.Now()).Now, "it follows a clock that was set back")
		})
	}
}
