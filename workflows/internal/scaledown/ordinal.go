package scaledown

import (
	"fmt"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func (r *runbook) begin(o *op.Op, set observed.StatefulSet, ordinal observed.Ordinal) {
	r.Record.Job = &scaledown.OrdinalJob{
		Ordinal: ordinal.Number, Recipe: set.Recipe.Digest, Claims: ordinal.ClaimUIDs(),
		Ticket: observed.Ticket{Token: op.Token(o.Context()), Attempt: 1, Role: observed.RoleDrain},
	}
	o.ResetDeadlines()
	o.ShowResources(scaledown.Claims(r.Record, set))
}

// drain takes the next step for the ordinal in hand: its drain pod, its verify pod, and then its claims.
func (r *runbook) drain(o *op.Op, set observed.StatefulSet) error {
	job := r.Record.Job
	ordinal := set.Ordinal(job.Ordinal)
	step := fmt.Sprint(job.Ticket.Role, " ", set.Pod(job.Ordinal))
	job.Started = job.Started || ordinal.Lock() != nil && job.Wants(*ordinal.Lock())
	switch {
	case job.Deleted:
		return o.Expect("wait for the claims to go", scaledown.ClaimsGone(ordinal), r.timeout())
	case job.Failure != nil:
		return r.tryAgain(o, step)
	case !job.Started:
		return r.start(o, step, set, ordinal)
	}

	finished := scaledown.Finished(set, ordinal, job.Ticket)
	err := o.Expect(step, finished, r.timeout())
	if failure, failed := op.Halts(err); failed {
		return r.fail(o, set, ordinal, failure)
	}
	if err != nil {
		return err
	}
	if job.Ticket.Role == observed.RoleDrain && set.Recipe.Verifies {
		// If the check fails, what the drain said is the likeliest clue.
		job.DrainLog = r.logTail(o, set, ordinal)
		job.Ticket.Role, job.Started = observed.RoleVerify, false
		r.note(o, core.EventDone, "Drained", finished.Message)
		return op.ErrAgain
	}
	return r.dispose(o, set, ordinal, finished)
}

func (r *runbook) request() scaledown.LockRequest {
	job := r.Record.Job
	return scaledown.LockRequest{
		Spec: r.spec, Ordinal: job.Ordinal, Ticket: job.Ticket, Recipe: job.Recipe, Claims: job.Claims,
		HoldOver: scaledown.HoldOver(r.Record, job.Ordinal),
	}
}

func (r *runbook) start(o *op.Op, step string, set observed.StatefulSet, ordinal observed.Ordinal) error {
	job := r.Record.Job
	if err := o.Expect(step, scaledown.Lockable(set, ordinal, job.Ticket.Role), r.timeout()); err != nil {
		return err
	}
	if _, err := op.Change(o, step, scaledown.StartLock, r.request()); err != nil {
		return err
	}
	job.Started = true
	r.note(o, core.EventDone, "PodStarted", fmt.Sprintf("started the %s pod %s, attempt %d of %d", job.Ticket.Role, set.Pod(job.Ordinal), job.Ticket.Attempt, r.spec.Attempts))
	return op.ErrAgain
}

// fail ends an attempt. Its pod is released before any halt, so that a halt never holds up a scale-up.
func (r *runbook) fail(o *op.Op, set observed.StatefulSet, ordinal observed.Ordinal, failure core.Verdict) error {
	job := r.Record.Job
	o.ResetDeadlines()
	if receiver := scaledown.Receiver(set, job.Ordinal); receiver.State != core.Met && job.Spared < r.spec.Attempts {
		job.Spared++
		job.Ticket.Token, job.Ticket.Role, job.Started, job.DrainLog = op.Token(o.Context()), observed.RoleDrain, false, ""
		r.note(o, core.EventNoticed, core.NoReceiver, failure.Message+", which does not count: "+receiver.Message)
		return op.ErrAgain
	}
	failure = scaledown.FailedAttempt(failure, *job, r.spec.Attempts, r.logTail(o, set, ordinal))
	job.Failure, job.NotBefore = &failure, o.Now().Add(op.Backoff(job.Ticket.Attempt+2))
	if failure.State != core.Blocked {
		r.recordEvent(o, true, failure.Reason, failure.Message)
		o.Note(core.EventNoticed, failure.Message)
	}
	return op.ErrAgain
}

func (r *runbook) tryAgain(o *op.Op, step string) error {
	job := r.Record.Job
	if job.Failure.State == core.Blocked {
		return o.Expect(step, *job.Failure, 0)
	}
	if err := o.Delay(step, core.Pendingf(job.Failure.Reason, "attempt %d of %d is about to begin", job.Ticket.Attempt+1, r.spec.Attempts), job.NotBefore); err != nil {
		return err
	}
	job.Ticket.Attempt++
	job.Ticket.Role, job.Started, job.Failure, job.DrainLog = observed.RoleDrain, false, nil, ""
	return op.ErrAgain
}

func (r *runbook) logTail(o *op.Op, set observed.StatefulSet, ordinal observed.Ordinal) (tail string) {
	if lock := ordinal.Lock(); lock == nil || !r.Record.Job.Wants(*lock) {
		return ""
	}
	tail, err := op.Try(o.Context(), "read the log of "+set.Pod(ordinal.Number), scaledown.ReadLogTail, lockRef(set, ordinal))
	if err != nil {
		return "(it cannot be read: " + err.Error() + ")"
	}
	return tail
}
