package deploy

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

// steadyService has its one task, on Fargate.
func steadyService() observed.ServiceView {
	return observed.ServiceView{
		At: noon, Service: observed.Service{Name: "web", Desired: 1, Deployments: []observed.Deployment{{ID: "new", TaskDefinition: "web:2", Primary: true, State: "COMPLETED"}}},
		Tasks:     []observed.Task{{ARN: "a", Definition: "web:2", Desired: "RUNNING", Last: "RUNNING"}},
		Revisions: map[string]observed.Revision{"web:1": {StopTimeout: 120 * time.Second}, "web:2": {StopTimeout: 120 * time.Second}},
	}
}

func TestATaskIsStuckOnlyAfterAllItsTime(t *testing.T) {
	request := AboutService(config.Deploy{})
	for age, stuck := range map[time.Duration]int{100 * time.Second: 0, 539 * time.Second: 0, (300 + 120 + 120) * time.Second: 1} {
		view := steadyService()
		view.Deregistration, view.Tasks[0].Desired, view.Tasks[0].StoppingAt = 300*time.Second, "STOPPED", noon.Add(-age)
		assert.Len(t, Stuck(request, view), stuck, age)

		// ECS may give no time, and then it counts from when it was first seen.
		view.Tasks[0].StoppingAt = time.Time{}
		assert.Empty(t, Stuck(request, view))
		undated := request
		undated.FirstSeen = FirstSeen(map[string]time.Time{"a": noon.Add(-age)}, view)
		assert.Len(t, Stuck(undated, view), stuck, age)
	}
}

func TestWhenAServiceIsDone(t *testing.T) {
	another := func(task observed.Task) func(*observed.ServiceView) {
		return func(v *observed.ServiceView) { v.Tasks = append(v.Tasks, task) }
	}
	for name, test := range map[string]struct {
		change          func(*observed.ServiceView)
		rolled, rescued bool
	}{
		"as it is":                    {func(*observed.ServiceView) {}, true, true},
		"not completed":               {func(v *observed.ServiceView) { v.Deployments[0].State = "IN_PROGRESS" }, false, false},
		"no task is listed":           {func(v *observed.ServiceView) { v.Tasks = nil }, false, false},
		"its health is unknown":       {func(v *observed.ServiceView) { v.Revisions["web:2"] = observed.Revision{HealthChecked: true} }, false, false},
		"it is no target":             {func(v *observed.ServiceView) { v.Balancers = []observed.Balancer{{}} }, false, false},
		"its agent is silent":         {func(v *observed.ServiceView) { v.Tasks[0].HostARN = "host" }, false, false},
		"an old task is stopping":     {another(observed.Task{Definition: "web:1", Desired: "STOPPED", Last: "RUNNING", StoppingAt: noon}), false, false},
		"a new task is stopping":      {another(observed.Task{Definition: "web:2", Desired: "STOPPED", Last: "RUNNING", StoppingAt: noon}), true, false},
		"a replaced task is stopping": {another(observed.Task{Definition: "web:2", StartedBy: "old", Desired: "STOPPED", StoppingAt: noon}), false, false},
		"a new task is stuck":         {another(observed.Task{Definition: "web:2", Desired: "STOPPED", Last: "RUNNING", StoppingAt: noon.Add(-time.Hour)}), false, false},
		"a scale-in has not begun":    {another(observed.Task{Definition: "web:2", Desired: "RUNNING", Last: "RUNNING"}), true, false},
	} {
		view := steadyService()
		test.change(&view)
		done := func(spec config.Deploy) bool {
			return Observe(AboutService(spec), view, nil).Progress.State == core.Met
		}
		assert.Equal(t, []bool{test.rolled, test.rescued}, []bool{done(config.Deploy{TaskDefinition: "web:2"}), done(config.Deploy{})}, name)
	}
}

func TestWholeHostsAreTakenInHand(t *testing.T) {
	var stuck []StuckTask
	for i := range 300 {
		stuck = append(stuck, StuckTask{HostRef: HostRef{HostARN: fmt.Sprint(i % 20)}})
	}
	assert.Len(t, InHand(stuck), 7*15)
}

