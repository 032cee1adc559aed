package migration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestWhatALedgerHoldsAgainstAnotherRun(t *testing.T) {
	spec := config.Migration{Version: "2", Script: config.Script{Commands: []string{"migrate"}}}
	claim := LedgerClaim{Version: spec.Version, Content: Content(spec.Script)}
	dryRun, earlier := claim, claim
	dryRun.DryRun, earlier.Version = true, "1"
	ended := func(result RunResult) *LedgerOutcome { return &LedgerOutcome{Result: result} }
	type holds struct{ applied, open, failed bool }
	for name, test := range map[string]struct {
		claim   LedgerClaim
		outcome *LedgerOutcome
		want    holds
	}{
		"it succeeded":          {claim, ended(RunSucceeded), holds{applied: true}},
		"it failed":             {claim, ended(RunFailed), holds{failed: true}},
		"it did not run":        {claim, ended(RunNotRun), holds{}},
		"it has no outcome":     {claim, nil, holds{open: true}},
		"its dry run succeeded": {dryRun, ended(RunSucceeded), holds{}},
		"another succeeded":     {earlier, ended(RunSucceeded), holds{}},
		"another is under way":  {earlier, nil, holds{open: true}},
	} {
		state := SummarizeLedger(AboutVersion(spec), []LedgerEntry{{Number: 1, Claim: test.claim, Outcome: test.outcome}})
		assert.Equal(t, test.want, holds{state.Applied != nil, state.Open != nil, Unfailed(state, 0).State != core.Met}, name)
		assert.Equal(t, core.Met, Unfailed(state, 1).State, "%s, and a person has answered", name)
	}
}

func TestAnOutcomeIsRecordedOnlyIfSSMSawTheEnd(t *testing.T) {
	for invocation, want := range map[observed.Invocation]RunResult{
		{Status: "Success", Details: "Success"}:                                "succeeded",
		{Status: "Failed", Details: "Failed", ExitCode: 1}:                     "failed",
		{Status: "TimedOut", Details: "ExecutionTimedOut"}:                     "failed",
		{Status: "InProgress", Details: "InProgress"}:                          "",
		{Status: "Failed", Details: "Failed", ExitCode: -1}:                    "",
		{Status: "Failed", Details: "Failed", ExitCode: 1, Crashed: true}:      "",
		{Status: "Failed", Details: "Failed", ExitCode: ready.ExitInterrupted}: "",
		{Status: "TimedOut", Details: "DeliveryTimedOut"}:                      "",
		{Status: "Cancelled", Details: "Cancelled"}:                            "",
	} {
		var got RunResult
		if outcome, _ := RunOutcome(LedgerEntry{Claim: LedgerClaim{Inline: true}}, Run{Invocation: &invocation}); outcome != nil {
			got = outcome.Result
		}
		assert.Equal(t, want, got, "%+v", invocation)
	}
}

func TestEverySnapshotMustBeSeenComplete(t *testing.T) {
	ids, first := []string{"snap-1", "snap-2"}, observed.EBSSnapshot{ID: "snap-1", State: "completed"}
	for state, want := range map[string]core.State{"completed": core.Met, "pending": core.Pending, "something new": core.Pending, "error": core.Blocked} {
		assert.Equal(t, want, SnapshotsComplete(ids, []observed.EBSSnapshot{first, {ID: "snap-2", State: state}}).State, state)
	}
	assert.Equal(t, core.Pending, SnapshotsComplete(ids, []observed.EBSSnapshot{first}).State, "not listed")
}
