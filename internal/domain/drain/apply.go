package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	// mostRestarts is how often work may come back before the drain halts.
	mostRestarts = 10
	// mostNamed bounds the pods or tasks that one event names.
	mostNamed = 250
	lastSeen  = "when last seen, "
)

// Apply takes in the result of an attempt. It reports whether the step is over.
func (d *Drain) Apply(step *Step, attempt Attempt, result Result, policy config.DrainPolicy, now time.Time) (over bool) {
	d.noteWrite(step.Key, attempt, result, now)
	d.learn(result, now)
	if step.destroys() {
		d.keepEvidence(result.Evidence...) // The event of the destruction has it.
	} else {
		d.prove(now, result.Evidence...)
	}
	d.noteWorkLeft(step.Key, result, now)

	switch {
	case result.Passed():
		d.pass(step.Key, result, now)
	case result.Verdict.State == core.Stale && d.Restarts < mostRestarts:
		d.Restarts++
		d.repeat(result.Restart)
	default:
		step.wait(attempt, result, policy, now)
		if step.Verdict.State != core.Blocked || !d.block(step, now) {
			return false
		}
	}
	d.Steps = slices.DeleteFunc(d.Steps, func(other *Step) bool { return other == step })
	return true
}

// noteWrite settles whether a step acted, and when, since a write to AWS may land late and show late.
func (d *Drain) noteWrite(key Key, attempt Attempt, result Result, now time.Time) {
	touched := result.Acted || attempt.touchedBefore
	switch key.Action {
	case Cordon:
		d.editSource(key.Source, func(p *Progress) {
			p.Touched, p.Unsure = touched, p.Unsure && touched && !result.Passed()
			if result.Acted && !result.Passed() {
				p.Unanswered = now
			}
		})
	case Restore:
		d.editSource(key.Source, func(p *Progress) {
			if !p.Restored {
				p.RestoredAt, p.Restored = now, result.Restored
			}
		})
	case Terminate:
		if !touched {
			d.Termination = ""
		}
	default:
	}
}

// learn records what a step found, whatever its verdict.
func (d *Drain) learn(result Result, now time.Time) {
	for _, update := range result.Updates {
		d.update(update, now)
	}
	d.lose(now, result.Lost...)
	if result.State.After(d.State) {
		d.observe(result.State, now)
	}
	if result.Listed != nil {
		d.UnlistedSince = time.Time{}
		if !*result.Listed {
			d.UnlistedSince = now
		}
	}
	if result.Placement != nil {
		d.Placement = *result.Placement
	}
	d.learnSources(result, now)
	d.Served.add(result.Served)
}

func (d *Drain) learnSources(result Result, now time.Time) {
	d.Node = cmp.Or(result.Node, d.Node)
	d.Vacated = cmp.Or(d.Vacated, result.Vacated)
	// Once the drain has touched the host, its status is no longer the one to restore.
	if result.Host != nil && (d.Host == nil || !d.Sources[ECS].Touched) {
		d.Host = result.Host
	}
	for _, target := range result.Targets {
		if !d.hasTarget(target) {
			d.Targets = append(d.Targets, target)
		}
	}
	if result.Command.ID != "" && d.Command.ID == "" {
		d.Command.ID, d.Command.Script, d.Command.SentAt = result.Command.ID, result.Command.Script, now
	}
	for _, source := range result.Empty {
		if !d.Sources[source].Touched {
			d.editSource(source, func(p *Progress) { p.Next = Done })
		}
	}
}

// add keeps the first count of each workload, which is the one from before the drain.
func (s *Served) add(more Served) {
	s.Roles = s.With(more.Roles)
	s.CommandsRan = s.CommandsRan || more.CommandsRan
	s.Spared = s.Spared || more.Spared
	for _, workload := range more.Workloads {
		if !slices.ContainsFunc(s.Workloads, workload.Same) {
			s.Workloads = append(s.Workloads, workload)
		}
	}
}

// observe takes in a later state of the instance.
func (d *Drain) observe(state observed.InstanceState, now time.Time) {
	wasDown := d.State.Down()
	d.State = state
	if state.Down() && !wasDown && d.missedWarning() {
		d.lose(now, "AWS took "+d.ID+" before anything had been moved from it")
	}
	if !state.Gone() {
		return
	}
	d.prove(now, core.Evidence{Proof: core.ProofGone, Detail: d.ID + " is " + state.Name})
	if d.Live().Forced(now) {
		return // Its steps go on, and list the losses themselves.
	}
	for _, source := range Sources() {
		if left := d.Sources[source.Name].Left; left != "" {
			d.lose(now, lastSeen+left)
		}
	}
}

// missedWarning reports whether AWS gave a warning, and the drain had neither acted on it nor found the instance empty.
func (d *Drain) missedWarning() bool {
	warned := d.Live().Any(func(c Cause) bool { return c.Admitted && c.IsWarning() })
	return warned && !d.Touched() && !d.Verified
}

// noteWorkLeft remembers what was last seen on the instance, and lists it as lost if it ended with the instance.
func (d *Drain) noteWorkLeft(key Key, result Result, now time.Time) {
	if key.Action != Evacuate {
		return
	}
	if result.WorkLeft {
		d.editSource(key.Source, func(p *Progress) { p.Left = result.Verdict.Message })
	}
	if !result.FoundNothing() {
		return
	}
	if left := d.Sources[key.Source].Left; left != "" && result.Cut && len(result.Lost) == 0 {
		d.lose(now, lastSeen+left)
	}
	d.editSource(key.Source, func(p *Progress) { p.Left = "" })
}

