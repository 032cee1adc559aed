package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// unanswered is the result of a call that may still land.
var unanswered = Result{Verdict: core.Pendingf(core.AWSUnavailable, "timeout"), Acted: true}

func TestAnInstanceIsBackOnceNoCallCanTakeItOutAndEveryReadShowsIt(t *testing.T) {
	for name, test := range map[string]struct {
		cordoned, restored SourceName
		result             Result
		windows            int
	}{
		"answered":          {ECS, ECS, Result{Verdict: core.Metf(""), Acted: true}, 1},
		"refused":           {ECS, ECS, Result{Verdict: core.Pendingf(core.Throttled, "slow down")}, 1},
		"unanswered by ECS": {ECS, ECS, unanswered, 2},
		"unanswered by ELB": {LoadBalancers, LoadBalancers, unanswered, 2},
		"unanswered by SSM": {Commands, ECS, unanswered, 1},
	} {
		d, later := &Drain{}, clock
		take(d, Key{Cordon, test.cordoned}, test.result)
		for range 5 {
			result := Rejoined(d.Instance, test.restored, later)
			if result.Passed() {
				break
			}
			d.Apply(stepOf(d, Key{Restore, test.restored}), Attempt{Began: later.Now}, result, hourly, later.Now)
			later.Now = later.Now.Add(result.Again)
		}
		assert.Equal(t, time.Duration(test.windows)*clock.Lag, later.Now.Sub(now), name)
	}
}

func TestAVoluntaryDrainKeepsItsSlotsUntilItHasRecovered(t *testing.T) {
	for name, test := range map[string]struct {
		cause Cause
		then  func(*simulation)
		keeps bool
	}{
		"terminated":          {terminate, func(*simulation) {}, true},
		"aborted":             {keep, func(s *simulation) { s.Abort(s.now) }, true},
		"kept, then stopped":  {keep, func(s *simulation) { s.become("stopped") }, true},
		"kept, then removed":  {keep, func(s *simulation) { s.become("terminated") }, true},
		"taken away by force": {warning(time.Minute), func(s *simulation) { s.become("terminated") }, false},
	} {
		s := simulate()
		s.stuck[Key{Action: Recover}] = notRecovered(s.Instance, "no replacement")
		s.submit(test.cause)
		s.settle(t)
		test.then(s)
		s.settle(t)
		assert.Equal(t, test.keeps, s.holds("pool"), name)
		assert.Equal(t, test.keeps, s.holds(PoolOfNodes), name)

		clear(s.stuck)
		s.Resume(nil, s.now)
		s.settle(t)
		assert.Empty(t, s.Slots, name)
	}
}

func TestAPoolHasRecoveredOnceItServesAtItsDesiredSize(t *testing.T) {
	old := observed.Instance{ID: "i-2", Units: 1, Launched: now.Add(-time.Hour)}
	fresh := observed.Instance{ID: "i-3", Units: 1, Launched: now.Add(time.Minute)}
	for name, test := range map[string]struct {
		members        []observed.Instance
		faulty, holder string
		want           bool
	}{
		"replaced":                       {members: []observed.Instance{old, fresh}, want: true},
		"replaced by a larger one":       {members: []observed.Instance{{ID: "i-3", Units: 2}}, want: true},
		"not replaced":                   {members: []observed.Instance{old}},
		"still listed itself":            {members: []observed.Instance{old, {ID: "i-1", Units: 1}}},
		"the replacement does not serve": {members: []observed.Instance{old, fresh}, faulty: fresh.ID},
		"another does not serve":         {members: []observed.Instance{old, fresh}, faulty: old.ID},
		"another is being drained":       {members: []observed.Instance{old, fresh}, faulty: old.ID, holder: old.ID, want: true},
		"a bad replacement is drained":   {members: []observed.Instance{old, fresh}, faulty: fresh.ID, holder: fresh.ID},
	} {
		in := running()
		in.Served.Since = now
		pool := Capacity{Desired: 2, Members: test.members, Faults: map[string]string{test.faulty: "is not Ready"}}
		assert.Equal(t, test.want, PoolRecovered(in, pool, Budget{Holders: []string{test.holder}}).Passed(), name)
	}
}

func TestAPoolNeedsNoSpareThatWaitsToLeave(t *testing.T) {
	spare := Exit{Shrink: true, Size: 1}
	for name, test := range map[string]struct {
		desired float64
		exits   map[string]Exit
		want    bool
	}{
		"both leave":                       {3, map[string]Exit{"i-3": spare, "i-4": spare}, true},
		"one stays":                        {3, map[string]Exit{"i-3": spare}, false},
		"the group will replace one":       {3, map[string]Exit{"i-3": spare, "i-4": {}}, false},
		"the group has only one too many":  {3, map[string]Exit{"i-3": {Shrink: true, Size: 2}, "i-4": {Shrink: true, Size: 2}}, false},
		"the group has been shrunk by one": {2, map[string]Exit{"i-3": spare}, true},
	} {
		in := running()
		in.Served.Since = now
		pool := Capacity{Desired: test.desired, Exits: test.exits, Faults: map[string]string{"i-3": "is not Ready", "i-4": "is not Ready"}}
		for _, id := range []string{"i-2", "i-3", "i-4"} {
			pool.Members = append(pool.Members, observed.Instance{ID: id, Units: 1, Launched: now.Add(time.Minute)})
		}
		assert.Equal(t, test.want, PoolRecovered(in, pool, Budget{Queue: []string{"i-3", "i-4"}}).Passed(), name)
	}
}

func TestAWorkloadHasRecoveredWithAsManyReadyAsBeforeOrAsWanted(t *testing.T) {
	before := observed.Workload{Ready: 3}
	for workload, want := range map[observed.Workload]bool{
		{Ready: 3, Wanted: 3}: true,
		{Ready: 2, Wanted: 3}: false,
		{Ready: 2, Wanted: 2}: true,
		{Ready: 3, Wanted: 9}: true,
	} {
		assert.Equal(t, want, WorkloadRecovered(running(), before, workload).Passed(), "%d of %d", workload.Ready, workload.Wanted)
	}
}

func TestAnInstanceThatWasPutBackMustBeSeenToServe(t *testing.T) {
	for name, test := range map[string]struct {
		served Served
		fault  string
		want   core.Reason
	}{
		"it serves":                   {},
		"it does not":                 {fault: "is not Ready", want: core.Recovering},
		"commands ran":                {served: Served{CommandsRan: true}, want: core.CommandsRan},
		"commands ran on a node":      {served: Served{CommandsRan: true, Roles: observed.Roles{Node: true}}},
		"commands ran on an ECS host": {served: Served{CommandsRan: true, Roles: observed.Roles{ECSCluster: "prod"}}},
		"commands ran on a target":    {served: Served{CommandsRan: true, Roles: observed.Roles{TargetGroups: []string{"web"}}}},
	} {
		result := BackInService(Instance{Served: test.served}, test.fault)
		assert.Equal(t, test.want, result.Verdict.Reason, name)
		assert.Equal(t, test.want == "", result.Passed(), name)
	}
}
