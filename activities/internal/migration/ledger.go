package migration

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// maxUnindexed is how many entries a ledger may have beyond its index before that is extended.
const maxUnindexed = 10

// readLedger returns, in order, the entries that bear on a request. It outwaits a read that lags behind
// what is known to have been written.
func (a *Activities) readLedger(ctx context.Context, request migration.ObserveRequest) (entries []migration.LedgerEntry, err error) {
	region := a.Account.Region(request.Ledger.Region)
	a.outwaitLag(ctx, time.Now(), func() bool {
		entries, err = readEntries(ctx, region, request)
		written := migration.SummarizeLedger(request, entries).Written()
		if err == nil && written < request.Written {
			err = core.Pendingf(core.LedgerDamaged, "the ledger %s has lost entries", request.Ledger.Path()).
				WithRemedy("Put the ledger back as it was.").Err()
		}
		return mayLag(err)
	})
	return entries, err
}

func mayLag(err error) bool {
	if err == nil {
		return false
	}
	verdict := failure.Judge(err)
	return verdict.State == core.Pending && verdict.Reason == core.LedgerDamaged
}

func readEntries(ctx context.Context, region *cloud.Region, request migration.ObserveRequest) ([]migration.LedgerEntry, error) {
	index, entries, err := readUnindexed(ctx, region, request.Ledger)
	if err != nil {
		return nil, err
	}
	if !request.ReadOnly && len(entries) > maxUnindexed {
		_ = region.ExtendLedgerIndex(ctx, request.Ledger, index, entries) // Without it, the next read is only slower.
	}
	for {
		unread := migration.UnreadEntries(request, index, entries)
		if len(unread) == 0 {
			return entries, nil
		}
		more, err := region.ClosedEntries(ctx, request.Ledger, unread)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
		slices.SortFunc(entries, func(a, b migration.LedgerEntry) int { return cmp.Compare(a.Number, b.Number) })
	}
}

// readUnindexed returns a ledger's index, and all entries from the last that the index has.
func readUnindexed(ctx context.Context, region *cloud.Region, ledger migration.LedgerName) (migration.LedgerIndex, []migration.LedgerEntry, error) {
	index, err := region.LedgerIndex(ctx, ledger)
	if err != nil {
		return index, nil, err
	}
	if index.Len() > 0 {
		entries, err := region.LedgerFrom(ctx, ledger, index.Len())
		if err != nil || entries[0].Claim.Marker == index.Marker {
			return index, entries, err
		}
	}
	entries, err := region.Ledger(ctx, ledger)
	return migration.LedgerIndex{}, entries, err
}
