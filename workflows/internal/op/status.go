package op

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

const keptSteps = 10

// Settle says that the runbook has reached its goal: Steady, or an end.
func (o *Op) Settle(phase core.Phase, reason core.Reason, message string, evidence ...core.Evidence) {
	next := ""
	if phase == core.Steady {
		next = "Keeps watching, and acts on any change."
	}
	o.forgetTrouble()
	if o.show(phase, "", reason, message, next) {
		o.journal(core.Event{Type: core.EventSettled, Phase: phase, Reason: reason, Message: message, Evidence: evidence})
	}
	o.state.Requester.ApprovedBy = "" // It was for the work that has now ended.
}

// Refuse ends an operation whose spec cannot work. A closed one has no next step to show, so the remedy joins the message.
func (o *Op) Refuse(verdict core.Verdict) {
	o.Settle(core.Failed, verdict.Reason, strings.TrimSpace(verdict.Message+". "+verdict.Remedy))
}

// RefuseIfFutile is Refuse for a verb's error that shows that a one-shot spec cannot work, as long as nothing has begun.
func (o *Op) RefuseIfFutile(err error) (refused bool) {
	verdict, halts := Halts(err)
	if refused = halts && verdict.Reason.Refusal() && !o.longRunning && !o.state.Begun; refused {
		o.Refuse(verdict)
	}
	return refused
}

// ShowResources says which resources the operation has to tell about.
func (o *Op) ShowResources(resources []core.Resource) {
	o.state.Status.Resources = append([]core.Resource{}, resources...)
}

// ShowSize is for a Fleet.
func (o *Op) ShowSize(size core.FleetSize) { o.state.Status.Size = size }

// ShowProgress is for an operation that works through many instances. It may be nil.
func (o *Op) ShowProgress(progress *core.Progress) { o.state.Status.Progress = progress }

// ShowRevisions is for a Deploy. It may be nil.
func (o *Op) ShowRevisions(revisions *core.Revisions) { o.state.Status.Revisions = revisions }

func (o *Op) showRunning(step, message string) { o.show(core.Running, step, "", message, "") }

func (o *Op) showWaiting(stopped *stall) {
	next := cmp.Or(stopped.verdict.Awaits, "Goes on by itself.")
	if !stopped.deadline.IsZero() {
		next = "Goes on by itself, or halts at " + stopped.deadline.Format(time.RFC3339) + "."
	}
	verdict := stopped.verdict
	if o.show(core.Waiting, stopped.step, verdict.Reason, verdict.Message, next) {
		o.journal(core.Event{Type: core.EventWaiting, Reason: verdict.Reason, Message: verdict.Message})
	}
}

func (o *Op) showHalt(stopped *stall) {
	verdict, halt := stopped.verdict, o.state.Halt
	if o.state.AbortedBy != "" {
		verdict.Waivable = nil // An abort takes no override.
	}
	// An override names a halt, so anything that changes what it would waive makes a new one.
	if halt == nil || halt.Step != stopped.step || halt.Verdict.Reason != verdict.Reason || !slices.Equal(halt.Verdict.Subjects, verdict.Subjects) {
		o.state.Halts++
		halt = &Halt{ID: fmt.Sprint("halt-", o.state.Halts), Step: stopped.step, Since: o.Now()}
	}
	// A halt that comes straight back after another try is as old as it was.
	if o.state.Status.Phase == core.Waiting {
		halt.Since = o.Now()
	}
	halt.Verdict, o.state.Halt = verdict, halt
	if o.show(core.Halted, stopped.step, verdict.Reason, verdict.Message, o.waysOut(verdict)) {
		o.journal(core.Event{Type: core.EventHalted, Reason: verdict.Reason, Message: verdict.Message})
	}
	o.state.Status.Since = halt.Since
	o.state.Status.Halt = &core.HaltRef{ID: halt.ID, Proofs: append([]core.Proof{}, verdict.Waivable...), Remedy: verdict.Remedy}
}

// waysOut has one line of Markdown for each remedy for a halt.
func (o *Op) waysOut(verdict core.Verdict) string {
	id := o.state.Status.ID
	ways := []string{verdict.Remedy, "Nothing happens until you type `interlock retry " + id + "`."}
	if o.longRunning {
		ways[1] = "It keeps looking, and goes on if the cause clears. To try again now: `interlock retry " + id + "`."
	}
	for _, proof := range verdict.Waivable {
		ways = append(ways, fmt.Sprintf("To go on without the proof: `interlock override %s --proof %s --reason WHY`.", id, proof))
	}
	if o.state.AbortedBy == "" {
		ways = append(ways, "To stop, and "+o.abortDoes()+": `interlock abort "+id+"`.")
	}
	return strings.TrimSpace(strings.Join(ways, "\n"))
}

// show sets the status, and reports whether that is new.
func (o *Op) show(phase core.Phase, step string, reason core.Reason, message, next string) bool {
	status := &o.state.Status
	moved := phase != status.Phase || reason != status.Reason
	news := moved || message != status.Message
	if moved {
		status.Since = o.Now()
	}
	status.Phase, status.Step, status.Reason, status.Message, status.Next, status.Halt = phase, step, reason, message, next, nil
	if phase != core.Running {
		status.ObservedGeneration = status.Generation
	}
	if step != "" {
		if last := len(status.Steps) - 1; last >= 0 && status.Steps[last].Name == step {
			status.Steps[last].Phase = phase
		} else {
			status.Steps = core.LastOf(append(status.Steps, core.Step{Name: step, Phase: phase, Since: o.Now()}), keptSteps)
		}
	}
	return news
}

func (o *Op) finish(step string) {
	for i, shown := range o.state.Status.Steps {
		if shown.Name == step {
			o.state.Status.Steps[i].Phase = core.Succeeded
		}
	}
}

// publish copies the status to where Temporal's own tools look. It is called
// only before the workflow blocks, so that a passing status costs no history.
func (o *Op) publish() {
	o.flushAudit()
	if o.state.Status.Phase.Settled() {
		o.state.Status.SettledSeq = o.state.Status.Seq
	}
	status, before := o.state.Status, o.published
	workflow.SetCurrentDetails(o.ctx, o.details())
	if status.Summary == before {
		return
	}
	o.published = status.Summary
	if err := workflow.UpsertMemo(o.ctx, map[string]any{core.MemoSummary: status.Summary}); err != nil {
		workflow.GetLogger(o.ctx).Error("Cannot publish the status", "error", err)
	}
	if !o.env.SearchAttributes || status.Phase == before.Phase && status.Reason == before.Reason {
		return
	}
	if err := workflow.UpsertTypedSearchAttributes(o.ctx,
		temporal.NewSearchAttributeKeyKeyword(core.AttributeKind).ValueSet(status.Kind),
		temporal.NewSearchAttributeKeyKeyword(core.AttributePhase).ValueSet(string(status.Phase)),
		temporal.NewSearchAttributeKeyKeyword(core.AttributeReason).ValueSet(string(status.Reason)),
	); err != nil {
		workflow.GetLogger(o.ctx).Error("Cannot publish the search attributes", "error", err)
	}
}
