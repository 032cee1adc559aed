package activities

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Migrations keep the ledger, and send what it allows.
type Migrations struct{ *outside }

// markerPrefix begins the comment of each migration's command. The rest names the run on the instance.
const markerPrefix = "interlock migration "

// SurveyMigration reads the ledger, and how the run that matters now is getting on.
func (m *Migrations) SurveyMigration(ctx context.Context, wait model.Wait[model.MigrationQuestion]) (model.MigrationSurvey, error) {
	var survey model.MigrationSurvey
	question := wait.For
	return poll.ForChange(ctx, m.pace(wait.Idle), wait, func(time.Time) (model.MigrationSurvey, error) {
		// While a command runs, nothing can happen to the ledger that its end will not bring to light.
		if running := survey.Run.Invocation; running == nil || running.Ended() {
			entries, err := m.readLedger(ctx, question)
			if err != nil {
				return survey, err
			}
			survey = decide.SurveyLedger(question, entries)
			survey.Lag = 4 * m.settings.AWS.ConsistencyWindow
		}
		var err error
		survey.Run, err = m.readRun(ctx, &question, survey)
		return survey, err
	})
}

// readLedger outwaits a read that lags behind what is known to have been written.
func (m *Migrations) readLedger(ctx context.Context, question model.MigrationQuestion) ([]model.LedgerEntry, error) {
	region := m.account.Region(question.Ledger.Region)
	for began := time.Now(); ; {
		entries, err := region.Ledger(ctx, question.Ledger)
		if written := decide.SurveyLedger(question, entries).Written(); err == nil && written < question.Written {
			err = model.Pendingf(model.LedgerDamaged, "the ledger %s has lost entries", question.Ledger.Path()).WithRemedy("Put the ledger back as it was.").Err()
		}
		lagging := err != nil && judge(err).State == model.Pending && judge(err).Reason == model.LedgerDamaged
		if !lagging || time.Since(began) > m.settings.AWS.ConsistencyWindow || poll.Sleep(ctx, m.settings.Poll.Active/4) != nil {
			return entries, err
		}
	}
}

// readRun keeps in the question a command that it had to search for.
func (m *Migrations) readRun(ctx context.Context, question *model.MigrationQuestion, survey model.MigrationSurvey) (run model.Run, err error) {
	region, entry := m.account.Region(question.Ledger.Region), survey.Open
	switch {
	case survey.Applied != nil, entry == nil && survey.Failed == nil:
		return run, nil
	case entry == nil:
		entry, run.CommandID = survey.Failed, survey.Failed.Outcome.CommandID
	case question.Sent.Marker == entry.Claim.Marker && question.Sent.CommandID != "":
		run.CommandID = question.Sent.CommandID
	default:
		if run.CommandID, err = region.Sent(ctx, entry.Claim.InstanceID, entry.Claim.Marker); err != nil && !cloud.IsUnreachable(err) {
			return run, err
		}
		question.Sent = model.Dispatch{Marker: entry.Claim.Marker, CommandID: run.CommandID}
	}
	if run.CommandID == "" {
		return run, nil
	}
	invocations, err := region.Invocations(ctx, run.CommandID)
	id := entry.Claim.InstanceID
	invocation, found := invocations[id]
	switch {
	case !found:
		return run, err
	case entry == survey.Failed:
		invocation = region.WithOutput(ctx, invocation, id)
	// SSM would go on showing it in progress for as long as its timeout.
	case !invocation.Ended():
		instances, _ := region.WatchedSince(ctx, []string{id}, m.lately()) // Without this read, the wait just goes on.
		run.InstanceGone = instances[id].State == "terminated"
	}
	run.Invocation = new(decide.Abridged(invocation, question.Secrets))
	return run, nil
}

