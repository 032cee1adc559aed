package poll

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBatchedSharesReadsButNeverAnEarlierOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds [][]string
		var failure error
		b := Batched[int]{Read: func(_ context.Context, keys []string) (map[string]int, error) {
			rounds = append(rounds, keys)
			time.Sleep(time.Second)
			return map[string]int{"a": len(rounds), "b": len(rounds)}, failure
		}}
		start := time.Now()
		var callers sync.WaitGroup
		ask := func(since time.Time, want map[string]int, keys ...string) {
			callers.Go(func() {
				got, err := b.Since(t.Context(), keys, since)
				if assert.NoError(t, err) {
					assert.Equal(t, want, got)
				}
			})
			time.Sleep(time.Millisecond)
		}
		ask(start, map[string]int{"a": 1}, "a")
		ask(start, map[string]int{"a": 1}, "a")
		ask(time.Now(), map[string]int{"a": 2}, "a")
		ask(time.Now(), map[string]int{"b": 2}, "b", "absent")
		callers.Wait()
		ask(start, map[string]int{"a": 2, "b": 2}, "a", "b", "absent")
		callers.Wait()
		assert.Equal(t, [][]string{{"a"}, {"a", "absent", "b"}}, rounds)

		failure = errors.New("no reply")
		since := time.Now()
		for range 2 {
			_, err := b.Since(t.Context(), []string{"a"}, since)
			require.ErrorIs(t, err, failure, "a failure is not remembered as an absence")
		}
	})
}
