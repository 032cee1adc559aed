package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Content stands for a script in the ledger, so it must never change for the same script.
func Content(script config.Script) string {
	hash := sha256.New()
	// Each text is written with its length, so that no two scripts give the same bytes.
	write := func(field string, texts ...string) {
		fmt.Fprintf(hash, "%s %d\n", field, len(texts))
		for _, text := range texts {
			fmt.Fprintf(hash, "%d %s\n", len(text), text)
		}
	}
	write("document", script.Document, script.DocumentVersion)
	write("commands", script.Commands...)
	for _, name := range slices.Sorted(maps.Keys(script.Parameters)) {
		write("parameter", append([]string{name}, script.Parameters[name]...)...)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// AboutVersion is the question of a spec that knows nothing yet.
func AboutVersion(spec config.Migration) model.MigrationQuestion {
	return model.MigrationQuestion{
		Ledger: model.LedgerOf(spec), Version: spec.Version, Secrets: spec.Secrets(),
		Contents: []string{Content(spec.ScriptOf(false)), Content(spec.ScriptOf(true))},
	}
}

// SurveyLedger finds what matters to one version in a whole ledger.
func SurveyLedger(question model.MigrationQuestion, entries []model.LedgerEntry) model.MigrationSurvey {
	var failures []model.LedgerEntry
	survey := model.MigrationSurvey{Entries: len(entries)}
	for _, entry := range entries {
		ours := entry.Claim.Version == question.Version
		switch {
		case entry.Outcome == nil:
			survey.Open = &entry
			continue
		case entry.Ended(model.RunNotRun):
			if ours && entry.Outcome.By != "" {
				survey.Doubted = append(survey.Doubted, entry.Claim)
			}
		default:
			survey.Last = &entry
		}
		if !ours {
			continue
		}
		// A later claim of the same content was made by somebody who had been allowed past its failure.
		failures = slices.DeleteFunc(failures, func(failed model.LedgerEntry) bool { return failed.Claim.Content == entry.Claim.Content })
		if entry.Ended(model.RunFailed) && slices.Contains(question.Contents, entry.Claim.Content) {
			failures = append(failures, entry)
		}
		if entry.Ended(model.RunSucceeded) && !entry.Claim.DryRun {
			survey.Applied = &entry
		}
	}
	if len(failures) > 0 {
		survey.Failed = &failures[len(failures)-1]
	}
	return survey
}

// RunName names a claim's run in a sentence.
func RunName(claim model.LedgerClaim) string {
	if claim.DryRun {
		return "the dry run of version " + claim.Version
	}
	return "version " + claim.Version
}

// AsApplied judges a spec against the entry that applied its version.
func AsApplied(spec config.Migration, applied model.LedgerEntry) model.Verdict {
	message := fmt.Sprintf("version %s of %s/%s was applied on %s at %s: %s", spec.Version, spec.Scope, spec.Name,
		applied.Claim.InstanceID, applied.Outcome.At.Format(time.RFC3339), applied.Outcome.Detail)
	if applied.Claim.Content != Content(spec.Script) {
		return model.Blockedf(model.ContentChanged, "%s; but with another document, parameters or commands than this spec's", message).WithRemedy("Give the change a new version.")
	}
	return model.Metf("%s", message)
}

// Unfailed judges whether a version may run, given how its latest run ended. Retried is the last entry whose failure a person has answered.
func Unfailed(survey model.MigrationSurvey, retried int) model.Verdict {
	failed := survey.Failed
	if failed == nil || failed.Number <= retried {
		return model.Metf("no failure stands in the way")
	}
	verdict := model.Blockedf(model.MigrationFailed, "%s failed on %s: %s", RunName(failed.Claim), failed.Claim.InstanceID, failed.Outcome.Detail)
	if invocation := survey.Run.Invocation; invocation != nil {
		verdict.Message += output(*invocation)
	}
	verdict.Subjects = []string{fmt.Sprint(failed.Number)}
	return verdict.WithRemedy("It may have done part of its work. Apply a corrected spec, or have the same one run again with a retry.")
}

// Unseen is the verdict on an open entry of whose run SSM shows nothing. It is Met if SSM does.
func Unseen(open model.LedgerEntry, run model.Run) model.Verdict {
	switch {
	case run.CommandID == "":
		return unknown(open, model.Pendingf(model.CommandUnconfirmed, "SSM lists no command with the comment %q", open.Claim.Marker))
	case run.Invocation == nil:
		return unknown(open, model.Pendingf(model.CommandUnconfirmed, "SSM command %s has no invocation on %s", run.CommandID, open.Claim.InstanceID))
	}
	return model.Metf("SSM has the command")
}

func unknown(open model.LedgerEntry, verdict model.Verdict) model.Verdict {
	verdict.Subjects = []string{fmt.Sprint(open.Number)}
	return verdict.WithRemedy("Find out on the instance, or in the data. The proof `Applied` says that it ran to its end, and `NotRun` that it may be sent again. A retry only looks again.",
		model.ProofApplied, model.ProofNotRun)
}

// Unknown turns a verdict into the halt for an entry whose outcome cannot be known.
func Unknown(open model.LedgerEntry, why model.Verdict) model.Verdict {
	return unknown(open, model.Blockedf(model.OutcomeUnknown, "it cannot be known whether %s ran on %s: %s", RunName(open.Claim), open.Claim.InstanceID, why.Message))
}

// RunOutcome reads an open entry's outcome from its invocation. Without one, the verdict says why.
func RunOutcome(open model.LedgerEntry, run model.Run) (*model.LedgerOutcome, model.Verdict) {
	invocation := *run.Invocation
	outcome := &model.LedgerOutcome{Result: model.RunFailed, CommandID: invocation.CommandID, Detail: "SSM command " + invocation.CommandID + " " + howItEnded(invocation)}
	details := strings.ReplaceAll(invocation.Details, " ", "")
	switch {
	case run.InstanceGone:
		return nil, Unknown(open, model.Verdict{Message: "the instance was terminated before SSM command " + invocation.CommandID + " had ended"})
	case !invocation.Ended():
		return nil, model.Pendingf(model.MigrationRunning, "%s has not ended on %s (SSM command %s)", RunName(open.Claim), open.Claim.InstanceID, invocation.CommandID).
			WithRemedy("It has not been stopped, and a retry goes on waiting for it.")
	case invocation.Succeeded():
		outcome.Result = model.RunSucceeded
	case open.Claim.Inline && invocation.ExitCode == model.ExitInterrupted:
		return nil, Unknown(open, model.Verdict{Message: "the script had begun, and was cut short by a restart of the agent or the instance"})
	case invocation.Crashed, details == "Failed" && invocation.ExitCode <= 0:
		return nil, Unknown(open, model.Verdict{Message: "the agent lost hold of SSM command " + invocation.CommandID + ", which may still be running" + output(invocation)})
	// There the agent kills only the outermost process.
	case details == "ExecutionTimedOut" && open.Claim.Windows:
		return nil, Unknown(open, model.Verdict{Message: outcome.Detail + ", and may still be running"})
	// In any other ending, SSM has lost sight of a script that may have run, or may still be running.
	case !slices.Contains([]string{"Success", "Failed", "ExecutionTimedOut", "InvalidPlatform", "AccessDenied"}, cmp.Or(details, invocation.Status)):
		return nil, Unknown(open, model.Verdict{Message: outcome.Detail})
	}
	return outcome, model.Metf("%s", outcome.Detail)
}

// SnapshotVolumes returns the volumes that a spec wants snapshots of.
func SnapshotVolumes(spec config.Migration, instance model.ReadyInstance) ([]string, model.Verdict) {
	volumes := slices.DeleteFunc(slices.Clone(spec.Snapshots), func(id string) bool { return id == config.AllVolumes })
	if len(volumes) < len(spec.Snapshots) {
		if len(instance.VolumeIDs) == 0 {
			return nil, model.Blockedf(model.SnapshotFailed, "%s has no EBS volume to snapshot", instance.ID).WithRemedy("Name the volumes in `snapshots`, or leave it out.")
		}
		volumes = append(volumes, instance.VolumeIDs...)
	}
	slices.Sort(volumes)
	return slices.Compact(volumes), model.Metf("")
}

// SnapshotsComplete judges EBS snapshots by those of them that EC2 lists.
func SnapshotsComplete(ids []string, listed []model.EBSSnapshot) model.Verdict {
	verdicts := []model.Verdict{model.Metf("completed: %s", strings.Join(ids, ", "))}
	for _, id := range ids {
		verdict := model.Pendingf(model.SnapshotPending, "EC2 does not list %s yet", id)
		if i := slices.IndexFunc(listed, func(s model.EBSSnapshot) bool { return s.ID == id }); i >= 0 {
			switch snapshot := listed[i]; snapshot.State {
			case "completed":
				continue
			case "error":
				verdict = model.Blockedf(model.SnapshotFailed, "the snapshot %s of %s has failed: %s", id, snapshot.VolumeID, cmp.Or(model.OneLine(snapshot.Message), "EC2 gives no reason"))
			default:
				verdict = model.Pendingf(model.SnapshotPending, "the snapshot %s of %s is %s", id, snapshot.VolumeID, snapshot.State)
			}
		}
		verdicts = append(verdicts, verdict.WithRemedy("The migration has not run. A retry waits on for a snapshot that is pending, and replaces those that failed.", model.ProofSnapshot))
	}
	return Gravest(verdicts)
}

// PlanMigration says what a spec would do, and reports whether the gates come into it.
func PlanMigration(plan *model.Plan, spec config.Migration, survey model.MigrationSurvey) (runs bool) {
	plan.Sees = append(plan.Sees, fmt.Sprintf("the ledger %s has %s", model.LedgerOf(spec).Path(), model.Count(survey.Entries, "run")))
	verdict := Unfailed(survey, 0)
	switch open := survey.Open; {
	case survey.Applied != nil:
		verdict = AsApplied(spec, *survey.Applied)
		plan.Sees = append(plan.Sees, "version "+spec.Version+" has been applied")
	case open != nil && survey.Run.Invocation == nil:
		verdict = Unseen(*open, survey.Run)
	case open != nil:
		if _, verdict = RunOutcome(*open, survey.Run); verdict.State == model.Met {
			verdict = model.Pendingf(model.MigrationRunning, "the outcome of %s has yet to be recorded: %s", RunName(open.Claim), verdict.Message)
		}
	}
	if verdict.State != model.Met {
		plan.Halts = &verdict
	}
	if survey.Applied != nil {
		return false
	}
	what, needs := cmp.Or(spec.Document, model.Count(len(spec.Commands), "command")), []model.Proof{model.ProofReady, model.ProofClaimed}
	if spec.DryRun != nil {
		plan.Changes = append(plan.Changes, model.Change{Action: "send the dry run", Proofs: needs})
	}
	if len(spec.Snapshots) > 0 {
		plan.Changes, needs = append(plan.Changes, model.Change{Action: "snapshot the volumes: " + model.Some(spec.Snapshots)}), append(slices.Clone(needs), model.ProofSnapshot)
	}
	plan.Changes = append(plan.Changes, model.Change{Action: "run " + what + ", once", Destroys: true, Proofs: needs})
	return true
}