// ClaimAndSend sends a run's command if this very attempt creates its claim. They are one activity so that
// nothing that Temporal remembers, or is reset to, can stand for the right to send.
func (m *Migrations) ClaimAndSend(ctx context.Context, order model.RunOrder) (model.Dispatch, error) {
	spec := order.Spec.WithDefaults()
	document, region := spec.ScriptOf(order.DryRun), m.account.Region(spec.Region)
	if err := model.Forbidden(m.settings.Limits.Script(document)); err != nil {
		return model.Dispatch{}, err
	}
	claim := model.LedgerClaim{
		Format: model.LedgerFormat, Version: spec.Version, DryRun: order.DryRun, Content: decide.Content(document), Inline: document.Document == "",
		InstanceID: order.Instance.ID, Windows: order.Instance.Windows,
		Marker: markerPrefix + strings.ToLower(rand.Text()), Token: order.Token, At: time.Now().UTC(), Timeout: spec.Timeout,
	}
	if claim.Inline {
		document = inline(document, claim, order)
	}
	dispatch := model.Dispatch{Marker: claim.Marker}
	won, unsure, err := m.claim(ctx, region, model.LedgerOf(spec), order.Number, claim)
	switch {
	case unsure:
		dispatch.Unsent = new(judge(err))
		return dispatch, nil
	case err != nil:
		return dispatch, err
	case !won:
		return dispatch, model.Mootf("another attempt has claimed entry %d of the ledger", order.Number).Err()
	}

	dispatch.Claimed = true
	dispatch.CommandID, err = region.SendDocument(ctx, []string{claim.InstanceID}, document, claim.Marker)
	switch {
	case cloud.IsUnreachable(err):
		dispatch.Unsent = new(decide.AgentOnline(claim.InstanceID, "out of SSM's reach"))
	case err != nil && !judge(err).Unsure():
		// SSM quotes a parameter that it does not like.
		dispatch.Unsent = new(judge(err))
		dispatch.Unsent.Message = model.Redact(dispatch.Unsent.Message, spec.Secrets())
	}
	return dispatch, nil
}

// claim outlasts a lost reply: only this attempt knows the marker, so a claim that has it is its own.
// If it fails, unsure says whether the claim may exist all the same.
func (m *Migrations) claim(ctx context.Context, region *cloud.Region, ledger model.LedgerName, number int, claim model.LedgerClaim) (won, unsure bool, err error) {
	const tries = 3
	for try := 1; ; try++ {
		won, err = region.Claim(ctx, ledger, number, claim)
		if err == nil && !won && unsure {
			var marker string
			marker, err = region.ClaimedBy(ctx, ledger, number)
			won = marker == claim.Marker
		}
		if err == nil {
			return won, false, nil
		}
		if unsure = unsure || judge(err).Unsure(); !unsure || try == tries || poll.Sleep(ctx, m.settings.Poll.Active) != nil {
			return false, unsure, err
		}
	}
}

// inline returns the document that runs a migration's commands under their guard.
func inline(commands config.Script, claim model.LedgerClaim, order model.RunOrder) config.Script {
	runOf := func(claim model.LedgerClaim) string { return strings.TrimPrefix(claim.Marker, markerPrefix) }
	once := script.Once{
		Commands: commands.Commands, Environment: map[string]string{},
		Folder: "migrations/" + order.Spec.Scope + "/" + order.Spec.Name, Run: runOf(claim),
	}
	for name, values := range commands.Parameters {
		once.Environment[name] = values[0]
	}
	for _, doubted := range order.Doubted {
		if doubted.Content == claim.Content && doubted.DryRun == claim.DryRun {
			once.Twins = append(once.Twins, runOf(doubted))
		} else {
			once.Others = append(once.Others, runOf(doubted))
		}
	}
	windows := order.Instance.Windows
	return cloud.Script{Text: script.WrapOnce(once, windows), Timeout: time.Duration(claim.Timeout), Windows: windows}.Document()
}

// RecordOutcome closes an entry of the ledger. The first outcome stands.
func (m *Migrations) RecordOutcome(ctx context.Context, order model.OutcomeOrder) (struct{}, error) {
	outcome := order.Outcome
	outcome.Format, outcome.At = model.LedgerFormat, time.Now().UTC()
	// A parameter holds 4 KB, and refuses a value with {{ in it.
	storable := func(text string) string { return strings.ReplaceAll(model.Clip(text, 300), "{", "(") }
	outcome.Detail, outcome.By = storable(outcome.Detail), storable(outcome.By)
	return struct{}{}, m.account.Region(order.Ledger.Region).Close(ctx, order.Ledger, order.Number, outcome)
}

// TakeSnapshots starts a snapshot of each volume, and returns their ids.
func (m *Migrations) TakeSnapshots(ctx context.Context, order model.SnapshotOrder) ([]string, error) {
	return m.account.Region(order.Region).TakeSnapshots(ctx, order, m.settings.Owner)
}

// AwaitSnapshots judges whether snapshots are complete.
func (m *Migrations) AwaitSnapshots(ctx context.Context, wait model.Wait[model.SnapshotQuestion]) (model.Verdict, error) {
	return poll.ForChange(ctx, m.pace(wait.Idle), wait, func(time.Time) (model.Verdict, error) {
		listed, err := m.account.Region(wait.For.Region).Snapshots(ctx, wait.For.IDs)
		return decide.SnapshotsComplete(wait.For.IDs, listed), err
	})
}
