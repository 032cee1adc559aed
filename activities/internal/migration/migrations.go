package migration

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// markerPrefix begins the comment of each migration's command. The rest names the run on the instance.
const markerPrefix = "interlock migration "

// ObserveLedger reads the ledger, and how the run that matters now is getting on.
func (a *Activities) ObserveLedger(ctx context.Context, wait core.Wait[migration.ObserveRequest]) (migration.Observation, error) {
	var state migration.Observation
	request := wait.For
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(time.Time) (migration.Observation, error) {
		// While a run is under way, nothing can happen to the ledger that its end will not bring to light.
		if !state.Run.UnderWay() {
			entries, err := a.readLedger(ctx, request)
			if err != nil {
				return state, err
			}
			state = migration.SummarizeLedger(request, entries)
			state.Lag = 4 * a.Settings.AWS.ConsistencyWindow
		}
		var err error
		state.Run, err = a.readRun(ctx, &request, state)
		return state, err
	})
}

// readRun reads the run of the open entry, or else of the failed one.
func (a *Activities) readRun(ctx context.Context, request *migration.ObserveRequest, state migration.Observation) (migration.Run, error) {
	switch entry := cmp.Or(state.Open, state.Failed); {
	case state.Applied != nil, entry == nil:
		return migration.Run{}, nil
	case entry.Outcome == nil && entry.Claim.Task == nil:
		return a.readOpenCommand(ctx, request, *entry)
	case entry.Outcome == nil:
		return a.readOpenTask(ctx, request, *entry)
	case entry.Claim.Task == nil:
		return a.readFailedCommand(ctx, *request, *entry)
	default:
		return a.readFailedTask(ctx, *request, *entry), nil
	}
}

// readOpenCommand keeps in the request a command that it had to search for.
func (a *Activities) readOpenCommand(ctx context.Context, request *migration.ObserveRequest, entry migration.LedgerEntry) (run migration.Run, err error) {
	region := a.Account.Region(request.Ledger.Region)
	if request.Sent.Marker == entry.Claim.Marker && request.Sent.CommandID != "" {
		run.CommandID = request.Sent.CommandID
	} else {
		if run.CommandID, err = region.Sent(ctx, entry.Claim.InstanceID, entry.Claim.Marker); err != nil && !cloud.IsUnreachable(err) {
			return run, err
		}
		request.Sent = migration.Dispatch{Marker: entry.Claim.Marker, CommandID: run.CommandID}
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
	case invocation.Succeeded() && request.Covers(entry.Claim):
		invocation = a.withOutput(ctx, region, invocation, id, time.Now())
	// SSM would go on showing it in progress for as long as its timeout.
	case !invocation.Ended():
		instances, _ := region.WatchedSince(ctx, []string{id}, a.Recently()) // Without this read, the wait just goes on.
		run.InstanceGone = instances[id].State == "terminated"
	}
	run.Invocation = new(observed.Abridged(invocation, request.Secrets))
	return run, nil
}

// ClaimAndSendRun sends a run's command if this very attempt creates its claim. They are one activity so that
// nothing that Temporal remembers, or is reset to, can stand for the right to send.
func (a *Activities) ClaimAndSendRun(ctx context.Context, request migration.RunRequest) (migration.Dispatch, error) {
	spec := request.Spec.WithDefaults()
	document, region := spec.ScriptOf(request.DryRun), a.Account.Region(spec.Region)
	if err := a.permit(spec, document); err != nil {
		return migration.Dispatch{}, err
	}
	revision, rehearsed, err := resolveDocument(ctx, region, document, request.Rehearsed)
	if err != nil {
		return migration.Dispatch{}, err
	}
	if !rehearsed {
		return migration.Dispatch{Unrehearsed: true}, nil
	}
	claim := migration.LedgerClaim{
		Format: migration.LedgerFormat, Version: spec.Version, DryRun: request.DryRun, Content: migration.Content(document), Inline: document.Document == "",
		Document: revision, InstanceID: request.Instance.ID, Windows: request.Instance.Windows,
		Marker: markerPrefix + strings.ToLower(rand.Text()), Token: request.Token, At: time.Now().UTC(), Timeout: spec.Timeout,
	}
	document.DocumentVersion = revision.Version
	if claim.Inline {
		document = inline(document, claim, request)
	}
	dispatch, err := a.claimEntry(ctx, region, request, claim)
	if !dispatch.Claimed {
		return dispatch, err
	}
	dispatch.CommandID, err = region.SendDocument(ctx, []string{claim.InstanceID}, document, claim.Marker)
	switch {
	case cloud.IsUnreachable(err):
		dispatch.Unsent = new(ready.AgentOnline(claim.InstanceID, "out of SSM's reach"))
	case err != nil && !failure.Judge(err).Unsure():
		// SSM quotes a parameter that it does not like.
		dispatch.Unsent = new(failure.Judge(err))
		dispatch.Unsent.Message = core.Redact(dispatch.Unsent.Message, spec.ParameterValues())
	}
	return dispatch, nil
}

