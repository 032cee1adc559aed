package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

const (
	// keptReceipts is how far back a repeated request is recognised.
	keptReceipts = 50
	// A signal can be megabytes long, and all that is kept of signals has to fit one payload, or the workflow
	// could never continue as new. These bound a name or an id, and a sentence.
	longestName, longestText = 256, 2000
	// Each spec that is read goes on the record, and Temporal takes at most 4 MiB from one workflow task.
	specBytesAtOnce = 512 << 10
)

// unchangedSpec is the event of an apply that asks for nothing new.
const unchangedSpec = "apply, with the spec unchanged"

// ErrUnknownControl is a runbook's answer to a signal that it does not take.
var ErrUnknownControl = errors.New("this kind of operation has no such control")

func (e *engine[S]) readInbox() {
	recorded := 0
	for {
		m, ok := e.inbox.Take()
		if !ok {
			return
		}
		e.answer(m)
		if m.Signal == core.SignalApply {
			recorded += len(m.Payload)
		}
		if recorded > specBytesAtOnce && e.inbox.Waiting() {
			e.endTask()
			recorded = 0
		}
	}
}

// endTask has what follows done in a new workflow task.
func (o *Op) endTask() {
	if workflow.GetVersion(o.ctx, "large-specs-in-turn", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return
	}
	pause := workflow.NewTimerWithOptions(o.ctx, time.Millisecond, workflow.TimerOptions{Summary: "between large specs"})
	_ = pause.Get(o.ctx, nil) // o.ctx is never cancelled.
}

// answer carries out or refuses a control, on the record.
func (e *engine[S]) answer(m Message) {
	if m.Signal == core.SignalObserve {
		e.seen = core.Fingerprint{}
		return
	}
	var request struct {
		ID string `json:"requestId"`
	}
	_ = json.Unmarshal(m.Payload, &request) // What is wrong with the payload is found by obey.
	if len(request.ID) > longestName {
		request.ID = core.Digest(request.ID)
	}
	status := &e.state.Status
	if receipt, repeated := status.Receipt(request.ID); repeated {
		m.Answer("this request was accepted before", errorOf(receipt.Message))
		return
	}

	receipt := core.Receipt{ID: request.ID, Seq: e.state.Status.Seq}
	said, err := e.obey(m)
	m.Answer(said, err)
	receipt.Accepted, receipt.Generation = err == nil, status.Generation
	if err == nil {
		e.noteAccepted(m, said)
	} else {
		receipt.Message = core.Clip(err.Error(), longestText)
		e.lastRefusal = core.Event{At: e.Now(), Type: core.EventControl, Message: core.Clip(m.Signal, longestName) + " refused: " + receipt.Message}
		e.log(e.lastRefusal)
	}
	if request.ID != "" {
		status.Requests = core.LastOf(append(status.Requests, receipt), keptReceipts)
	}
}

// noteAccepted puts a control on the record, and remembers who has asked for what follows from it.
func (e *engine[S]) noteAccepted(m Message, said string) {
	e.lastRefusal = core.Event{}
	sender := requesterIn(m.Payload)
	if m.Signal != core.SignalApply {
		control, _ := ReadControl(m.Payload) // It has been accepted.
		sender = core.Requester{By: cmp.Or(core.OneLine(control.By), "a signal")}
	}
	switch m.Signal {
	case core.SignalApprove:
		e.state.Requester.ApprovedBy = sender.By
	case core.SignalApply, core.SignalScale, core.SignalAdopt, core.SignalDestroy, core.SignalAbort:
		if said != unchangedSpec {
			e.state.Request, e.state.Requester = core.Clip(said, longestName), sender
		}
	}

	entry := e.log(core.Event{Type: core.EventControl, Message: said})
	entry.Why, entry.Requester = "", sender
	// The Pause workflow has its own entries.
	if said != unchangedSpec && m.Signal != core.SignalPause && m.Signal != core.SignalResume {
		e.audit(entry)
	}
}

// validate refuses an update for what shows without carrying it out.
func (e *engine[S]) validate(m Message) error {
	if m.Signal == core.SignalApply {
		_, err := e.parse(m.Payload)
		return cmp.Or(e.refuseWhileAborting(m), err)
	}
	_, err := e.admit(m)
	return err
}

func (e *engine[S]) refuseWhileAborting(m Message) error {
	stillTaken := []string{core.SignalAbort, core.SignalRetry, core.SignalPause, core.SignalResume}
	if e.state.AbortedBy != "" && !slices.Contains(stillTaken, m.Signal) {
		return errors.New("the operation is being aborted")
	}
	return nil
}

