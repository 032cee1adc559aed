package drainv1

import (
	"cmp"
	"slices"
	"time"
)

const (
	// stageLimit serves the stages that depend only on an API's answering.
	stageLimit = 10 * time.Minute
	// mostSetbacks is how often work may come back before the drain halts.
	mostSetbacks = 10
	// mostUnsaved bounds the list of losses, and with it the shard's memory.
	mostUnsaved = 50
	lastSeen    = "when last seen, "
)

// Limit is how long a drain may be pending in a stage.
func Limit(stage Stage, policy Policy) time.Duration {
	timeout := time.Duration(policy.Timeout)
	switch stage {
	case StageBudget:
		return timeout + 3*stageLimit // One turn ahead of it, with all its stages.
	case StageSend:
		return min(timeout, stageLimit)
	case StageEvict, StageTasks, StageConnections, StageCommands, StageIdle, StageLaunch:
		return timeout
	default:
		return stageLimit
	}
}

// Enter begins a step.
func Enter(d *Drain, stage Stage, now time.Time) *DrainStep {
	step := &DrainStep{Stage: stage, Since: now}
	switch stage {
	case StageBudget:
		d.Asked = true
	case StageCount:
		d.Asked, d.Granted = true, true
	case StageRelease:
		d.Granted = false
		forget(d, StageBudget, StageCount)
	case StageRestore:
		// It may be cut short by a new cause, which can then count on nothing.
		d.Passed, d.Vacated, d.Restored = nil, time.Time{}, false
	default:
	}
	d.Steps = append(d.Steps, step)
	return step
}

// Attempt is one run of a stage.
type Attempt struct {
	Began, Ended time.Time
	Policy       Policy
}

// Take applies a stage's result to a drain. It reports whether the step is over.
func Take(d *Drain, step *DrainStep, result StageResult, attempt Attempt) (over bool) {
	learn(d, result, attempt.Ended)
	timeWrites(d, step.Stage, result, attempt.Ended)
	verdict := result.Verdict
	if verdict.State == Moot && d.Setbacks < mostSetbacks {
		d.Setbacks++
		undo(d, result.Undo...)
		return true
	}
	if FoundNothing(result) && result.Cut && len(result.Unsaved) == 0 && step.Left != "" {
		lose(d, lastSeen+step.Left)
	}
	if verdict.State == Met {
		pass(d, step.Stage, result.Skip)
		return true
	}
	if result.Again > 0 {
		step.Since = attempt.Ended
	}
	step.Verdict = escalate(step, verdict, attempt)
	step.Left = leftBy(step)
	if step.Verdict.State != Blocked {
		return false
	}
	if _, emptying := laneOf(step.Stage); emptying && d.Life.Gone() {
		// Nobody can mend anything for an instance that has gone.
		lose(d, "not known: "+verdict.Message)
		pass(d, step.Stage, nil)
		return true
	}
	if onlyPeopleWant(d, attempt.Ended) && !step.Stage.Passive() {
		d.Halt = new(step.Verdict)
	}
	return false
}

// FoundNothing reports whether a look found nothing left on the instance, even if another must confirm it.
func FoundNothing(result StageResult) bool {
	return result.Passed() || result.Verdict.Reason == Confirming
}

// leftBy returns what a step's verdict says is left on the instance, if anything.
func leftBy(step *DrainStep) string {
	if _, emptying := laneOf(step.Stage); !emptying || step.Verdict.Reason == Confirming {
		return ""
	}
	return step.Verdict.Message
}

// escalate holds a verdict against its stage's time limit, and says what a halt may waive.
func escalate(step *DrainStep, verdict Verdict, attempt Attempt) Verdict {
	limit := Limit(step.Stage, attempt.Policy)
	switch {
	case verdict.State == Moot:
		verdict.State, verdict.Remedy = Blocked, "Find out what keeps undoing the drain."
	case verdict.State != Blocked && !step.Stage.Passive() && !attempt.Began.Before(step.Since.Add(limit)):
		// Only an attempt begun after the deadline can miss it.
		verdict = verdict.Overdue(limit)
	}
	if lane, emptying := laneOf(step.Stage); emptying && len(verdict.Waivable) == 0 && verdict.Reason != NotOwned {
		verdict.Waivable = []Proof{lane.Proof}
	}
	return verdict
}

// learn records what a stage found, whatever its verdict.
func learn(d *Drain, result StageResult, now time.Time) {
	prove(d, result.Evidence...)
	lose(d, result.Unsaved...)
	for _, ruling := range result.Rulings {
		rule(d, ruling, now)
	}
	if result.Life.After(d.Life) {
		sight(d, result.Life, now)
	}
	if result.Place != nil {
		// A place in a budget is given back where it was taken.
		pool := d.Place.Pool
		if d.Place = *result.Place; d.Asked {
			d.Place.Pool = pool
		}
		d.Absent = slices.DeleteFunc(slices.Clone(result.Skip), func(s Stage) bool { return s == StagePermit })
	}
	d.Vacated = cmp.Or(d.Vacated, result.Vacated)
	if result.Container != nil && d.Place.Pool == "" {
		d.Place.Pool = PoolOfECS + result.Container.Cluster
	}
	if d.Script = cmp.Or(result.Script, d.Script); result.Resend {
		d.CommandID, d.Marker = "", ""
	}
	d.Node, d.CommandID, d.Container = cmp.Or(result.Node, d.Node), cmp.Or(result.CommandID, d.CommandID), cmp.Or(d.Container, result.Container)
	for _, target := range result.Targets {
		if !onRecord(d.Subject, target) {
			d.Targets = append(d.Targets, target)
		}
	}
}

