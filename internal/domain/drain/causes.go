package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	// keptCauses bounds the closed causes by which late repeats are known.
	keptCauses = 10
	// sweepLag is how stale the sweeper's view of a node may be.
	sweepLag = time.Minute
)

// MaintenanceClosed is the Why of a cause that comes with a closed notice.
const MaintenanceClosed = "AWS has closed the maintenance"

// Submit gives a drain a cause, and reports whether that is new. Repeats and
// late arrivals are not, so the order in which notices come does not matter.
func (d *Drain) Submit(cause Cause, now time.Time) (news bool) {
	if !d.isNews(cause, now) {
		return false
	}
	cause.Halt = nil
	known := slices.IndexFunc(d.Causes, cause.Same)
	if known >= 0 {
		cause.Admitted = d.Causes[known].Admitted && d.isLive(d.Causes[known])
		d.Causes = slices.Delete(d.Causes, known, known+1)
	}
	d.reopen(now)

	// The waivers were given for a drain that may have been meant to destroy nothing.
	mayDestroy := cause.Ordered() || cause.Kind == CauseTerminateHook
	if known < 0 && mayDestroy && len(d.Waivers) > 0 && !d.leftByGroup() {
		d.Waivers, d.Permitted, d.Verified = nil, false, false
	}
	switch cause.Kind {
	case CauseRequest:
		// A new request replaces the last, and takes nothing on trust from it.
		d.Resume(nil, now)
		d.withdraw("another request took its place", now, func(c Cause) bool { return c.Kind == CauseRequest })
		d.Permitted, d.Verified = false, false
	case CauseLaunchHook:
		d.withdraw("it has left the warm pool", now, func(c Cause) bool { return c.Kind == CauseTerminateHook && c.At.Before(cause.At) })
	case CauseLeftover:
		d.editSource(Kubernetes, func(p *Progress) { p.Touched = true })
	default:
	}

	if cause.Outcome != "" {
		cause.Closed = now
	}
	d.Causes = append(d.Causes, cause)
	d.record(core.Event{Type: core.EventNoticed, Message: cause.announcement()}, now)
	return true
}

func (c Cause) announcement() string {
	switch {
	case c.Outcome != "":
		return c.String() + " no longer counts: " + c.Why
	case c.Ordered():
		return "the drain was asked for, for " + c.String()
	}
	return c.String() + ", from " + c.At.Format(time.RFC3339)
}

func (d *Drain) isNews(cause Cause, now time.Time) bool {
	if known := slices.IndexFunc(d.Causes, cause.Same); known >= 0 && !d.supersedes(cause, d.Causes[known]) {
		return false
	}
	switch cause.Kind {
	case CauseStateChange:
		return !d.Committed()
	case CauseLeftover:
		return !d.mayHaveMarked(now)
	default:
		return true
	}
}

// mayHaveMarked reports whether a mark that the sweeper has seen may be this drain's own, even if that has just been removed.
func (d *Drain) mayHaveMarked(now time.Time) bool {
	isUnderWay := len(d.Live().Due(now)) > 0 || d.Touched()
	isWindingUp := d.Recovery.Restored || d.Phase == PhaseRecover
	return isUnderWay || isWindingUp || now.Sub(d.Ended) < sweepLag
}

func (d *Drain) supersedes(cause, known Cause) bool {
	switch cause.Kind {
	case CauseFleet:
		if d.isLive(known) {
			return cause.Revision != known.Revision
		}
		return known.Outcome == DrainWithdrawn
	case CauseRequest:
		return known.Outcome == "" && cause.Revision != known.Revision && !d.Committed()
	case CauseMaintenance:
		// A closed notice is the last word, whenever it was sent.
		return cause.Outcome != "" && d.isLive(known) || cause.At.After(known.At) && known.Why != MaintenanceClosed
	case CauseTerminateHook, CauseLaunchHook:
		newToken := cause.Hook.Token != "" && cause.Hook.Token != known.Hook.Token
		return newToken && (known.Hook.Token == "" || cause.At.After(known.At))
	case CauseLeftover:
		return !d.isLive(known)
	default:
		return false
	}
}

// reopen readies a drain for a new cause. One that had ended starts afresh, unless its instance has gone.
func (d *Drain) reopen(now time.Time) {
	if !d.Ended.IsZero() && !d.State.Gone() {
		*d = Drain{Instance: Instance{
			ID: d.ID, Causes: core.LastOf(d.Causes, keptCauses), Since: now,
			Placement: Placement{Type: d.Placement.Type, Zone: d.Placement.Zone}, // for its spot marks
		}}
	}
	d.Ended, d.Restarts = time.Time{}, 0
	// A source that was found empty may have been joined since.
	for _, source := range Sources() {
		progress := d.Sources[source.Name]
		if progress.Next == Done && !progress.Touched && source.First == Find && !d.State.Gone() {
			d.restartSource(source.Name, "")
		}
	}
	// The new cause may be in a hurry that the last was not.
	for _, step := range d.Steps {
		step.Failures, step.RetryAt = 0, time.Time{}
		if !step.Action.Passive() {
			step.Seen = core.Fingerprint{}
		}
	}
}

// withdraw closes the open causes that pass a test, and reports whether there were any.
func (d *Drain) withdraw(why string, now time.Time, test func(Cause) bool) (closed bool) {
	for i, c := range d.Causes {
		if c.Outcome != "" || !test(c) {
			continue
		}
		c.Outcome, c.Closed, c.Why, c.Halt = DrainWithdrawn, now, why, nil
		d.Causes[i], closed = c, true
		d.record(core.Event{Type: core.EventNoticed, Message: c.announcement()}, now)
	}
	return closed
}

