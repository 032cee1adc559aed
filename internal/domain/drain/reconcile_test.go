package drain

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
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

var evictPods = Key{Evacuate, Kubernetes}

func TestEveryDrainComesToRestAndLeavesNothingBehind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := simulate()
		s.busy = rapid.Bool().Draw(t, "busy")
		s.joining = rapid.Bool().Draw(t, "joining")
		for i := range rapid.IntRange(1, 8).Draw(t, "events") {
			s.now = s.now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(t, "pause"))
			key, at := fmt.Sprint(i), s.now
			submit := func(c Cause) func() { return func() { s.submit(c) } }
			events := map[string]func(){
				"keep":        submit(Request(config.Drain{}, key, at)),
				"terminate":   submit(Request(config.Drain{Then: config.ThenTerminate}, key, at)),
				"fleet":       submit(scaleIn),
				"spot":        submit(Cause{Kind: CauseSpot, At: at, Deadline: at.Add(time.Minute), Until: at.Add(20 * time.Minute)}),
				"cordon":      submit(Cause{Kind: CauseRebalance, At: at, CordonOnly: true}),
				"maintenance": submit(Cause{Kind: CauseMaintenance, Key: key, At: at, From: at.Add(time.Hour), Deadline: at.Add(2 * time.Hour)}),
				"hook":        submit(HookCause(false, key, Hook{Group: "g"}, at)),
				"launch":      submit(HookCause(true, key, Hook{Group: "g"}, at)),
				"abort":       func() { s.Abort(at) },
				"stop":        func() { s.become("stopped") },
				"start":       func() { s.learn(Result{State: observed.InstanceState{Name: "running", Launched: at}}, at) },
				"go":          func() { s.become("terminated") },
			}
			events[rapid.SampledFrom(slices.Sorted(maps.Keys(events))).Draw(t, "event")]()
			s.settle(t)

			if s.Ended.IsZero() {
				assert.True(t, len(s.Steps) > 0 || s.Phase == PhaseScheduled, "it is open in %s, and nothing would ever wake it", s.Phase)
				continue
			}
			assert.Empty(t, s.Slots, "it has ended, and keeps a slot")
			assert.False(t, s.Touched() && !s.State.Gone(), "it has ended, and its instance is out of service")
		}
	})
}

func TestANewInstanceIsWatchedUntilItIsTooOldToJoin(t *testing.T) {
	s := simulate()
	s.busy, s.joining, s.State.Launched = false, true, now.Add(-time.Minute)
	s.submit(warning(time.Minute))
	s.settle(t)
	require.ElementsMatch(t, []Key{{Action: Watch}, {Guard, ECS}, {Guard, LoadBalancers}}, s.keys())
	assert.Equal(t, Quiet(), HostJoined(s.Instance, nil, now))
	assert.Equal(t, Quiet(), TargetsJoined(s.Instance, nil, now))

	take(s.Drain, Key{Guard, ECS}, HostJoined(s.Instance, nil, now.Add(joinTime)))
	assert.Equal(t, only(Release), s.settle(t))
	assert.NotZero(t, s.Ended)
}

func TestAWaiverDoesNotCarryOverToATermination(t *testing.T) {
	s := simulate()
	s.submit(keep)
	s.Resume(&core.Waiver{Proof: core.ProofNodeEmpty}, now)
	assert.NotContains(t, s.settle(t), evictPods)

	s.submit(terminate)
	assert.Empty(t, s.Waivers)
	assert.Contains(t, s.settle(t), evictPods)
}

func TestAHaltedRequestAsksForNothingUntilAPersonAnswers(t *testing.T) {
	for name, notice := range map[string]Cause{
		"a rebalance": {Kind: CauseRebalance, At: now},
		"a warning":   warning(time.Minute),
		"a hook":      hook(time.Hour),
	} {
		t.Run(name, func(t *testing.T) {
			s := simulate()
			s.stuck[evictPods] = Result{Verdict: core.Blockedf(core.PodsProtected, "a pod stays")}
			s.submit(terminate)
			s.settle(t)
			require.Equal(t, only(Watch), s.keys())

			clear(s.stuck)
			s.submit(notice)
			ran := s.settle(t)
			assert.Contains(t, ran, evictPods, "the notice is served")
			assert.NotContains(t, ran, Key{Action: Terminate})
			assert.Equal(t, core.Halted, s.Report(s.now).ForRequest(terminate).Phase)

			s.Resume(nil, s.now)
			assert.Contains(t, s.settle(t), Key{Action: Terminate})
		})
	}
}

func TestANewCauseDoesNotWaitOutAnOldPause(t *testing.T) {
	d := &Drain{Restarts: mostRestarts}
	step := stepOf(d, Key{Action: Heartbeat})
	step.RetryAt = now.Add(time.Hour)
	d.Submit(hook(time.Minute), now)
	assert.Zero(t, step.RetryAt)
	assert.Zero(t, d.Restarts)
}

func TestAnInstanceThatWentBeforeItWasShownEmptyIsNotCalledDrained(t *testing.T) {
	for name, test := range map[string]struct {
		stuck []Key
		want  core.Reason
	}{
		"it was shown empty":      {nil, core.Drained},
		"its drain had not ended": {[]Key{evictPods}, core.InstanceGone},
		"nothing could be done":   {[]Key{{Cordon, Kubernetes}}, core.WorkLost},
	} {
		s := simulate()
		for _, key := range test.stuck {
			s.stuck[key] = Result{Verdict: core.Pendingf(core.Throttled, "slow down")}
		}
		s.submit(warning(time.Minute))
		s.settle(t)

		s.become("terminated")
		clear(s.stuck)
		s.Resume(nil, s.now)
		s.settle(t)
		assert.Equal(t, test.want, s.Report(s.now).Verdict.Reason, name)
	}
}
