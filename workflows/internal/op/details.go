package op

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

const shownEvents, longestShown = 10, 400

// Asking is a runbook whose waits a person may have to answer.
type Asking interface {
	// Ways returns the controls of its own that apply just now.
	Ways(status core.Status) []core.Way
}

// details is the operation as the Web UI shows it.
func (o *Op) details() string {
	var b strings.Builder
	if o.state.Forwarded {
		b.WriteString(o.forwardingNotice())
	}
	// A signal looks accepted in the Web UI whatever comes of it.
	if refused := o.lastRefusal; refused.Message != "" {
		fmt.Fprintf(&b, "> **At %s, %s**\n\n", refused.At.Format(time.RFC3339), core.Escape(core.Clip(refused.Message, longestShown)))
	}
	b.WriteString(o.state.Status.Markdown())

	if ways := o.ways(); len(ways) > 0 {
		b.WriteString("\n### From this page\n\nUse **Send an Update**, which shows a refusal at once. Put your name in place of `NAME`.\n\n")
		for _, way := range ways {
			b.WriteString("- To " + way.Purpose + ", " + way.Markdown() + "\n")
		}
	}
	if o.Afterwards != "" && o.state.Status.Phase == core.Succeeded {
		b.WriteString("\n### From the Web UI\n\n" + o.Afterwards + "\n")
	}
	if len(o.events) > 0 {
		b.WriteString("\n### Recent events\n\n")
	}
	for _, event := range slices.Backward(core.LastOf(o.events, shownEvents)) {
		kind := cmp.Or(string(event.Reason), string(event.Type))
		fmt.Fprintf(&b, "- %s **%s** %s\n", event.At.Format(time.RFC3339), kind, core.Escape(core.Clip(event.Message, longestShown)))
	}
	return b.String()
}

// ways returns the controls that apply just now.
func (o *Op) ways() (ways []core.Way) {
	status := o.state.Status
	if status.Phase.Closed() {
		return nil
	}
	if halt := status.Halt; halt != nil {
		ways = append(ways, core.Way{Purpose: "try again", Signal: core.SignalRetry, Payload: core.Control{HaltID: halt.ID}})
		for _, proof := range halt.Proofs {
			override := core.Control{HaltID: halt.ID, Proof: proof, Reason: core.ReasonPlaceholder}
			ways = append(ways, core.Way{Purpose: "go on without the proof " + string(proof), Signal: core.SignalOverride, Payload: override})
		}
	}
	if o.asking != nil {
		ways = append(ways, o.asking.Ways(status)...)
	}
	if status.Reason == core.Paused {
		ways = append(ways, core.Way{Purpose: "end a pause of this operation alone", Signal: core.SignalResume})
	} else {
		ways = append(ways, core.Way{Purpose: "pause it", Signal: core.SignalPause, Payload: core.Control{Reason: core.ReasonPlaceholder}})
	}
	if o.state.AbortedBy == "" {
		ways = append(ways, core.Way{Purpose: "stop, and " + o.abortDoes(), Signal: core.SignalAbort})
	}
	return ways
}

func (o *Op) abortDoes() string { return cmp.Or(o.AbortDoes, "leave everything as it is") }

// ApprovalWays is [Asking.Ways] for a runbook that takes approvals. The version may be empty.
func ApprovalWays(status core.Status, version string) []core.Way {
	if status.Reason != core.AwaitingApproval {
		return nil
	}
	return []core.Way{
		{Purpose: "approve", Signal: core.SignalApprove, Payload: core.Control{Version: version}},
		{Purpose: "reject", Signal: core.SignalReject, Payload: core.Control{Version: version, Reason: core.ReasonPlaceholder}},
	}
}
