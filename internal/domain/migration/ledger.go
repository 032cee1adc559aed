package migration

import (
	"slices"
	"strconv"

	"github.com/interlock-ops/interlock/internal/core"
)

// UnreadEntries returns the numbers of more entries that [SummarizeLedger] needs, or none if it has them all.
// The entries are in order, and have all those from the index's last.
func UnreadEntries(request ObserveRequest, index LedgerIndex, entries []LedgerEntry) []int {
	read := map[int]LedgerEntry{}
	for _, entry := range entries {
		read[entry.Number] = entry
	}
	unread := func(numbers []int) []int {
		slices.Sort(numbers)
		return slices.DeleteFunc(slices.Compact(numbers), func(number int) bool { return read[number].Number != 0 })
	}
	own := unread(index.Of(request.Version))
	if len(own) > 0 || SummarizeLedger(request, entries).Applied != nil {
		return own
	}

	// The latest entry that ran may lie behind some that did not.
	var wanted []int
	for number := index.Len(); number > 0; number-- {
		entry, found := read[number]
		if !found {
			wanted = append(wanted, number)
		}
		if !found || entry.Outcome != nil && !entry.Ended(RunNotRun) {
			break
		}
	}

	halt := firstHalt(request, entries)
	if halt == nil {
		return wanted
	}
	for number := halt.Entries + 1; number <= index.Len(); number++ {
		wanted = append(wanted, number)
	}
	for _, entry := range entries {
		if entry.Number > halt.Entries && applies(entry) {
			wanted = append(wanted, index.Of(entry.Claim.Version)...)
		}
	}
	return unread(wanted)
}

func applies(entry LedgerEntry) bool {
	return entry.Ended(RunSucceeded) && !entry.Claim.DryRun
}

// firstHalt returns where a version that has halted stood in line, or nil if it has not halted.
// The ledger remembers the halts of its runs, and only the operation any others.
func firstHalt(request ObserveRequest, entries []LedgerEntry) *LedgerPosition {
	own := slices.DeleteFunc(slices.Clone(entries), func(entry LedgerEntry) bool { return entry.Claim.Version != request.Version })
	halted := request.Halted != nil || slices.ContainsFunc(own, func(entry LedgerEntry) bool {
		return entry.Ended(RunFailed) || entry.Ended(RunNotRun) && entry.Outcome.By != ""
	})
	switch {
	case !halted:
		return nil
	case len(own) == 0, request.Halted != nil && request.Halted.Entries < own[0].Number:
		return request.Halted
	}
	return &LedgerPosition{Entries: own[0].Number}
}

// overtaker returns the last entry to apply a version that came after one that has halted, or nil.
// Versions have no order of their own, so the later one is the one that was first tried later.
func overtaker(request ObserveRequest, entries []LedgerEntry) (last *LedgerEntry) {
	halt := firstHalt(request, entries)
	if halt == nil {
		return nil
	}
	earlier := map[string]bool{request.Version: true}
	for _, entry := range entries {
		if entry.Number <= halt.Entries || entry.Claim.At.Before(halt.At) {
			earlier[entry.Claim.Version] = true
		}
		if applies(entry) && !earlier[entry.Claim.Version] {
			last = &entry
		}
	}
	return last
}

// InOrder judges whether a version may run, given the later ones. Allowed is the last entry that a person has let it follow.
func InOrder(state Observation, allowed int) core.Verdict {
	later := state.Overtaker
	if later == nil || later.Number <= allowed {
		return core.Metf("no later version stands in the way")
	}
	verdict := core.Blockedf(core.OutOfOrder, "version %s has been applied since this version halted, so this one would run after it", later.Claim.Version)
	verdict.Subjects = []string{strconv.Itoa(later.Number)}
	return verdict.WithRemedy("Abort it if the later version has taken its place. Waive `InOrder` only if it is safe to run on the data as it is now.", core.ProofInOrder)
}
