package drainv1

import (
	"slices"
	"time"
)

const (
	// keptCauses bounds the closed causes by which late repeats are known.
	keptCauses = 10
	// sweepLag is how stale the sweeper's view of a node may be.
	sweepLag = time.Minute
)

// Join gives a drain a cause, and reports whether that is news. Repeats and
// late arrivals are not, so the order in which notices come does not matter.
func Join(d *Drain, cause Cause, now time.Time) (news bool) {
	i := slices.IndexFunc(d.Causes, cause.Same)
	switch {
	case i >= 0 && !supersedes(cause, d.Causes[i], d), cause.Kind == CauseStateChange && d.Committed():
		return false
	case cause.Kind == CauseLeftover && (len(d.Live().Due(now)) > 0 || d.Begun() || now.Sub(d.Ended) < sweepLag):
		return false
	case i >= 0:
		cause.Admitted = d.Causes[i].Admitted && d.Lives(d.Causes[i])
		d.Causes = slices.Delete(d.Causes, i, i+1)
	}
	reopen(d, now)
	if i < 0 && (cause.Ordered() || cause.Kind == CauseTerminateHook) && len(d.Waivers) > 0 {
		// They were given for a drain that may have been meant to destroy nothing.
		d.Waivers = nil
		undo(d, StagePermit)
	}
	if cause.Outcome != "" {
		cause.Closed = now
	}
	switch cause.Kind {
	case CauseRequest:
		// A new request replaces the last, and takes nothing on trust from it.
		Withdraw(d, "another request took its place", now, func(c Cause) bool { return c.Kind == CauseRequest })
		Resume(d, nil, now)
		undo(d, StagePermit, StageConfirm)
	case CauseLaunchHook:
		Withdraw(d, "it has left the warm pool", now, func(c Cause) bool { return c.Kind == CauseTerminateHook && c.At.Before(cause.At) })
	case CauseLeftover:
		d.Touched = []Stage{StageCordon}
	default:
	}
	d.Causes = append(d.Causes, cause)
	return true
}

// reopen readies a drain for a new cause. One that had ended starts afresh, unless its instance has gone.
func reopen(d *Drain, now time.Time) {
	if !d.Ended.IsZero() && !d.Life.Gone() {
		*d = Drain{Subject: Subject{
			InstanceID: d.InstanceID, Causes: LastOf(d.Causes, keptCauses), Since: now,
			Place: Place{Type: d.Place.Type, Zone: d.Place.Zone}, // for its spot marks
		}}
	}
	d.Ended, d.Setbacks = time.Time{}, 0
	for _, step := range d.Steps {
		// The new cause may be in a hurry that the last was not.
		step.Failures, step.RetryAt = 0, time.Time{}
	}
}

func supersedes(cause, known Cause, d *Drain) bool {
	switch cause.Kind {
	case CauseFleet:
		return known.Outcome == DrainWithdrawn && !d.Lives(known) || d.Lives(known) && cause.Revision != known.Revision
	case CauseMaintenance:
		// A closed notice is the last word, whenever it was sent.
		return cause.Outcome != "" && d.Lives(known) || cause.At.After(known.At) && known.Why != MaintenanceClosed
	case CauseTerminateHook, CauseLaunchHook:
		return cause.Hook.Token != "" && cause.Hook.Token != known.Hook.Token && (known.Hook.Token == "" || cause.At.After(known.At))
	case CauseLeftover:
		return !d.Lives(known)
	default:
		return false
	}
}

// MaintenanceClosed is the Why of a cause that comes with a closed notice.
const MaintenanceClosed = "AWS has closed the maintenance"

// Withdraw closes the live causes that pass a test.
func Withdraw(d *Drain, why string, now time.Time, test func(Cause) bool) {
	for i, c := range d.Causes {
		if c.Outcome == "" && test(c) {
			d.Causes[i].Outcome, d.Causes[i].Closed, d.Causes[i].Why = DrainWithdrawn, now, why
		}
	}
}

