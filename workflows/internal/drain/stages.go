package drain

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// These only name their activities.
var (
	drains  *activities.Drains
	budgets *activities.Budgets
)

// stage is one step of the drain.
type stage struct {
	name     model.Stage
	summary  string
	activity op.Activity[model.Wait[model.DrainBatch], model.StageResults]
	// acts marks a stage that changes something, and so is never cut short. The others wait.
	acts bool
	// limit is how long a drain may be pending in it.
	limit func(model.DrainCause) time.Duration
}

// stageLimit serves the stages that depend on AWS alone.
const stageLimit = 10 * time.Minute

// stages is the drain, in order.
func stages() []stage {
	usual := func(model.DrainCause) time.Duration { return stageLimit }
	return []stage{
		{name: model.StageAdmit, summary: "admit", activity: drains.AdmitDrains, limit: usual},
		// At most one turn is ahead of any drain that has been ordered.
		{name: model.StageBudget, summary: "wait for the budget for", activity: budgets.AwaitBudget, limit: func(c model.DrainCause) time.Duration { return c.Timeout + 3*stageLimit }},
		{name: model.StageSend, summary: "send drain.commands to", activity: drains.SendDrainCommands, acts: true, limit: func(c model.DrainCause) time.Duration { return min(c.Timeout, stageLimit) }},
		{name: model.StageCommands, summary: "wait for drain.commands on", activity: drains.AwaitDrainCommands, limit: func(c model.DrainCause) time.Duration { return c.Timeout }},
		{name: model.StageTerminate, summary: "prove and terminate", activity: drains.TerminateDrained, acts: true, limit: usual},
		{name: model.StageGone, summary: "wait for the end of", activity: drains.AwaitDeparture, limit: usual},
		{name: model.StageRelease, summary: "release the budget of", activity: budgets.ReleaseBudget, acts: true, limit: usual},
	}
}

func stageOf(name model.Stage) stage {
	all := stages()
	return all[slices.IndexFunc(all, func(s stage) bool { return s.name == name })]
}

// pass moves a drain on from a stage that it has got through.
func (s *Shard) pass(ctx workflow.Context, d *tracked) {
	next := model.StageDone
	switch d.Stage {
	case model.StageAdmit:
		next = model.StageBudget
	case model.StageBudget:
		d.Granted, next = true, model.StageSend
		if d.CommandID != "" {
			next = model.StageCommands
		} else if len(s.cause(d).Commands) == 0 {
			next = model.StageTerminate
		}
	case model.StageSend:
		next = model.StageCommands
	case model.StageCommands:
		next = model.StageTerminate
	case model.StageTerminate:
		d.Outcome, next = model.DrainTerminated, model.StageGone
	default:
	}
	s.enter(ctx, d, next)
}

// conclude ends a drain, by way of giving up any place or turn in the budget.
func (s *Shard) conclude(ctx workflow.Context, d *tracked, outcome model.DrainOutcome) {
	d.Outcome, d.Granted = outcome, false
	if d.Stage == model.StageAdmit {
		s.enter(ctx, d, model.StageDone)
	} else {
		s.enter(ctx, d, model.StageRelease)
	}
}

// depart ends a drain whose instance has gone.
func (s *Shard) depart(ctx workflow.Context, d *tracked) {
	if d.Committed {
		s.conclude(ctx, d, model.DrainTerminated)
	} else {
		s.conclude(ctx, d, model.DrainEnded)
	}
}

// enter starts a stage afresh.
func (s *Shard) enter(ctx workflow.Context, d *tracked, name model.Stage) {
	d.Stage, d.Since = name, workflow.Now(ctx).UTC()
	d.Verdict, d.Seen, d.Failures, d.RetryAt = model.Verdict{}, model.Verdict{}, 0, time.Time{}
	if name == model.StageDone {
		if !d.Since.After(s.Ended) {
			d.Since = s.Ended.Add(time.Nanosecond)
		}
		s.Ended = d.Since
	}
}

// prove keeps the latest evidence of each proof.
func (d *tracked) prove(evidence ...model.Evidence) {
	d.Evidence = append(slices.DeleteFunc(d.Evidence, func(old model.Evidence) bool {
		return slices.ContainsFunc(evidence, func(e model.Evidence) bool { return e.Proof == old.Proof })
	}), evidence...)
}
