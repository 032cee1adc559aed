package decide

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/internal/model"
)

var (
	ours   = model.FleetRef{FleetName: model.FleetName{Region: "us-east-1", Name: "render"}, ID: "sfr-1"}
	cause  = model.Cause{Kind: model.CauseFleet, Key: ours.ID, Fleet: &ours, Terminate: true, Admitted: true}
	finish = []string{"finish-frame"}
	now    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	clock  = Clock{Now: now, Lag: time.Minute}
)

func TestPermittedNeedsEveryProof(t *testing.T) {
	for name, spoil := range map[string]func(*Host){
		"":                    func(*Host) {},
		"fleet not listed":    func(h *Host) { h.Fleet = nil },
		"another owner":       func(h *Host) { h.Fleet.Tags[model.TagOwner] = "staging" },
		"another name":        func(h *Host) { h.Fleet.Tags[model.TagName] = "comp" },
		"instance not listed": func(h *Host) { h.Instance = nil },
		"of no known fleet":   func(h *Host) { h.Instance.FleetID = "" },
		"of another fleet":    func(h *Host) { h.Instance.FleetID = "sfr-2" },
		"protected":           func(h *Host) { h.Instance.Tags = map[string]string{model.TagProtect: ""} },
	} {
		host := Host{
			Instance: &model.Instance{ID: "i-1", State: "running", FleetID: ours.ID},
			Fleet:    &model.Fleet{ID: ours.ID, Tags: map[string]string{model.TagOwner: "default", model.TagName: "render"}},
		}
		spoil(&host)
		result := Permitted(model.Subject{InstanceID: "i-1", Causes: model.Causes{cause}}, host, nil, "default")
		assert.Equal(t, name == "", result.Verdict.State == model.Met, name)
		assert.False(t, Sighted(result, model.Subject{}, host).Life.Gone(), name)
	}
}

func TestADrainDoesNotBeginOnceItsFleetNeedsTheInstance(t *testing.T) {
	for name, test := range map[string]struct {
		change    func(*model.Subject, *model.Fleet)
		permitted bool
	}{
		"still spare":               {func(*model.Subject, *model.Fleet) {}, true},
		"another was interrupted":   {func(_ *model.Subject, f *model.Fleet) { f.Fulfilled.Spot -= 2 }, false},
		"the target was raised":     {func(_ *model.Subject, f *model.Fleet) { f.Target.Spot++ }, false},
		"no capacity is shown":      {func(_ *model.Subject, f *model.Fleet) { f.Fulfilled.Spot = 0 }, false},
		"the excess is on demand":   {func(_ *model.Subject, f *model.Fleet) { f.Fulfilled = model.Capacity[float64]{Spot: 4, OnDemand: 2} }, false},
		"the fleet is cancelled":    {func(_ *model.Subject, f *model.Fleet) { f.Fulfilled.Spot, f.State = 2, "cancelled_running" }, true},
		"it goes for another cause": {func(s *model.Subject, f *model.Fleet) { f.Fulfilled.Spot, s.Causes[0].Spare = 2, 0 }, true},
		"its commands were sent": {func(s *model.Subject, f *model.Fleet) {
			f.Fulfilled.Spot, s.Touched = 2, []model.Stage{model.StageSend}
		}, true},
	} {
		drain := model.Drain{Subject: model.Subject{InstanceID: "i-1", Causes: model.Causes{cause}}}
		drain.Causes[0].Spare = 2
		fleet := model.Fleet{
			ID: ours.ID, State: "active", Tags: map[string]string{model.TagOwner: "default", model.TagName: "render"},
			Target: model.Target{Spot: 4}, Fulfilled: model.Capacity[float64]{Spot: 6},
		}
		test.change(&drain.Subject, &fleet)
		result := Permitted(drain.Subject, Host{Instance: &model.Instance{ID: "i-1", State: "running", Spot: true, FleetID: ours.ID}, Fleet: &fleet}, nil, "default")
		assert.Equal(t, test.permitted, result.Passed(), name)

		Take(&drain, Enter(&drain, model.StagePermit, now), result, Attempt{Ended: now})
		assert.Equal(t, test.permitted, len(drain.Live()) == 1, name)
	}
}

func TestOnlyASuccessThatExitedZeroIsDrained(t *testing.T) {
	drain, running := model.Subject{InstanceID: "i-1", CommandID: "c-1"}, model.Life{State: "running"}
	for invocation, want := range map[*model.Invocation]model.State{
		nil:                                model.Pending,
		{}:                                 model.Pending,
		{Status: "InProgress"}:             model.Pending,
		{Status: "SomethingNew"}:           model.Pending,
		{Status: "Success"}:                model.Met,
		{Status: "Success", ExitCode: -1}:  model.Blocked,
		{Status: "Success", ExitCode: 168}: model.Blocked,
		{Status: "Failed"}:                 model.Blocked,
		{Status: "TimedOut"}:               model.Blocked,
		{Status: "Cancelled"}:              model.Blocked,
	} {
		assert.Equal(t, want, Drained(drain, finish, running, invocation, now).Verdict.State, "%+v", invocation)
	}
	assert.Equal(t, model.Moot, Drained(model.Subject{}, finish, running, &model.Invocation{Status: "Success"}, now).Verdict.State)

	drain.Waivers = []model.Waiver{{Proof: model.ProofUnprotected}}
	assert.False(t, Drained(drain, finish, running, nil, now).Passed(), "a waiver of another proof")
	assert.False(t, WithinBudget(drain, model.Budget{}).Passed())
	assert.False(t, WithinBudget(drain, model.Budget{Holders: []string{"i-2"}, Queue: []string{"i-1"}}).Passed())
}

