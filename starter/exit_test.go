package starter

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestLostWorkIsNoSuccess(t *testing.T) {
	for reason, want := range map[core.Reason]int{core.Drained: exitOK, core.WorkLost: exitFailed} {
		assert.Equal(t, want, codeOf(outcome(core.Status{Summary: core.Summary{Phase: core.Steady, Reason: reason}})), reason)
	}
}

func TestAStoredRequestExitsByWhyItHasNoAnswer(t *testing.T) {
	for _, test := range []struct {
		cause error
		want  int
	}{
		{nil, exitGoesOn},
		{context.Canceled, exitGoesOn},
		{client.ErrUnreachable, exitUnreachable},
		{&client.StuckError{}, exitHalted},
		{client.ErrNotFound, exitInvalid},
		{assert.AnError, exitFailed},
	} {
		assert.Equal(t, test.want, codeOf(&client.PendingError{Err: test.cause}), "%v", test.cause)
	}
}

func TestKeysThatDifferAreInvalidInput(t *testing.T) {
	assert.Equal(t, exitInvalid, codeOf(client.ErrEncryption))
}
