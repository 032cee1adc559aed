package scaledown

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func (r *Runbook) begin(o *op.Op, set model.StatefulSet, ordinal model.Ordinal) {
	r.Record.Job = &model.OrdinalJob{
		Ordinal: ordinal.Number, Recipe: set.Recipe.Digest, Claims: ordinal.ClaimUIDs(),
		Ticket: model.Ticket{Token: op.Token(o.Context()), Attempt: 1, Role: model.RoleDrain},
	}
	o.ResetDeadlines()
	o.Hold(decide.Claims(r.Record, set))
}

// drain takes the next step for the ordinal in hand: its drain pod, its verify pod, and then its claims.
func (r *Runbook) drain(o *op.Op, set model.StatefulSet) error {
	job := r.Record.Job
	ordinal := set.Ordinal(job.Ordinal)
	step := fmt.Sprint(job.Ticket.Role, " ", set.Pod(job.Ordinal))
	job.Started = job.Started || ordinal.Lock() != nil && job.Wants(*ordinal.Lock())
	switch {
	case job.Deleted:
		return o.Expect("wait for the claims to go", decide.ClaimsGone(ordinal), r.timeout())
	case job.Failure != nil:
		return r.tryAgain(o, step)
	case !job.Started:
		return r.start(o, step, set, ordinal)
	}

	finished := decide.Finished(set, ordinal, job.Ticket)
	err := o.Expect(step, finished, r.timeout())
	if failure, failed := op.Halts(err); failed {
		return r.fail(o, set, ordinal, failure)
	}
	if err != nil {
		return err
	}
	if job.Ticket.Role == model.RoleDrain && set.Recipe.Verifies {
		// If the check fails, what the drain said is the likeliest clue.
		job.DrainLog = r.logTail(o, set, ordinal)
		job.Ticket.Role, job.Started = model.RoleVerify, false
		r.note(o, model.EventDone, "Drained", finished.Message)
		return op.ErrAgain
	}
	return r.dispose(o, set, ordinal, finished)
}

func (r *Runbook) order() model.LockOrder {
	job := r.Record.Job
	return model.LockOrder{Spec: r.spec, Ordinal: job.Ordinal, Ticket: job.Ticket, Recipe: job.Recipe, Claims: job.Claims}
}

func (r *Runbook) start(o *op.Op, step string, set model.StatefulSet, ordinal model.Ordinal) error {
	job := r.Record.Job
	if err := o.Expect(step, decide.Lockable(set, ordinal, job.Ticket.Role), r.timeout()); err != nil {
		return err
	}
	if _, err := op.Do(o, step, sets.StartLock, r.order()); err != nil {
		return err
	}
	job.Started = true
	r.note(o, model.EventDone, "PodStarted", fmt.Sprintf("started the %s pod %s, attempt %d of %d", job.Ticket.Role, set.Pod(job.Ordinal), job.Ticket.Attempt, r.spec.Attempts))
	return op.ErrAgain
}

// fail ends an attempt. Its pod is released before any halt, so that a halt never holds up a scale-up.
func (r *Runbook) fail(o *op.Op, set model.StatefulSet, ordinal model.Ordinal, failure model.Verdict) error {
	job := r.Record.Job
	o.ResetDeadlines()
	if receiver := decide.Receiver(set, job.Ordinal); receiver.State != model.Met && job.Spared < r.spec.Attempts {
		job.Spared++
		job.Ticket.Token, job.Ticket.Role, job.Started, job.DrainLog = op.Token(o.Context()), model.RoleDrain, false, ""
		r.note(o, model.EventNoticed, model.NoReceiver, failure.Message+", which does not count: "+receiver.Message)
		return op.ErrAgain
	}
	failure = decide.FailedAttempt(failure, *job, r.spec.Attempts, r.logTail(o, set, ordinal))
	job.Failure, job.NotBefore = &failure, o.Now().Add(op.Backoff(job.Ticket.Attempt+2))
	if failure.State != model.Blocked {
		r.tell(o, true, failure.Reason, failure.Message)
		o.Note(model.EventNoticed, failure.Message)
	}
	return op.ErrAgain
}

func (r *Runbook) tryAgain(o *op.Op, step string) error {
	job := r.Record.Job
	if job.Failure.State == model.Blocked {
		return o.Expect(step, *job.Failure, 0)
	}
	if err := o.Delay(step, model.Pendingf(job.Failure.Reason, "attempt %d of %d is about to begin", job.Ticket.Attempt+1, r.spec.Attempts), job.NotBefore); err != nil {
		return err
	}
	job.Ticket.Attempt++
	job.Ticket.Role, job.Started, job.Failure, job.DrainLog = model.RoleDrain, false, nil, ""
	return op.ErrAgain
}

func (r *Runbook) logTail(o *op.Op, set model.StatefulSet, ordinal model.Ordinal) (tail string) {
	if lock := ordinal.Lock(); lock == nil || !r.Record.Job.Wants(*lock) {
		return ""
	}
	tail, err := op.Try(o.Context(), "read the log of "+set.Pod(ordinal.Number), sets.ReadLogTail, lockRef(set, ordinal))
	if err != nil {
		return "(it cannot be read: " + err.Error() + ")"
	}
	return tail
}

// dispose deals with the claims of an ordinal whose last pod has passed, and still holds the lock.
func (r *Runbook) dispose(o *op.Op, set model.StatefulSet, ordinal model.Ordinal, finished model.Verdict) error {
	pod, claims := set.Pod(ordinal.Number), model.Some(ordinal.ClaimNames())
	if set.Recipe.Volumes == config.VolumesRetain {
		how := "drained, but not verified"
		if set.Recipe.Verifies {
			how = "drained and verified"
		}
		r.keep(how)
		r.note(o, model.EventDone, model.ClaimsKept, finished.Message+"; kept "+claims)
		return op.ErrAgain
	}

	step := "delete the claims of " + pod
	if err := o.Expect(step, decide.Orphaned(set, ordinal), r.timeout()); err != nil {
		return err
	}
	if set.Recipe.Volumes == config.VolumesSnapshot {
		if err := r.snapshot(o, "snapshot the claims of "+pod, ordinal); err != nil {
			return err
		}
	}
	if err := op.Destroy(o, step, sets.DeleteClaims, r.order()); err != nil {
		return err
	}
	r.Record.Job.Deleted = true
	r.finish()
	decide.RememberDeleted(&r.Record, ordinal.Claims)
	r.tell(o, false, "ClaimsDeleted", finished.Message+"; deleted "+claims)
	return op.ErrAgain
}

func (r *Runbook) snapshot(o *op.Op, step string, ordinal model.Ordinal) error {
	if slices.ContainsFunc(ordinal.Claims, func(c model.Claim) bool { return c.Snapshot == nil }) {
		return op.Again(op.Do(o, step, sets.SnapshotClaims, r.order()))
	}
	return o.Expect(step, decide.Snapshotted(ordinal), r.timeout())
}

// keep ends the job, and remembers that its claims need no other.
func (r *Runbook) keep(how string) {
	job := r.Record.Job
	r.finish()
	r.Record.Kept, r.Record.Job = append(r.Record.Kept, model.KeptOrdinal{Number: job.Ordinal, Claims: job.Claims, Recipe: job.Recipe, How: how}), nil
}

// finish leaves an abort nothing to bring back.
func (r *Runbook) finish() {
	if r.Stopped != nil && *r.Stopped == r.Record.Job.Ordinal {
		r.Stopped = nil
	}
}
