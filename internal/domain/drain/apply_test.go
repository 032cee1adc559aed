package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

var (
	awaitTasks = Key{Evacuate, ECS}
	oneTask    = Result{Verdict: core.Pendingf(core.TasksRemain, "i-1 still has 1 ECS task"), WorkLeft: true}
	noTask     = core.Pendingf(core.Confirming, "i-1 shows no task")
)

func TestTasksThatDiedWithTheirHostAreLostEvenIfTheReadIsRepeated(t *testing.T) {
	for diedFirst, lost := range map[bool][]string{true: {lastSeen + oneTask.Verdict.Message}, false: nil} {
		d := &Drain{}
		take(d, awaitTasks, oneTask)
		take(d, awaitTasks, Result{Verdict: noTask, Cut: diedFirst})
		take(d, awaitTasks, Result{Verdict: core.Metf(""), Cut: true})
		assert.Equal(t, lost, d.Lost)
	}
}

func TestARetryDoesNotForgetWhatWasLeftOnTheInstance(t *testing.T) {
	for name, result := range map[string]Result{
		"ECS shows the tasks as stopped": {Verdict: noTask, Cut: true},
		"EC2 shows the instance as gone": {Verdict: core.Metf(""), State: observed.InstanceState{Name: "terminated"}},
	} {
		d := &Drain{}
		take(d, awaitTasks, oneTask)
		d.Resume(nil, now)
		take(d, awaitTasks, result)
		assert.Equal(t, []string{lastSeen + oneTask.Verdict.Message}, d.Lost, name)
	}
}

func TestALaggingReadNeverTakesAnInstanceBackInTime(t *testing.T) {
	later := now.Add(time.Hour)
	states := []observed.InstanceState{
		{},
		{Name: "running", Launched: now},
		{Name: "stopping", Launched: now},
		{Name: "stopped", Launched: now},
		{Name: "running", Launched: later},
		{Name: "terminated", Launched: later},
	}
	for i, read := range states {
		for j, known := range states {
			assert.Equal(t, i > j, read.After(known), "%v after %v", read, known)

			d := &Drain{Instance: Instance{State: known}}
			d.learn(Result{State: read}, now)
			assert.Equal(t, states[max(i, j)], d.State)
		}
	}
}
