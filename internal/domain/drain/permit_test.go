package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// inOurFleet is what EC2 shows of a spot instance whose fleet has two units to spare.
func inOurFleet() Observed {
	return Observed{
		Instance: &observed.Instance{ID: "i-1", State: "running", Spot: true, FleetID: ourFleet.ID},
		Fleet: &observed.Fleet{
			ID: ourFleet.ID, State: "active", Tags: map[string]string{observed.TagOwner: "default", observed.TagName: "render"},
			Target: observed.Target{Spot: 4}, Fulfilled: observed.Capacity[float64]{Spot: 6},
		},
	}
}

func TestPermittedNeedsEveryProof(t *testing.T) {
	for name, spoil := range map[string]func(*Observed){
		"":                    func(*Observed) {},
		"fleet not listed":    func(o *Observed) { o.Fleet = nil },
		"another owner":       func(o *Observed) { o.Fleet.Tags[observed.TagOwner] = "staging" },
		"another name":        func(o *Observed) { o.Fleet.Tags[observed.TagName] = "comp" },
		"instance not listed": func(o *Observed) { o.Instance = nil },
		"of no known fleet":   func(o *Observed) { o.Instance.FleetID = "" },
		"of another fleet":    func(o *Observed) { o.Instance.FleetID = "sfr-2" },
		"protected":           func(o *Observed) { o.Instance.Tags = map[string]string{observed.TagProtect: ""} },
	} {
		seen := inOurFleet()
		spoil(&seen)
		result := Permitted(running(scaleIn), seen, nil, "default")
		assert.Equal(t, name == "", result.Passed(), name)
		assert.False(t, result.With(Instance{}, seen).State.Gone(), name)
	}
}

func TestANodeThatIsAnnotatedIsProtected(t *testing.T) {
	in, seen := running(terminate), inOurFleet()
	assert.True(t, Permitted(in, seen, &observed.Node{}, "default").Passed())
	assert.Equal(t, core.InstanceProtected, Permitted(in, seen, &observed.Node{DoNotDisrupt: true}, "default").Verdict.Reason)
}

func TestADrainDoesNotBeginOnceItsFleetNeedsTheInstance(t *testing.T) {
	for name, test := range map[string]struct {
		change    func(*Drain, *observed.Fleet)
		permitted bool
	}{
		"still spare":               {func(*Drain, *observed.Fleet) {}, true},
		"another was interrupted":   {func(_ *Drain, f *observed.Fleet) { f.Fulfilled.Spot -= 2 }, false},
		"the target was raised":     {func(_ *Drain, f *observed.Fleet) { f.Target.Spot++ }, false},
		"no capacity is shown":      {func(_ *Drain, f *observed.Fleet) { f.Fulfilled.Spot = 0 }, false},
		"the excess is on demand":   {func(_ *Drain, f *observed.Fleet) { f.Fulfilled.Spot, f.Fulfilled.OnDemand = 4, 2 }, false},
		"the fleet is cancelled":    {func(_ *Drain, f *observed.Fleet) { f.Fulfilled.Spot, f.State = 2, "cancelled_running" }, true},
		"it goes for another cause": {func(d *Drain, f *observed.Fleet) { f.Fulfilled.Spot, d.Causes[0].Spare = 2, 0 }, true},
		"its commands were sent": {func(d *Drain, f *observed.Fleet) {
			f.Fulfilled.Spot, d.Sources = 2, map[SourceName]Progress{Commands: {Touched: true}}
		}, true},
		"its calls have only failed": {func(d *Drain, f *observed.Fleet) {
			f.Fulfilled.Spot, d.Sources = 2, map[SourceName]Progress{ECS: {Touched: true, Unsure: true}}
		}, false},
		"one call has succeeded": {func(d *Drain, f *observed.Fleet) {
			f.Fulfilled.Spot, d.Sources = 2, map[SourceName]Progress{ECS: {Touched: true}, Commands: {Touched: true, Unsure: true}}
		}, true},
	} {
		d, seen := &Drain{Instance: running(scaleIn)}, inOurFleet()
		d.Causes[0].Spare = 2
		test.change(d, seen.Fleet)
		result := Permitted(d.Instance, seen, nil, "default")
		assert.Equal(t, test.permitted, result.Passed(), name)

		take(d, Key{Action: Permit}, result)
		assert.Equal(t, test.permitted, len(d.Live()) == 1, name)
	}
}
