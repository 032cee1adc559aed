package release

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
)

// baked reads the checks every 10 s: + passes, x fails and ? has no result. A space is an hour without a worker.
func baked(reads string) Bake {
	request := BakeRequest{For: config.Duration(40 * time.Second), FailAfter: config.Duration(30 * time.Second), Timeout: config.Duration(100 * time.Second)}
	now := time.Unix(1e9, 0)
	verdicts := map[rune]core.Verdict{'+': core.Metf("ok"), 'x': core.Pendingf(checks.Failing, "bad"), '?': core.Pendingf(checks.Unknown, "silent")}
	for _, read := range reads {
		now = now.Add(10 * time.Second)
		if read == ' ' {
			now = now.Add(time.Hour)
			continue
		}
		request.Bake = request.Read(verdicts[read], now)
	}
	return request.Bake
}

func TestOnlyWatchedTimeCountsInABake(t *testing.T) {
	for reads, want := range map[string]core.State{
		"+++++":             core.Met,
		"++++":              core.Pending,
		"++ ++":             core.Pending,
		"+++???++":          core.Pending,
		"+++???+++":         core.Met,
		"++++x++++":         core.Pending,
		"++++x+++++":        core.Met,
		"???????????":       core.Blocked,
		"xx+xx+xx+xx+xx+xx": core.Blocked,
	} {
		bake := baked(reads)
		assert.Equal(t, want, bake.State, reads)
		assert.False(t, bake.Failed, reads)
	}
}

func TestOnlyAFailureThatLastsFailsABake(t *testing.T) {
	for reads, want := range map[string]bool{"xxxx": true, "xx?xxx": false, "xxx": false, "xxx+xxx": false, "x x x x": false, "x????x": false} {
		assert.Equal(t, want, baked(reads).Failed, reads)
	}
}
