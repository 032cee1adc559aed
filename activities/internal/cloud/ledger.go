package cloud

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/interlock-ops/interlock/internal/model"
)

func claimName(ledger model.LedgerName, number int) string {
	return fmt.Sprintf("%s/%06d-claim", ledger.Path(), number)
}

func outcomeName(ledger model.LedgerName, number int) string {
	return fmt.Sprintf("%s/%06d-outcome", ledger.Path(), number)
}

// Ledger reads a whole ledger. One with a gap is Pending, since a read may lag.
func (r *Region) Ledger(ctx context.Context, ledger model.LedgerName) (entries []model.LedgerEntry, err error) {
	parameters, err := all(ctx, ssm.NewGetParametersByPathPaginator(r.ssm, &ssm.GetParametersByPathInput{Path: aws.String(ledger.Path())}),
		func(page *ssm.GetParametersByPathOutput) []types.Parameter { return page.Parameters })
	if err != nil {
		return nil, err
	}
	unread := map[string]string{}
	for _, parameter := range parameters {
		unread[aws.ToString(parameter.Name)] = aws.ToString(parameter.Value)
	}
	for number := 1; len(unread) > 0; number++ {
		entry := model.LedgerEntry{Number: number}
		if err := take(unread, claimName(ledger, number), &entry.Claim); err != nil {
			return nil, err
		}
		// Only the last entry may be open.
		if len(unread) > 0 {
			if err := take(unread, outcomeName(ledger, number), &entry.Outcome); err != nil {
				return nil, err
			}
		}
		if !wellFormed(entry) {
			return nil, model.Blockedf(model.LedgerDamaged, "%s, or its outcome, is damaged or was written by a newer release", claimName(ledger, number)).WithRemedy(ledgerRemedy).Err()
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

const ledgerRemedy = "Put the ledger back as it was. Nothing else may be kept under its path, and nothing there may be changed."

func take[T any](unread map[string]string, name string, into *T) error {
	value, found := unread[name]
	if !found {
		return model.Pendingf(model.LedgerDamaged, "the ledger lacks %s", name).WithRemedy(ledgerRemedy).Err()
	}
	delete(unread, name)
	if err := json.Unmarshal([]byte(value), into); err != nil || value == "null" {
		return model.Blockedf(model.LedgerDamaged, "%s is not the JSON of an entry", name).WithRemedy(ledgerRemedy).Err()
	}
	return nil
}

func wellFormed(entry model.LedgerEntry) bool {
	known := func(format int) bool { return format >= 1 && format <= model.LedgerFormat }
	if claim := entry.Claim; !known(claim.Format) || claim.Version == "" || claim.Marker == "" {
		return false
	}
	return entry.Outcome == nil || known(entry.Outcome.Format) && (entry.Ended(model.RunSucceeded) || entry.Ended(model.RunFailed) || entry.Ended(model.RunNotRun))
}

// Claim creates an entry's claim, and reports false if the entry has one.
func (r *Region) Claim(ctx context.Context, ledger model.LedgerName, number int, claim model.LedgerClaim) (created bool, err error) {
	return create(ctx, r, claimName(ledger, number), claim)
}

// ClaimedBy returns the marker of an entry's claim, which is known to exist.
func (r *Region) ClaimedBy(ctx context.Context, ledger model.LedgerName, number int) (marker string, err error) {
	reply, err := r.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: aws.String(claimName(ledger, number))})
	if err != nil && !HasCode(err, "ParameterNotFound") {
		return "", err
	}
	var claim model.LedgerClaim
	if err != nil || reply.Parameter == nil || json.Unmarshal([]byte(aws.ToString(reply.Parameter.Value)), &claim) != nil {
		return "", unanswered("SSM GetParameter")
	}
	return claim.Marker, nil
}

// Close gives an entry its outcome, unless it has one.
func (r *Region) Close(ctx context.Context, ledger model.LedgerName, number int, outcome model.LedgerOutcome) error {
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
		return false, model.Pendingf(model.Throttled, "SSM PutParameter: somebody else is writing %s", name).Err()
	case err == nil && reply.Version == 0:
		return false, unanswered("SSM PutParameter")
	}
	return err == nil, err
}
