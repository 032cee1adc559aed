package poll_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
)

// These run on synctest's clock, so their times are exact.

var errTransient, errDenied = errors.New("transient"), errors.New("denied")

func TestForChange(t *testing.T) {
	type read struct {
		verdict core.Verdict
		err     error
	}
	same := read{verdict: core.Pendingf(core.NoRoute, "a")}
	reworded, met, blip := read{verdict: core.Pendingf(core.NoRoute, "b")}, read{verdict: core.Metf("")}, read{err: errTransient}
	for name, test := range map[string]struct {
		reads []read // The last one repeats.
		after time.Duration
	}{
		"no change waits out its patience": {[]read{same}, time.Minute},
		"a change returns at once":         {[]read{same, met}, time.Second},
		"new wording dwells":               {[]read{reworded}, 5 * time.Second},
		"blips are ridden out":             {[]read{blip, blip, same, blip, blip, met}, 5 * time.Second},
		"an outage is not":                 {[]read{blip}, 2 * time.Second},
		"nor is a refusal":                 {[]read{{err: errDenied}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pace := poll.Pace{Interval: time.Second, Transient: func(err error) bool { return errors.Is(err, errTransient) }}
				began, n := time.Now(), -1
				verdict, err := poll.ForChange(t.Context(), pace, core.Wait[int]{Last: same.verdict.Fingerprint(), PollTimeout: time.Minute},
					func(time.Time) (core.Verdict, error) {
						n = min(n+1, len(test.reads)-1)
						return test.reads[n].verdict, test.reads[n].err
					})
				got := read{verdict, err}
				assert.Equal(t, test.reads[len(test.reads)-1], got)
				assert.Equal(t, test.after, time.Since(began))
			})
		})
	}
}

type listing struct {
	Items []string `json:"items,omitempty"`
}

func (l listing) Fingerprint() core.Fingerprint { return core.Fingerprint{Facts: core.Digest(l.Items)} }

func TestWhatJSONDropsIsNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, wait := time.Now(), core.Wait[int]{Last: listing{}.Fingerprint(), PollTimeout: time.Minute}
		_, err := poll.ForChange(t.Context(), poll.Pace{Interval: time.Second}, wait, func(time.Time) (listing, error) { return listing{[]string{}}, nil })
		require.NoError(t, err)
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

func TestSharedNeverServesAReadThatBeganTooEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		shared := poll.Shared[time.Time]{Read: func(context.Context) (time.Time, error) {
			began := time.Now()
			reads++
			time.Sleep(time.Second)
			return began, nil
		}}
		start := time.Now()
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				time.Sleep(time.Duration(i) * 10 * time.Millisecond)
				asked := time.Now()
				began, _, err := shared.Since(t.Context(), asked)
				if assert.NoError(t, err) {
					assert.False(t, began.Before(asked))
				}
			})
		}
		callers.Wait()
		assert.Equal(t, 2, reads, "all who came during the first share the second")

		_, _, err := shared.Since(t.Context(), start)
		require.NoError(t, err)
		assert.Equal(t, 2, reads, "a poll may use a recent one")
	})
}
