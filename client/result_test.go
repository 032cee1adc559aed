package client

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/remote"
)

func TestAWorkflowGetsTheErrorThatItsActivityHad(t *testing.T) {
	status := Status{Summary: Summary{ID: "ready/us-east-1/network", Phase: Halted, Message: "no route"}, Next: "Add one."}
	for _, sent := range []error{
		&OutcomeError{Status: status, Err: ErrHalted},
		&OutcomeError{Status: status, Err: ErrFailed},
		&OutcomeError{Status: status, Err: ErrSuperseded},
		&OutcomeError{Status: status, Err: ErrRefused},
		&StuckError{Status: status},
		&RefusedError{ID: status.ID, Message: "it has another spec"},
		remote.Errorf(ErrEnded, "it ended"),
		remote.Errorf(ErrInvalid, "it has no name"),
		remote.Errorf(ErrNotFound, "it is gone"),
		remote.Errorf(ErrEncryption, "the worker encrypts"),
		remote.Errorf(ErrNoWorker, "start one"),
	} {
		result, err := resultOf(Ref{}, status, sent)
		require.NoError(t, err)
		text, err := json.Marshal(result)
		require.NoError(t, err)
		var stored activityResult
		require.NoError(t, json.Unmarshal(text, &stored))
		assert.Equal(t, sent, stored.Error.restore(stored.Status))
	}
}

func TestAnActivityIsRunAgainAfterAnOutage(t *testing.T) {
	for _, sent := range []error{ErrUnreachable, context.Canceled, &PendingError{}, &PendingError{Err: ErrUnreachable}} {
		_, err := resultOf(Ref{}, Status{}, sent)
		assert.Equal(t, sent, err)
	}
}
