package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMarkIsNoLeftoverUntilItsDrainHasEnded(t *testing.T) {
	mark := Cause{Kind: CauseLeftover, Key: "taint"}
	assert.False(t, Report{}.AccountsFor(mark), "a drain that is not on record")
	assert.True(t, Report{Begun: true}.AccountsFor(mark))
	assert.True(t, Report{DrainPhase: PhaseRecover}.AccountsFor(mark), "a drain that only has to release its slots")
	assert.False(t, Report{DrainPhase: PhaseDone}.AccountsFor(mark))
}
