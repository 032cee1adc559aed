// Package scaledown is the runbook of the ScaleDown kind.
package scaledown

import (
	"errors"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// sets only names its activities.
var sets *activities.StatefulSets

const checkStep = "check the StatefulSet"

// Runbook is a ScaleDown operation's memory.
type Runbook struct {
	Record model.ScaleRecord `json:"record"`
	// Admitted is set once the spec has been seen to fit the StatefulSet.
	Admitted bool `json:"admitted,omitempty"`
	// Stopped is the ordinal that this operation stopped last, until it has been drained.
	Stopped *int `json:"stopped,omitempty"`
	// Overtaken is set when a scale-up takes back the ordinal in hand, until that has been dealt with.
	Overtaken bool `json:"overtaken,omitempty"`
	// Told stands for the latest Event, which is not repeated.
	Told string `json:"told,omitempty"`

	spec config.ScaleDown
}

var _ op.Vigilant = (*Runbook)(nil)

// Apply implements op.Runbook.
func (r *Runbook) Apply(o *op.Op, spec *config.ScaleDown, changed bool) {
	r.spec, o.AbortDoes = spec.WithDefaults(), "keep the claims"
	if spec.Replicas != nil {
		o.AbortDoes = "bring back the pod whose data has not been moved"
	}
	if changed {
		r.Admitted = false
		r.acceptReplicas()
		r.forgetFailure()
	}
}

// acceptReplicas has the next look take them as they are, and not as a scale-up.
func (r *Runbook) acceptReplicas() { r.Record.Lowest, r.Record.Lowered = nil, 0 }

// forgetFailure gives an ordinal that has failed all its attempts again.
func (r *Runbook) forgetFailure() {
	if job := r.Record.Job; job != nil && job.Failure != nil {
		r.Record.Job = nil
	}
}

// Pass implements op.Runbook.
func (r *Runbook) Pass(o *op.Op) error {
	err := r.advance(o)
	if o.RefuseIfFutile(err) {
		return nil
	}
	if verdict, halts := op.Halts(err); halts {
		r.tell(o, true, verdict.Reason, verdict.Message)
	}
	return err
}

func (r *Runbook) advance(o *op.Op) error {
	set, err := r.look(o)
	if err != nil {
		return err
	}
	if ended, err := r.heedScaleUp(o, set); ended || err != nil {
		return err
	}
	r.Overtaken = false
	if r.Admitted && r.spec.Watch && r.spec.FromAnnotations && set.Recipe.Digest == "" {
		r.settle(o, set, model.Succeeded, model.Unwatched, set.String()+" is gone, or has no drain pod in its annotations any more")
		return nil
	}
	if err := r.admit(o, set); err != nil {
		return err
	}

	if orphan, found := decide.NextOrphan(r.Record, set); found && r.Record.Job == nil {
		r.begin(o, set, orphan)
	}
	if r.Record.Job != nil {
		return r.drain(o, set)
	}
	if err := o.Expect("wait for the surplus pods to stop", decide.SurplusStopped(set), r.timeout()); err != nil {
		return err
	}
	if r.spec.Replicas != nil && set.Replicas > int(*r.spec.Replicas) {
		return r.lower(o, set)
	}
	r.conclude(o, set)
	return nil
}

// look sees the set, and returns only once no lock is left that should go.
func (r *Runbook) look(o *op.Op) (model.StatefulSet, error) {
	set, err := op.Watch(o, "look at the StatefulSet", sets.SurveySet, r.spec)
	if err != nil {
		return set, err
	}
	job := r.Record.Job
	if decide.Remember(&r.Record, set); job != r.Record.Job {
		o.ResetDeadlines()
	}
	if job != nil && !job.Deleted && set.Has(job.Ordinal) {
		r.Overtaken = true
		r.note(o, model.EventNoticed, model.ScaledUp, set.Pod(job.Ordinal)+" is wanted again, so its drain ends and nothing more is deleted")
	}
	o.Hold(decide.Claims(r.Record, set))
	return set, r.release(o, set)
}

func (r *Runbook) release(o *op.Op, set model.StatefulSet) error {
	const wait = "wait for the lock pod to go"
	ordinal, found := decide.UnwantedLock(r.Record.Job, set)
	switch {
	case !found:
		return o.Expect(wait, model.Metf("no lock is left"), 0)
	case ordinal.Pod.Deleting && !ordinal.Lock().Pinned:
		return o.Expect(wait, decide.Vacated(set, ordinal), r.timeout())
	}
	return op.Again(op.Do(o, "release "+set.Pod(ordinal.Number), sets.ReleaseLock, lockRef(set, ordinal)))
}

func lockRef(set model.StatefulSet, ordinal model.Ordinal) model.LockRef {
	return model.LockRef{SetName: set.SetName, Ordinal: ordinal.Number, UID: ordinal.Pod.UID}
}

// heedScaleUp ends the operation for a person who has raised the replicas, and halts it for a manager.
func (r *Runbook) heedScaleUp(o *op.Op, set model.StatefulSet) (ended bool, err error) {
	verdict := decide.Unopposed(r.spec, r.Record, set)
	if verdict.Reason == model.ScaledUp {
		r.settle(o, set, model.Aborted, model.ScaledUp, verdict.Message)
		return true, nil
	}
	return false, o.Expect(checkStep, verdict, 0)
}

func (r *Runbook) admit(o *op.Op, set model.StatefulSet) error {
	verdict := decide.Workable(set)
	if verdict.State == model.Met && !r.Admitted {
		verdict = decide.Shrinks(r.spec, set)
	}
	// A set whose annotations are faulty was watched all the same.
	r.Admitted = r.Admitted || verdict.State == model.Met || r.spec.Watch && set.Recipe.Digest != ""
	return o.Expect(checkStep, verdict, 0)
}

func (r *Runbook) lower(o *op.Op, set model.StatefulSet) error {
	step := fmt.Sprint("scale to ", set.Replicas-1)
	if err := o.Expect(step, decide.Stoppable(set), r.timeout()); err != nil {
		return err
	}
	receiver, err := op.Do(o, step, sets.LowerReplicas, model.ScaleOrder{Spec: r.spec, From: set.SetRevision})
	if op.MayHaveActed(err) {
		r.Record.Lowered, r.Stopped = set.Generation, new(set.Last())
	}
	if err != nil {
		return err
	}
	r.note(o, model.EventDone, "Scaled", fmt.Sprintf("scaled %s to %d, which stops %s", set.SetName, set.Replicas-1, set.Pod(set.Last())), receiver)
	return op.ErrAgain
}

func (r *Runbook) conclude(o *op.Op, set model.StatefulSet) {
	phase, reason := model.Succeeded, model.ScaledDown
	if r.spec.Watch {
		phase, reason = model.Steady, model.Watching
	}
	if decide.KeepsClaims(set) {
		reason = model.ClaimsKept
	}
	r.settle(o, set, phase, reason, decide.Workable(set).Message)
}

// settle adds what has become of each claim to the message.
func (r *Runbook) settle(o *op.Op, set model.StatefulSet, phase model.Phase, reason model.Reason, message string) {
	if set.UID != "" {
		message += "; " + decide.ClaimsInWords(decide.Claims(r.Record, set))
	}
	r.tell(o, false, reason, message)
	o.Settle(phase, reason, message)
}

// Watchful implements op.Vigilant.
func (*Runbook) Watchful() bool { return true }

// WhileHalted implements op.Vigilant, so that a scale-up wins even then.
func (r *Runbook) WhileHalted(o *op.Op) error {
	set, err := r.look(o)
	if err != nil {
		return err
	}
	if r.Overtaken && r.spec.Replicas == nil {
		r.settle(o, set, model.Aborted, model.ScaledUp, fmt.Sprintf("%s was scaled up to %d", set.SetName, set.Replicas))
		return nil
	}
	_, err = r.heedScaleUp(o, set)
	return err
}

// Control implements op.Runbook.
func (*Runbook) Control(*op.Op, string, model.Control) error { return op.ErrUnknownControl }

// Resume implements op.Runbook. A waiver passes over the ordinal, and never unlocks a deletion.
func (r *Runbook) Resume(halt op.Halt, waiver *model.Waiver) {
	if waiver != nil && r.Record.Job != nil {
		r.keep("not proven drained, and passed over by " + waiver.By)
	}
	// Any other halt's retry must not undo a scale-up that no look has seen yet.
	if halt.Verdict.Reason == model.ReplicasReverted {
		r.acceptReplicas()
	}
	r.forgetFailure()
}

// OnAbort implements op.Runbook.
func (r *Runbook) OnAbort(o *op.Op) (left string, err error) {
	r.Record.Job = nil
	set, err := r.look(o)
	if err != nil && !o.Begun() && !errors.Is(err, op.ErrAgain) {
		return "it had changed nothing", nil
	}
	if err != nil {
		return "", err
	}
	if r.Stopped != nil && *r.Stopped == set.Last()+1 && set.UID != "" && r.spec.Replicas != nil {
		if _, err := op.Do(o, "bring back "+set.Pod(*r.Stopped), sets.RestoreReplica, model.ScaleOrder{Spec: r.spec, From: set.SetRevision}); err != nil {
			return "", err
		}
		r.Stopped = nil
		return "", op.ErrAgain
	}
	left = fmt.Sprintf("%s has %s; %s", set.SetName, model.Count(set.Replicas, "replica"), decide.ClaimsInWords(decide.Claims(r.Record, set)))
	r.tell(o, false, model.AbortRequested, left)
	return left, nil
}

func (r *Runbook) timeout() time.Duration { return time.Duration(r.spec.Timeout) }

// note adds to the audit trail, and to the StatefulSet's Events.
func (r *Runbook) note(o *op.Op, kind model.EventType, reason model.Reason, message string, evidence ...model.Evidence) {
	o.Note(kind, message, evidence...)
	r.tell(o, false, reason, message)
}

func (r *Runbook) tell(o *op.Op, warning bool, reason model.Reason, message string) {
	event := model.SetEvent{SetName: model.SetOf(r.spec), UID: r.Record.Seen.UID, Warning: warning, Reason: string(reason), Message: message}
	if told := model.Digest(event); event.UID != "" && told != r.Told {
		r.Told = told
		// An Event only informs, and the operation's own status has all that it says.
		_ = op.Start(o.Context(), "emit the Event "+event.Reason, sets.TellSet, event).Get(o.Context(), nil)
	}
}
