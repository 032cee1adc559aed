package deploy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// forcing is an order to kill a stuck task's containers, with what was read for it.
type forcing struct {
	request   EscalationRequest
	view      observed.ServiceView
	protected map[string]bool
}

func TestNoTaskIsForcedWithAProofMissing(t *testing.T) {
	for name, spoil := range map[string]func(*forcing){
		"":                            func(*forcing) {},
		"not in the order":            func(f *forcing) { f.request.Tasks = []string{"b"} },
		"not told to stop":            func(f *forcing) { f.view.Tasks[0].Desired = "RUNNING" },
		"of an unknown stop timeout":  func(f *forcing) { f.view.Revisions = nil },
		"protected":                   func(f *forcing) { f.protected["a"] = true },
		"no word on its protection":   func(f *forcing) { f.protected = nil },
		"on Fargate":                  func(f *forcing) { f.view.Tasks[0].HostARN = "" },
		"on a Managed Instance":       func(f *forcing) { f.view.Tasks[0].Managed = true },
		"its host has not been asked": func(f *forcing) { f.view.Revisions["web:2"] = observed.Revision{Unstated: 1} },
		"every agent is silent":       func(f *forcing) { f.view.Blind = true },
	} {
		f := forcing{EscalationRequest{Step: config.StepKillContainers, Tasks: []string{"a"}}, steadyService(), map[string]bool{"a": false}}
		f.view.Tasks[0].Desired, f.view.Tasks[0].StoppingAt, f.view.Tasks[0].HostARN = "STOPPED", noon.Add(-time.Hour), "host"
		f.view.Hosts = map[string]observed.ContainerHost{"host": {InstanceID: "i-1"}}
		spoil(&f)
		_, _, err := Clearable(f.request, f.view, f.protected)
		assert.Equal(t, name == "", err == nil, name)
	}
}

// minutes are few and whole, so that sums often fall right on a limit.
func minutes(t *rapid.T, label string, most int) time.Duration {
	return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * time.Minute
}

// anyService has tasks on Fargate and on two hosts, some of which are stopping, and not all with a date or a known revision.
func anyService(t *rapid.T) observed.ServiceView {
	view := steadyService()
	view.Tasks, view.Deregistration = nil, minutes(t, "deregistration", 3)
	view.Revisions["web:1"] = observed.Revision{StopTimeout: minutes(t, "stop timeout", 3)}
	view.Hosts = map[string]observed.ContainerHost{"host-1": {InstanceID: "i-1", Connected: true}, "host-2": {InstanceID: "i-2", Connected: true}}
	for i := range rapid.IntRange(1, 6).Draw(t, "tasks") {
		view.Tasks = append(view.Tasks, observed.Task{
			ARN: fmt.Sprint("task-", i), Last: "RUNNING",
			Desired:    rapid.SampledFrom([]string{"STOPPED", "STOPPED", "RUNNING"}).Draw(t, "desired"),
			Definition: rapid.SampledFrom([]string{"web:1", "web:2", "web:unknown"}).Draw(t, "definition"),
			HostARN:    rapid.SampledFrom([]string{"host-1", "host-2", ""}).Draw(t, "host"),
			StoppingAt: rapid.SampledFrom([]time.Time{noon.Add(-minutes(t, "told", 10)), {}}).Draw(t, "dated"),
		})
	}
	return view
}

func TestATaskBecomesStuckAtTheVeryMinuteThatItsTimeIsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view, margin := anyService(t), minutes(t, "margin", 3)
		request := ObserveRequest{Stuck: config.Stuck{Margin: config.Duration(margin)}}
		for ; view.At.Before(noon.Add(10 * time.Minute)); view.At = view.At.Add(time.Minute) {
			var want, got []string
			for _, task := range view.Tasks {
				if task.StoppingAt.IsZero() {
					task.StoppingAt = noon // It was first seen then.
				}
				due := task.StoppingAt.Add(view.Deregistration).Add(view.Revisions[task.Definition].StopTimeout).Add(margin)
				if task.Desired == "STOPPED" && task.Definition != "web:unknown" && !view.At.Before(due) {
					want = append(want, task.ARN)
				}
			}
			request.FirstSeen = FirstSeen(request.FirstSeen, view)
			stuck := Stuck(request, view)
			for _, task := range stuck {
				got = append(got, task.ARN)
			}
			require.ElementsMatch(t, want, got, "at %s", view.At)
			require.True(t, slices.IsSortedFunc(stuck, func(a, b StuckTask) int { return a.Since.Compare(b.Since) }))
		}
	})
}

