package drainv1

import (
	"slices"
	"time"
)

// Lane is the stages that empty one source of work, and the proof that they end in.
type Lane struct {
	Proof  Proof
	Stages []Stage
}

// Lanes run side by side, so that trouble with one source holds up no other.
func Lanes() (node, tasks, targets, commands Lane) {
	return Lane{ProofNodeEmpty, []Stage{StageCordon, StageEvict}},
		Lane{ProofTasksStopped, []Stage{StageFindHost, StageDrainHost, StageTasks}},
		Lane{ProofDeregistered, []Stage{StageFindTargets, StageDeregister, StageConnections}},
		Lane{ProofDrained, []Stage{StageSend, StageCommands}}
}

// IdleLane is for an instance whose fleet has a demand source.
func IdleLane() Lane { return Lane{ProofIdle, []Stage{StageIdle}} }

func laneOf(stage Stage) (Lane, bool) {
	node, tasks, targets, commands := Lanes()
	for _, lane := range []Lane{node, tasks, targets, commands, IdleLane()} {
		if slices.Contains(lane.Stages, stage) {
			return lane, true
		}
	}
	return Lane{}, false
}

// Urgent reports whether a deadline is near.
func Urgent(causes Causes, now time.Time) bool {
	return causes.Any(func(c Cause) bool { return c.Admitted && c.Pressing(now) })
}

// Stages returns those that a drain should be in. With none, its due causes are dealt with.
func Stages(d *Drain, policy Policy, now time.Time) []Stage {
	c := course{Drain: d, policy: policy, now: now, live: d.Live()}
	c.due = c.live.Due(now)
	c.forced = c.due.Forced(now)
	c.attend()
	switch {
	case d.Past(StageTerminate) && !d.Life.Gone():
		c.add(true, StageGone)
	case len(c.due) == 0, d.Life.Gone() && !c.forced:
		c.leave()
	case d.Halt != nil:
		c.add(true, StageWatch)
		c.add(d.Asked && !d.Granted, StageRelease)
	case !c.permitted() || !c.empty():
		c.add(!d.Life.Gone(), StageWatch)
		// What is left to do for an instance that has gone must not hold up its pool.
		c.add(d.Life.Gone() && d.Asked, StageRelease)
	default:
		c.finish()
	}
	return c.stages
}

// course works out one drain's stages.
type course struct {
	*Drain
	policy    Policy
	now       time.Time
	live, due Causes
	forced    bool
	stages    []Stage
}

// add takes a stage if it applies and is not past, and reports whether it did.
func (c *course) add(applies bool, stage Stage) bool {
	if applies = applies && !c.Past(stage); applies {
		c.stages = append(c.stages, stage)
	}
	return applies
}

// run takes a lane's next stage, and reports whether there is none left.
func (c *course) run(lane Lane) (done bool) {
	_, waived := c.Waiver(lane.Proof)
	return waived || !slices.ContainsFunc(lane.Stages, func(stage Stage) bool { return c.add(true, stage) })
}

// attend takes the stages that go on whatever else does.
func (c *course) attend() {
	c.add(c.unplaced() || c.live.Any(func(cause Cause) bool { return !cause.Admitted && (c.Halt == nil || !cause.Ordered()) }), StageAdmit)
	waiting := c.live.Where(func(cause Cause) bool { return cause.Admitted && cause.Waiting() })
	c.add(len(waiting) > 0, StageHeartbeat)
	c.add(waiting.Has(CauseLaunchHook), StageLaunch)
	c.add(isFleetID(c.Place.Pool) && !c.Life.Gone() && c.live.Any(threatens), StageTellFleet)
	// An operation shows its own drains. A notice has nobody to, unless it is given a row.
	noticed := c.Causes.Any(func(cause Cause) bool { return !cause.Ordered() })
	c.add(noticed && Halted(c.Drain), StageShowHalt)
	c.add(noticed && len(c.Unsaved) > 0, StageShowLoss)
}

// unplaced reports whether the instance's fleet, which may have commands for it, has yet to be read.
func (c *course) unplaced() bool { return c.Place.Partial && len(c.due) > 0 && !c.Life.Gone() }