func TestOnlyATasksOwnTargetsCount(t *testing.T) {
	type targets = map[string][]observed.Registration
	well, unwell := observed.Registration{Port: 80}, observed.Registration{Port: 80, Unwell: true}
	own, bridged := observed.Task{Addresses: []string{"10.0.0.1"}}, observed.Task{HostPorts: []int{32768}}
	for name, test := range map[string]struct {
		task        observed.Task
		blue, green targets
		serves      bool
	}{
		"another's address is unhealthy":   {own, targets{"10.0.0.1": {well}, "10.0.0.2": {unwell}}, nil, true},
		"another's port is unhealthy":      {bridged, targets{"i-1": {unwell, {Port: 32768}}}, nil, true},
		"its port is unhealthy":            {bridged, targets{"i-1": {well, {Port: 32768, Unwell: true}}}, nil, false},
		"on its host's network":            {observed.Task{}, targets{"i-1": {well, {Port: 81, Unwell: true}}}, nil, true},
		"healthy in the alternate group":   {own, nil, targets{"10.0.0.1": {well}}, true},
		"unhealthy in the alternate group": {own, targets{"10.0.0.2": {well}}, targets{"10.0.0.1": {unwell}}, false},
		"only others are registered":       {own, targets{"10.0.0.2": {well}}, nil, false},
		"it is being deregistered":         {own, targets{"10.0.0.1": {{Port: 80, Draining: true}}}, nil, false},
	} {
		view := steadyService()
		view.Tasks[0].Addresses, view.Tasks[0].HostPorts, view.Tasks[0].HostARN = test.task.Addresses, test.task.HostPorts, "host"
		view.Hosts = map[string]observed.ContainerHost{"host": {InstanceID: "i-1", Connected: true}}
		view.Balancers = []observed.Balancer{{Groups: []string{"blue", "green"}, Port: 80}}
		view.Targets = map[string]targets{"blue": test.blue, "green": test.green}
		assert.Equal(t, test.serves, observed.HealthyTasks(view) == 1, name)
	}
}

func TestOnlyASoundDeploymentGetsECSsOwnWaits(t *testing.T) {
	for name, test := range map[string]struct {
		stage  observed.Stage
		health string
		waits  bool
	}{
		"it bakes":                {observed.Stage{Bakes: true}, "HEALTHY", true},
		"it bakes, unhealthy":     {observed.Stage{Bakes: true}, "UNHEALTHY", false},
		"a hook holds it":         {observed.Stage{Hook: "approve"}, "HEALTHY", true},
		"a hook, unhealthy":       {observed.Stage{Hook: "approve"}, "UNHEALTHY", false},
		"a hook, before any task": {observed.Stage{Hook: "approve"}, "", true},
		"it scales up":            {observed.Stage{}, "HEALTHY", false},
		"it is being rolled back": {observed.Stage{Bakes: true, RollingBack: true}, "HEALTHY", false},
	} {
		view := steadyService()
		view.Stage, view.Tasks[0].Health = &test.stage, test.health
		if test.health == "" {
			view.Tasks = nil
		}
		state := Observe(ObserveRequest{}, view, nil)
		assert.Equal(t, test.waits, state.PlannedWait != nil, name)
		assert.Equal(t, core.Pending, state.Progress.State, name)
	}
}

func TestAForcedUpdateIsNotRepeatedWhileAReadMayMissIt(t *testing.T) {
	state := Observe(ObserveRequest{}, steadyService(), nil)
	state.Lag = time.Minute
	rollout := NewRollout(state, "web:2", true)
	assert.True(t, Recognise(rollout, state), "the deployment that it replaces is not its own")
	rollout.Before, rollout.Traces, rollout.SentAt = state.Deployments, state.Traces, noon
	assert.False(t, Recognise(rollout, state))
	assert.Equal(t, core.Pending, Followed(*rollout, state).State)
	state.At = noon.Add(state.Lag)
	assert.True(t, Recognise(rollout, state))
}
