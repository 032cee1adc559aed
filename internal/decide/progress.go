package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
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
func Limit(stage model.Stage, policy config.DrainPolicy) time.Duration {
	timeout := time.Duration(policy.Timeout)
	switch stage {
	case model.StageBudget:
		return timeout + 3*stageLimit // One turn ahead of it, with all its stages.
	case model.StageSend:
		return min(timeout, stageLimit)
	case model.StageEvict, model.StageTasks, model.StageConnections, model.StageCommands, model.StageIdle, model.StageLaunch:
		return timeout
	default:
		return stageLimit
	}
}

// Enter begins a step.
func Enter(d *model.Drain, stage model.Stage, now time.Time) *model.DrainStep {
	step := &model.DrainStep{Stage: stage, Since: now, Seen: nothingSeen(stage)}
	switch stage {
	case model.StageBudget:
		d.Asked = true
	case model.StageCount:
		d.Asked, d.Granted = true, true
	case model.StageRelease:
		d.Granted = false
		forget(d, model.StageBudget, model.StageCount)
	case model.StageRestore:
		// It may be cut short by a new cause, which can then count on nothing.
		d.Passed, d.Vacated, d.Restored = nil, time.Time{}, false
	default:
	}
	d.Steps = append(d.Steps, step)
	return step
}

// nothingSeen has a stage tell at once what it waits for, unless it is passive.
func nothingSeen(stage model.Stage) model.Fingerprint {
	if stage.Passive() {
		return Quiet().Fingerprint()
	}
	return model.Fingerprint{}
}

// Quiet is a passive stage's result while nothing happens.
func Quiet() model.StageResult {
	return model.StageResult{Verdict: model.Verdict{State: model.Pending, Reason: model.Watching}}
}

// Attempt is one run of a stage.
type Attempt struct {
	Began, Ended time.Time
	Policy       config.DrainPolicy
}

