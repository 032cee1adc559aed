// Package drain holds the state and the rules of the one way by which an
// instance leaves service. It makes no calls and reads no clock.
//
// Begin with [Drain.next] in this file, which says what happens to an instance
// from top to bottom, and with [Sources], the table of places where it can have work.
//
// Running shards replay the code that changes a [Drain] or a [Shard], so a change
// there needs workflow.GetVersion. The functions that return a [Result] run only
// in activities, and may change freely.
package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
)

// Phase is how far an instance has got.
type Phase string

// The phases, in order. An instance that has no work skips some.
const (
	// PhaseAdmit finds out whose the instance is, and whether it may be disrupted.
	PhaseAdmit Phase = "Admit"
	// PhaseScheduled leaves it in service until its cause is due.
	PhaseScheduled Phase = "Scheduled"
	// PhaseBudget waits for a slot in each budget that it counts against.
	PhaseBudget Phase = "Budget"
	// PhaseCordon stops new work.
	PhaseCordon Phase = "Cordon"
	// PhaseEvacuate moves the work that it has.
	PhaseEvacuate Phase = "Evacuate"
	// PhaseVerify proves that an instance which is to be held is empty.
	PhaseVerify Phase = "Verify"
	// PhaseFinish proves the same, and then completes its hooks or terminates it.
	PhaseFinish Phase = "Finish"
	// PhaseHold keeps it out of service.
	PhaseHold Phase = "Hold"
	// PhaseRestore puts it back in service.
	PhaseRestore Phase = "Restore"
	// PhaseRecover keeps its budget slots until what it did is being done again.
	PhaseRecover Phase = "Recover"
	// PhaseDone has nothing left to do for the causes that are due.
	PhaseDone Phase = "Done"
)

// next returns the phase that an instance should be in, and the steps of that phase.
// It starts from the top each time, so a new cause, an abort or a late pod needs no transition of its own.
func (d *Drain) next(policy config.DrainPolicy, now time.Time) (Phase, []Key) {
	due := d.Live().Due(now)
	if d.Termination == TerminationAccepted && !d.State.Gone() {
		// A group runs its hooks for an instance that it was asked to terminate.
		if d.leftByGroup() && due.Any(Cause.HookWaits) {
			return PhaseFinish, only(CompleteHooks)
		}
		return PhaseFinish, only(AwaitTermination)
	}
	if len(due) == 0 {
		return d.nextWithoutCause()
	}

	// AWS takes the instance of a forced drain whatever we do, so only a voluntary one asks first.
	voluntary := !due.Forced(now)
	if voluntary && d.State.Gone() {
		return PhaseDone, nil
	}
	if voluntary && !due.CordonOnly() {
		if d.Placement.Partial {
			return PhaseAdmit, nil
		}
		if !d.Permitted {
			return PhaseAdmit, only(Permit)
		}
		if d.needsSlot(due) {
			return PhaseBudget, only(Reserve)
		}
	}

	if steps := d.moveWork(due, policy, now); len(steps) > 0 {
		if !d.Touched() {
			return PhaseCordon, steps
		}
		return PhaseEvacuate, steps
	}
	if d.Placement.Partial && !d.State.Gone() {
		return PhaseEvacuate, nil // Its fleet may have commands for it.
	}
	return d.finish(due, policy, now)
}

// moveWork returns the next step of each source whose turn it is. Near a deadline it is every source's turn.
func (d *Drain) moveWork(due Causes, policy config.DrainPolicy, now time.Time) (steps []Key) {
	if due.CordonOnly() {
		if d.Sources[Kubernetes].Next == "" {
			return []Key{{Cordon, Kubernetes}}
		}
		return nil
	}
	turn := 0
	for _, source := range SourcesInUse(due, policy, now) {
		if d.isEmpty(source) {
			continue
		}
		if len(steps) > 0 && source.Turn > turn && !due.Urgent(now) {
			break
		}
		turn = source.Turn
		steps = append(steps, Key{d.nextAction(source), source.Name})
	}
	return steps
}

// finish takes an empty instance to its end, or holds it. The steps that
// destroy verify every source again themselves, just before they act.
func (d *Drain) finish(due Causes, policy config.DrainPolicy, now time.Time) (Phase, []Key) {
	if due.Any(Cause.HookWaits) {
		return PhaseFinish, only(CompleteHooks)
	}
	if d.State.Gone() {
		return PhaseDone, nil
	}
	if due.Terminate() {
		return PhaseFinish, only(Terminate)
	}
	if !d.Verified && !due.CordonOnly() {
		return PhaseVerify, only(Verify)
	}
	if !d.Touched() && len(d.guards(due, policy, now)) == 0 {
		return PhaseDone, nil // There is nothing to hold.
	}
	if d.State.Down() {
		return PhaseHold, d.giveBackSlots()
	}
	return PhaseHold, nil
}

// nextWithoutCause undoes what was done for causes that no longer ask for it.
func (d *Drain) nextWithoutCause() (Phase, []Key) {
	live := d.Live()
	if d.State.Gone() && live.Any(Cause.isAdmitted) {
		return PhaseDone, nil
	}
	// A halted cause asks for nothing more, and what was done for it stays until a person answers.
	if live.Any(func(c Cause) bool { return c.Halt != nil && c.Halt.Begun }) {
		return PhaseHold, nil
	}
	if steps := d.restores(); len(steps) > 0 {
		return PhaseRestore, steps
	}
	if steps := d.giveBackSlots(); len(steps) > 0 {
		return PhaseRecover, steps
	}
	if live.Any(func(c Cause) bool { return !c.Admitted || c.Halt != nil }) {
		return PhaseAdmit, nil
	}
	if len(live) > 0 {
		return PhaseScheduled, nil
	}
	return PhaseDone, nil
}

// restores returns a step for each source that may have been changed.
func (d *Drain) restores() (steps []Key) {
	for _, source := range Sources() {
		if d.Sources[source.Name].Touched && !d.State.Gone() {
			steps = append(steps, Key{Restore, source.Name})
		}
	}
	return steps
}

// giveBackSlots frees the instance's budget slots, but not before what it disrupted has recovered.
func (d *Drain) giveBackSlots() []Key {
	if len(d.Slots) == 0 {
		return nil
	}
	if d.owesRecovery() {
		return only(Recover)
	}
	return only(Release)
}

// Reconcile gives a drain the steps that it should be in. It calls stop for each step that
// is no longer wanted, which reports false if that step is acting and has to finish first.
func (d *Drain) Reconcile(policy config.DrainPolicy, now time.Time, stop func(*Step) bool) {
	for {
		phase, wanted := d.next(policy, now)
		wanted = append(wanted, d.background(phase, policy, now)...)

		unwanted := func(step *Step) bool { return !slices.Contains(wanted, step.Key) }
		d.Steps = slices.DeleteFunc(d.Steps, func(step *Step) bool { return unwanted(step) && stop(step) })
		// What an unwanted step did has to be known before anything is built on it, or undone.
		if slices.ContainsFunc(d.Steps, unwanted) {
			return
		}
		if phase == PhaseDone && d.closeDueCauses(now) {
			continue
		}

		d.Phase = phase
		for _, key := range wanted {
			d.enter(key, now)
		}
		if len(d.Steps) == 0 && len(d.Live()) == 0 {
			d.Ended = now
			d.noteEnd(now)
		}
		return
	}
}

func only(action Action) []Key { return []Key{{Action: action}} }
