package drain

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// background returns the steps that go on beside those of a phase.
func (d *Drain) background(phase Phase, policy config.DrainPolicy, now time.Time) (steps []Key) {
	add := func(action Action, wanted bool) {
		if wanted {
			steps = append(steps, Key{Action: action})
		}
	}
	asking, due, gone := d.Asking(), d.Live().Due(now), d.State.Gone()

	add(Admit, !asking.All(Cause.isAdmitted))
	add(Place, d.Placement.Partial && len(due) > 0 && !gone)
	add(Count, d.mustCount(phase, due, now))
	// What is left to do for an instance that has gone must not hold up its pool.
	add(Release, gone && len(due) > 0 && len(d.Slots) > 0 && !d.owesRecovery())

	add(Heartbeat, asking.Any(func(c Cause) bool { return c.NeedsHeartbeats(policy, now) }))
	add(Launch, len(asking.WaitingHooks(CauseLaunchHook)) > 0)
	add(NotifyFleet, !d.FleetNotified && !gone && config.IsFleetID(d.Placement.Pool) && asking.Any(threatens))
	add(Show, d.needsOperation(phase))

	switch phase {
	case PhaseRestore, PhaseRecover, PhaseScheduled, PhaseDone:
		return steps
	default:
	}
	if gone || d.Termination == TerminationAccepted {
		return steps
	}
	add(Watch, len(due) > 0 || d.Live().Any(Cause.isHalted))
	if phase == PhaseEvacuate || phase == PhaseHold {
		steps = append(steps, d.guards(due, policy, now)...)
	}
	return steps
}

// guards returns a step for each emptied source that could be given new work unseen.
func (d *Drain) guards(due Causes, policy config.DrainPolicy, now time.Time) (steps []Key) {
	if len(due) == 0 || d.State.Down() || !d.Touched() && !due.Forced(now) {
		return nil
	}
	for _, source := range SourcesInUse(due, policy, now) {
		if source.Guarded == nil || !source.Guarded(d.Instance, due.Forced(now)) {
			continue
		}
		next := d.Sources[source.Name].Next
		_, waived := d.Waiver(source.Proof)
		if !waived && (next == Done || next == Evacuate && due.CordonOnly()) {
			steps = append(steps, Key{Guard, source.Name})
		}
	}
	return steps
}

// needsOperation reports whether a person has to hear of something that no operation is there to show.
func (d *Drain) needsOperation(phase Phase) bool {
	reason := d.attention()
	if reason == "" || reason == d.Shown {
		return false
	}
	return phase == PhaseRecover && reason != core.WorkLost || !d.Causes.All(Cause.Ordered)
}

// attention is the reason for which a person should look at the drain, if there is one.
func (d *Drain) attention() core.Reason {
	if _, verdict := d.blocker(); verdict.State == core.Blocked {
		return verdict.Reason
	}
	if len(d.Lost) > 0 {
		return core.WorkLost
	}
	return ""
}

// nextChange returns when the mere passing of time may change a drain's steps or its listing, or zero.
func (d *Drain) nextChange(policy config.DrainPolicy, now time.Time) (next time.Time) {
	consider := func(t time.Time) {
		if t.After(now) {
			next = core.Earliest(next, t)
		}
	}
	for _, c := range d.Live() {
		consider(c.From)
		consider(c.Until)
		switch c.Kind {
		case CauseMaintenance:
			consider(c.Deadline)
		case CauseTerminateHook, CauseLeftover:
			consider(c.Deadline.Add(-Haste))
		case CauseLaunchHook:
			consider(c.At.Add(time.Duration(policy.Timeout)))
		default:
		}
	}
	if !d.Causes.All(Cause.Ordered) {
		consider(d.listedFrom())
	}
	return next
}