// Abort withdraws the causes that are voluntary and no fleet's. Maintenance comes back when its window opens.
func (d *Drain) Abort(now time.Time) {
	for i, c := range d.Causes {
		if c.Kind == CauseMaintenance {
			d.Causes[i].From = c.Deadline
		}
	}
	d.withdraw("it was aborted", now, func(c Cause) bool { return c.Kind != CauseFleet && c.Deadline.IsZero() })
}

// expire closes the causes that time or the instance's state has made void, and reports whether there were any.
func (d *Drain) expire(now time.Time) bool {
	restarted := d.withdraw("the instance has been started since", now, func(c Cause) bool {
		// Notices are timed to the second.
		return !c.Ordered() && c.Kind != CauseLaunchHook && d.State.Launched.Truncate(time.Second).After(c.At)
	})
	outlasted := d.withdraw("its time has passed, and the instance still runs", now, func(c Cause) bool {
		return c.Admitted && !c.Until.IsZero() && !now.Before(c.Until) && !d.State.Down()
	})
	gone := d.withdraw("the instance has gone", now, func(c Cause) bool {
		return c.Kind == CauseLaunchHook && d.State.Gone()
	})
	replaced := d.withdraw("another cause took its place", now, func(c Cause) bool {
		return c.Kind == CauseLeftover && !d.Live().Due(now).All(c.Same)
	})
	if d.State.Gone() {
		d.clearHalts()
	}
	return restarted || outlasted || gone || replaced
}

func (d *Drain) update(update Update, now time.Time) {
	i := slices.IndexFunc(d.Causes, func(c Cause) bool { return c.ID() == update.Cause })
	if i < 0 {
		return
	}
	c := &d.Causes[i]
	if update.Admit && c.Kind == CauseLeftover && !c.Forced(now) {
		verdict := core.Blockedf(core.LeftBehind, "%s is closed with our taint, but the drain that did it is not on record", d.ID)
		c.Halt = &Halt{Verdict: verdict.WithRemedy("A retry drains it, and keeps it out of service."), Since: now, Begun: true}
	}
	c.Admitted = c.Admitted || update.Admit
	c.CordonOnly = c.CordonOnly || update.CordonOnly
	if !update.Deadline.IsZero() {
		c.Deadline = update.Deadline
	}
	if update.HookOver && c.Hook.Over.IsZero() {
		c.Hook.Over = now
	}
	if update.Close != "" {
		d.withdraw(update.Close, now, c.Same)
	}
}

// closeDueCauses ends the causes for which nothing is left to do, and reports whether there were any.
func (d *Drain) closeDueCauses(now time.Time) (closed bool) {
	outcome := DrainEmptied
	switch {
	case d.Committed():
		outcome = DrainTerminated
	case d.State.Down():
		outcome = DrainEnded
	}
	due := d.Live().Due(now)
	for i, c := range d.Causes {
		if d.isLive(c) && c.Admitted && (d.State.Gone() || due.Any(c.Same)) {
			d.Causes[i].Outcome, d.Causes[i].Closed = outcome, now
			closed = true
		}
	}
	if closed && len(d.Live()) > 0 && !d.State.Gone() {
		d.startOver() // A cause that is still to come takes nothing on trust.
	}
	return closed
}

// haltRequests has the causes that only a person wants stand still behind a blocked
// step, so that nothing runs hours after somebody's pipeline went red. Other causes keep trying.
func (d *Drain) haltRequests(step *Step, now time.Time) {
	if d.Committed() {
		return
	}
	for i, c := range d.Causes {
		byPerson := c.Kind == CauseRequest || c.Kind == CauseLeftover && !c.Forced(now)
		if byPerson && c.Outcome == "" && c.Halt == nil && step.serves(c) {
			d.Causes[i].Halt = &Halt{Verdict: step.Verdict, Step: step.Key, Since: now, Begun: d.Touched()}
		}
	}
}

// serves reports whether a request depends on a step.
func (k Key) serves(request Cause) bool {
	switch k.Action {
	case Admit:
		return !request.Admitted
	case Place, Permit, Reserve, Find, Cordon, Evacuate, Verify, Terminate:
		return request.Admitted
	default:
		return false
	}
}

func (d *Drain) clearHalts() {
	for i := range d.Causes {
		d.Causes[i].Halt = nil
	}
}

// Resume answers a halt: every halted cause asks again, and every step has a fresh start.
func (d *Drain) Resume(waiver *core.Waiver, now time.Time) {
	_, verdict := d.blocker()
	d.clearHalts()
	d.retrySteps(verdict.Reason, waiver, now)
}

// retrySteps is Resume for a fleet, which has no say over a person's halted request.
func (d *Drain) retrySteps(blockedBy core.Reason, waiver *core.Waiver, now time.Time) {
	switch {
	case waiver != nil && !slices.Contains(d.Waivers, *waiver):
		d.Waivers = append(d.Waivers, *waiver)
		d.prove(now, waiver.Evidence())
		if waiver.Proof == core.ProofGone {
			d.State.Name = observed.StateUnknown
		}
	case waiver == nil && blockedBy == core.CommandFailed:
		// Only commands that are known to have ended are sent again.
		d.repeat(Restart{Source: Commands, Resend: true})
	}
	d.Restarts = 0
	for _, step := range d.Steps {
		step.restart(now)
	}
}
