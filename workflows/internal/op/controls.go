package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/model"
)

// keptReceipts is how far back a repeated request is recognised.
const keptReceipts = 50

// ErrUnknownControl is a runbook's answer to a signal that it does not take.
var ErrUnknownControl = errors.New("this kind of operation has no such control")

func (e *engine[S]) readInbox() {
	for {
		m, ok := e.inbox.next()
		if !ok {
			return
		}
		e.answer(m)
	}
}

// answer carries out or refuses a control, on the record.
func (e *engine[S]) answer(m message) {
	if m.signal == model.SignalLook {
		e.seen = model.Fingerprint{}
		return
	}
	var request struct {
		ID string `json:"requestId"`
	}
	_ = json.Unmarshal(m.payload, &request) // What is wrong with the payload is found by obey.
	status := &e.state.Status
	if _, repeated := status.Receipt(request.ID); repeated {
		return
	}

	receipt := model.Receipt{ID: request.ID, Seq: e.state.Status.Seq}
	said, err := e.obey(m)
	receipt.Accepted, receipt.Generation = err == nil, status.Generation
	if err != nil {
		receipt.Message = err.Error()
		said = m.signal + " refused: " + receipt.Message
	}
	e.journal(model.Event{Type: model.EventControl, Message: said})
	if request.ID != "" {
		status.Requests = model.LastOf(append(status.Requests, receipt), keptReceipts)
	}
}

// obey returns the control in words, for the audit trail.
func (e *engine[S]) obey(m message) (said string, err error) {
	if e.state.AbortedBy != "" && m.signal != model.SignalAbort && m.signal != model.SignalRetry {
		return "", errors.New("the operation is being aborted")
	}
	if m.signal == model.SignalApply {
		return e.apply(m.payload)
	}
	control, err := readControl(m.payload)
	if err != nil {
		return "", err
	}
	switch m.signal {
	case model.SignalRetry:
		err = e.resume(control, nil)
	case model.SignalOverride:
		err = e.override(control)
	case model.SignalAbort:
		err = e.beginAbort(control)
	default:
		err = e.runbook.Control(e.Op, m.signal, control)
	}
	if err != nil {
		return "", err
	}
	e.lookAgain()
	return describe(m.signal, control), nil
}

func readControl(payload json.RawMessage) (control model.Control, err error) {
	if len(payload) == 0 {
		return control, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	// A misspelt haltId must not turn a careful retry into a blind one.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&control); err != nil {
		return control, fmt.Errorf("its payload cannot be read: %w", err)
	}
	return control, nil
}

func describe(signal string, control model.Control) string {
	words := []string{signal, control.HaltID, string(control.Proof), control.FleetID, control.Name}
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

// lookAgain withdraws the status, so that nobody takes it for the control's outcome.
func (o *Op) lookAgain() {
	o.seen = model.Fingerprint{}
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
	switch {
	case spec.ID() != status.ID:
		return "", fmt.Errorf("the spec is for %s", spec.ID())
	case changed && !e.standing && !status.Phase.Settled():
		return "", errors.New("the operation is still running with another spec; wait for it, or abort it")
	case changed:
		if guarded, asks := e.runbook.(Guarded); asks && guarded.MayReplace() != nil {
			return "", guarded.MayReplace()
		}
		e.spec, e.standing = canonical, spec.Standing()
		e.NewGeneration()
	}
	e.runbook.Apply(e.Op, spec, changed)
	if changed || e.standing {
		e.lookAgain()
	}
	if status.Generation == generation && status.Seq > 0 {
		return "apply, with the spec unchanged", nil
	}
	return fmt.Sprintf("apply, as generation %d", status.Generation), nil
}

// resume ends the halt that the operation shows.
func (e *engine[S]) resume(control model.Control, waiver *model.Waiver) error {
	halt := e.state.Halt
	switch {
	case e.state.Status.Phase != model.Halted:
		return errors.New("the operation is not halted")
	case control.HaltID != "" && control.HaltID != halt.ID:
		return fmt.Errorf("the halt is now %s (%s), not %s", halt.ID, halt.Verdict.Reason, control.HaltID)
	case waiver != nil && len(halt.Verdict.Waivable) == 0:
		return fmt.Errorf("%s has no proof that can be waived", halt.Verdict.Reason)
	case waiver != nil && !slices.Contains(halt.Verdict.Waivable, waiver.Proof):
		return fmt.Errorf("this halt can waive only %v, not %s", halt.Verdict.Waivable, waiver.Proof)
	case waiver == nil && len(control.Allow) > 0:
		if err := e.runbook.Control(e.Op, model.SignalRetry, control); err != nil {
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

func (e *engine[S]) override(control model.Control) error {
	waiver := model.Waiver{Proof: control.Proof, By: model.OneLine(control.By), Reason: model.OneLine(control.Reason)}
	if control.HaltID == "" || waiver.Proof == "" || waiver.By == "" || waiver.Reason == "" {
		return errors.New("it needs haltId, proof, reason and by")
	}
	return e.resume(control, &waiver)
}

func (e *engine[S]) beginAbort(control model.Control) error {
	switch {
	case e.state.Status.Phase.Closed():
		return errors.New("the operation has ended")
	case control.UnlessBegun && e.state.Begun:
		return errors.New("the operation has begun to change things")
	}
	// Somebody has asked for the undoing, so it keeps trying even if it halts.
	e.state.AbortedBy, e.standing = cmp.Or(model.OneLine(control.By), "a signal"), true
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
