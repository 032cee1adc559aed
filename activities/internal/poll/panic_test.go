package poll

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReadThatPanicsFailsOnlyItsCallers(t *testing.T) {
	var answers []int
	shared := Shared[int]{Read: func(context.Context) (int, error) { return answers[0], nil }}
	batched := Batched[int]{Read: func(context.Context, []string) (map[string]int, error) {
		return map[string]int{"a": answers[0]}, nil
	}}
	_, _, err := shared.Since(t.Context(), time.Time{})
	require.ErrorContains(t, err, "panic at poll/panic_test.go")
	_, err = batched.Since(t.Context(), []string{"a"}, time.Time{})
	require.ErrorContains(t, err, "panic at poll/panic_test.go")

	// Neither has kept the empty result.
	answers = []int{7}
	value, _, err := shared.Since(t.Context(), time.Time{})
	require.NoError(t, err)
	assert.Equal(t, 7, value)
	values, err := batched.Since(t.Context(), []string{"a"}, time.Time{})
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"a": 7}, values)
}
