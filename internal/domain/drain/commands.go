package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// commandHistory is the least time for which SSM lists a command.
const commandHistory = 7 * 24 * time.Hour

// CommandsCannotRun returns the result for an instance that is past running commands. It reports false for any other.
func CommandsCannotRun(in Instance, now time.Time) (Result, bool) {
	forced := in.Causes.Forced(now)
	switch {
	case in.State.Name != "stopped" && !in.State.Gone():
		return Result{}, false
	case !forced && !in.State.Gone() && in.Causes.Terminate():
		// Its disks may still hold what the commands are there to save.
		verdict := core.Blockedf(core.InstanceNotRunning, "%s is stopped, so drain.commands cannot run on it", in.ID)
		return Result{Verdict: verdict.WithRemedy("Start the instance.", core.ProofDrained)}, true
	}
	result := proven(core.ProofDrained, "%s is %s", in.ID, in.State.Name)
	if forced {
		result.Lost = in.newLosses([]string{"drain.commands did not finish"})
	}
	return result, true
}

// Drained proves that an instance's commands succeeded. The invocation is nil if SSM does not know it.
func Drained(in Instance, commands []string, invocation *observed.Invocation, now time.Time) Result {
	resend := func(format string) Result {
		return restart(core.Stalef(format, in.ID), Restart{Source: Commands, Resend: true})
	}
	if invocation != nil && invocation.Succeeded() {
		if in.Causes.Has(CauseRequest) && in.Command.Script != core.Digest(commands) {
			return resend("the commands that ran on %s are not the ones asked for now")
		}
		return proven(core.ProofDrained, "SSM command %s exited 0", in.Command.ID)
	}
	if result, settled := CommandsCannotRun(in, now); settled {
		return result
	}

	var verdict core.Verdict
	switch {
	case in.Command.ID == "":
		return restart(core.Stalef("no command has run on %s", in.ID), Restart{Source: Commands})
	case invocation == nil || !invocation.Ended():
		verdict = commandRunning(in, in.Command.ID)
	case invocation.Status == "Cancelled" && !invocation.Started():
		return resend("drain.commands were cancelled before they reached %s")
	default:
		verdict = core.Blockedf(core.CommandFailed, "drain.commands %s on %s (SSM command %s)%s",
			observed.HowItEnded(*invocation), in.ID, in.Command.ID, observed.Output(*invocation))
	}
	const remedy = "Look at the instance, or apply a spec with other `drain.commands`."
	return Result{Verdict: verdict.WithRemedy(remedy, core.ProofDrained), WorkLeft: true}
}

func commandRunning(in Instance, commandID string) core.Verdict {
	return core.Pendingf(core.CommandRunning, "drain.commands have not finished on %s (SSM command %s)", in.ID, commandID)
}

// AllCopiesListed judges the commands that SSM lists with a drain's marker, after a call to send one got no
// answer. That call may have landed a window late, and take another to show. The clock is that of before the listing.
func AllCopiesListed(in Instance, commandIDs []string, clock core.Clock) Result {
	landed := in.Sources[Commands].Unanswered.Add(clock.Lag)
	if !clock.Shows(landed) {
		return confirming(landed, clock, "looking for another run of drain.commands on %s, since a call to send them got no answer", in.ID)
	}
	if in.Command.ID != "" && !slices.Contains(commandIDs, in.Command.ID) {
		verdict := core.Pendingf(core.CommandRunning, "SSM does not list the command %s of %s, and so may hide a second run", in.Command.ID, in.ID)
		return Result{Verdict: verdict.WithRemedy("Look at the instance.", core.ProofDrained)}
	}
	return Passed()
}

// CommandsOver judges, for a drain that was taken back, whether any of its commands can still do something.
// Invocations has one for each command, which is nil if SSM does not know it yet.
func CommandsOver(in Instance, invocations map[string]*observed.Invocation, now time.Time) Result {
	ran := false
	for commandID, invocation := range invocations {
		// SSM forgets a command in time, and a stopped instance runs nothing.
		forgotten := invocation == nil && now.Sub(in.Command.SentAt) > commandHistory && !in.Command.SentAt.IsZero()
		if !forgotten && !in.State.Down() && (invocation == nil || !invocation.Ended()) {
			return Result{Verdict: commandRunning(in, commandID)}
		}
		ran = ran || invocation == nil || invocation.Started()
	}
	// An instance that has been started since has had a fresh boot.
	if !ran || in.State.Launched.After(in.Command.SentAt) && !in.Command.SentAt.IsZero() {
		return Passed()
	}
	result := Passed(commandsRan())
	result.Served.CommandsRan = true
	return result
}

func commandsRan() core.Evidence {
	return core.Evidence{Proof: core.ProofDrained, Detail: "drain.commands ran on it, and nothing undoes them"}
}
