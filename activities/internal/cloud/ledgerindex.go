package cloud

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// entriesPerPage fits a parameter's 4 KB. Each page of an index is an index of its own entries.
const entriesPerPage = 900

// indexPath is a level below the entries, where a release that has no index does not look.
func indexPath(ledger migration.LedgerName) string { return ledger.Path() + "/index" }

func pageName(ledger migration.LedgerName, page int) string {
	return fmt.Sprintf("%s/%d", indexPath(ledger), page)
}

// LedgerIndex returns as much of a ledger's index as can be understood, which may be nothing.
func (r *Region) LedgerIndex(ctx context.Context, ledger migration.LedgerName) (index migration.LedgerIndex, err error) {
	pages, err := r.parametersUnder(ctx, indexPath(ledger))
	if err != nil {
		return index, err
	}
	for number := 0; index.Len() == number*entriesPerPage; number++ {
		page := readPage(pages[pageName(ledger, number)])
		if page.Len() == 0 {
			break
		}
		index = migration.LedgerIndex{Versions: index.Versions + page.Versions, Marker: page.Marker}
	}
	return index, nil
}

// readPage takes a page that is missing or damaged for an empty one.
func readPage(text string) (page migration.LedgerIndex) {
	err := json.Unmarshal([]byte(text), &page)
	if err != nil || len(page.Versions)%migration.VersionHashSize != 0 {
		return migration.LedgerIndex{}
	}
	return page
}

// ExtendLedgerIndex stores the pages that change when entries, which are in order, are added to an index.
func (r *Region) ExtendLedgerIndex(ctx context.Context, ledger migration.LedgerName, index migration.LedgerIndex, entries []migration.LedgerEntry) error {
	for i, entry := range entries {
		index = index.With(entries[i : i+1])
		endsPage := entry.Number%entriesPerPage == 0 || i == len(entries)-1
		if entry.Number != index.Len() || !endsPage {
			continue
		}
		number := (entry.Number - 1) / entriesPerPage
		page := migration.LedgerIndex{Versions: index.Versions[number*entriesPerPage*migration.VersionHashSize:], Marker: index.Marker}
		text, err := json.Marshal(page)
		if err != nil {
			return err
		}
		_, err = r.ssm.PutParameter(ctx, &ssm.PutParameterInput{
			Name: aws.String(pageName(ledger, number)), Value: aws.String(string(text)),
			Type: types.ParameterTypeString, Overwrite: aws.Bool(true),
			Description: aws.String("The index of Interlock's migration ledger. Do not change it. It is rebuilt if it is deleted."),
		})
		if err != nil {
			return err
		}
	}
	return nil
}
