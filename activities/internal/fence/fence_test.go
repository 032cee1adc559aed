package fence_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/fence"
)

const term = 2 * time.Second

var errOver = errors.New("the attempt is over")

func TestALeaseIsRenewedOnlyOnceItsTermHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var renewals int
		var answer error
		ctx := fence.With(t.Context(), fence.Lease(term, func(context.Context) error {
			renewals++
			return answer
		}))
		require.NoError(t, fence.Check(ctx))
		assert.Equal(t, 1, renewals, "it starts without a term")

		answer = errOver
		time.Sleep(term - time.Nanosecond)
		require.NoError(t, fence.Check(ctx))
		time.Sleep(time.Nanosecond)
		require.ErrorIs(t, fence.Check(ctx), errOver)
		require.ErrorIs(t, fence.Check(ctx), errOver, "a refusal gives no term")
	})
}

func TestAnAnswerThatWasSleptThroughGivesNoTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answer error
		guard := fence.Lease(term, func(context.Context) error {
			given := answer
			time.Sleep(term)
			answer = errOver
			return given
		})
		assert.ErrorIs(t, guard(t.Context()), errOver)
	})
}
