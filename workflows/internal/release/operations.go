package release

import (
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// retry is a person's answer to a halt of the release.
type retry struct {
	// Subjects are those of the halt.
	Subjects []string                `json:"subjects,omitempty"`
	Waiver   *core.Waiver            `json:"waiver,omitempty"`
	Allow    []config.EscalationStep `json:"allow,omitempty"`
}

// passOnRetry gives the answer to the operation whose halt was on show. A retry of a deploy
// also goes to the others with the same reason, since one cause often halts them all.
func (r *runbook) passOnRetry(o *op.Op) {
	answer := r.Retry
	r.Retry = retry{}
	i := slices.IndexFunc(r.Record.Active, func(o release.Operation) bool { return o.IsSubject(answer.Subjects) })
	if i < 0 {
		return
	}
	shown := r.Record.Active[i]
	for j, operation := range r.Record.Active {
		alike := answer.Waiver == nil && operation.Kind == config.KindDeploy && operation.HaltedLike(shown)
		if j != i && !alike {
			continue
		}
		signal := core.SignalRetry
		control := core.Control{RequestID: op.Token(o.Context()), HaltID: operation.Halt.ID, Allow: answer.Allow, By: r.spec.ID()}
		if waiver := answer.Waiver; waiver != nil {
			signal = core.SignalOverride
			control.Proof, control.Reason, control.By = waiver.Proof, waiver.Reason, waiver.By
		}
		r.Controls = append(r.Controls, r.Record.Active[j].Send(signal, control))
	}
}

// abortEach aborts those of some operations that a rule picks, and reports whether there were any.
func (r *runbook) abortEach(o *op.Op, among release.Operations, picks func(release.Operation) bool) (aborted bool) {
	for _, candidate := range among {
		// One that has not accepted the release's spec may be somebody else's.
		if candidate.Aborting || !candidate.Accepted || !picks(candidate) {
			continue
		}
		operation := r.Record.Operation(candidate.ID)
		operation.Aborting, aborted = true, true
		control := core.Control{RequestID: op.Token(o.Context()), By: r.spec.ID()}
		r.Controls = append(r.Controls, operation.Send(core.SignalAbort, control))
	}
	return aborted
}

// follow observes the operations in progress, and puts those that have ended on record.
func (r *runbook) follow(o *op.Op) error {
	if len(r.Record.Active) == 0 {
		return nil
	}
	seen, err := op.Watch(o, "follow the operations", release.ObserveOperations, r.Record.Active)
	if err != nil {
		return err
	}
	for _, operation := range r.Record.Observe(seen) {
		event := core.EventNoticed
		if operation.State == release.Succeeded {
			event = core.EventDone
		}
		o.Note(event, "step "+operation.Step+": "+operation.String())
	}
	// The next reconcile begins with another try, and shows what goes wrong.
	if r.commit(o) != nil {
		return op.ErrAgain
	}
	return nil
}

// WatchesWhileHalted implements op.HaltWatcher.
func (r *runbook) WatchesWhileHalted() bool {
	return r.Record != nil && slices.ContainsFunc(r.Record.Active, func(o release.Operation) bool { return o.State == release.Halted })
}

// WhileHalted implements op.HaltWatcher. A person may answer an operation's halt directly, and
// the operation beside it may fail meanwhile. Either has the release decide again.
func (r *runbook) WhileHalted(o *op.Op) error {
	before := r.Record.Active.Verdict("", "")
	_, hadFailed := r.Record.Failure()
	err := r.follow(o)
	r.showResources(o)

	after := r.Record.Active.Verdict("", "")
	_, hasFailed := r.Record.Failure()
	if hasFailed != hadFailed || !slices.Equal(before.Subjects, after.Subjects) {
		o.EndHalt()
	}
	return err
}
