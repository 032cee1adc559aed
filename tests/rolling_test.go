package tests

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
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
			r := newRig(t)
			r.terms.MinReady, r.terms.MaxUp, r.terms.Budget = test.minReady, test.maxUp, 4
			fleet := func(image string) spec {
				return r.spotOf(fmt.Sprintf("LaunchSpecifications: [{ImageId: %s, InstanceType: c5.large, WeightedCapacity: %d}]", image, test.weight), 4).
					with("replace", test.replace).with("drain", "{commands: [finish-frame], budget: 100%}")
			}
			r.serving(fleet(oldImage))
			assert.Contains(t, r.expect(0, r.try(fleet(newImage).String(), "plan", "-f", "-")).stdout, "the replacement rolls")
			r.apply(0, fleet(newImage))
			r.only(newImage, 4/test.weight)
		})
	}
}

func TestARollThatGaveUpRoomForABadImageTakesItBack(t *testing.T) {
	r := newRig(t)
	r.terms.MinReady = 2
	r.cloud.Tune(func(o *sandbox.Options) { o.InstanceQuota = 3 })
	old := r.serving(r.ec2(oldImage, 3))
	r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
	halted := r.apply(exitHalted, r.ec2(newImage, 3).with("replace", "{maxUnavailable: 1}").with("ready", "{timeout: 2s}"))
	assert.Equal(t, model.FleetNotReady, halted.Reason)
	assert.Equal(t, old.ID, r.only(oldImage, 3).ID)
	assert.Equal(t, []float64{3, 2, 3}, r.targets(old.ID))
}

func TestARollThatStallsKeepsTheOldInstancesAndCanBeOvertaken(t *testing.T) {
	r := newRig(t)
	r.terms.MinReady, r.terms.MaxUp = 3, 4
	rolling := func(image string) spec { return r.spot(image, 3).with("replace", "{maxSurge: 1}") }
	old := r.serving(rolling(oldImage))
	r.cloud.SetImage(newImage, sandbox.Image{Limited: true, Limit: 1})
	assert.Contains(t, r.apply(exitHalted, rolling(newImage).with("ready", "{timeout: 3s}")).Message, "launchSpecUnusable")
	assert.Len(t, r.ids(old.ID), 2)

	r.apply(0, rolling(thirdImage))
	r.only(thirdImage, 3)
}

func TestACancelThatMayHaveFailedMakesNoRoom(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter} {
		t.Run(string(mode), func(t *testing.T) {
			r := newRig(t)
			r.terms.MinReady, r.terms.MaxUp = 3, 4
			r.serving(r.spot(oldImage, 3))
			fault := r.cloud.Inject(sandbox.Fault{Action: "CancelSpotFleetRequests", Mode: mode, Times: 1})
			r.apply(0, r.spot(newImage, 3).with("replace", "{maxSurge: 1}"))
			r.only(newImage, 3)
			assert.Equal(t, 1, fault.Hits())
		})
	}
}

func TestAFarmThatIsNeverIdleStillRollsWithoutASurge(t *testing.T) {
	r := newRig(t)
	r.terms.MinReady, r.terms.MaxUp = 1, 2
	d := r.desk(2)
	old := r.serving(d.sizes(r.spot(oldImage, 0)))
	busy := r.ids(old.ID)
	d.set(2, busy...)
	r.submit(d.sizes(r.spot(newImage, 0)).with("replace", "{maxUnavailable: 1}"))
	for n := range 2 {
		told := r.awaitCommands(n + 1)[n].InstanceID
		d.afterMore()
		busy = slices.DeleteFunc(busy, func(id string) bool { return id == told })
		d.set(2, busy...)
	}
	r.awaitSize(2, 2)
	r.only(newImage, 2)
}

// windowAt is a maintenance window that opens some time from now.
func windowAt(fromNow time.Duration, more string) string {
	return fmt.Sprintf(`{windows: [{start: "%s", duration: 2h}], %s}`, time.Now().UTC().Add(fromNow).Format("15:04"), more)
}

func TestAReplacementWaitsForItsWindow(t *testing.T) {
	r := newRig(t)
	closed, open := windowAt(6*time.Hour, "maxSurge: 1"), windowAt(-time.Hour, "maxSurge: 1")
	old := r.serving(r.spot(oldImage, 2).with("replace", closed))
	r.submit(r.spot(newImage, 2).with("replace", closed))
	assert.Contains(t, r.await(model.Waiting, model.OutsideWindow).Message, "begins in the next maintenance window")

	r.run(0, "scale", r.id, "3")
	r.eventually("the old fleet to be scaled meanwhile", func() bool { return len(r.ids(old.ID)) == 3 })
	assert.Len(t, r.cloud.Fleets(), 1)

	// The window closes during the first drain.
	release := r.hold()
	r.submit(r.spot(newImage, 2).with("replace", open))
	r.awaitCommands(1)
	r.submit(r.spot(newImage, 2).with("replace", closed))
	release()
	r.awaitMessage("goes on in the next maintenance window")
	r.afterMore("DescribeInstances")
	assert.Len(t, r.ids(old.ID), 2)

	r.apply(0, r.spot(newImage, 2).with("replace", open))
	r.only(newImage, 3)
}
