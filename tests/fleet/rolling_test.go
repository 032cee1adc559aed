package fleet

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestARollingReplacementKeepsToItsLimits(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		replace         string
		weight          int
		minReady, maxUp float64
	}{
		"surge":       {"{maxSurge: 1}", 1, 4, 5},
		"unavailable": {"{maxUnavailable: 25%}", 1, 3, 4},
		"both":        {"{maxSurge: 25%, maxUnavailable: 1}", 1, 3, 5},
		"weights":     {"{maxSurge: 1}", 2, 4, 6},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.Terms.MinReady, r.Terms.MaxUp, r.Terms.Budget = test.minReady, test.maxUp, 4
			fleet := func(image string) rig.Spec {
				return r.SpotOf(fmt.Sprintf("LaunchSpecifications: [{ImageId: %s, InstanceType: c5.large, WeightedCapacity: %d}]", image, test.weight), 4).
					With("replace", test.replace).With("drain", "{commands: [finish-frame], budget: 100%}")
			}
			r.Serving(fleet(rig.OldImage))
			assert.Contains(t, r.Expect(0, r.Try(fleet(rig.NewImage).String(), "plan", "-f", "-")).Stdout, "the replacement rolls")
			r.Apply(0, fleet(rig.NewImage))
			r.Only(rig.NewImage, 4/test.weight)
		})
	}
}

func TestARollThatGaveUpRoomForABadImageTakesItBack(t *testing.T) {
	r := rig.New(t)
	r.Terms.MinReady = 2
	r.Cloud.Tune(func(o *sandbox.Options) { o.InstanceQuota = 3 })
	old := r.Serving(r.EC2(rig.OldImage, 3))
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	halted := r.Apply(rig.ExitHalted, r.EC2(rig.NewImage, 3).With("replace", "{maxUnavailable: 1}").With("ready", "{timeout: 2s}"))
	assert.Equal(t, core.FleetNotReady, halted.Reason)
	assert.Equal(t, old.ID, r.Only(rig.OldImage, 3).ID)
	assert.Equal(t, []float64{3, 2, 3}, targets(r, old.ID))
}

func TestARollThatStallsKeepsTheOldInstancesAndCanBeOvertaken(t *testing.T) {
	r := rig.New(t)
	r.Terms.MinReady, r.Terms.MaxUp = 3, 4
	rolling := func(image string) rig.Spec { return r.Spot(image, 3).With("replace", "{maxSurge: 1}") }
	old := r.Serving(rolling(rig.OldImage))
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Limited: true, Limit: 1})
	assert.Contains(t, r.Apply(rig.ExitHalted, rolling(rig.NewImage).With("ready", "{timeout: 3s}")).Message, "launchSpecUnusable")
	assert.Len(t, r.IDs(old.ID), 2)

	r.Apply(0, rolling(rig.ThirdImage))
	r.Only(rig.ThirdImage, 3)
}

func TestACancelThatMayHaveFailedMakesNoRoom(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter} {
		t.Run(string(mode), func(t *testing.T) {
			r := rig.New(t)
			r.Terms.MinReady, r.Terms.MaxUp = 3, 4
			r.Serving(r.Spot(rig.OldImage, 3))
			fault := r.Cloud.Inject(sandbox.Fault{Action: "CancelSpotFleetRequests", Mode: mode, Times: 1})
			r.Apply(0, r.Spot(rig.NewImage, 3).With("replace", "{maxSurge: 1}"))
			r.Only(rig.NewImage, 3)
			assert.Equal(t, 1, fault.Hits())
		})
	}
}

func TestAFarmThatIsNeverIdleStillRollsWithoutASurge(t *testing.T) {
	r := rig.New(t)
	r.Terms.MinReady, r.Terms.MaxUp = 1, 2
	d := r.ServeDemand(2)
	old := r.Serving(d.Sizes(r.Spot(rig.OldImage, 0)))
	busy := r.IDs(old.ID)
	d.Set(2, busy...)
	r.Submit(d.Sizes(r.Spot(rig.NewImage, 0)).With("replace", "{maxUnavailable: 1}"))
	for n := range 2 {
		told := r.AwaitCommands(n + 1)[n].InstanceID
		afterMoreReads(d)
		busy = slices.DeleteFunc(busy, func(id string) bool { return id == told })
		d.Set(2, busy...)
	}
	r.AwaitSize(2, 2)
	r.Only(rig.NewImage, 2)
}

// windowAt is a maintenance window that opens some time from now.
func windowAt(fromNow time.Duration, more string) string {
	return fmt.Sprintf(`{windows: [{start: "%s", duration: 2h}], %s}`, time.Now().UTC().Add(fromNow).Format("15:04"), more)
}

func TestAReplacementWaitsForItsWindow(t *testing.T) {
	r := rig.New(t)
	closed, open := windowAt(6*time.Hour, "maxSurge: 1"), windowAt(-time.Hour, "maxSurge: 1")
	old := r.Serving(r.Spot(rig.OldImage, 2).With("replace", closed))
	r.Submit(r.Spot(rig.NewImage, 2).With("replace", closed))
	assert.Contains(t, r.Await(core.Waiting, core.OutsideWindow).Message, "begins in the next maintenance window")

	r.Interlock(0, "scale", r.ID, "3")
	r.Eventually("the old fleet to be scaled meanwhile", func() bool { return len(r.IDs(old.ID)) == 3 })
	assert.Len(t, r.Cloud.Fleets(), 1)

	// The window closes during the first drain.
	release := r.Hold()
	r.Submit(r.Spot(rig.NewImage, 2).With("replace", open))
	r.AwaitCommands(1)
	r.Submit(r.Spot(rig.NewImage, 2).With("replace", closed))
	release()
	r.AwaitMessage("goes on in the next maintenance window")
	r.AfterMore("DescribeInstances")
	assert.Len(t, r.IDs(old.ID), 2)

	r.Apply(0, r.Spot(rig.NewImage, 2).With("replace", open))
	r.Only(rig.NewImage, 3)
}
