package migration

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
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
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
	for _, name := range slices.Sorted(maps.Keys(script.Secrets)) {
		secret := script.Secrets[name]
		write("secret", name, secret.Parameter, secret.SecretsManager, secret.Key)
	}
	// The cluster and the service only say where it runs, as an instance's id does.
	if task := script.Task; task != nil {
		write("task", task.Container, task.TaskDefinition, task.Image)
		write("command", task.Command...)
		for _, name := range slices.Sorted(maps.Keys(task.Environment)) {
			write("variable", name, task.Environment[name])
		}
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// AboutVersion is the request of a spec that knows nothing yet.
func AboutVersion(spec config.Migration) ObserveRequest {
	return ObserveRequest{
		Ledger: LedgerOf(spec), Version: spec.Version, Secrets: spec.ParameterValues(),
		Contents: []string{Content(spec.ScriptOf(false)), Content(spec.ScriptOf(true))},
	}
}

// SummarizeLedger finds what matters to one version in a ledger's entries, which are in order.
// They are the whole ledger, or all that [UnreadEntries] asks for.
func SummarizeLedger(request ObserveRequest, entries []LedgerEntry) Observation {
	var failures []LedgerEntry
	state := Observation{Overtaker: overtaker(request, entries)}
	for _, entry := range entries {
		state.Entries = entry.Number
		ours := entry.Claim.Version == request.Version
		switch {
		case entry.Outcome == nil:
			state.Open = &entry
			continue
		case entry.Ended(RunNotRun):
			if ours && entry.Outcome.By != "" {
				state.Doubted = append(state.Doubted, entry.Claim)
			}
		default:
			state.Last = &entry
		}
		if !ours {
			continue
		}
		// A later claim of the same content was made by somebody who had been allowed past its failure.
		failures = slices.DeleteFunc(failures, func(failed LedgerEntry) bool { return failed.Claim.Content == entry.Claim.Content })
		if entry.Ended(RunFailed) && request.Covers(entry.Claim) {
			failures = append(failures, entry)
		}
		// SSM may have timed out commands that had ended well. Their marker on the instance knows.
		if entry.Ended(RunFailed) && entry.Claim.Inline && !entry.Claim.DryRun {
			state.Doubted = append(state.Doubted, entry.Claim)
		}
		if applies(entry) {
			state.Applied = &entry
		}
	}
	if len(failures) > 0 {
		state.Failed = &failures[len(failures)-1]
	}
	return state
}

// RunName names a claim's run in a sentence.
func RunName(claim LedgerClaim) string {
	if claim.DryRun {
		return "the dry run of version " + claim.Version
	}
	return "version " + claim.Version
}

// AsApplied judges a spec against the entry that applied its version.
func AsApplied(spec config.Migration, applied LedgerEntry) core.Verdict {
	message := fmt.Sprintf("version %s of %s/%s was applied on %s at %s: %s", spec.Version, spec.Scope, spec.Name,
		applied.Claim.Target(), applied.Outcome.At.Format(time.RFC3339), applied.Outcome.Detail)
	if applied.Claim.Content != Content(spec.Script) {
		content := "document, parameters, secrets or commands"
		if spec.Task != nil {
			content = "container, task definition, image, command or environment"
		}
		return core.Blockedf(core.ContentChanged, "%s; but with another %s than this spec's", message, content).
			WithRemedy("Give the change a new version.")
	}
	return core.Metf("%s", message)
}

// Unfailed judges whether a version may run, given how its latest run ended. Retried is the last entry whose failure a person has answered.
func Unfailed(state Observation, retried int) core.Verdict {
	failed := state.Failed
	if failed == nil || failed.Number <= retried {
		return core.Metf("no failure stands in the way")
	}
	detail := failed.Outcome.Detail
	// The ledger has room for only the start of ECS's reason, and the cause is often at its end.
	if task := state.Run.Task; state.Open == nil && task != nil && task.Stopped() {
		detail = task.ending(failed.Claim.Task.Container)
	}
	verdict := core.Blockedf(core.MigrationFailed, "%s failed on %s: %s", RunName(failed.Claim), failed.Claim.Target(), detail)
	verdict.Message += state.Run.Output()
	verdict.Subjects = []string{fmt.Sprint(failed.Number)}
	return verdict.WithRemedy("It may have done part of its work. Apply a corrected spec, or have the same one run again with a retry.")
}

// MayRun is [Unfailed], and then [InOrder].
func MayRun(state Observation, retried, allowed int) core.Verdict {
	verdict := Unfailed(state, retried)
	if verdict.State != core.Met {
		return verdict
	}
	return InOrder(state, allowed)
}

// Unseen is the verdict on an open entry of whose run AWS shows nothing. It is Met if AWS does.
func Unseen(open LedgerEntry, run Run) core.Verdict {
	switch {
	case open.Claim.Task != nil:
		return unseenTask(open, run)
	case run.CommandID == "":
		return unknown(open, core.Pendingf(core.CommandUnconfirmed, "SSM lists no command with the comment %q", open.Claim.Marker))
	case run.Invocation == nil:
		return unknown(open, core.Pendingf(core.CommandUnconfirmed, "SSM command %s has no invocation on %s", run.CommandID, open.Claim.InstanceID))
	}
	return core.Metf("SSM has the command")
}

func unknown(open LedgerEntry, verdict core.Verdict) core.Verdict {
	verdict.Subjects = []string{fmt.Sprint(open.Number)}
	where := "on the instance"
	if open.Claim.Task != nil {
		where = "in the container's log"
	}
	return verdict.WithRemedy("Find out "+where+", or in the data. The proof `Applied` says that it ran to its end, and `NotRun` that it may be sent again. A retry only looks again.",
		core.ProofApplied, core.ProofNotRun)
}

// Unknown turns a verdict into the halt for an entry whose outcome cannot be known.
func Unknown(open LedgerEntry, why core.Verdict) core.Verdict {
	return unknown(open, core.Blockedf(core.OutcomeUnknown, "it cannot be known whether %s ran on %s: %s", RunName(open.Claim), open.Claim.Target(), why.Message))
}

// RunOutcome reads an open entry's outcome from a run that AWS shows. Without an outcome, the verdict says why.
func RunOutcome(open LedgerEntry, run Run) (*LedgerOutcome, core.Verdict) {
	if open.Claim.Task != nil {
		return taskOutcome(open, run)
	}
	invocation := *run.Invocation
	outcome := &LedgerOutcome{Result: RunFailed, CommandID: invocation.CommandID, Detail: "SSM command " + invocation.CommandID + " " + observed.HowItEnded(invocation)}
	details := strings.ReplaceAll(invocation.Details, " ", "")
	switch {
	case run.InstanceGone:
		return nil, Unknown(open, core.Verdict{Message: "the instance was terminated before SSM command " + invocation.CommandID + " had ended"})
	case !invocation.Ended():
		return nil, core.Pendingf(core.MigrationRunning, "%s has not ended on %s (SSM command %s)", RunName(open.Claim), open.Claim.InstanceID, invocation.CommandID).
			WithRemedy("It has not been stopped, and a retry goes on waiting for it.")
	case invocation.Succeeded():
		outcome.Result = RunSucceeded
	case open.Claim.Inline && invocation.ExitCode == ready.ExitInterrupted:
		return nil, Unknown(open, core.Verdict{Message: "the script had begun, and was cut short by a restart of the agent or the instance"})
	case invocation.Crashed, details == "Failed" && invocation.ExitCode <= 0:
		return nil, Unknown(open, core.Verdict{Message: "the agent lost hold of SSM command " + invocation.CommandID + ", which may still be running" + observed.Output(invocation)})
	// There the agent kills only the outermost process.
	case details == "ExecutionTimedOut" && open.Claim.Windows:
		return nil, Unknown(open, core.Verdict{Message: outcome.Detail + ", and may still be running"})
	// In any other ending, SSM has lost sight of a script that may have run, or may still be running.
	case !slices.Contains([]string{"Success", "Failed", "ExecutionTimedOut", "InvalidPlatform", "AccessDenied"}, cmp.Or(details, invocation.Status)):
		return nil, Unknown(open, core.Verdict{Message: outcome.Detail})
	}
	return outcome, core.Metf("%s", outcome.Detail)
}

// SnapshotVolumes returns the volumes that a spec wants snapshots of.
func SnapshotVolumes(spec config.Migration, instance ready.Instance) ([]string, core.Verdict) {
	volumes := slices.DeleteFunc(slices.Clone(spec.Snapshots), func(id string) bool { return id == config.AllVolumes })
	if len(volumes) < len(spec.Snapshots) {
		if len(instance.VolumeIDs) == 0 {
			return nil, core.Blockedf(core.SnapshotFailed, "%s has no EBS volume to snapshot", instance.ID).WithRemedy("Name the volumes in `snapshots`, or leave it out.")
		}
		volumes = append(volumes, instance.VolumeIDs...)
	}
	slices.Sort(volumes)
	return slices.Compact(volumes), core.Metf("")
}

// SnapshotsComplete judges EBS snapshots by those of them that EC2 lists.
func SnapshotsComplete(ids []string, listed []observed.EBSSnapshot) core.Verdict {
	verdicts := []core.Verdict{core.Metf("completed: %s", strings.Join(ids, ", "))}
	for _, id := range ids {
		verdict := core.Pendingf(core.SnapshotPending, "EC2 does not list %s yet", id)
		if i := slices.IndexFunc(listed, func(s observed.EBSSnapshot) bool { return s.ID == id }); i >= 0 {
			switch snapshot := listed[i]; snapshot.State {
			case "completed":
				continue
			case "error":
				verdict = core.Blockedf(core.SnapshotFailed, "the snapshot %s of %s has failed: %s", id, snapshot.VolumeID, cmp.Or(core.OneLine(snapshot.Message), "EC2 gives no reason"))
			default:
				verdict = core.Pendingf(core.SnapshotPending, "the snapshot %s of %s is %s", id, snapshot.VolumeID, snapshot.State)
			}
		}
		verdicts = append(verdicts, verdict.WithRemedy("The migration has not run. A retry waits on for a snapshot that is pending, and replaces those that failed.", core.ProofSnapshot))
	}
	return core.MostSevere(verdicts)
}

// Plan says what a spec would do, and reports whether it would run.
func Plan(plan *core.Plan, spec config.Migration, state Observation) (runs bool) {
	plan.Sees = append(plan.Sees, fmt.Sprintf("the ledger %s has %s", LedgerOf(spec).Path(), core.Count(state.Entries, "run")))
	verdict := MayRun(state, 0, 0)
	switch open := state.Open; {
	case state.Applied != nil:
		verdict = AsApplied(spec, *state.Applied)
		plan.Sees = append(plan.Sees, "version "+spec.Version+" has been applied")
	case open != nil && !state.Run.Seen():
		verdict = Unseen(*open, state.Run)
	case open != nil:
		if _, verdict = RunOutcome(*open, state.Run); verdict.State == core.Met {
			verdict = core.Pendingf(core.MigrationRunning, "the outcome of %s has yet to be recorded: %s", RunName(open.Claim), verdict.Message)
		}
	}
	if verdict.State != core.Met {
		plan.Halts = &verdict
	}
	if state.Applied != nil {
		return false
	}
	what, needs := cmp.Or(spec.Document, core.Count(len(spec.Commands), "command")), []core.Proof{core.ProofReady, core.ProofClaimed}
	if task := spec.Task; task != nil {
		what, needs = "the container "+task.Container+" in a task on "+task.Cluster, []core.Proof{core.ProofClaimed}
	}
	if spec.DryRun != nil {
		plan.Changes = append(plan.Changes, core.Change{Action: "send the dry run", Proofs: needs})
	}
	if len(spec.Snapshots) > 0 {
		plan.Changes, needs = append(plan.Changes, core.Change{Action: "snapshot the volumes: " + core.Some(spec.Snapshots)}), append(slices.Clone(needs), core.ProofSnapshot)
	}
	plan.Changes = append(plan.Changes, core.Change{Action: "run " + what + ", once", Destroys: true, Proofs: needs})
	return true
}
