package migration

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/internal/core"
)

// ledgerOf reads runs such as "43:failed" and "44:dry". Entry n is claimed in second n.
func ledgerOf(runs ...string) (entries []LedgerEntry) {
	for i, run := range runs {
		version, result, _ := strings.Cut(run, ":")
		entry := LedgerEntry{
			Number: i + 1, Claim: LedgerClaim{Version: version, Inline: true, At: time.Unix(int64(i+1), 0)},
			Outcome: &LedgerOutcome{Result: RunResult(result)},
		}
		switch result {
		case "dry":
			entry.Claim.DryRun, entry.Outcome.Result = true, RunSucceeded
		case "overridden":
			entry.Outcome.Result, entry.Outcome.By = RunNotRun, "on-call"
		case "open":
			entry.Outcome = nil
		}
		entries = append(entries, entry)
	}
	return entries
}

func TestAVersionThatHaltedNeedsAWordToFollowALaterOne(t *testing.T) {
	for name, test := range map[string]struct {
		runs   string
		halted *LedgerPosition
		want   core.State
	}{
		"it failed":                      {"43:failed 44:succeeded", nil, core.Blocked},
		"it was said not to have run":    {"43:overridden 44:succeeded", nil, core.Blocked},
		"it halted at a gate":            {"42:succeeded 44:succeeded", &LedgerPosition{Entries: 1}, core.Blocked},
		"it could not read the ledger":   {"42:succeeded 44:succeeded", &LedgerPosition{At: time.Unix(1, 1)}, core.Blocked},
		"the same, with nothing since":   {"42:succeeded", &LedgerPosition{At: time.Unix(1, 1)}, core.Met},
		"it never halted":                {"43:dry 44:succeeded", nil, core.Met},
		"the later one failed too":       {"43:failed 44:dry 44:failed", nil, core.Met},
		"an earlier one was retried":     {"42:failed 43:failed 42:succeeded", nil, core.Met},
		"it halted over the earlier one": {"42:overridden 42:succeeded", &LedgerPosition{Entries: 1}, core.Met},
	} {
		entries := ledgerOf(strings.Fields(test.runs)...)
		state := SummarizeLedger(ObserveRequest{Version: "43", Halted: test.halted}, entries)
		assert.Equal(t, test.want, MayRun(state, len(entries), len(entries)-1).State, name)
		assert.Equal(t, core.Met, MayRun(state, len(entries), len(entries)).State, "%s, and a person has allowed it", name)
	}
}

func TestCommandsThatFailedAreLookedForOnTheInstance(t *testing.T) {
	entries := ledgerOf("42:failed", "43:failed", "43:notRun")
	assert.Equal(t, []LedgerClaim{entries[1].Claim}, SummarizeLedger(ObserveRequest{Version: "43"}, entries).Doubted)
}

func TestTheIndexChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		version := rapid.StringMatching(`[1-6]`)
		runs := rapid.SliceOfN(rapid.StringMatching(`[1-6]:(succeeded|failed|dry|notRun|overridden)`), 1, 20).Draw(t, "runs")
		if rapid.Bool().Draw(t, "open") {
			runs = append(runs, version.Draw(t, "running")+":open")
		}
		whole := ledgerOf(runs...)
		request := ObserveRequest{Version: version.Draw(t, "version"), Contents: []string{""}}
		if rapid.Bool().Draw(t, "halted") {
			request.Halted = &LedgerPosition{Entries: rapid.IntRange(0, len(whole)).Draw(t, "at")}
		}
		index := LedgerIndex{}.With(whole[:rapid.IntRange(1, len(whole)).Draw(t, "indexed")])

		read := slices.Clone(whole[index.Len()-1:])
		for unread := UnreadEntries(request, index, read); len(unread) > 0; unread = UnreadEntries(request, index, read) {
			for _, number := range unread {
				read = append(read, whole[number-1])
			}
			slices.SortFunc(read, func(a, b LedgerEntry) int { return cmp.Compare(a.Number, b.Number) })
		}
		want, got := SummarizeLedger(request, whole), SummarizeLedger(request, read)
		if want.Applied != nil {
			// Nothing runs, so these decide nothing.
			want.Last, want.Overtaker, got.Last, got.Overtaker = nil, nil, nil, nil
		}
		require.Equal(t, want, got)
	})
}
