package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

func TestAPanicFailsOnlyItsOwnInstance(t *testing.T) {
	batch := drain.Batch{Instances: []drain.Instance{{ID: "i-1"}, {ID: "i-2"}}}
	results := each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if in.ID == "i-1" {
			panic("a fault")
		}
		return drain.Passed(), nil
	})
	assert.Equal(t, core.InternalError, results[0].Verdict.Reason)
	assert.False(t, results[0].Passed())
	assert.True(t, results[0].Acted, "an abort has to undo what it may have done")
	assert.Equal(t, drain.Passed(), results[1])
}
