// Package scaledown is the runbook of the ScaleDown kind.
package scaledown

import (
	"errors"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const checkStep = "check the StatefulSet"

// runbook is a ScaleDown operation's memory.
type runbook struct {
	Record scaledown.Record `json:"record"`
	// Admitted is set once the spec has been seen to fit the StatefulSet.
	Admitted bool `json:"admitted,omitempty"`
	// Stopped is the ordinal that this operation stopped last, until it has been drained.
	Stopped *int `json:"stopped,omitempty"`
	// Overtaken is set when a scale-up takes back the ordinal in hand, until that has been dealt with.
	Overtaken bool        `json:"overtaken,omitempty"`
	Checks    checks.Gate `json:"checks,omitzero"`
	// Reported stands for the latest Event, which is not repeated.
	Reported string `json:"told,omitempty"`

	spec config.ScaleDown
	// upgraded is false while the observations of the first release are replayed, and observations counts them.
	upgraded     bool
	observations int
}

var _ op.HaltWatcher = (*runbook)(nil)

// Apply implements op.Runbook.
func (r *runbook) Apply(o *op.Op, spec *config.ScaleDown, changed bool) {
	r.spec, o.AbortDoes = spec.WithDefaults(), "keep the claims"
	if spec.Replicas != nil {
		o.AbortDoes = "bring back the pod whose data has not been moved"
	}
	if changed {
		r.Admitted = false
		r.Checks.Reset()
		r.acceptReplicas()
		r.forgetFailure()
	}
}

// acceptReplicas has the next observation take them as they are, and not as a scale-up.
func (r *runbook) acceptReplicas() { r.Record.Lowest, r.Record.Lowered = nil, 0 }

// forgetFailure gives an ordinal that has failed all its attempts again.
func (r *runbook) forgetFailure() {
	if job := r.Record.Job; job != nil && job.Failure != nil {
		r.Record.Job = nil
	}
}

// Reconcile implements op.Runbook.
func (r *runbook) Reconcile(o *op.Op) error {
	err := r.advance(o)
	if o.RefuseIfFutile(err) {
		return nil
	}
	if verdict, halts := op.Halts(err); halts {
		r.recordEvent(o, true, verdict.Reason, verdict.Message)
	}
	return err
}

func (r *runbook) advance(o *op.Op) error {
	set, err := r.observe(o)
	if err != nil {
		return err
	}
	if ended, err := r.yieldToScaleUp(o, set); ended || err != nil {
		return err
	}
	r.Overtaken = false
	if r.Admitted && r.spec.Watch && r.spec.FromAnnotations && set.Recipe.Digest == "" {
		r.settle(o, set, core.Succeeded, core.Unwatched, set.String()+" is gone, or has no drain pod in its annotations any more")
		return nil
	}
	if err := r.admit(o, set); err != nil {
		return err
	}
	if err := r.recordRetention(o, set); err != nil {
		return err
	}

	if orphan, found := scaledown.NextOrphan(r.Record, set); found && r.Record.Job == nil {
		r.begin(o, set, orphan)
	}
	if r.Record.Job != nil {
		return r.drain(o, set)
	}
	if err := o.Expect("wait for the surplus pods to stop", scaledown.SurplusStopped(set), r.timeout()); err != nil {
		return err
	}
	if r.spec.Replicas != nil && set.Replicas > int(*r.spec.Replicas) {
		return r.lower(o, set)
	}
	if err := r.awaitHolds(o, set); err != nil {
		return err
	}
	r.conclude(o, set)
	return nil
}

// observe sees the set, and returns only once no lock is left that should go.
func (r *runbook) observe(o *op.Op) (observed.StatefulSet, error) {
	set, err := op.Watch(o, "look at the StatefulSet", scaledown.ObserveSet, r.spec)
	if err != nil {
		return set, err
	}
	r.upgrade(o)
	job := r.Record.Job
	if scaledown.Remember(&r.Record, set); job != r.Record.Job {
		o.ResetDeadlines()
	}
	scaledown.Reconsider(&r.Record, r.spec, set, o.Now())
	if job != nil && !job.Deleted && set.Has(job.Ordinal) {
		r.Overtaken = true
		r.note(o, core.EventNoticed, core.ScaledUp, set.Pod(job.Ordinal)+" is wanted again, so its drain ends and nothing more is deleted")
	}
	o.ShowResources(scaledown.Claims(r.Record, set))
	return set, r.release(o, set)
}

func (r *runbook) release(o *op.Op, set observed.StatefulSet) error {
	const wait = "wait for the lock pod to go"
	ordinal, found := scaledown.UnwantedLock(r.Record.Job, set)
	switch {
	case !found:
		return o.Expect(wait, core.Metf("no lock is left"), 0)
	case ordinal.Pod.Deleting && !ordinal.Lock().Pinned:
		return o.Expect(wait, scaledown.Vacated(set, ordinal), r.timeout())
	}
	return op.Again(op.Do(o, "release "+set.Pod(ordinal.Number), scaledown.ReleaseLock, lockRef(set, ordinal)))
}

func lockRef(set observed.StatefulSet, ordinal observed.Ordinal) scaledown.LockRef {
	return scaledown.LockRef{SetName: set.SetName, Ordinal: ordinal.Number, UID: ordinal.Pod.UID}
}

// yieldToScaleUp ends the operation for a person who has raised the replicas, and halts it for a manager.
func (r *runbook) yieldToScaleUp(o *op.Op, set observed.StatefulSet) (ended bool, err error) {
	verdict := scaledown.Unopposed(r.spec, r.Record, set)
	if verdict.Reason == core.ScaledUp {
		r.settle(o, set, core.Aborted, core.ScaledUp, verdict.Message)
		return true, nil
	}
	return false, o.Expect(checkStep, verdict, 0)
}

func (r *runbook) admit(o *op.Op, set observed.StatefulSet) error {
	verdict := scaledown.Workable(set)
	if verdict.State == core.Met && !r.Admitted {
		verdict = scaledown.Shrinks(r.spec, set)
	}
	// A set whose annotations are faulty was watched all the same.
	r.Admitted = r.Admitted || verdict.State == core.Met || r.spec.Watch && set.Recipe.Digest != ""
	return o.Expect(checkStep, verdict, 0)
}

func (r *runbook) lower(o *op.Op, set observed.StatefulSet) error {
	step := fmt.Sprint("scale to ", set.Replicas-1)
	if err := o.Expect(step, scaledown.Stoppable(set), r.timeout()); err != nil {
		return err
	}
	evidence, err := r.awaitChecksToStop(o, set)
	if err != nil {
		return err
	}
	receiver, err := op.Do(o, step, scaledown.LowerReplicas, scaledown.ScaleRequest{Spec: r.spec, From: set.SetRevision})
	if op.MayHaveActed(err) {
		r.Record.Lowered, r.Stopped = set.Generation, new(set.Last())
	}
	if err != nil {
		return err
	}
	message := fmt.Sprintf("scaled %s to %d, which stops %s", set.SetName, set.Replicas-1, set.Pod(set.Last()))
	r.note(o, core.EventDone, "Scaled", message, append(evidence, receiver)...)
	return op.ErrAgain
}

func (r *runbook) conclude(o *op.Op, set observed.StatefulSet) {
	phase, reason := core.Succeeded, core.ScaledDown
	if r.spec.Watch {
		phase, reason = core.Steady, core.Watching
	}
	if scaledown.KeepsClaims(set) {
		reason = core.ClaimsKept
	}
	r.settle(o, set, phase, reason, scaledown.Workable(set).Message)
}

// settle adds what has become of each claim to the message.
func (r *runbook) settle(o *op.Op, set observed.StatefulSet, phase core.Phase, reason core.Reason, message string) {
	if set.UID != "" {
		message += "; " + scaledown.ClaimsInWords(scaledown.Claims(r.Record, set))
	}
	doubt := scaledown.Unverified(r.Record, set)
	if doubt != "" && r.upgraded {
		message += "; " + doubt
	}
	r.recordEvent(o, false, reason, message)
	o.Settle(phase, reason, message)
}

// WatchesWhileHalted implements op.HaltWatcher.
func (*runbook) WatchesWhileHalted() bool { return true }

// WhileHalted implements op.HaltWatcher, so that a scale-up wins even then.
func (r *runbook) WhileHalted(o *op.Op) error {
	set, err := r.observe(o)
	if err != nil {
		return err
	}
	if r.Overtaken && r.spec.Replicas == nil {
		r.settle(o, set, core.Aborted, core.ScaledUp, fmt.Sprintf("%s was scaled up to %d", set.SetName, set.Replicas))
		return nil
	}
	_, err = r.yieldToScaleUp(o, set)
	return err
}

// Control implements op.Runbook.
func (*runbook) Control(*op.Op, string, core.Control) error { return op.ErrUnknownControl }

// Resume implements op.Runbook. A waiver passes over the ordinal, and never unlocks a deletion.
func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	r.Checks.Reset()
	if waiver != nil && r.Record.Job != nil {
		r.keep(scaledown.KeptOrdinal{How: "not proven drained, and passed over by " + waiver.By, PassedOver: true})
	}
	// Any other halt's retry must not undo a scale-up that no observation has seen yet.
	if halt.Verdict.Reason == core.ReplicasReverted {
		r.acceptReplicas()
	}
	r.forgetFailure()
}