// Take applies a stage's result to a drain. It reports whether the step is over.
func Take(d *model.Drain, step *model.DrainStep, result model.StageResult, attempt Attempt) (over bool) {
	learn(d, result, attempt.Ended)
	timeWrites(d, step.Stage, result, attempt.Ended)
	verdict := result.Verdict
	if verdict.State == model.Moot && d.Setbacks < mostSetbacks {
		d.Setbacks++
		undo(d, result.Undo...)
		return true
	}
	if FoundNothing(result) && result.Cut && len(result.Unsaved) == 0 && step.Left != "" {
		lose(d, lastSeen+step.Left)
	}
	if verdict.State == model.Met {
		pass(d, step.Stage, result.Skip)
		return true
	}
	if result.Again > 0 {
		step.Since = attempt.Ended
	}
	step.Seen, step.Verdict = verdict.Fingerprint(), escalate(step, verdict, attempt)
	step.Left = leftBy(step)
	if step.Verdict.State != model.Blocked {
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
func FoundNothing(result model.StageResult) bool {
	return result.Passed() || result.Verdict.Reason == model.Confirming
}

// leftBy returns what a step's verdict says is left on the instance, if anything.
func leftBy(step *model.DrainStep) string {
	if _, emptying := laneOf(step.Stage); !emptying || step.Verdict.Reason == model.Confirming {
		return ""
	}
	return step.Verdict.Message
}

// escalate holds a verdict against its stage's time limit, and says what a halt may waive.
func escalate(step *model.DrainStep, verdict model.Verdict, attempt Attempt) model.Verdict {
	limit := Limit(step.Stage, attempt.Policy)
	switch {
	case verdict.State == model.Moot:
		verdict.State, verdict.Remedy = model.Blocked, "Find out what keeps undoing the drain."
	case verdict.State != model.Blocked && !step.Stage.Passive() && !attempt.Began.Before(step.Since.Add(limit)):
		// Only an attempt begun after the deadline can miss it.
		verdict = verdict.Overdue(limit)
	}
	if lane, emptying := laneOf(step.Stage); emptying && len(verdict.Waivable) == 0 && verdict.Reason != model.NotOwned {
		verdict.Waivable = []model.Proof{lane.Proof}
	}
	return verdict
}

// learn records what a stage found, whatever its verdict.
func learn(d *model.Drain, result model.StageResult, now time.Time) {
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
		d.Absent = slices.DeleteFunc(slices.Clone(result.Skip), func(s model.Stage) bool { return s == model.StagePermit })
	}
	d.Vacated = cmp.Or(d.Vacated, result.Vacated)
	if result.Container != nil && d.Place.Pool == "" {
		d.Place.Pool = model.PoolOfECS + result.Container.Cluster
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

func sight(d *model.Drain, life model.Life, now time.Time) {
	if d.Life = life; !life.Gone() {
		return
	}
	prove(d, model.Evidence{Proof: model.ProofGone, Detail: d.InstanceID + " is " + life.State})
	// A forced drain goes on to list its losses itself.
	for _, step := range d.Steps {
		if step.Left != "" && !d.Live().Forced(now) {
			lose(d, lastSeen+step.Left)
		}
	}
}

func pass(d *model.Drain, stage model.Stage, skip []model.Stage) {
	switch stage {
	case model.StageAdmit:
		// Admit recurs with each new cause.
		if slices.Contains(skip, model.StagePermit) {
			pass(d, model.StagePermit, nil)
		}
	case model.StageRestore:
		d.Touched, d.Setbacks, d.Waivers = nil, 0, nil
		d.Unanswered, d.SendUnanswered, d.Rejoined = time.Time{}, time.Time{}, time.Time{}
		d.Node, d.Container, d.Targets, d.Marker, d.CommandID = "", nil, nil, "", ""
	case model.StageRelease:
		d.Asked = false
	case model.StageHeartbeat, model.StageLaunch, model.StageContinue, model.StageWatch, model.StageGuard, model.StageGone:
		// These are due for as long as the causes and the instance's life say so.
	default:
		d.Granted = d.Granted || stage == model.StageBudget
		forget(d, append(slices.Clone(skip), stage)...)
		d.Passed = append(append(d.Passed, stage), skip...)
	}
}

func forget(d *model.Drain, stages ...model.Stage) {
	d.Passed = slices.DeleteFunc(d.Passed, func(s model.Stage) bool { return slices.Contains(stages, s) })
}

// undo has stages run again, and the instance no longer count as empty.
func undo(d *model.Drain, stages ...model.Stage) {
	forget(d, append(slices.Clone(stages), model.StageConfirm)...)
	if slices.Contains(stages, model.StageDrainHost) {
		d.Vacated = time.Time{}
	}
	d.Absent = slices.DeleteFunc(d.Absent, func(s model.Stage) bool { return slices.Contains(stages, s) })
}

// prove keeps the latest evidence of each proof.
func prove(d *model.Drain, evidence ...model.Evidence) {
	d.Evidence = append(slices.DeleteFunc(d.Evidence, func(old model.Evidence) bool {
		return slices.ContainsFunc(evidence, func(e model.Evidence) bool { return e.Proof == old.Proof })
	}), evidence...)
}

func lose(d *model.Drain, losses ...string) {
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
func unlisted(s model.Subject, losses []string) []string {
	return slices.DeleteFunc(slices.Clone(losses), func(loss string) bool { return len(s.Unsaved) >= mostUnsaved || slices.Contains(s.Unsaved, loss) })
}

// Resume gives a drain's steps a fresh start, with a waiver if there is one.
func Resume(d *model.Drain, waiver *model.Waiver, now time.Time) {
	_, verdict := gravestStep(d)
	switch {
	case waiver != nil && !slices.Contains(d.Waivers, *waiver):
		d.Waivers = append(d.Waivers, *waiver)
		if waiver.Proof == model.ProofGone {
			d.Life.State = model.StateUnknown
		}
		prove(d, waiver.Evidence())
	case waiver == nil && verdict.Reason == model.CommandFailed:
		// Only commands that are known to have ended are sent again.
		d.CommandID, d.Marker = "", ""
		undo(d, model.StageSend, model.StageCommands)
	}
	d.Halt, d.Setbacks = nil, 0
	for _, step := range d.Steps {
		*step = model.DrainStep{Stage: step.Stage, Since: now, Left: step.Left}
	}
}
