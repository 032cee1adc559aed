package roll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
)

// failingChecks is an Inspector for which a check fails.
type failingChecks struct{ openGates }

func (failingChecks) Checks(string) core.Verdict {
	return core.Pendingf(checks.Failing, "the check site fails")
}

func TestARollbackIsExemptFromChecksOnlyWhileASuspectRemains(t *testing.T) {
	checked := spec
	checked.Checks = []config.Check{{Name: "site"}}
	// afterABatch has rolled one instance back, to i-1. Both i-0 and i-2 are outdated, and i-2 may be sick.
	afterABatch := func(isSick bool, unproven ...string) Observation {
		record := surgedBy(3, 0, longAgo)
		record.Pass = Pass{Began: longAgo, Newest: longAgo, Unproven: unproven}
		record.Batch = &Batch{Purpose: ToRollBack, Group: "workers", Began: longAgo, Rolled: true}
		world := worldOf(version1, version2, version1)
		world.Members[2].ChecksPassed = !isSick
		return Next(checked, record, world, failingChecks{})
	}

	for _, isSick := range []bool{false, true} {
		seen := afterABatch(isSick, "i-1")
		assert.Equal(t, checks.Failing, seen.Step.Verdict.Reason)
		assert.True(t, seen.Record.Batch.Rolled, "no other batch is chosen")
	}
	for isSick, next := range map[bool]string{false: "i-0", true: "i-2"} {
		batch := afterABatch(isSick, "i-0", "i-1").Record.Batch
		require.Equal(t, []string{next}, batch.InstanceIDs())
		assert.Equal(t, ToRollBack, batch.Purpose)
		assert.False(t, batch.Began.IsZero())
	}
}
