package scaledown

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// dispose deals with the claims of an ordinal whose last pod has passed, and still holds the lock.
func (r *runbook) dispose(o *op.Op, set observed.StatefulSet, ordinal observed.Ordinal, finished core.Verdict) error {
	kept := scaledown.KeptOrdinal{How: "drained, but not verified"}
	if set.Recipe.Verifies {
		kept.How = "drained and verified"
	}
	switch {
	case set.Recipe.Volumes == config.VolumesRetain:
	case r.upgraded && scaledown.Retained(r.spec, ordinal):
		kept.Retained = true
		kept.How += "; annotated " + observed.AnnotationVolumes + ": retain"
	case r.upgraded && set.Recipe.Hold > 0 && !scaledown.HoldOver(r.Record, ordinal.Number):
		kept.HeldUntil = o.Now().Add(time.Duration(set.Recipe.Hold))
		kept.How += "; held until " + kept.HeldUntil.Format(time.RFC3339)
	default:
		return r.deleteClaims(o, set, ordinal, finished)
	}
	r.keep(kept)
	r.note(o, core.EventDone, core.ClaimsKept, finished.Message+"; kept "+core.Some(ordinal.ClaimNames()))
	return op.ErrAgain
}

func (r *runbook) deleteClaims(o *op.Op, set observed.StatefulSet, ordinal observed.Ordinal, finished core.Verdict) error {
	pod := set.Pod(ordinal.Number)
	step := "delete the claims of " + pod
	if err := o.Expect(step, scaledown.Orphaned(set, ordinal), r.timeout()); err != nil {
		return err
	}
	if set.Recipe.Volumes == config.VolumesSnapshot {
		if err := r.snapshot(o, "snapshot the claims of "+pod, ordinal); err != nil {
			return err
		}
	}
	if err := r.awaitChecksToDelete(o, set, ordinal); err != nil {
		return err
	}
	activity := scaledown.DeleteProvenClaims
	if !r.upgraded {
		activity = deleteClaims
	}
	if err := op.Destroy(o, step, activity, r.request()); err != nil {
		return err
	}
	r.Record.Job.Deleted = true
	r.finish()
	scaledown.RememberDeleted(&r.Record, ordinal.Claims)
	r.recordEvent(o, false, "ClaimsDeleted", finished.Message+"; deleted "+core.Some(ordinal.ClaimNames()))
	return op.ErrAgain
}

func (r *runbook) snapshot(o *op.Op, step string, ordinal observed.Ordinal) error {
	if slices.ContainsFunc(ordinal.Claims, func(c observed.Claim) bool { return c.Snapshot == nil }) {
		return op.Again(op.Change(o, step, scaledown.SnapshotClaims, r.request()))
	}
	return o.Expect(step, scaledown.Snapshotted(ordinal), r.timeout())
}

// keep ends the job, and remembers why its claims stay.
func (r *runbook) keep(kept scaledown.KeptOrdinal) {
	job := r.Record.Job
	kept.Number, kept.Claims, kept.Recipe = job.Ordinal, job.Claims, job.Recipe
	r.finish()
	r.Record.Kept = slices.DeleteFunc(r.Record.Kept, func(other scaledown.KeptOrdinal) bool { return other.Number == kept.Number })
	r.Record.Kept, r.Record.Job = append(r.Record.Kept, kept), nil
}

// finish leaves an abort nothing to bring back.
func (r *runbook) finish() {
	if r.Stopped != nil && *r.Stopped == r.Record.Job.Ordinal {
		r.Stopped = nil
	}
}

// recordRetention writes a choice to keep claims on the claims, where it outlives this operation.
func (r *runbook) recordRetention(o *op.Op, set observed.StatefulSet) error {
	ordinal, found := scaledown.NextToRetain(r.spec, r.Record, set)
	if !found || !r.upgraded {
		return nil
	}
	request := scaledown.RetainRequest{Spec: r.spec, Ordinal: ordinal.Number, Claims: ordinal.ClaimUIDs()}
	return op.Again(op.Change(o, "record that the claims of "+set.Pod(ordinal.Number)+" are kept", scaledown.RetainClaims, request))
}

// awaitHolds returns nil if no claim waits for its hold time to pass.
func (r *runbook) awaitHolds(o *op.Op, set observed.StatefulSet) error {
	held, found := scaledown.NextHold(r.Record)
	if !found {
		return nil
	}
	why := core.Pendingf(core.ClaimsHeld, "%s; %s", scaledown.Workable(set).Message, scaledown.ClaimsInWords(scaledown.Claims(r.Record, set)))
	why.Awaits = fmt.Sprintf("At %s it drains %s once more and deletes its claims, unless the StatefulSet has taken them back.",
		held.HeldUntil.Format(time.RFC3339), set.Pod(held.Number))
	if err := o.Delay("hold the claims of "+set.Pod(held.Number), why, held.HeldUntil); err != nil {
		return err
	}
	return op.ErrAgain
}
