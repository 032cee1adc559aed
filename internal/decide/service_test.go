package decide

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

// steadyService has its one task, on Fargate.
func steadyService() model.ServiceView {
	return model.ServiceView{
		At: noon, Service: model.Service{Name: "web", Desired: 1, Deployments: []model.Deployment{{ID: "new", TaskDefinition: "web:2", Primary: true, State: "COMPLETED"}}},
		Tasks:     []model.Task{{ARN: "a", Definition: "web:2", Desired: "RUNNING", Last: "RUNNING"}},
		Revisions: map[string]model.Revision{"web:1": {StopTimeout: 120 * time.Second}, "web:2": {StopTimeout: 120 * time.Second}},
	}
}

func TestATaskIsStuckOnlyAfterAllItsTime(t *testing.T) {
	question := AboutService(config.Deploy{})
	for age, stuck := range map[time.Duration]int{100 * time.Second: 0, 539 * time.Second: 0, (300 + 120 + 120) * time.Second: 1} {
		view := steadyService()
		view.Deregistration, view.Tasks[0].Desired, view.Tasks[0].Told = 300*time.Second, "STOPPED", noon.Add(-age)
		assert.Len(t, Stuck(question, view), stuck, age)

		// ECS may give no time, and then it counts from when it was first seen.
		view.Tasks[0].Told = time.Time{}
		assert.Empty(t, Stuck(question, view))
		undated := question
		undated.FirstSeen = FirstSeen(map[string]time.Time{"a": noon.Add(-age)}, view)
		assert.Len(t, Stuck(undated, view), stuck, age)
	}
}

func TestWhenAServiceIsDone(t *testing.T) {
	another := func(task model.Task) func(*model.ServiceView) {
		return func(v *model.ServiceView) { v.Tasks = append(v.Tasks, task) }
	}
	for name, test := range map[string]struct {
		change          func(*model.ServiceView)
		rolled, rescued bool
	}{
		"as it is":                 {func(*model.ServiceView) {}, true, true},
		"not completed":            {func(v *model.ServiceView) { v.Deployments[0].State = "IN_PROGRESS" }, false, false},
		"no task is listed":        {func(v *model.ServiceView) { v.Tasks = nil }, false, false},
		"its health is unknown":    {func(v *model.ServiceView) { v.Revisions["web:2"] = model.Revision{HealthChecked: true} }, false, false},
		"its target is unhealthy":  {func(v *model.ServiceView) { v.Unwell = 1 }, false, false},
		"its agent is silent":      {func(v *model.ServiceView) { v.Tasks[0].HostARN = "host" }, false, false},
		"an old task is stopping":  {another(model.Task{Definition: "web:1", Desired: "STOPPED", Last: "RUNNING", Told: noon}), false, false},
		"a new task is stopping":   {another(model.Task{Definition: "web:2", Desired: "STOPPED", Last: "RUNNING", Told: noon}), true, false},
		"a new task is stuck":      {another(model.Task{Definition: "web:2", Desired: "STOPPED", Last: "RUNNING", Told: noon.Add(-time.Hour)}), false, false},
		"a scale-in has not begun": {another(model.Task{Definition: "web:2", Desired: "RUNNING", Last: "RUNNING"}), true, false},
	} {
		view := steadyService()
		test.change(&view)
		done := func(spec config.Deploy) bool {
			return SurveyService(AboutService(spec), view, nil).Progress.State == model.Met
		}
		assert.Equal(t, []bool{test.rolled, test.rescued}, []bool{done(config.Deploy{TaskDefinition: "web:2"}), done(config.Deploy{})}, name)
	}
}

func TestWholeHostsAreTakenInHand(t *testing.T) {
	var stuck []model.StuckTask
	for i := range 300 {
		stuck = append(stuck, model.StuckTask{HostRef: model.HostRef{HostARN: fmt.Sprint(i % 20)}})
	}
	assert.Len(t, InHand(stuck), 7*15)
}