// permit also stops a secret that did not come through the command line. Temporal has that already, but AWS need not.
func (a *Activities) permit(spec config.Migration, document config.Script) error {
	err := spec.PlainSecret()
	if err != nil && a.Settings.Temporal.EncryptionKeyFile == "" {
		return core.Blockedf(core.NotAllowed, "nothing was sent: %s", err).
			WithRemedy("Apply a spec that does not hold the secret. Change the secret too, since Temporal's history has it.").Err()
	}
	return core.Forbidden(a.Settings.Limits.Script(document))
}

// resolveDocument returns the revision to send, which is the one that a dry run has tried, if any has.
// It reports false if that revision is gone. Commands have none.
func resolveDocument(ctx context.Context, region *cloud.Region, document config.Script, tried migration.DocumentRevision) (migration.DocumentRevision, bool, error) {
	if document.Document == "" {
		return migration.DocumentRevision{}, true, nil
	}
	if tried.Version == "" {
		revision, err := region.ResolveDocument(ctx, document.Document, document.DocumentVersion)
		return revision, true, err
	}
	revision, err := region.ResolveDocument(ctx, document.Document, tried.Version)
	if cloud.HasCode(err, "InvalidDocumentVersion") {
		return revision, false, nil
	}
	return revision, revision == tried, err
}

// claimEntry returns a dispatch that is Claimed only if this attempt has the right to send.
func (a *Activities) claimEntry(ctx context.Context, region *cloud.Region, request migration.RunRequest, claim migration.LedgerClaim) (migration.Dispatch, error) {
	ctx, err := a.BeginDisruption(ctx)
	if err != nil {
		return migration.Dispatch{}, err
	}
	dispatch := migration.Dispatch{Marker: claim.Marker}
	won, unsure, err := a.claim(ctx, region, migration.LedgerOf(request.Spec), request.Number, claim)
	switch {
	case unsure:
		dispatch.Unsent = new(failure.Judge(err))
		return dispatch, nil
	case err != nil:
		return dispatch, err
	case !won:
		return dispatch, core.Stalef("another attempt has claimed entry %d of the ledger", request.Number).Err()
	}
	dispatch.Claimed = true
	return dispatch, nil
}

// claim outlasts a lost reply: only this attempt knows the marker, so a claim that has it is its own.
// If it fails, unsure says whether the claim may exist all the same.
func (a *Activities) claim(ctx context.Context, region *cloud.Region, ledger migration.LedgerName, number int, claim migration.LedgerClaim) (won, unsure bool, err error) {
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
		if unsure = unsure || failure.Judge(err).Unsure(); !unsure || try == tries || poll.Sleep(ctx, a.Settings.Poll.Active) != nil {
			return false, unsure, err
		}
	}
}

// inline returns the document that runs a migration's commands under their guard.
func inline(commands config.Script, claim migration.LedgerClaim, request migration.RunRequest) config.Script {
	runOf := func(claim migration.LedgerClaim) string { return strings.TrimPrefix(claim.Marker, markerPrefix) }
	once := script.Once{
		Commands: commands.Commands, Environment: map[string]string{}, Secrets: script.Secrets(commands.Secrets, request.Spec.Region),
		Folder: "migrations/" + request.Spec.Scope + "/" + request.Spec.Name, Run: runOf(claim),
	}
	for name, values := range commands.Parameters {
		once.Environment[name] = values[0]
	}
	for _, doubted := range request.Doubted {
		switch {
		case doubted.Content == claim.Content && doubted.DryRun == claim.DryRun:
			once.Twins = append(once.Twins, runOf(doubted))
		case !doubted.DryRun && !claim.DryRun:
			once.Rivals = append(once.Rivals, runOf(doubted))
		default:
			once.Others = append(once.Others, runOf(doubted))
		}
	}
	windows := request.Instance.Windows
	return cloud.Script{Text: script.WrapOnce(once, windows), Timeout: time.Duration(claim.Timeout), Windows: windows}.Document()
}

// RecordOutcome closes an entry of the ledger. The first outcome stands.
func (a *Activities) RecordOutcome(ctx context.Context, request migration.OutcomeRequest) (struct{}, error) {
	outcome := request.Outcome
	outcome.Format, outcome.At = migration.LedgerFormat, time.Now().UTC()
	// A parameter holds 4 KB, and refuses a value with {{ in it.
	storable := func(text string) string { return strings.ReplaceAll(core.Clip(text, 300), "{", "(") }
	outcome.Detail, outcome.By = storable(outcome.Detail), storable(outcome.By)
	return struct{}{}, a.Account.Region(request.Ledger.Region).Close(ctx, request.Ledger, request.Number, outcome)
}

// TakeSnapshots starts a snapshot of each volume, those of one instance at one moment, and returns their ids.
func (a *Activities) TakeSnapshots(ctx context.Context, request migration.SnapshotRequest) ([]string, error) {
	return a.Account.Region(request.Region).TakeSnapshots(ctx, request, a.Settings.Owner)
}

// AwaitSnapshots judges whether snapshots are complete.
func (a *Activities) AwaitSnapshots(ctx context.Context, wait core.Wait[migration.SnapshotWait]) (core.Verdict, error) {
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(time.Time) (core.Verdict, error) {
		listed, err := a.Account.Region(wait.For.Region).Snapshots(ctx, wait.For.IDs)
		return migration.SnapshotsComplete(wait.For.IDs, listed), err
	})
}
