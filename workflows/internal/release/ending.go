package release

import (
	"cmp"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// fail stops the release going forward.
func (r *runbook) fail(o *op.Op, reason core.Reason, cause string) error {
	r.Record.End(release.Ending{Reason: reason, Cause: cause, Urgent: r.spec.Rollback, Rollback: r.spec.Rollback})
	r.Attempt.Gate = gate{}
	if r.spec.Rollback {
		cause = "rolling back, since " + cause
	}
	o.Note(core.EventNoticed, cause)
	return op.ErrAgain
}

func (r *runbook) admitUndo(o *op.Op) error {
	if err := r.Record.MayUndo(*r.spec.Undo); err != nil {
		return o.Expect(orderStep, core.Blockedf(core.NothingSelected, "%s", err), 0)
	}
	r.Record.End(release.Ending{Reason: core.RolledBack, Urgent: true, Rollback: true})
	r.Attempt.Admitted = true
	o.Note(core.EventNoticed, "rolling back version "+r.Record.Version)
	return op.ErrAgain
}

// windDown ends the operations in progress, and then takes back one wave of deploys after another.
func (r *runbook) windDown(o *op.Op) (err error) {
	if len(r.Record.Active) > 0 {
		return cmp.Or(r.awaitOperations(o), op.ErrAgain)
	}
	if r.Record.Ending.Rollback {
		r.Unsent, err = r.Record.StartUndoing(op.Token(o.Context()))
	}
	if err == nil && len(r.Unsent) == 0 {
		outcome := r.Record.Conclude(r.spec.Undo != nil)
		r.Attempt.Outcome = &outcome
	}
	return cmp.Or(err, op.ErrAgain)
}

func (r *runbook) awaitOperations(o *op.Op) error {
	if err := r.follow(o); err != nil {
		return err
	}
	if r.abortEach(o, r.Record.Active, r.Record.Ending.MustAbort) {
		return op.ErrAgain
	}
	if r.Record.Ending.Rollback {
		return o.Expect("roll back", r.Record.Active.Verdict(core.RollingBack, "version "+r.Record.Version+" goes back"), 0)
	}
	return o.Expect("stop", r.Record.Active.Verdict(release.Stopping, "version "+r.Record.Version+" stops"), 0)
}

// OnAbort implements op.Runbook.
func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	// It must be able to end even if it cannot read the record.
	if !o.Begun() && !r.Attempt.Admitted {
		return "it had started nothing", nil
	}
	if !r.Attempt.Aborting {
		r.beginAbort()
	}
	defer r.showResources(o)
	if err := r.flush(o); err != nil {
		return "", err
	}
	if outcome := r.Attempt.Outcome; outcome != nil {
		return outcome.Message, nil
	}
	return "", r.windDown(o)
}

// beginAbort rolls back only what this very spec has been at work on. An earlier version is not its to take back.
func (r *runbook) beginAbort() {
	ownRecord := r.Record.Spec == core.Digest(r.spec)
	underWay := r.Attempt.Worked || r.Record.Ending != nil || len(r.Record.Active) > 0
	ending := release.Ending{Reason: core.AbortRequested, Urgent: true, Rollback: r.spec.Rollback && ownRecord && underWay}
	if earlier := r.Record.Ending; earlier != nil {
		ending.Cause = earlier.Cause
	}
	r.Attempt.Aborting, r.Attempt.Gate, r.Unsent = true, gate{}, nil
	if r.Attempt.Outcome == nil {
		r.Record.End(ending)
	}
}
