package observed

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
)

// HowItEnded reads on from the name of a command.
func HowItEnded(invocation Invocation) string {
	how := "ended as " + cmp.Or(invocation.Details, invocation.Status)
	if invocation.ExitCode > 0 && (invocation.Status == "Failed" || invocation.Status == "Success") {
		how = fmt.Sprintf("exited %d", invocation.ExitCode)
	}
	if invocation.Idle {
		how = "skipped every step"
	}
	if invocation.Steps > 1 && invocation.StepFailed {
		how += " in the step " + core.OneLine(invocation.Step)
	}
	return how
}

// Output is the end of what an invocation wrote, to follow a message.
func Output(invocation Invocation) string {
	return strings.TrimSuffix(": "+strings.TrimSpace(Tail(invocation.Stdout)+" "+Tail(invocation.Stderr)), ": ")
}

// Abridged keeps only as much of an invocation's output as a message would show.
func Abridged(invocation Invocation, secrets []string) Invocation {
	invocation.Stdout = abridge(invocation.Stdout, secrets)
	invocation.Stderr = abridge(invocation.Stderr, secrets)
	return invocation
}

// cutMark is what may follow where SSM cut output short: the remains of a character, and a note from the agent.
var cutMark = regexp.MustCompile(`\x{FFFD}*(\n---Output truncated---|\n---Error truncated----|--output truncated--)?$`)

func abridge(output string, secrets []string) string {
	mark := cutMark.FindString(output)
	written := strings.TrimSuffix(output, mark)
	return Tail(core.RedactHead(written, secrets) + mark)
}

// Tail returns the end of a command's output, where the cause usually is.
func Tail(output string) string {
	const most = 300
	line := core.OneLine(output)
	if len(line) <= most {
		return line
	}
	return "…" + strings.ToValidUTF8(line[len(line)-most+len("…"):], "")
}

// Invocation is an SSM command's run on one instance.
type Invocation struct {
	CommandID string `json:"commandId"`
	Status    string `json:"status"`
	Details   string `json:"details,omitempty"`
	// Step, one of Steps, is the one that the exit code and the output are of.
	Step  string `json:"step,omitempty"`
	Steps int    `json:"steps,omitempty"`
	// Idle is set if every step was skipped, and Crashed if the agent lost the process that ran them.
	Idle       bool   `json:"idle,omitempty"`
	Crashed    bool   `json:"crashed,omitempty"`
	StepFailed bool   `json:"stepFailed,omitempty"`
	ExitCode   int    `json:"exitCode,omitempty"`
	Stdout     string `json:"stdout,omitempty"`
	Stderr     string `json:"stderr,omitempty"`
}

// Ended reports whether SSM will say no more about it.
func (i Invocation) Ended() bool {
	return slices.Contains([]string{"Success", "Failed", "TimedOut", "Cancelled"}, i.Status)
}

// Undelivered reports whether SSM has yet to hand it to the agent.
func (i Invocation) Undelivered() bool {
	return i.Status == "Pending" || i.Status == "Delayed" || !i.Ended() && i.Details == "Delayed"
}

// Started reports whether one that has ended may have run. A delivery that timed out may have, unheard.
func (i Invocation) Started() bool { return i.Status != "Cancelled" || i.ExitCode != -1 }

// Succeeded reports whether it, and each of its steps, did.
func (i Invocation) Succeeded() bool {
	return i.Status == "Success" && i.ExitCode == 0 && !i.StepFailed && !i.Idle
}