// climb plays the escalation against tasks that never stop, until it has no step left to use. It returns the steps that each task had.
func climb(t *rapid.T, request ObserveRequest, view observed.ServiceView, protected map[string]bool, allowed []config.EscalationStep) map[string][]config.EscalationStep {
	const patience = time.Minute
	state, had := Observe(request, view, protected), map[string][]config.EscalationStep{}
	var escalations []TaskEscalation
	for at := noon; ; {
		next := Escalate("deploy", state, escalations, allowed, at)
		if next.Step == "" && next.Wake.IsZero() {
			for _, host := range next.Hosts {
				for _, arn := range host.Tasks {
					had[arn] = append(had[arn], config.StepReplaceInstance)
				}
			}
			require.Equal(t, len(state.Stuck) > 0 && len(next.Hosts) == 0, next.Verdict.State == core.Blocked, "it halts once nothing is left to try")
			return had
		}
		if next.Step == "" {
			require.True(t, next.Wake.After(at))
			at = next.Wake
		}
		for _, task := range next.Tasks {
			require.False(t, at.Before(EscalationOf(escalations, task.ARN).Until), "the last rung has not had its time")
			require.NotContains(t, had[task.ARN], next.Step)
			_, _, err := Clearable(EscalationRequest{ObserveRequest: request, Step: next.Step, Tasks: []string{task.ARN}}, view, protected)
			require.NoError(t, err, "the proof agrees with the plan")
			had[task.ARN] = append(had[task.ARN], next.Step)
			// The first effort on a task is the one that counts.
			escalations = slices.Insert(escalations, 0, TaskEscalation{Task: task.ARN, Tried: had[task.ARN], Until: at.Add(patience)})
		}
	}
}

func TestAStuckTaskGetsJustTheAllowedRungsGentlestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view, protected := anyService(t), map[string]bool{}
		allowed := rapid.SliceOfDistinct(rapid.SampledFrom(config.EscalationSteps()), rapid.ID).Draw(t, "allowed")
		for _, task := range view.Tasks {
			protected[task.ARN] = rapid.Bool().Draw(t, "protected")
		}
		want := map[string][]config.EscalationStep{}
		for _, task := range Stuck(ObserveRequest{}, view) {
			for _, step := range config.EscalationSteps() {
				if slices.Contains(allowed, step) && !protected[task.ARN] && (task.HostARN != "" || step == config.StepStopTask) {
					want[task.ARN] = append(want[task.ARN], step)
				}
			}
		}
		assert.Equal(t, want, climb(t, ObserveRequest{}, view, protected, allowed))
	})
}

// stuckOnAHost has one task that was told to stop ten minutes ago.
func stuckOnAHost() observed.ServiceView {
	view := steadyService()
	view.Tasks[0].Desired, view.Tasks[0].StoppingAt, view.Tasks[0].HostARN = "STOPPED", noon.Add(-10*time.Minute), "host"
	view.Hosts = map[string]observed.ContainerHost{"host": {InstanceID: "i-1", Connected: true}}
	return view
}

func TestAHostsOwnStopTimeoutIsWaitedOut(t *testing.T) {
	for name, test := range map[string]struct {
		said         map[string]time.Duration
		disconnected bool
		asks, drains bool
	}{
		"not asked":                   {asks: true},
		"the default":                 {said: map[string]time.Duration{"i-1": 30 * time.Second}, drains: true},
		"raised, for each container":  {said: map[string]time.Duration{"i-1": 6 * time.Minute}},
		"no answer":                   {said: map[string]time.Duration{"i-1": 0}},
		"no answer, and none for ECS": {said: map[string]time.Duration{"i-1": 0}, disconnected: true, drains: true},
	} {
		view := stuckOnAHost()
		view.Revisions["web:2"] = observed.Revision{Unstated: 2, InTurn: true}
		view.Hosts["host"] = observed.ContainerHost{InstanceID: "i-1", Connected: !test.disconnected}
		state := Observe(ObserveRequest{StopTimeouts: test.said}, view, nil)
		next := Escalate("deploy", state, nil, []config.EscalationStep{config.StepReplaceInstance}, noon)
		assert.Equal(t, test.asks, len(next.Ask) > 0, name)
		assert.Equal(t, test.drains, len(next.Hosts) > 0, name)
	}
}

func TestTheNextRungWaitsForAScriptThatStillRuns(t *testing.T) {
	state := Observe(ObserveRequest{}, stuckOnAHost(), nil)
	escalations := []TaskEscalation{{Task: "a", Tried: []config.EscalationStep{config.StepKillContainers}, Script: SentScript{CommandID: "c", InstanceID: "i-1"}}}
	after := func(status string, allowed ...config.EscalationStep) Escalation {
		state.Scripts = map[string]ScriptResult{"c": ScriptResultOf(&observed.Invocation{Status: status})}
		return Escalate("deploy", state, escalations, allowed, noon)
	}
	assert.Empty(t, after("InProgress", config.StepReplaceInstance).Hosts)
	assert.NotEmpty(t, after("Success", config.StepReplaceInstance).Hosts)
	assert.Contains(t, after("Pending", config.StepKillContainers).Verdict.Message, "SSM has not delivered the command c to i-1")
}