// admit reads a control, and holds it against the kernel's own rules. It changes nothing.
func (e *engine[S]) admit(m Message) (core.Control, error) {
	control, err := ReadControl(m.Payload)
	err = cmp.Or(e.refuseWhileAborting(m), err)
	switch {
	case err != nil:
		return control, err
	case control.Operation != "" && control.Operation != e.state.Status.ID:
		return control, fmt.Errorf("the control is for %s", control.Operation)
	// The first release took such a signal, and its histories have to replay.
	case m.update && control.Reason == core.ReasonPlaceholder:
		return control, fmt.Errorf("put your reason in place of %s", core.ReasonPlaceholder)
	case m.Signal == core.SignalRetry:
		return control, e.mayResume(control, nil)
	case m.Signal == core.SignalOverride:
		return control, e.mayOverride(control)
	}
	return control, nil
}

// obey returns the control in words, for the audit trail.
func (e *engine[S]) obey(m Message) (said string, err error) {
	if m.Signal == core.SignalApply {
		if err := e.refuseWhileAborting(m); err != nil {
			return "", err
		}
		return e.apply(m.Payload)
	}
	control, err := e.admit(m)
	if err != nil {
		return "", err
	}
	said = core.Clip(describe(m.Signal, control), 2*longestText)
	switch m.Signal {
	case core.SignalRetry:
		err = e.resume(control, nil)
	case core.SignalOverride:
		err = e.resume(control, new(waiverOf(control)))
	case core.SignalAbort:
		err = e.beginAbort(control)
	case core.SignalPause, core.SignalResume:
		// It answers no halt, so the status stands.
		return said, e.passToPauses(m.Signal, control)
	default:
		err = e.runbook.Control(e.Op, m.Signal, control)
	}
	if err != nil {
		return "", err
	}
	e.withdrawStatus()
	return said, nil
}

// passToPauses gives a control to the workflow that keeps all pauses.
func (o *Op) passToPauses(signal string, control core.Control) error {
	if workflow.GetVersion(o.ctx, "takes-pauses", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return ErrUnknownControl
	}
	activity := core.SendPause
	if signal == core.SignalResume {
		activity = core.SendResume
	}
	control.Operation, o.seen = o.state.Status.ID, core.Fingerprint{}
	_, err := Try(o.ctx, signal+" the operation", activity, control)
	return err
}

// ReadControl decodes a payload, which may be empty, and bounds its fields.
func ReadControl(payload json.RawMessage) (control core.Control, err error) {
	if len(payload) == 0 {
		return control, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	// A misspelt haltId must not turn a careful retry into a blind one.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&control); err != nil {
		return control, fmt.Errorf("its payload cannot be read: %w", err)
	}
	for _, name := range []*string{&control.HaltID, (*string)(&control.Proof), &control.By, &control.FleetID, &control.Name, &control.Version, &control.Operation} {
		*name = core.Clip(*name, longestName)
	}
	control.Reason = core.Clip(control.Reason, longestText)
	// The Web UI suggests this name, and pasting it must not put nobody's word on the record.
	if control.By == core.NamePlaceholder {
		return control, fmt.Errorf("put your name in place of %s, and your reason in place of any %s", core.NamePlaceholder, core.ReasonPlaceholder)
	}
	return control, nil
}

func describe(signal string, control core.Control) string {
	words := []string{signal, control.HaltID, string(control.Proof), control.FleetID, control.Name, control.Version}
	if control.Capacity != nil {
		words = append(words, fmt.Sprint("to ", *control.Capacity))
	}
	if len(control.Allow) > 0 {
		words = append(words, fmt.Sprint("allowing ", control.Allow))
	}
	if control.By != "" {
		words = append(words, "by "+control.By)
	}
	if control.Reason != "" {
		words = append(words, "because: "+control.Reason)
	}
	return strings.Join(words, " ")
}

// withdrawStatus withdraws the status, so that nobody takes it for the control's outcome.
func (o *Op) withdrawStatus() {
	o.seen = core.Fingerprint{}
	o.showRunning("", "looking again")
}