// leave gives back what was taken for causes that no longer hold.
func (c *course) leave() {
	if !c.add(c.Begun() && !c.Life.Gone(), StageRestore) {
		c.add(c.Asked, StageRelease)
	}
}

// permitted reports whether the instance may be disrupted. A forced drain does not ask, and only tells.
func (c *course) permitted() bool {
	// One that is down, or that turned out to have nothing on it, takes nothing from its pool.
	disrupts := !c.Life.Down() && (c.Begun() || !c.Past(StageConfirm))
	pooled := c.Place.Pool != "" && !c.Place.Partial && !c.Life.Gone() && (disrupts || c.due.Terminate())
	if c.forced {
		c.add(pooled, StageCount)
		return true
	}
	return c.due.CordonOnly() || !c.Place.Partial && !c.add(true, StagePermit) && !c.add(pooled, StageBudget)
}

// empty runs the lanes, and reports whether all are done. Given time, ECS moves
// its tasks before their ports are deregistered, and the user's commands come last.
func (c *course) empty() bool {
	node, tasks, targets, commands := Lanes()
	if c.due.CordonOnly() {
		return !c.add(true, StageCordon)
	}
	// Without commands nothing lets a busy instance finish, so it is not touched until it has.
	if len(c.policy.Commands) == 0 && !c.forced && !c.idle() {
		return false
	}
	urgent := Urgent(c.due, c.now)
	noPods, noTasks := c.run(node), c.run(tasks)
	noTargets := (noTasks || urgent) && c.run(targets)
	moved := noPods && noTasks && noTargets
	finished := !c.unplaced() && (len(c.policy.Commands) == 0 || (moved || urgent) && c.run(commands))
	_, waived := c.Waiver(node.Proof)
	done := moved && finished && c.idle()
	c.add(noPods && !waived && !c.Life.Down() && !done, StageGuard)
	c.add(c.mayJoinUnseen(), StageJoin)
	return done
}

// mayJoinUnseen reports whether a new instance has been searched for, and AWS will take it without another look.
func (c *course) mayJoinUnseen() bool {
	return c.forced && c.Place.Joining && !c.Life.Down() && c.Past(StageFindHost) && c.Past(StageFindTargets)
}

func (c *course) idle() bool { return c.due.Demand() == nil || c.run(IdleLane()) }

// finish takes an empty instance to its end, or holds it out of service.
func (c *course) finish() {
	hooked := c.due.Any(Cause.Waiting)
	// Terminate proves as much itself, and a fleet has no metric or Event to give.
	plain := c.due.Terminate() && c.Node == "" && !c.due.Any(func(cause Cause) bool { return !cause.Ordered() })
	// An instance that went first was never shown empty, and only its losses are worth telling.
	overtaken := c.Life.Gone() && len(c.Unsaved) == 0
	busy := c.add(!c.due.CordonOnly() && !plain && !overtaken, StageConfirm) ||
		c.add(hooked, StageContinue) ||
		c.add(c.due.Terminate() && !c.Life.Gone(), StageTerminate)

	// Until a forced deadline, a node may still join.
	_, waived := c.Waiver(ProofNodeEmpty)
	guarded := c.add(!busy && !waived && !c.Life.Down() && (c.Begun() || c.forced), StageGuard) || slices.Contains(c.stages, StageJoin)
	held := c.add(!c.Life.Gone() && (busy || guarded || c.Begun()), StageWatch)
	c.add(c.Asked && !busy && (!held || c.Life.Down()), StageRelease)
}

// NextChange returns when the mere passing of time may change a drain's stages, or zero.
func NextChange(d *Drain, now time.Time) (next time.Time) {
	for _, c := range d.Live() {
		times := []time.Time{c.From, c.Until}
		switch c.Kind {
		case CauseMaintenance:
			times = append(times, c.Deadline)
		case CauseTerminateHook, CauseLeftover:
			times = append(times, c.Deadline.Add(-Haste))
		default:
		}
		for _, t := range times {
			if t.After(now) {
				next = Earliest(next, t)
			}
		}
	}
	return next
}