func sight(d *Drain, life Life, now time.Time) {
	if d.Life = life; !life.Gone() {
		return
	}
	prove(d, Evidence{Proof: ProofGone, Detail: d.InstanceID + " is " + life.State})
	// A forced drain goes on to list its losses itself.
	for _, step := range d.Steps {
		if step.Left != "" && !d.Live().Forced(now) {
			lose(d, lastSeen+step.Left)
		}
	}
}

func pass(d *Drain, stage Stage, skip []Stage) {
	switch stage {
	case StageAdmit:
		// Admit recurs with each new cause.
		if slices.Contains(skip, StagePermit) {
			pass(d, StagePermit, nil)
		}
	case StageRestore:
		d.Touched, d.Setbacks, d.Waivers = nil, 0, nil
		d.Unanswered, d.SendUnanswered, d.Rejoined = time.Time{}, time.Time{}, time.Time{}
		d.Node, d.Container, d.Targets, d.Marker, d.CommandID = "", nil, nil, "", ""
	case StageRelease:
		d.Asked = false
	case StageHeartbeat, StageLaunch, StageContinue, StageWatch, StageGuard, StageGone:
		// These are due for as long as the causes and the instance's life say so.
	default:
		d.Granted = d.Granted || stage == StageBudget
		forget(d, append(slices.Clone(skip), stage)...)
		d.Passed = append(append(d.Passed, stage), skip...)
	}
}

func forget(d *Drain, stages ...Stage) {
	d.Passed = slices.DeleteFunc(d.Passed, func(s Stage) bool { return slices.Contains(stages, s) })
}

// undo has stages run again, and the instance no longer count as empty.
func undo(d *Drain, stages ...Stage) {
	forget(d, append(slices.Clone(stages), StageConfirm)...)
	if slices.Contains(stages, StageDrainHost) {
		d.Vacated = time.Time{}
	}
	d.Absent = slices.DeleteFunc(d.Absent, func(s Stage) bool { return slices.Contains(stages, s) })
}

// prove keeps the latest evidence of each proof.
func prove(d *Drain, evidence ...Evidence) {
	d.Evidence = append(slices.DeleteFunc(d.Evidence, func(old Evidence) bool {
		return slices.ContainsFunc(evidence, func(e Evidence) bool { return e.Proof == old.Proof })
	}), evidence...)
}

func lose(d *Drain, losses ...string) {
	for _, loss := range unlisted(d.Subject, losses) {
		if len(d.Unsaved) == mostUnsaved-1 {
			loss = "and more"
		}
		if len(d.Unsaved) < mostUnsaved {
			d.Unsaved = append(d.Unsaved, loss)
		}
	}
}

// unlisted returns the losses that a drain has yet to hear of, and has room for.
func unlisted(s Subject, losses []string) []string {
	return slices.DeleteFunc(slices.Clone(losses), func(loss string) bool { return len(s.Unsaved) >= mostUnsaved || slices.Contains(s.Unsaved, loss) })
}

// Resume gives a drain's steps a fresh start, with a waiver if there is one.
func Resume(d *Drain, waiver *Waiver, now time.Time) {
	verdict := gravestVerdict(d)
	switch {
	case waiver != nil && !slices.Contains(d.Waivers, *waiver):
		d.Waivers = append(d.Waivers, *waiver)
		if waiver.Proof == ProofGone {
			d.Life.State = StateUnknown
		}
		prove(d, waiver.Evidence())
	case waiver == nil && verdict.Reason == CommandFailed:
		// Only commands that are known to have ended are sent again.
		d.CommandID, d.Marker = "", ""
		undo(d, StageSend, StageCommands)
	}
	d.Halt, d.Setbacks = nil, 0
	for _, step := range d.Steps {
		*step = DrainStep{Stage: step.Stage, Since: now, Left: step.Left}
	}
}

// timeWrites notes when a stage wrote to ECS, a target group or SSM, where a write may land, and show, late.
func timeWrites(d *Drain, stage Stage, result StageResult, ended time.Time) {
	switch stage {
	case StageDrainHost, StageDeregister:
		if result.Acted && !result.Passed() {
			d.Unanswered = ended
		}
	case StageSend:
		if result.Acted && !result.Passed() {
			d.SendUnanswered = ended
		}
	case StageRestore:
		if !d.Restored && (d.Container != nil || len(d.Targets) > 0) {
			d.Rejoined, d.Restored = ended, result.Restored
		}
	default:
	}
}