func (e *engine[S]) apply(payload json.RawMessage) (said string, err error) {
	canonical, err := e.check(payload)
	if err != nil {
		return "", err
	}
	spec, err := e.decode(canonical)
	if err != nil {
		return "", err
	}
	status := &e.state.Status
	changed, generation := !bytes.Equal(canonical, e.spec), status.Generation
	var halt *Halt
	if status.Phase == core.Halted {
		halt = e.state.Halt
	}
	if spec.ID() != status.ID {
		return "", fmt.Errorf("the spec is for %s", spec.ID())
	}
	if changed {
		if err := e.mayChangeTo(spec); err != nil {
			return "", err
		}
		e.spec, e.longRunning = canonical, spec.LongRunning()
		e.NewGeneration()
	}
	if _, retries := e.runbook.(Reapplied); retries && halt != nil {
		e.runbook.Resume(*halt, nil)
		if !changed {
			e.NewGeneration()
			e.withdrawStatus()
		}
	}
	e.runbook.Apply(e.Op, spec, changed)
	if changed || e.longRunning {
		e.withdrawStatus()
	}
	if status.Generation == generation && status.Seq > 0 {
		return unchangedSpec, nil
	}
	return fmt.Sprintf("apply, as generation %d", status.Generation), nil
}

// mayChangeTo says why the operation cannot take another spec now.
func (e *engine[S]) mayChangeTo(spec S) error {
	if !e.longRunning && !e.state.Status.Phase.Settled() && !e.maySupersede() {
		return errors.New("the operation is still running with another spec; wait for it, or abort it")
	}
	if guarded, asks := e.runbook.(Guarded); asks && guarded.MayReplace() != nil {
		return guarded.MayReplace()
	}
	if selective, asks := e.runbook.(Selective[S]); asks {
		return selective.Accepts(spec)
	}
	return nil
}

// mayResume says why a retry, or with a waiver an override, does not fit the halt that the operation shows.
func (o *Op) mayResume(control core.Control, waiver *core.Waiver) error {
	halt := o.state.Halt
	switch {
	case o.state.Status.Phase != core.Halted:
		return errors.New("the operation is not halted")
	case halt == nil:
		return nil // A workflow that forwards has only the other's status.
	case control.HaltID != "" && control.HaltID != halt.ID:
		return fmt.Errorf("the halt is now %s (%s), not %s", halt.ID, halt.Verdict.Reason, control.HaltID)
	case waiver != nil && len(halt.Verdict.Waivable) == 0:
		return fmt.Errorf("%s has no proof that can be waived", halt.Verdict.Reason)
	case waiver != nil && !slices.Contains(halt.Verdict.Waivable, waiver.Proof):
		return fmt.Errorf("this halt can waive only %v, not %s", halt.Verdict.Waivable, waiver.Proof)
	}
	return nil
}

// resume ends that halt.
func (e *engine[S]) resume(control core.Control, waiver *core.Waiver) error {
	halt := e.state.Halt
	switch {
	case waiver == nil && len(control.Allow) > 0:
		if err := e.runbook.Control(e.Op, core.SignalRetry, control); err != nil {
			return fmt.Errorf("allow: %w", err)
		}
	case waiver != nil:
		e.state.Waivers = with(e.state.Waivers, halt.Step, append(e.state.Waivers[halt.Step], *waiver))
	}
	delete(e.state.Deadlines, halt.Step)
	e.state.Halt, e.state.Failing = nil, nil
	e.runbook.Resume(*halt, waiver)
	return nil
}

func waiverOf(control core.Control) core.Waiver {
	return core.Waiver{Proof: control.Proof, By: core.OneLine(control.By), Reason: core.OneLine(control.Reason)}
}

func (o *Op) mayOverride(control core.Control) error {
	waiver := waiverOf(control)
	if control.HaltID == "" || waiver.Proof == "" || waiver.By == "" || waiver.Reason == "" {
		return errors.New("it needs haltId, proof, reason and by")
	}
	return o.mayResume(control, &waiver)
}

func (e *engine[S]) beginAbort(control core.Control) error {
	begun := e.state.Begun
	if delegator, delegates := e.runbook.(Delegator); delegates {
		begun = delegator.Begun(e.Op)
	}
	switch {
	case e.state.Status.Phase.Closed():
		return errors.New("the operation has ended")
	case control.UnlessBegun && begun:
		return errors.New("the operation has begun to change things")
	}
	// Somebody has asked for the undoing, so it keeps trying even if it halts.
	e.state.AbortedBy, e.longRunning = cmp.Or(core.OneLine(control.By), "a signal"), true
	return nil
}

// with sets an entry of a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