func TestASecondRunOfCommandsIsRuledOutOnlyByAFullListingTwoWindowsOn(t *testing.T) {
	drain := model.Drain{Subject: model.Subject{InstanceID: "i-1", CommandID: "c-1"}}
	unanswered := model.StageResult{Verdict: model.Pendingf(model.Draining, "no reply"), Acted: true}
	Take(&drain, Enter(&drain, model.StageSend, now), unanswered, Attempt{Ended: now})
	after := func(wait time.Duration) Clock { return Clock{Now: now.Add(wait), Lag: clock.Lag} }

	assert.False(t, AllCopiesListed(drain.Subject, []string{"c-1"}, after(clock.Lag)).Passed())
	assert.False(t, AllCopiesListed(drain.Subject, nil, after(2*clock.Lag)).Passed())
	assert.True(t, AllCopiesListed(drain.Subject, []string{"c-1"}, after(2*clock.Lag)).Passed())
}

func TestAbsenceTakesAWholeWindow(t *testing.T) {
	for member, want := range map[model.Member]model.Standing{
		{ID: "sfr-1"}: model.Unconfirmed,
		{ID: "sfr-1", Missed: now.Add(-time.Second)}: model.Unconfirmed,
		{ID: "sfr-1", Missed: now.Add(-time.Minute)}: model.Vanished,
		{Tried: true}: model.Unconfirmed,
		{}:            model.Unlaunched,
	} {
		assert.Equal(t, want, Sight(member, nil, clock).Standing, "%+v", member)
	}
	assert.Equal(t, model.Unconfirmed, Sight(model.Member{ID: "sfr-1"}, &model.Fleet{State: "something_new"}, clock).Standing)
}

func TestEmptied(t *testing.T) {
	gone := model.FleetDrain{FleetID: "sfr-1", Outcome: model.DrainTerminated, Since: now}
	earlier := model.FleetDrain{FleetID: "sfr-1", Outcome: model.DrainTerminated, Since: now.Add(-time.Hour)}
	for name, test := range map[string]struct {
		state     model.FleetState
		instances []model.Instance
		drains    []model.FleetDrain
		want      bool
	}{
		"EC2 says so":            {"cancelled", nil, nil, true},
		"but one is listed":      {"cancelled", []model.Instance{{State: "stopped"}}, nil, false},
		"a lagging state":        {"active", nil, nil, false},
		"an empty list":          {"cancelled_running", nil, nil, false},
		"all listed as gone":     {"cancelled_running", []model.Instance{{State: "terminated"}}, nil, true},
		"all drained":            {"deleted_running", nil, []model.FleetDrain{gone, gone}, true},
		"one of two drained":     {"deleted_running", nil, []model.FleetDrain{gone}, false},
		"and one before its end": {"deleted_running", nil, []model.FleetDrain{gone, earlier}, false},
	} {
		pool := Pool{Member: model.Member{ID: "sfr-1", PoolSize: 2, CancelTried: now.Add(-time.Minute)}, Fleet: model.Fleet{State: test.state}, Instances: test.instances}
		assert.Equal(t, test.want, Emptied(pool, test.drains, clock), name)
	}
}

func surplusOf(fleet model.Fleet, instances []model.Instance) ([]model.Instance, model.Verdict) {
	fleet.Weights = []model.Weight{{Units: 0.5}}
	var r remover
	surplus := r.pickSurplus(Pool{Fleet: fleet, Instances: instances, Seen: model.Sighting{Aim: new(model.AimAt(fleet.Target))}}, false)
	return surplus, Gravest(append(r.stalls, model.Metf("")))
}

func TestSurplusLeavesTheTargetAndNothingToSpare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fleet model.Fleet
		var instances []model.Instance
		for i := range rapid.IntRange(0, 12).Draw(t, "instances") {
			instance := model.Instance{ID: fmt.Sprint("i-", i), State: "running", Spot: rapid.Bool().Draw(t, "spot"), Units: rapid.SampledFrom([]float64{0.5, 1, 2, 8}).Draw(t, "units")}
			*marketOf(&fleet.Fulfilled, instance) += instance.Units
			instances = append(instances, instance)
		}
		fleet.Target = model.Target{Spot: rapid.IntRange(0, int(fleet.Fulfilled.Spot)).Draw(t, "spot"), OnDemand: rapid.IntRange(0, int(fleet.Fulfilled.OnDemand)).Draw(t, "onDemand")}

		surplus, _ := surplusOf(fleet, instances)
		spare := model.Capacity[float64]{Spot: fleet.Fulfilled.Spot - float64(fleet.Target.Spot), OnDemand: fleet.Fulfilled.OnDemand - float64(fleet.Target.OnDemand)}
		leaving := map[string]bool{}
		for _, instance := range surplus {
			*marketOf(&spare, instance) -= instance.Units
			leaving[instance.ID] = true
		}
		assert.GreaterOrEqual(t, min(spare.Spot, spare.OnDemand), 0.0)
		for _, instance := range instances {
			assert.True(t, leaving[instance.ID] || instance.Units > *marketOf(&spare, instance), "%s could go too", instance.ID)
		}
	})
}

func TestAnInstanceOfUnknownWeightStopsAScaleIn(t *testing.T) {
	instance := model.Instance{ID: "i-1", State: "running", Type: "m5.large", Spot: true}
	instance.Units = Units(instance, []model.Weight{{InstanceType: "c5.large", Units: 2}})
	surplus, verdict := surplusOf(model.Fleet{Fulfilled: model.Capacity[float64]{Spot: 2}}, []model.Instance{instance})
	assert.Empty(t, surplus)
	assert.Equal(t, model.WeightUnknown, verdict.Reason)
}
