package migration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestRunTaskIsRepeatedOnlyWhileECSKeepsItsToken(t *testing.T) {
	a := &Activities{&clients.Set{}}
	for age, want := range map[time.Duration]int{0: 4, time.Hour: 1} {
		calls := 0
		arn, refusal := a.runTask(t.Context(), time.Now().Add(-age), func() (string, error) {
			calls++
			return "", core.Pendingf(core.AWSUnavailable, "the reply was lost").Err()
		})
		assert.Equal(t, want, calls, "the calls for a claim that is %s old", age)
		assert.Empty(t, arn)
		assert.Nil(t, refusal, "the task may exist")
	}
}