// OnAbort implements op.Runbook.
func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	r.Record.Job = nil
	set, err := r.observe(o)
	if err != nil && !o.Begun() && !errors.Is(err, op.ErrAgain) {
		return "it had changed nothing", nil
	}
	if err != nil {
		return "", err
	}
	if r.Stopped != nil && *r.Stopped == set.Last()+1 && set.UID != "" && r.spec.Replicas != nil {
		if _, err := op.Change(o, "bring back "+set.Pod(*r.Stopped), scaledown.RestoreReplica, scaledown.ScaleRequest{Spec: r.spec, From: set.SetRevision}); err != nil {
			return "", err
		}
		r.Stopped = nil
		return "", op.ErrAgain
	}
	left = fmt.Sprintf("%s has %s; %s", set.SetName, core.Count(set.Replicas, "replica"), scaledown.ClaimsInWords(scaledown.Claims(r.Record, set)))
	r.recordEvent(o, false, core.AbortRequested, left)
	return left, nil
}

func (r *runbook) timeout() time.Duration { return time.Duration(r.spec.Timeout) }

// note adds to the audit trail, and to the StatefulSet's Events.
func (r *runbook) note(o *op.Op, kind core.EventType, reason core.Reason, message string, evidence ...core.Evidence) {
	o.Note(kind, message, evidence...)
	r.recordEvent(o, false, reason, message)
}

func (r *runbook) recordEvent(o *op.Op, warning bool, reason core.Reason, message string) {
	event := scaledown.SetEvent{SetName: observed.SetOf(r.spec), UID: r.Record.Seen.UID, Warning: warning, Reason: string(reason), Message: message}
	if told := core.Digest(event); event.UID != "" && told != r.Reported {
		r.Reported = told
		// An Event only informs, and the operation's own status has all that it says.
		_ = op.Start(o.Context(), "emit the Event "+event.Reason, scaledown.RecordSetEvent, event).Get(o.Context(), nil)
	}
}
