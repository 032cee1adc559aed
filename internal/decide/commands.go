package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// NeedsNoCommands returns the result, if there is one, for an instance that
// counts as drained without a command's success, or is past running one.
func NeedsNoCommands(s model.Subject, commands []string, life model.Life, now time.Time) (model.StageResult, bool) {
	if waiver, waived := s.Waiver(model.ProofDrained); waived {
		return met(waiver.Evidence()), true
	}
	switch {
	case len(commands) == 0:
		return proof(model.ProofDrained, "there are no drain.commands"), true
	case life.State != "stopped" && !life.Gone():
		return model.StageResult{}, false
	}
	result := proof(model.ProofDrained, s.InstanceID+" is "+life.State)
	if s.Causes.Forced(now) {
		result.Unsaved = unlisted(s, []string{"drain.commands did not finish"})
	}
	return result, true
}

// Drained proves that an instance's commands succeeded. The invocation is nil
// if SSM does not know it.
func Drained(s model.Subject, commands []string, life model.Life, invocation *model.Invocation, now time.Time) model.StageResult {
	verdict := commandVerdict(s, invocation)
	if s.CommandID != "" && verdict.State == model.Met {
		if s.Causes.Has(model.CauseRequest) && s.Script != model.Digest(commands) {
			result := setback(model.Mootf("the commands that ran on %s are not the ones asked for now", s.InstanceID), model.StageSend, model.StageCommands)
			result.Resend = true
			return result
		}
		return proof(model.ProofDrained, "SSM command "+s.CommandID+" exited 0")
	}
	if result, needless := NeedsNoCommands(s, commands, life, now); needless {
		return result
	}
	if s.CommandID == "" {
		return setback(model.Mootf("no command has run on %s", s.InstanceID), model.StageSend, model.StageCommands)
	}
	return model.StageResult{Verdict: verdict.WithRemedy("Look at the instance, or apply a spec with other `drain.commands`.", model.ProofDrained)}
}

// AllCopiesListed judges the commands that SSM lists with a drain's marker, after a call to send one got no
// answer. That call may have landed a window late, and take another to show. The clock is that of before the listing.
func AllCopiesListed(s model.Subject, commandIDs []string, clock Clock) model.StageResult {
	if landed := s.SendUnanswered.Add(clock.Lag); !clock.shows(landed) {
		return confirming(landed, clock, "drain.commands have run on %s; looking for a second run, since a call to send them got no answer", s.InstanceID)
	}
	if !slices.Contains(commandIDs, s.CommandID) {
		return model.StageResult{Verdict: model.Pendingf(model.CommandRunning, "SSM does not list the command %s of %s, and so may hide a second run", s.CommandID, s.InstanceID).
			WithRemedy("Look at the instance.", model.ProofDrained)}
	}
	return met()
}

func commandVerdict(drain model.Subject, invocation *model.Invocation) model.Verdict {
	switch {
	case invocation == nil || !invocation.Ended():
		return model.Pendingf(model.CommandRunning, "drain.commands have not finished on %s (SSM command %s)", drain.InstanceID, drain.CommandID)
	case invocation.Succeeded():
		return model.Metf("")
	}
	return model.Blockedf(model.CommandFailed, "drain.commands %s on %s (SSM command %s)%s", howItEnded(*invocation), drain.InstanceID, drain.CommandID, output(*invocation))
}

// howItEnded reads on from the name of a command.
func howItEnded(invocation model.Invocation) string {
	how := "ended as " + cmp.Or(invocation.Details, invocation.Status)
	if invocation.ExitCode > 0 && (invocation.Status == "Failed" || invocation.Status == "Success") {
		how = fmt.Sprintf("exited %d", invocation.ExitCode)
	}
	if invocation.Idle {
		how = "skipped every step"
	}
	if invocation.Steps > 1 && invocation.StepFailed {
		how += " in the step " + model.OneLine(invocation.Step)
	}
	return how
}

// output is the end of what an invocation wrote, to follow a message.
func output(invocation model.Invocation) string {
	return strings.TrimSuffix(": "+strings.TrimSpace(tail(invocation.Stdout)+" "+tail(invocation.Stderr)), ": ")
}

// Abridged keeps only as much of an invocation's output as a message would show.
func Abridged(invocation model.Invocation, secrets []string) model.Invocation {
	invocation.Stdout, invocation.Stderr = tail(model.Redact(invocation.Stdout, secrets)), tail(model.Redact(invocation.Stderr, secrets))
	return invocation
}

// tail returns the end of a command's output, where the cause usually is.
func tail(output string) string {
	const most = 300
	line := model.OneLine(output)
	if len(line) <= most {
		return line
	}
	return "…" + strings.ToValidUTF8(line[len(line)-most+len("…"):], "")
}
