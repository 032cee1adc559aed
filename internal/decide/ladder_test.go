package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// forcing is an order to kill a stuck task's containers, with what was read for it.
type forcing struct {
	order     model.RungOrder
	view      model.ServiceView
	protected map[string]bool
}

func TestNoTaskIsForcedWithAProofMissing(t *testing.T) {
	for name, spoil := range map[string]func(*forcing){
		"":                           func(*forcing) {},
		"not in the order":           func(f *forcing) { f.order.Tasks = []string{"b"} },
		"not told to stop":           func(f *forcing) { f.view.Tasks[0].Desired = "RUNNING" },
		"of an unknown stop timeout": func(f *forcing) { f.view.Revisions = nil },
		"protected":                  func(f *forcing) { f.protected["a"] = true },
		"no word on its protection":  func(f *forcing) { f.protected = nil },
		"on Fargate":                 func(f *forcing) { f.view.Tasks[0].HostARN = "" },
		"every agent is silent":      func(f *forcing) { f.view.Blind = true },
	} {
		f := forcing{model.RungOrder{Rung: config.RungKillContainers, Tasks: []string{"a"}}, steadyService(), map[string]bool{"a": false}}
		f.view.Tasks[0].Desired, f.view.Tasks[0].Told, f.view.Tasks[0].HostARN = "STOPPED", noon.Add(-time.Hour), "host"
		f.view.Hosts = map[string]model.ContainerHost{"host": {InstanceID: "i-1"}}
		spoil(&f)
		_, _, err := Clearable(f.order, f.view, f.protected)
		assert.Equal(t, name == "", err == nil, name)
	}
}

func TestOnlyTheStuckTasksOfADrainingHostMayBeStranded(t *testing.T) {
	stranded := &model.Stranded{Service: model.ServiceName{Name: "web"}, Tasks: []string{"a"}}
	for name, spoil := range map[string]func(*model.ContainerHost, *model.Task){
		"":                  func(*model.ContainerHost, *model.Task) {},
		"an ACTIVE host":    func(h *model.ContainerHost, _ *model.Task) { h.Status = "ACTIVE" },
		"not told to stop":  func(_ *model.ContainerHost, task *model.Task) { task.Desired = "RUNNING" },
		"another service's": func(_ *model.ContainerHost, task *model.Task) { task.Group = "service:api" },
		"not one of those":  func(_ *model.ContainerHost, task *model.Task) { task.ARN = "b" },
	} {
		host, task := model.ContainerHost{Status: "DRAINING"}, model.Task{ARN: "a", Group: "service:web", Desired: "STOPPED"}
		spoil(&host, &task)
		assert.Equal(t, name == "", OnlyStranded(stranded, host, []model.Task{task}), name)
	}
}

func TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum(t *testing.T) {
	for name, spoil := range map[string]func(*model.ServiceView, map[string]bool){
		"":                         func(*model.ServiceView, map[string]bool) {},
		"protected":                func(_ *model.ServiceView, protected map[string]bool) { protected["stuck"] = true },
		"the service is not shown": func(v *model.ServiceView, _ map[string]bool) { *v = model.ServiceView{} },
		"half of three is two":     func(v *model.ServiceView, _ map[string]bool) { v.Desired = 3 },
		"the other is unhealthy":   func(v *model.ServiceView, _ map[string]bool) { v.Unwell = 1 },
	} {
		view, protected := steadyService(), map[string]bool{}
		view.Desired, view.MinPercent = 2, 50
		spoil(&view, protected)
		assert.Equal(t, name == "", Abandonable(atWork, []model.Task{{ARN: "stuck"}}, protected, view).Passed(), name)
	}
}

// minutes are few and whole, so that sums often fall right on a limit.
func minutes(t *rapid.T, label string, most int) time.Duration {
	return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * time.Minute
}

