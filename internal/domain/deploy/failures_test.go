package deploy

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestOnlyTasksThatKeepFailingFailADeploy(t *testing.T) {
	type view = observed.ServiceView
	each := func(edit func(*observed.Task)) func(*view) {
		return func(v *view) {
			for i := range v.Stopped {
				edit(&v.Stopped[i])
			}
		}
	}
	for name, test := range map[string]struct {
		desired, failures int
		edit              func(*view)
		fails             bool
	}{
		"again and again":          {desired: 2, failures: 3, fails: true},
		"one unlucky task":         {desired: 2, failures: 1},
		"one wave":                 {desired: 10, failures: 10},
		"it has recovered":         {desired: 1, failures: 9},
		"an earlier deployment's":  {2, 9, each(func(t *observed.Task) { t.StartedBy = "earlier" }), false},
		"from before the retry":    {2, 9, each(func(t *observed.Task) { t.StoppingAt = noon.Add(-time.Hour) }), false},
		"with their hosts":         {2, 9, each(func(t *observed.Task) { t.HostDied = true }), false},
		"stopped by the scheduler": {2, 9, each(func(t *observed.Task) { t.Failed = false }), false},
		"one task outlives them":   {2, 9, func(v *view) { v.Tasks[0].StartedAt = noon.Add(-time.Hour) }, false},
		"the breaker goes first":   {2, 5, func(v *view) { v.Breaker = true }, false},
		"the breaker counts them":  {2, 9, func(v *view) { v.Breaker, v.Deployments[0].Failed = true, 9 }, false},
		"the breaker misses them":  {2, 6, func(v *view) { v.Breaker = true }, true},
	} {
		service := steadyService()
		service.Desired, service.Tasks[0].StartedAt = test.desired, noon.Add(time.Second)
		failed := observed.Task{StartedBy: service.Primary().ID, Failed: true, StoppingAt: noon}
		service.Stopped = slices.Repeat([]observed.Task{failed}, test.failures)
		if test.edit != nil {
			test.edit(&service)
		}
		state := Observe(ObserveRequest{FailuresSince: noon.Add(-time.Minute)}, service, nil)
		assert.Equal(t, test.fails, state.Failing != nil, name)
	}
}

func TestOnlyALastingFailureOfItsOwnFailsADeploysChecks(t *testing.T) {
	spec := config.Deploy{Bake: config.Duration(time.Minute), FailAfter: config.Duration(time.Minute)}
	readings := map[rune]*ChecksReading{
		'P': {core.Metf(""), true}, 'p': {core.Metf(""), false}, '-': nil,
		'F': {core.Pendingf(checks.Failing, ""), true}, '?': {core.Pendingf(checks.Unknown, ""), true},
	}
	// The first reading is from before the deployment, and they are 30 s apart.
	for history, want := range map[string]string{
		"pPPP": "passes", "FPPP": "passes", "pppp": "waits", "pPP?P": "waits", "p---": "waits", "p???": "waits",
		"pFFF": "fails", "FpFFF": "fails", "pPFF": "waits", "FFFF": "waits", "?FFF": "waits",
	} {
		var bake Bake
		for i, reading := range history {
			at := noon.Add(time.Duration(i) * 30 * time.Second)
			bake.Add(Observation{ServiceState: ServiceState{At: at}, Checks: readings[reading]}, i > 0)
		}
		got := "waits"
		if bake.Failure(spec).State == core.Blocked {
			got = "fails"
		} else if bake.Verdict(spec).State == core.Met {
			got = "passes"
		}
		assert.Equal(t, want, got, history)
	}
}

func TestAJobTestsOnlyTheNewRevision(t *testing.T) {
	request := ObserveRequest{Checks: checks.Request{Checks: []config.Check{{Alarm: "a"}, {Job: []byte("{}")}}}}
	state := Observe(request, steadyService(), nil)
	due, _ := ChecksDue(request, state)
	assert.Len(t, due.Checks, 1)
	request.Deployment = state.Primary().ID
	due, _ = ChecksDue(request, state)
	assert.Len(t, due.Checks, 2)
}
