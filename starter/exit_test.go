package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
)

func TestLostWorkIsNoSuccess(t *testing.T) {
	for reason, want := range map[model.Reason]int{model.Drained: exitOK, model.WorkLost: exitFailed} {
		assert.Equal(t, want, codeOf(outcome(model.Status{Summary: model.Summary{Phase: model.Steady, Reason: reason}})), reason)
	}
}