// anyService has tasks on Fargate and on two hosts, some of which are stopping, and not all with a date or a known revision.
func anyService(t *rapid.T) model.ServiceView {
	view := steadyService()
	view.Tasks, view.Deregistration = nil, minutes(t, "deregistration", 3)
	view.Revisions["web:1"] = model.Revision{StopTimeout: minutes(t, "stop timeout", 3)}
	view.Hosts = map[string]model.ContainerHost{"host-1": {InstanceID: "i-1", Connected: true}, "host-2": {InstanceID: "i-2", Connected: true}}
	for i := range rapid.IntRange(1, 6).Draw(t, "tasks") {
		view.Tasks = append(view.Tasks, model.Task{
			ARN: fmt.Sprint("task-", i), Last: "RUNNING",
			Desired:    rapid.SampledFrom([]string{"STOPPED", "STOPPED", "RUNNING"}).Draw(t, "desired"),
			Definition: rapid.SampledFrom([]string{"web:1", "web:2", "web:unknown"}).Draw(t, "definition"),
			HostARN:    rapid.SampledFrom([]string{"host-1", "host-2", ""}).Draw(t, "host"),
			Told:       rapid.SampledFrom([]time.Time{noon.Add(-minutes(t, "told", 10)), {}}).Draw(t, "dated"),
		})
	}
	return view
}

func TestATaskBecomesStuckAtTheVeryMinuteThatItsTimeIsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view, margin := anyService(t), minutes(t, "margin", 3)
		question := model.ServiceQuestion{Stuck: config.Stuck{Margin: config.Duration(margin)}}
		for ; view.At.Before(noon.Add(10 * time.Minute)); view.At = view.At.Add(time.Minute) {
			var want, got []string
			for _, task := range view.Tasks {
				if task.Told.IsZero() {
					task.Told = noon // It was first seen then.
				}
				due := task.Told.Add(view.Deregistration).Add(view.Revisions[task.Definition].StopTimeout).Add(margin)
				if task.Desired == "STOPPED" && task.Definition != "web:unknown" && !view.At.Before(due) {
					want = append(want, task.ARN)
				}
			}
			question.FirstSeen = FirstSeen(question.FirstSeen, view)
			stuck := Stuck(question, view)
			for _, task := range stuck {
				got = append(got, task.ARN)
			}
			require.ElementsMatch(t, want, got, "at %s", view.At)
			require.True(t, slices.IsSortedFunc(stuck, func(a, b model.StuckTask) int { return a.Since.Compare(b.Since) }))
		}
	})
}

// climb plays the ladder against tasks that never stop, until it has no rung left to use. It returns the rungs that each task had.
func climb(t *rapid.T, question model.ServiceQuestion, view model.ServiceView, protected map[string]bool, allowed []config.Rung) map[string][]config.Rung {
	const patience = time.Minute
	survey, had := SurveyService(question, view, protected), map[string][]config.Rung{}
	var efforts []model.Effort
	for at := noon; ; {
		next := Escalate("deploy", survey, efforts, allowed, at)
		if next.Rung == "" && next.Wake.IsZero() {
			for _, host := range next.Hosts {
				for _, arn := range host.Tasks {
					had[arn] = append(had[arn], config.RungReplaceInstance)
				}
			}
			require.Equal(t, len(survey.Stuck) > 0 && len(next.Hosts) == 0, next.Verdict.State == model.Blocked, "it halts once nothing is left to try")
			return had
		}
		if next.Rung == "" {
			require.True(t, next.Wake.After(at))
			at = next.Wake
		}
		for _, task := range next.Tasks {
			require.False(t, at.Before(EffortOn(efforts, task.ARN).Until), "the last rung has not had its time")
			require.NotContains(t, had[task.ARN], next.Rung)
			_, _, err := Clearable(model.RungOrder{ServiceQuestion: question, Rung: next.Rung, Tasks: []string{task.ARN}}, view, protected)
			require.NoError(t, err, "the proof agrees with the plan")
			had[task.ARN] = append(had[task.ARN], next.Rung)
			// The first effort on a task is the one that counts.
			efforts = slices.Insert(efforts, 0, model.Effort{Task: task.ARN, Tried: had[task.ARN], Until: at.Add(patience)})
		}
	}
}

func TestAStuckTaskGetsJustTheAllowedRungsGentlestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view, protected := anyService(t), map[string]bool{}
		allowed := rapid.SliceOfDistinct(rapid.SampledFrom(config.Ladder()), rapid.ID).Draw(t, "allowed")
		for _, task := range view.Tasks {
			protected[task.ARN] = rapid.Bool().Draw(t, "protected")
		}
		want := map[string][]config.Rung{}
		for _, task := range Stuck(model.ServiceQuestion{}, view) {
			for _, rung := range config.Ladder() {
				if slices.Contains(allowed, rung) && !protected[task.ARN] && (task.HostARN != "" || rung == config.RungStopTask) {
					want[task.ARN] = append(want[task.ARN], rung)
				}
			}
		}
		assert.Equal(t, want, climb(t, model.ServiceQuestion{}, view, protected, allowed))
	})
}
