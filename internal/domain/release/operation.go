package release

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// State is how an operation stands with the spec that a release has given it.
type State string

// The states. The last three are final.
const (
	Running   State = "Running"
	Halted    State = "Halted"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	// Interrupted is the end of one that says nothing about the release: it was refused, aborted, superseded or lost.
	Interrupted State = "Interrupted"
)

// Operation is one that a release has started, or is about to.
type Operation struct {
	core.Ref
	Kind string `json:"kind"`
	Step string `json:"step"`
	// Key is what [Record.Done] gets when it succeeds.
	Key string `json:"key,omitempty"`
	// Deploy is set for a Deploy. Its revisions are filled in as the operation shows them.
	Deploy *Deploy `json:"deploy,omitempty"`
	// Undoes is set if it takes that deploy back.
	Undoes bool `json:"undoes,omitempty"`
	// Aborting is set once the release has decided to abort it.
	Aborting bool `json:"aborting,omitempty"`
	// Unanswered is the request id of a control that it has yet to read. Its halt is out of date until then.
	Unanswered string `json:"unanswered,omitempty"`

	State   State         `json:"state"`
	Reason  core.Reason   `json:"reason,omitempty"`
	Message string        `json:"message,omitempty"`
	Halt    *core.HaltRef `json:"halt,omitempty"`
	// Refusal is why it did not take the last control.
	Refusal string `json:"refusal,omitempty"`
}

// longestMessage keeps the operations of a large step within one payload.
const longestMessage = 1500

// Ended reports whether its state is final.
func (o Operation) Ended() bool { return o.State != Running && o.State != Halted }

// Observed returns the operation as a status of its run shows it.
func (o Operation) Observed(status core.Status) Operation {
	o.State, o.Reason, o.Halt = Running, status.Reason, nil
	o.Message = core.Clip(status.Message, longestMessage)
	if status.Reason == core.WorkflowStuck {
		o.State, o.Halt = Halted, &core.HaltRef{Remedy: status.Next}
		return o
	}
	if receipt, answered := status.Receipt(o.RequestID); answered && !o.Accepted {
		if !receipt.Accepted {
			return o.interrupted(core.ForwardRefused, "it refused the spec: "+receipt.Message)
		}
		o.Accept(receipt)
	}

	switch {
	case !o.Accepted && status.Phase.Closed():
		return o.interrupted(status.Reason, "it ended before it read the spec: "+o.Message)
	case !o.Accepted && o.RunID == "" && status.Phase.Settled():
		return o.Lost()
	case !o.Accepted:
		return o
	case o.SupersededBy(status):
		return o.interrupted(core.Superseded, "somebody has applied another spec to it")
	}
	return o.observedOwn(status)
}

// observedOwn takes in a status that is about the release's own spec.
func (o Operation) observedOwn(status core.Status) Operation {
	if o.Deploy != nil && !o.Undoes && status.Revisions != nil {
		deploy := *o.Deploy
		deploy.Revisions = *status.Revisions
		o.Deploy = &deploy
	}
	if receipt, answered := status.Receipt(o.Unanswered); answered {
		o.Unanswered, o.Refusal = "", receipt.Message
	}

	switch {
	case !o.HasOutcome(status):
	case status.Phase == core.Succeeded:
		o.State = Succeeded
	case status.Phase == core.Aborted, status.Reason == core.Superseded, status.Reason == core.WorkflowEnded:
		o.State = Interrupted
	case status.Phase == core.Failed:
		o.State = Failed
	case status.Phase == core.Halted && o.Unanswered == "":
		o.State, o.Halt = Halted, status.Halt
	}
	return o
}

// Lost returns the operation as one that Temporal does not have.
func (o Operation) Lost() Operation {
	return o.interrupted(core.WorkflowEnded, "Temporal has no workflow with the release's spec")
}

func (o Operation) interrupted(reason core.Reason, message string) Operation {
	o.State, o.Reason, o.Message, o.Halt = Interrupted, reason, message, nil
	return o
}

func (o Operation) String() string {
	if o.Reason == "" {
		return fmt.Sprintf("%s: %s", o.ID, o.Message)
	}
	return fmt.Sprintf("%s (%s): %s", o.ID, o.Reason, o.Message)
}

// halt is the release's own halt for an operation that is halted.
func (o Operation) halt() core.Verdict {
	verdict := core.Blockedf(o.Reason, "in the step %s, %s is halted: %s", o.Step, o.ID, o.Message)
	if o.Refusal != "" {
		verdict.Message += "; it refused the last command: " + o.Refusal
	}
	verdict.Subjects = []string{o.ID, o.Halt.ID}
	return verdict.WithRemedy(o.Halt.Remedy, o.Halt.Proofs...)
}

// IsSubject reports whether a halt of the release, with these subjects, is the operation's present one.
// A stuck workflow's is not, since it can read no answer.
func (o Operation) IsSubject(subjects []string) bool {
	return o.State == Halted && o.Halt.ID != "" && slices.Equal(o.halt().Subjects, subjects)
}

// HaltedLike reports whether two operations of one kind are halted for one reason.
func (o Operation) HaltedLike(other Operation) bool {
	return o.State == Halted && o.Kind == other.Kind && o.Reason == other.Reason
}

// mayStillAct is true of a halt that is no safe point, since nobody knows what is going on behind it.
func (o Operation) mayStillAct() bool {
	return o.Reason == core.WorkflowStuck || o.Kind == config.KindMigration && o.Reason != core.MigrationFailed && o.Reason != core.OutOfOrder
}

// Send returns a control for the operation, which counts as running until it has read that.
func (o *Operation) Send(signal string, payload core.Control) Control {
	o.Unanswered, o.State = payload.RequestID, Running
	return Control{To: o.Ref, Signal: signal, Payload: payload}
}

// Operations run side by side.
type Operations []Operation

// Fingerprint implements core.Fingerprinted.
func (list Operations) Fingerprint() core.Fingerprint {
	return core.Fingerprint{Facts: core.Digest(list.facts()), Detail: core.Digest(list)}
}

// facts leaves out the progress of those that are running.
func (list Operations) facts() Operations {
	facts := slices.Clone(list)
	for i := range facts {
		if facts[i].State == Running {
			facts[i].Reason, facts[i].Message = "", ""
		}
	}
	return facts
}

// Verdict is Met for an empty list, and otherwise has the first halt or what is being waited for.
func (list Operations) Verdict(waiting core.Reason, occasion string) core.Verdict {
	for _, operation := range list {
		if operation.State == Halted {
			return operation.halt()
		}
	}
	switch len(list) {
	case 0:
		return core.Metf("no operation is in progress")
	case 1:
		return core.Pendingf(waiting, "%s: %s", occasion, list[0])
	}
	return core.Pendingf(waiting, "%s: waiting for %s", occasion, core.Some(list.IDs()))
}

// IDs returns their ids, in order.
func (list Operations) IDs() (ids []string) {
	for _, operation := range list {
		ids = append(ids, operation.ID)
	}
	return ids
}
