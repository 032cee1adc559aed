package decide

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// world is an instance on which every stage succeeds at once.
type world struct {
	model.Drain
	policy config.DrainPolicy
	// busy is set if it has something to take out of service.
	busy    bool
	joining bool
	absent  []model.Stage
	now     time.Time
}

func (w *world) answer(stage model.Stage) model.StageResult {
	result := met()
	for _, c := range w.Live() {
		switch {
		case stage == model.StageAdmit:
			result.Place, result.Skip = &model.Place{Pool: "pool", Joining: w.joining}, w.absent
			result.Rulings = append(result.Rulings, model.Ruling{Cause: c.ID(), Admit: true})
		case stage == model.StageContinue && c.Kind == model.CauseTerminateHook, stage == model.StageLaunch && c.Kind == model.CauseLaunchHook:
			result.Rulings = append(result.Rulings, HookOver(c, "completed"))
		}
	}
	if stage == model.StageGone {
		result.Life.State = "terminated"
	}
	if stage == model.StageTerminate || stage == model.StageCordon && w.busy {
		w.Touched = append(w.Touched, stage)
	}
	return result
}

// settle runs stages until only those are left that wait for the world, and returns the ones that it ran.
func (w *world) settle(t require.TestingT) (ran []model.Stage) {
	for w.Ended.IsZero() {
		require.Less(t, len(ran), 100, "it goes round and round: %v", ran)
		w.now = w.now.Add(time.Millisecond)
		Lapse(&w.Drain, w.now)
		stages := Stages(&w.Drain, w.policy, w.now)
		if len(stages) == 0 {
			Conclude(&w.Drain, w.now)
		}
		i := slices.IndexFunc(stages, func(s model.Stage) bool { return !s.Passive() && s != model.StageHeartbeat })
		if i < 0 {
			break
		}
		if stages[i] == model.StageCordon && !w.Live().Forced(w.now) && !w.Live().Due(w.now).CordonOnly() && !w.Life.Down() {
			assert.True(t, w.Granted, "a voluntary drain without a place in the budget: %v", ran)
		}
		if stages[i] == model.StageTerminate && !w.Committed() {
			assert.True(t, w.Live().Terminate(), "nobody asked for a termination")
		}
		ran = append(ran, stages[i])
		Take(&w.Drain, Enter(&w.Drain, stages[i], w.now), w.answer(stages[i]), Attempt{Began: w.now, Ended: w.now})
		w.Steps = nil
	}
	return ran
}

func TestEveryCourseComesToRestAndLeavesNothingBehind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{now: now, busy: rapid.Bool().Draw(t, "busy"), absent: rapid.SampledFrom([][]model.Stage{nil, {model.StageGuard}}).Draw(t, "absent")}
		w.Life, w.joining = model.Life{State: "running", Launched: now.Add(-time.Hour)}, rapid.Bool().Draw(t, "joining")
		for i := range rapid.IntRange(1, 8).Draw(t, "events") {
			w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(t, "pause"))
			key, at := fmt.Sprint(i), w.now
			join := func(c model.Cause) func() { return func() { Join(&w.Drain, c, at) } }
			become := func(life model.Life) func() { return func() { learn(&w.Drain, model.StageResult{Life: life}, at) } }
			events := map[string]func(){
				"keep":        join(Request(config.Drain{}, key, at)),
				"terminate":   join(Request(config.Drain{Then: config.ThenTerminate}, key, at)),
				"fleet":       join(model.Cause{Kind: model.CauseFleet, Key: ours.ID, Fleet: &ours, Terminate: true}),
				"spot":        join(model.Cause{Kind: model.CauseSpot, At: at, Deadline: at.Add(time.Minute), Until: at.Add(20 * time.Minute)}),
				"cordon":      join(model.Cause{Kind: model.CauseRebalance, At: at, CordonOnly: true}),
				"maintenance": join(model.Cause{Kind: model.CauseMaintenance, Key: key, At: at, From: at.Add(time.Hour), Deadline: at.Add(2 * time.Hour)}),
				"hook":        join(model.HookCause(false, key, model.Hook{Group: "g"}, at)),
				"launch":      join(model.HookCause(true, key, model.Hook{Group: "g"}, at)),
				"abort":       func() { Abort(&w.Drain, at) },
				"stop":        become(model.Life{State: "stopped", Launched: w.Life.Launched}),
				"start":       become(model.Life{State: "running", Launched: at}),
				"go":          become(model.Life{State: "terminated"}),
			}
			events[rapid.SampledFrom(slices.Sorted(maps.Keys(events))).Draw(t, "event")]()
			w.settle(t)
			if !w.Ended.IsZero() {
				assert.False(t, w.Asked, "it has ended, and keeps its place")
				assert.False(t, w.Begun() && !w.Life.Gone(), "it has ended, and its instance is out of service")
			}
		}
	})
}

func TestANewInstanceIsWatchedUntilItIsTooOldToJoin(t *testing.T) {
	w := &world{now: now, joining: true, absent: []model.Stage{model.StageGuard}}
	w.Life = model.Life{State: "running", Launched: now.Add(-time.Minute)}
	Join(&w.Drain, model.Cause{Kind: model.CauseSpot, At: now, Deadline: now.Add(time.Minute), Until: now.Add(time.Hour)}, now)
	w.settle(t)
	require.Equal(t, []model.Stage{model.StageJoin, model.StageWatch}, Stages(&w.Drain, w.policy, w.now))

	assert.Equal(t, Quiet(), Joined(w.Subject, nil, nil, w.now))
	Take(&w.Drain, Enter(&w.Drain, model.StageJoin, w.now), Joined(w.Subject, nil, nil, now.Add(joinTime)), Attempt{Ended: w.now})
	assert.Equal(t, []model.Stage{model.StageRelease}, w.settle(t))
	assert.NotZero(t, w.Ended)
}

