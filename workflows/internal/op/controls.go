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

// ErrUnknownControl is a runbook's answer to a signal that it does not take.
var ErrUnknownControl = errors.New("this kind of operation has no such control")

func (e *engine[S]) readInbox() {
	recorded := 0
	for {
		m, ok := e.inbox.next()
		if !ok {
			return
		}
		e.answer(m)
		if m.signal == core.SignalApply {
			recorded += len(m.payload)
		}
		if recorded > specBytesAtOnce && e.inbox.waiting() {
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
func (e *engine[S]) answer(m message) {
	if m.signal == core.SignalObserve {
		e.seen = core.Fingerprint{}
		return
	}
	var request struct {
		ID string `json:"requestId"`
	}
	_ = json.Unmarshal(m.payload, &request) // What is wrong with the payload is found by obey.
	if len(request.ID) > longestName {
		request.ID = core.Digest(request.ID)
	}
	status := &e.state.Status
	if _, repeated := status.Receipt(request.ID); repeated {
		return
	}

	receipt := core.Receipt{ID: request.ID, Seq: e.state.Status.Seq}
	said, err := e.obey(m)
	receipt.Accepted, receipt.Generation = err == nil, status.Generation
	if err != nil {
		receipt.Message = core.Clip(err.Error(), longestText)
		said = core.Clip(m.signal, longestName) + " refused: " + receipt.Message
	}
	e.journal(core.Event{Type: core.EventControl, Message: said})
	if request.ID != "" {
		status.Requests = core.LastOf(append(status.Requests, receipt), keptReceipts)
	}
}

// obey returns the control in words, for the audit trail.
func (e *engine[S]) obey(m message) (said string, err error) {
	if e.state.AbortedBy != "" && m.signal != core.SignalAbort && m.signal != core.SignalRetry {
		return "", errors.New("the operation is being aborted")
	}
	if m.signal == core.SignalApply {
		return e.apply(m.payload)
	}
	control, err := readControl(m.payload)
	if err != nil {
		return "", err
	}
	switch m.signal {
	case core.SignalRetry:
		err = e.resume(control, nil)
	case core.SignalOverride:
		err = e.override(control)
	case core.SignalAbort:
		err = e.beginAbort(control)
	default:
		err = e.runbook.Control(e.Op, m.signal, control)
	}
	if err != nil {
		return "", err
	}
	e.withdrawStatus()
	return core.Clip(describe(m.signal, control), 2*longestText), nil
}

func readControl(payload json.RawMessage) (control core.Control, err error) {
	if len(payload) == 0 {
		return control, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	// A misspelt haltId must not turn a careful retry into a blind one.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&control); err != nil {
		return control, fmt.Errorf("its payload cannot be read: %w", err)
	}
	for _, name := range []*string{&control.HaltID, (*string)(&control.Proof), &control.By, &control.FleetID, &control.Name, &control.Version} {
		*name = core.Clip(*name, longestName)
	}
	control.Reason = core.Clip(control.Reason, longestText)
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
		return "apply, with the spec unchanged", nil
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

// resume ends the halt that the operation shows.
func (e *engine[S]) resume(control core.Control, waiver *core.Waiver) error {
	halt := e.state.Halt
	switch {
	case e.state.Status.Phase != core.Halted:
		return errors.New("the operation is not halted")
	case control.HaltID != "" && control.HaltID != halt.ID:
		return fmt.Errorf("the halt is now %s (%s), not %s", halt.ID, halt.Verdict.Reason, control.HaltID)
	case waiver != nil && len(halt.Verdict.Waivable) == 0:
		return fmt.Errorf("%s has no proof that can be waived", halt.Verdict.Reason)
	case waiver != nil && !slices.Contains(halt.Verdict.Waivable, waiver.Proof):
		return fmt.Errorf("this halt can waive only %v, not %s", halt.Verdict.Waivable, waiver.Proof)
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

func (e *engine[S]) override(control core.Control) error {
	waiver := core.Waiver{Proof: control.Proof, By: core.OneLine(control.By), Reason: core.OneLine(control.Reason)}
	if control.HaltID == "" || waiver.Proof == "" || waiver.By == "" || waiver.Reason == "" {
		return errors.New("it needs haltId, proof, reason and by")
	}
	return e.resume(control, &waiver)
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
