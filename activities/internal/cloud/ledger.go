package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
)

func claimName(ledger migration.LedgerName, number int) string {
	return fmt.Sprintf("%s/%06d-claim", ledger.Path(), number)
}

func outcomeName(ledger migration.LedgerName, number int) string {
	return fmt.Sprintf("%s/%06d-outcome", ledger.Path(), number)
}

// entriesPerCall is how many entries GetParameters can read at once.
const entriesPerCall = 5

// Ledger reads a whole ledger. One with a gap is Pending, since a read may lag.
func (r *Region) Ledger(ctx context.Context, ledger migration.LedgerName) ([]migration.LedgerEntry, error) {
	unread, err := r.parametersUnder(ctx, ledger.Path())
	if err != nil {
		return nil, err
	}
	return takeFrom(unread, ledger, 1)
}

// LedgerFrom reads a ledger from an entry that must exist to its end.
func (r *Region) LedgerFrom(ctx context.Context, ledger migration.LedgerName, first int) ([]migration.LedgerEntry, error) {
	unread := map[string]string{}
	// It goes on until a whole call finds nothing, so that a gap is not taken for the end.
	for next := first; ; next += entriesPerCall {
		numbers := make([]int, entriesPerCall)
		for i := range numbers {
			numbers[i] = next + i
		}
		found, err := r.parametersOf(ctx, ledger, numbers)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			break
		}
		maps.Copy(unread, found)
	}
	if len(unread) == 0 {
		return nil, lacking(claimName(ledger, first))
	}
	return takeFrom(unread, ledger, first)
}

// ClosedEntries reads entries that later ones follow, and that therefore have outcomes.
func (r *Region) ClosedEntries(ctx context.Context, ledger migration.LedgerName, numbers []int) (entries []migration.LedgerEntry, err error) {
	for some := range slices.Chunk(numbers, entriesPerCall) {
		unread, err := r.parametersOf(ctx, ledger, some)
		if err != nil {
			return nil, err
		}
		for _, number := range some {
			entry, err := takeEntry(unread, ledger, number)
			if err != nil {
				return nil, err
			}
			if entry.Outcome == nil {
				return nil, lacking(outcomeName(ledger, number))
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// parametersUnder returns the values of the parameters that are directly under a path, by name.
func (r *Region) parametersUnder(ctx context.Context, path string) (map[string]string, error) {
	parameters, err := all(ctx, ssm.NewGetParametersByPathPaginator(r.ssm, &ssm.GetParametersByPathInput{Path: &path}),
		func(page *ssm.GetParametersByPathOutput) []types.Parameter { return page.Parameters })
	return valuesOf(parameters), err
}

// parametersOf returns those claims and outcomes of a few entries that exist.
func (r *Region) parametersOf(ctx context.Context, ledger migration.LedgerName, numbers []int) (map[string]string, error) {
	var names []string
	for _, number := range numbers {
		names = append(names, claimName(ledger, number), outcomeName(ledger, number))
	}
	reply, err := r.ssm.GetParameters(ctx, &ssm.GetParametersInput{Names: names})
	if err != nil {
		return nil, err
	}
	if len(reply.Parameters)+len(reply.InvalidParameters) != len(names) {
		return nil, unanswered("SSM GetParameters")
	}
	return valuesOf(reply.Parameters), nil
}

func valuesOf(parameters []types.Parameter) map[string]string {
	values := map[string]string{}
	for _, parameter := range parameters {
		values[aws.ToString(parameter.Name)] = aws.ToString(parameter.Value)
	}
	return values
}

// takeFrom turns all the parameters into entries that follow each other.
func takeFrom(unread map[string]string, ledger migration.LedgerName, first int) (entries []migration.LedgerEntry, err error) {
	for number := first; len(unread) > 0; number++ {
		entry, err := takeEntry(unread, ledger, number)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func takeEntry(unread map[string]string, ledger migration.LedgerName, number int) (migration.LedgerEntry, error) {
	entry := migration.LedgerEntry{Number: number}
	if err := take(unread, claimName(ledger, number), &entry.Claim); err != nil {
		return entry, err
	}
	// Only the last entry may be open.
	if len(unread) > 0 {
		if err := take(unread, outcomeName(ledger, number), &entry.Outcome); err != nil {
			return entry, err
		}
	}
	if !wellFormed(entry) {
		return entry, core.Blockedf(core.LedgerDamaged, "%s, or its outcome, is damaged or was written by a newer release", claimName(ledger, number)).
			WithRemedy(ledgerRemedy).Err()
	}
	return entry, nil
}

func lacking(name string) error {
	return core.Pendingf(core.LedgerDamaged, "the ledger lacks %s", name).WithRemedy(ledgerRemedy).Err()
}

const ledgerRemedy = "Put the ledger back as it was. Nothing else may be kept under its path, and nothing there may be changed."

func take[T any](unread map[string]string, name string, into *T) error {
	value, found := unread[name]
	if !found {
		return lacking(name)
	}
	delete(unread, name)
	if err := json.Unmarshal([]byte(value), into); err != nil || value == "null" {
		return core.Blockedf(core.LedgerDamaged, "%s is not the JSON of an entry", name).WithRemedy(ledgerRemedy).Err()
	}
	return nil
}

func wellFormed(entry migration.LedgerEntry) bool {
	if !entry.Claim.WellFormed() {
		return false
	}
	return entry.Outcome == nil || entry.Outcome.Format == migration.LedgerFormat && (entry.Ended(migration.RunSucceeded) || entry.Ended(migration.RunFailed) || entry.Ended(migration.RunNotRun))
}

// Claim creates an entry's claim, and reports false if the entry has one.
func (r *Region) Claim(ctx context.Context, ledger migration.LedgerName, number int, claim migration.LedgerClaim) (created bool, err error) {
	return create(ctx, r, claimName(ledger, number), claim)
}

// ClaimedBy returns the marker of an entry's claim, which is known to exist.
func (r *Region) ClaimedBy(ctx context.Context, ledger migration.LedgerName, number int) (marker string, err error) {
	reply, err := r.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: aws.String(claimName(ledger, number))})
	if err != nil && !HasCode(err, "ParameterNotFound") {
		return "", err
	}
	var claim migration.LedgerClaim
	if err != nil || reply.Parameter == nil || json.Unmarshal([]byte(aws.ToString(reply.Parameter.Value)), &claim) != nil {
		return "", unanswered("SSM GetParameter")
	}
	return claim.Marker, nil
}

// Close gives an entry its outcome, unless it has one.
func (r *Region) Close(ctx context.Context, ledger migration.LedgerName, number int, outcome migration.LedgerOutcome) error {
	_, err := create(ctx, r, outcomeName(ledger, number), outcome)
	return err
}

func create[T any](ctx context.Context, r *Region, name string, value T) (created bool, err error) {
	text, err := json.Marshal(value)
	if err != nil {
		return false, err
	}
	reply, err := r.ssm.PutParameter(ctx, &ssm.PutParameterInput{
		Name: &name, Value: aws.String(string(text)), Type: types.ParameterTypeString, Overwrite: aws.Bool(false),
		Description: aws.String("An entry of Interlock's migration ledger. To change or delete it can run a migration twice."),
	})
	switch {
	case HasCode(err, "ParameterAlreadyExists"):
		return false, nil
	case HasCode(err, "TooManyUpdates"):
		return false, core.Pendingf(core.Throttled, "SSM PutParameter: somebody else is writing %s", name).Err()
	case err == nil && reply.Version == 0:
		return false, unanswered("SSM PutParameter")
	}
	return err == nil, err
}
