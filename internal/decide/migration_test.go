package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

func TestWhatALedgerHoldsAgainstAnotherRun(t *testing.T) {
	spec := config.Migration{Version: "2", Script: config.Script{Commands: []string{"migrate"}}}
	claim := model.LedgerClaim{Version: spec.Version, Content: Content(spec.Script)}
	dryRun, earlier := claim, claim
	dryRun.DryRun, earlier.Version = true, "1"
	ended := func(result model.RunResult) *model.LedgerOutcome { return &model.LedgerOutcome{Result: result} }
	type holds struct{ applied, open, failed bool }
	for name, test := range map[string]struct {
		claim   model.LedgerClaim
		outcome *model.LedgerOutcome
		want    holds
	}{
		"it succeeded":          {claim, ended(model.RunSucceeded), holds{applied: true}},
		"it failed":             {claim, ended(model.RunFailed), holds{failed: true}},
		"it did not run":        {claim, ended(model.RunNotRun), holds{}},
		"it has no outcome":     {claim, nil, holds{open: true}},
		"its dry run succeeded": {dryRun, ended(model.RunSucceeded), holds{}},
		"another succeeded":     {earlier, ended(model.RunSucceeded), holds{}},
		"another is under way":  {earlier, nil, holds{open: true}},
	} {
		survey := SurveyLedger(AboutVersion(spec), []model.LedgerEntry{{Number: 1, Claim: test.claim, Outcome: test.outcome}})
		assert.Equal(t, test.want, holds{survey.Applied != nil, survey.Open != nil, Unfailed(survey, 0).State != model.Met}, name)
		assert.Equal(t, model.Met, Unfailed(survey, 1).State, "%s, and a person has answered", name)
	}
}

func TestAnOutcomeIsRecordedOnlyIfSSMSawTheEnd(t *testing.T) {
	for invocation, want := range map[model.Invocation]model.RunResult{
		{Status: "Success", Details: "Success"}:                                "succeeded",
		{Status: "Failed", Details: "Failed", ExitCode: 1}:                     "failed",
		{Status: "TimedOut", Details: "ExecutionTimedOut"}:                     "failed",
		{Status: "InProgress", Details: "InProgress"}:                          "",
		{Status: "Failed", Details: "Failed", ExitCode: -1}:                    "",
		{Status: "Failed", Details: "Failed", ExitCode: 1, Crashed: true}:      "",
		{Status: "Failed", Details: "Failed", ExitCode: model.ExitInterrupted}: "",
		{Status: "TimedOut", Details: "DeliveryTimedOut"}:                      "",
		{Status: "Cancelled", Details: "Cancelled"}:                            "",
	} {
		var got model.RunResult
		if outcome, _ := RunOutcome(model.LedgerEntry{Claim: model.LedgerClaim{Inline: true}}, model.Run{Invocation: &invocation}); outcome != nil {
			got = outcome.Result
		}
		assert.Equal(t, want, got, "%+v", invocation)
	}
}

func TestEverySnapshotMustBeSeenComplete(t *testing.T) {
	ids, first := []string{"snap-1", "snap-2"}, model.EBSSnapshot{ID: "snap-1", State: "completed"}
	for state, want := range map[string]model.State{"completed": model.Met, "pending": model.Pending, "something new": model.Pending, "error": model.Blocked} {
		assert.Equal(t, want, SnapshotsComplete(ids, []model.EBSSnapshot{first, {ID: "snap-2", State: state}}).State, state)
	}
	assert.Equal(t, model.Pending, SnapshotsComplete(ids, []model.EBSSnapshot{first}).State, "not listed")
}