func TestAWaiverDoesNotCarryOverToATermination(t *testing.T) {
	w := &world{now: now, busy: true}
	Join(&w.Drain, Request(config.Drain{}, "keep", now), now)
	Resume(&w.Drain, &model.Waiver{Proof: model.ProofNodeEmpty}, now)
	assert.NotContains(t, w.settle(t), model.StageEvict)
	Join(&w.Drain, Request(config.Drain{Then: config.ThenTerminate}, "terminate", now), w.now)
	assert.Empty(t, w.Waivers)
	assert.Contains(t, w.settle(t), model.StageEvict)
}

func TestOnlyANoticeThatIsActedOnEndsAPersonsHalt(t *testing.T) {
	for _, admit := range []bool{false, true} {
		d := &model.Drain{}
		request, notice := Request(config.Drain{}, "keep", now), model.Cause{Kind: model.CauseRebalance, At: now}
		request.Admitted = true
		Join(d, request, now)
		d.Halt = new(model.Blockedf(model.PodsProtected, ""))
		Join(d, notice, now)
		Lapse(d, now)
		require.Equal(t, []model.Stage{model.StageAdmit, model.StageShowHalt, model.StageWatch}, Stages(d, config.DrainPolicy{}, now))
		rule(d, model.Ruling{Cause: notice.ID(), Admit: admit, Close: map[bool]string{false: "ignored"}[admit]}, now)
		Lapse(d, now)
		assert.Equal(t, admit, d.Halt == nil)
	}
}

func TestANewCauseDoesNotWaitOutAnOldPause(t *testing.T) {
	d := &model.Drain{Setbacks: mostSetbacks}
	step := Enter(d, model.StageHeartbeat, now)
	step.RetryAt = now.Add(time.Hour)
	Join(d, model.HookCause(false, "short", model.Hook{Group: "g"}, now), now)
	assert.Zero(t, step.RetryAt)
	assert.Zero(t, d.Setbacks)
}

func TestAnInstanceThatHasGoneGivesUpItsPlaceWhileAStageStillFails(t *testing.T) {
	now := time.Now()
	d := &model.Drain{Asked: true, Granted: true}
	d.Causes = model.Causes{{Kind: model.CauseSpot, Admitted: true, At: now, Deadline: now.Add(time.Minute)}}
	d.Place.Pool, d.Life.State = "pool", "terminated"
	assert.Subset(t, Stages(d, config.DrainPolicy{}, now), []model.Stage{model.StageFindHost, model.StageRelease})
}

func TestTasksThatDiedWithTheirHostAreLostEvenIfTheLookIsRepeated(t *testing.T) {
	for diedFirst, lost := range map[bool][]string{true: {lastSeen + "i-1 still has 1 ECS task"}, false: nil} {
		d := &model.Drain{}
		step, attempt := Enter(d, model.StageTasks, now), Attempt{Began: now, Ended: now, Policy: config.DrainPolicy{Timeout: config.Duration(time.Hour)}}
		for _, look := range []model.StageResult{
			tasksRemain("i-1 still has 1 ECS task"),
			{Verdict: model.Pendingf(model.Confirming, "i-1 shows no task"), Cut: diedFirst},
			{Verdict: model.Metf(""), Cut: true},
		} {
			Take(d, step, look, attempt)
		}
		assert.Equal(t, lost, d.Unsaved)
	}
}

func TestARetryDoesNotForgetWhatWasLeftOnTheInstance(t *testing.T) {
	for name, look := range map[string]model.StageResult{
		"ECS shows the tasks as stopped": {Verdict: model.Pendingf(model.Confirming, "i-1 shows no task"), Cut: true},
		"EC2 shows the instance as gone": {Verdict: model.Metf(""), Life: model.Life{State: "terminated"}},
	} {
		d := &model.Drain{}
		step, attempt := Enter(d, model.StageTasks, now), Attempt{Began: now, Ended: now, Policy: config.DrainPolicy{Timeout: config.Duration(time.Hour)}}
		Take(d, step, tasksRemain("i-1 still has 1 ECS task"), attempt)
		Resume(d, nil, now)
		Take(d, step, look, attempt)
		assert.Equal(t, []string{lastSeen + "i-1 still has 1 ECS task"}, d.Unsaved, name)
	}
}

func TestAnInstanceThatWentBeforeItWasShownEmptyIsNotCalledDrained(t *testing.T) {
	for wentFirst, reason := range map[bool]model.Reason{true: model.InstanceGone, false: model.Drained} {
		w := &world{busy: true, now: now}
		Join(&w.Drain, model.Cause{Kind: model.CauseSpot, At: now, Deadline: now.Add(time.Minute)}, now)
		if !wentFirst {
			w.settle(t)
		}
		sight(&w.Drain, model.Life{State: "terminated"}, w.now)
		w.settle(t)
		_, verdict := ending(&w.Drain)
		assert.Equal(t, reason, verdict.Reason)
	}
}
