package drain

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/observed"
)

// simulation is a shard with one instance, on which every step ends at once.
type simulation struct {
	*Drain
	shard Shard
	now   time.Time
	// busy is set if the instance is a node, and joining if it is new.
	busy, joining bool
	// stuck has the results of the steps that do not pass.
	stuck map[Key]Result
}

func simulate() *simulation {
	d := &Drain{Instance: running()}
	shard := Shard{Drains: []*Drain{d}, Pools: map[string]Pool{}}
	return &simulation{Drain: d, shard: shard, now: now, busy: true, stuck: map[Key]Result{}}
}

// submit gives the drain a cause that has yet to be admitted.
func (s *simulation) submit(cause Cause) {
	cause.Admitted = false
	s.Submit(cause, s.now)
}

func (s *simulation) become(state string) {
	s.learn(Result{State: observed.InstanceState{Name: state, Launched: s.State.Launched}}, s.now)
}

func (s *simulation) keys() (keys []Key) {
	for _, step := range s.Steps {
		keys = append(keys, step.Key)
	}
	return keys
}

// settle runs steps until only those are left that wait for the world, and returns the ones that it ran.
func (s *simulation) settle(t require.TestingT) (ran []Key) {
	for {
		require.Less(t, len(ran), 100, "it goes round and round: %v", ran)
		s.now = s.now.Add(time.Millisecond)
		s.shard.Reconcile(s.now, func(*Step) bool { return true })
		i := slices.IndexFunc(s.Steps, func(step *Step) bool {
			_, stuck := s.stuck[step.Key]
			waits := stuck && step.Verdict.State != ""
			return !waits && !step.Action.Passive() && step.Action != Heartbeat
		})
		if i < 0 {
			return ran
		}
		step := s.Steps[i]
		s.checkAllowed(t, step.Key)
		ran = append(ran, step.Key)
		in, attempt := s.Begin(step, s.now, func() string { return "marker" })
		s.Apply(step, attempt, s.answer(step.Key, in), hourly, s.now)
	}
}

// checkAllowed holds the steps that disrupt to their conditions.
func (s *simulation) checkAllowed(t require.TestingT, key Key) {
	due := s.Live().Due(s.now)
	if key.Action == Cordon && !due.Forced(s.now) && !due.CordonOnly() && !s.State.Down() {
		assert.True(t, s.holds("pool"), "a voluntary drain has no slot in its pool")
		assert.Equal(t, s.busy, s.holds(PoolOfNodes), "a node, and only a node, needs a slot in the cluster")
	}
	if key.Action == Terminate && !s.Committed() {
		assert.True(t, s.Asking().Terminate(), "nobody asked for a termination")
	}
}

func (s *simulation) answer(key Key, in Instance) Result {
	if result, stuck := s.stuck[key]; stuck {
		return result
	}
	result := Passed()
	completeHooks := func(kind CauseKind) {
		for _, c := range in.Causes.WaitingHooks(kind) {
			result.Updates = append(result.Updates, HookOver(c, "completed"))
		}
	}
	switch key.Action {
	case Admit:
		result.Placement = &Placement{Pool: "pool", Joining: s.joining, WorkerHasCluster: s.busy}
		result.Served.Node = s.busy
		for _, c := range in.Causes {
			result.Updates = append(result.Updates, Update{Cause: c.ID(), Admit: true})
		}
	case Find:
		result = result.absentFrom(key.Source)
	case Cordon:
		result.Acted = s.busy
	case CompleteHooks:
		completeHooks(CauseTerminateHook)
	case Launch:
		completeHooks(CauseLaunchHook)
	case Terminate:
		result.Acted = true
	case AwaitTermination:
		result.State.Name = "terminated"
	default:
	}
	return result
}