// pass records that a step has done its work.
func (d *Drain) pass(key Key, result Result, now time.Time) {
	if result.Did != "" {
		event := core.Event{Type: core.EventDone, Message: result.Did, Changed: result.Acted || key.Action == Launch, Resources: result.Moved[:min(len(result.Moved), mostNamed)]}
		if key.destroys() {
			event.Type, event.Evidence = core.EventDestroyed, result.Evidence
		}
		d.record(event, now)
	}
	switch key.Action {
	case Find:
		d.editSource(key.Source, func(p *Progress) { p.Partial = result.Partial })
		d.advanceSource(key)
	case Cordon, Evacuate:
		d.advanceSource(key)
	case Restore:
		d.forgetSource(key.Source)
	case Permit:
		d.Permitted = true
	case Reserve:
		d.setSlot(d.NextBudget(), SlotHeld)
		d.Recovery.Owed, d.Served.Since = true, cmp.Or(d.Served.Since, now)
	case Count:
		d.moveSlots(SlotHeld, SlotTaken)
	case Verify, CompleteHooks:
		d.Verified = true
	case Terminate:
		d.Verified, d.Termination = true, TerminationAccepted
	case Recover:
		d.Recovery = Recovery{}
	case Release:
		d.Slots, d.Recovery = nil, Recovery{}
		d.Served.Since, d.Served.Workloads, d.Served.CommandsRan = time.Time{}, nil, false
	case Guard:
		d.Placement.Joining = false // A guard passes only once the instance is too old to join anything.
	case NotifyFleet:
		d.FleetNotified = true
	case Show:
		d.Shown = d.attention()
	default:
		// The others are due for as long as the causes and the instance's state say so.
	}
}

func (d *Drain) advanceSource(passed Key) {
	next := map[Action]Action{Find: Cordon, Cordon: Evacuate, Evacuate: Done}[passed.Action]
	d.editSource(passed.Source, func(p *Progress) {
		if p.Next != Done {
			p.Next = next
		}
	})
}

// forgetSource is for a source that is as it was before the drain.
func (d *Drain) forgetSource(name SourceName) {
	delete(d.Sources, name)
	d.Recovery.Restored, d.Restarts, d.Waivers = true, 0, nil
	switch name {
	case Kubernetes:
		d.Node = ""
	case ECS:
		d.Host = nil
	case LoadBalancers:
		d.Targets = nil
	case Commands:
		d.Command = Command{}
	default:
	}
}

// repeat goes back to an earlier step.
func (d *Drain) repeat(what Restart) {
	if what.Source != "" {
		d.restartSource(what.Source, what.From)
	}
	if what.Resend {
		d.Command = Command{}
	}
	if what.Budget != "" {
		d.setSlot(what.Budget, SlotAsked)
	}
}

// wait holds a verdict against the step's time limit, and says what a halt may waive.
func (s *Step) wait(attempt Attempt, result Result, policy config.DrainPolicy, now time.Time) {
	progressed := result.Milestone != "" && s.Milestone != "" && result.Milestone != s.Milestone
	if result.Again > 0 || progressed || s.Verdict.Reason == core.Paused {
		s.Since = now
	}
	s.Milestone = cmp.Or(result.Milestone, s.Milestone)

	verdict, limit := result.Verdict, s.Limit(policy)
	// Only an attempt that began after the limit can miss it.
	overdue := !s.Action.Passive() && !attempt.Began.Before(s.Since.Add(limit))
	switch {
	case verdict.State == core.Stale:
		verdict.State, verdict.Remedy = core.Blocked, "Find out what keeps undoing the drain."
	case verdict.State != core.Blocked && overdue:
		verdict = verdict.Overdue(limit)
	}
	if len(verdict.Waivable) == 0 && verdict.Reason != core.NotOwned {
		verdict.Waivable = s.waivable()
	}
	if verdict.State == core.Blocked && s.Verdict.State != core.Blocked {
		s.BlockedAt = now
	}
	s.Seen, s.Verdict = result.Verdict.Fingerprint(), verdict
}

// empties reports whether a step is one of those that empty a source.
func (k Key) empties() bool { return k.Action == Find || k.Action == Cordon || k.Action == Evacuate }

func (k Key) destroys() bool { return k.Action == Terminate || k.Action == CompleteHooks }

func (k Key) waivable() []core.Proof {
	switch {
	case k.empties():
		return []core.Proof{SourceNamed(k.Source).Proof}
	case k.Action == Recover:
		return []core.Proof{core.ProofRecovered}
	}
	return nil
}

// block deals with a step that needs a person. It reports true if the step is given up.
func (d *Drain) block(step *Step, now time.Time) (givenUp bool) {
	if step.empties() && d.State.Gone() {
		// Nobody can fix anything for an instance that has gone.
		d.lose(now, "not known: "+step.Verdict.Message)
		d.editSource(step.Source, func(p *Progress) { p.Next = Done })
		return true
	}
	d.haltRequests(step, now)
	return false
}