// Abort withdraws the causes that are voluntary and no fleet's. Maintenance comes back when its window opens.
func Abort(d *Drain, now time.Time) {
	for i, c := range d.Causes {
		if c.Kind == CauseMaintenance {
			d.Causes[i].From = c.Deadline
		}
	}
	Withdraw(d, "it was aborted", now, func(c Cause) bool { return c.Kind != CauseFleet && c.Deadline.IsZero() })
}

// Lapse brings a drain's causes up to date with the time, and with its instance's life. It reports whether any closed.
func Lapse(d *Drain, now time.Time) (closed bool) {
	Withdraw(d, "the instance has been started since", now, func(c Cause) bool {
		// Notices are timed to the second.
		return !c.Ordered() && c.Kind != CauseLaunchHook && d.Life.Launched.Truncate(time.Second).After(c.At)
	})
	Withdraw(d, "its time has passed, and the instance still runs", now, func(c Cause) bool {
		return c.Admitted && !c.Until.IsZero() && !now.Before(c.Until) && !d.Life.Down()
	})
	Withdraw(d, "the instance has gone", now, func(c Cause) bool { return c.Kind == CauseLaunchHook && d.Life.Gone() })
	if len(d.Live().Due(now)) > 1 {
		Withdraw(d, "another cause took its place", now, func(c Cause) bool { return c.Kind == CauseLeftover })
	}
	if !onlyPeopleWant(d, now) || d.Life.Gone() {
		d.Halt = nil
	}
	return d.Causes.Any(func(c Cause) bool { return c.Closed.Equal(now) })
}

// onlyPeopleWant reports whether a drain should stand still when it is blocked,
// so that nothing runs hours after somebody's pipeline went red.
func onlyPeopleWant(d *Drain, now time.Time) bool {
	// A notice may yet turn out to be one that is ignored.
	current := d.Live().Where(func(c Cause) bool {
		return c.Ordered() || c.Kind == CauseLeftover || len(Causes{c}.Due(now)) > 0 && !c.CordonOnly
	})
	return len(current) > 0 && !d.Committed() && !current.Any(func(c Cause) bool {
		return c.Kind != CauseRequest && (c.Kind != CauseLeftover || c.Forced(now))
	})
}

func rule(d *Drain, ruling Ruling, now time.Time) {
	i := slices.IndexFunc(d.Causes, func(c Cause) bool { return c.ID() == ruling.Cause })
	if i < 0 {
		return
	}
	c, current := &d.Causes[i], func(c Cause) bool { return !now.Before(c.From) }
	if ruling.Admit && c.Kind == CauseLeftover && !c.Forced(now) && len(d.Live().Where(current)) == 1 {
		d.Halt = new(Blockedf(LeftBehind, "%s is closed with our taint, but the drain that did it is not on record", d.InstanceID).
			WithRemedy("A retry drains it, and keeps it out of service."))
	}
	c.Admitted, c.CordonOnly = c.Admitted || ruling.Admit, c.CordonOnly || ruling.CordonOnly
	if !ruling.Deadline.IsZero() {
		c.Deadline = ruling.Deadline
	}
	if ruling.HookOver && c.Hook.Over.IsZero() {
		c.Hook.Over = now
	}
	if ruling.Close != "" {
		Withdraw(d, ruling.Close, now, c.Same)
	}
}

// Conclude closes the due causes of a drain that has no stage left, and ends it unless another is to come.
func Conclude(d *Drain, now time.Time) {
	if d.Halt != nil {
		return
	}
	outcome := DrainEmptied
	switch {
	case d.Committed():
		outcome = DrainTerminated
	case d.Life.Down():
		outcome = DrainEnded
	}
	for i, c := range d.Causes {
		if d.Lives(c) && (d.Life.Gone() || !now.Before(c.From)) {
			d.Causes[i].Outcome, d.Causes[i].Closed = outcome, now
		}
	}
	if len(d.Live()) == 0 {
		d.Ended = now
	} else {
		d.Passed = nil
	}
}
