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

func TestAShardTakesNoMarkForALeftoverWhileItsDrainWindsUp(t *testing.T) {
	mark := Cause{Kind: CauseLeftover, Key: "taint"}
	releasing := &Drain{Instance: running(), Phase: PhaseRecover}
	assert.False(t, releasing.Submit(mark, now))

	ended := &Drain{Instance: running(), Phase: PhaseDone, Ended: now}
	assert.False(t, ended.Submit(mark, now))
	assert.True(t, ended.Submit(mark, now.Add(sweepLag)))
}
