package drain

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// This runs on synctest's clock, so its times are exact.
func TestAStormHoldsBackProgressButNoLoss(t *testing.T) {
	for name, test := range map[string]struct{ stormEnds, loss, want time.Duration }{
		"no storm":      {0, time.Hour, 0},
		"a short storm": {3 * time.Second, time.Hour, 3 * time.Second},
		"a long storm":  {time.Hour, time.Hour, longestSilence},
		"a loss":        {time.Hour, 2 * time.Second, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				inStorm := func() bool { return time.Since(began) < test.stormEnds }
				holdBack(t.Context(), time.Second, inStorm, func() []drain.Result {
					if time.Since(began) == test.loss {
						return []drain.Result{{Lost: []string{"a pod"}}}
					}
					return []drain.Result{drain.Passed()}
				})
				assert.Equal(t, test.want, time.Since(began))
			})
		})
	}
}
