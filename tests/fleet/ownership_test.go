package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestForeignAndDeadFleetsNeitherBlockNorChange(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetImage("ami-broken", sandbox.Image{Invalid: true})
	r.Cloud.SetImage("ami-sick", sandbox.Image{Impaired: true})
	r.Cloud.AddSpotFleet("ami-broken", 1, rig.OwnTags(""))
	r.Cloud.AddSpotFleet("ami-sick", 1, nil)
	r.Cloud.AddSpotFleet(rig.OldImage, 1, sandbox.Tags{observed.TagOwner: "staging", observed.TagName: "render"})
	r.Cloud.AddSpotFleet(rig.OldImage, 1, sandbox.Tags{observed.TagOwner: "default", observed.TagName: "comp"})
	lingering := r.Cloud.AddSpotFleet(rig.OldImage, 1, rig.OwnTags(""))
	r.Eventually("their instances", func() bool { return len(r.Cloud.Instances("")) == 4 })
	r.Cloud.CancelFleet(lingering, false)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })

	status := r.Apply(0, r.Spot(rig.OldImage, 1))
	require.Len(t, status.Resources, 2)
	assert.Equal(t, "abandoned", status.Resources[1].Role)

	r.Terms.Destroyed = true
	r.Control(0, "destroy", "--yes")
	assert.Len(t, r.Cloud.Instances(""), 4)
	assert.Len(t, r.Cloud.LiveFleets(), 3)
}

func TestAFleetThatTemporalForgotNeedsAdopting(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		fleet := r.Serving(api.Fleet(r, rig.OldImage, 2))
		r.TerminateWorkflow(r.ID)
		assert.Equal(r, core.WorkflowEnded, r.Status().Reason)
		assert.Contains(r, r.Interlock(rig.ExitHalted, "destroy", r.ID, "--yes").Stdout, fleet.ID, "no workflow does not mean no fleet")

		status := r.Apply(rig.ExitHalted, api.Fleet(r, rig.OldImage, 2))
		assert.Equal(r, core.AdoptionRequired, status.Reason)
		assert.Contains(r, status.Next, "interlock adopt "+r.ID+" "+fleet.ID)
		assert.Equal(r, core.AdoptionRequired, r.Control(rig.ExitHalted, "destroy", "--yes").Reason)

		r.Apply(rig.ExitHalted, api.Fleet(r, rig.OldImage, 2))
		r.Control(0, "adopt", fleet.ID)
		assert.Equal(r, fleet.ID, r.Only(rig.OldImage, 2).ID)
		assert.Equal(r, 1, r.Cloud.Record().Count(api.Launch))
	})
}

func TestStateLostInMidReplacementLeaksNothing(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 2))
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	r.Submit(r.Spot(rig.NewImage, 2))
	r.Await(core.Waiting, core.ChecksPending)
	r.TerminateWorkflow(r.ID)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{})
	r.Apply(0, r.Spot(rig.NewImage, 2), "--adopt")
	r.Only(rig.NewImage, 2)
	assert.Len(t, r.Cloud.Fleets(), 2)
}

func TestAdoptingAHandMadeFleetReplacesIt(t *testing.T) {
	r := rig.New(t)
	theirs := r.Cloud.AddSpotFleet(rig.ThirdImage, 1, sandbox.Tags{observed.TagOwner: "staging"})
	handMade := r.Cloud.AddSpotFleet(rig.OldImage, 1, nil)
	r.Terms.Adopted = []string{handMade}
	r.Serving(r.Spot(rig.NewImage, 1))

	assert.Contains(t, r.Interlock(rig.ExitInvalid, "adopt", r.ID, theirs).Stderr, `owner "staging"`)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "adopt", r.ID, "sfr-0").Stderr, "there is no fleet sfr-0")
	r.Control(0, "adopt", handMade)
	assert.Empty(t, r.Cloud.Instances(handMade))
	assert.Len(t, r.Cloud.LiveFleets(), 2)
}

func TestAFleetWhoseTagsAreGoneIsNotChanged(t *testing.T) {
	r := rig.New(t)
	fleet := r.Serving(r.Spot(rig.OldImage, 2))
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.EditFleet(fleet.ID, func(f *sandbox.Fleet) { delete(f.Tags, observed.TagOwner) })

	assert.Equal(t, core.NotOwned, r.Control(rig.ExitHalted, "scale", "1").Reason)
	assert.Equal(t, core.NotOwned, r.Control(rig.ExitHalted, "destroy", "--yes").Reason)
	assert.Zero(t, r.Cloud.Record().Count("ModifySpotFleetRequest", "CancelSpotFleetRequests"))

	r.Terms.Destroyed = true
	assert.Equal(t, core.Destroyed, r.Control(0, "adopt", fleet.ID).Reason)
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestALostFleetIsLaunchedAgain(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lose func(*sandbox.Cloud, string)
		left int
	}{
		"cancelled":                  {func(c *sandbox.Cloud, id string) { c.CancelFleet(id, true) }, 0},
		"cancelled and left running": {func(c *sandbox.Cloud, id string) { c.CancelFleet(id, false) }, 1},
		"failed":                     {func(c *sandbox.Cloud, id string) { c.EditFleet(id, func(f *sandbox.Fleet) { f.State = "failed" }) }, 1},
		"vanished":                   {func(c *sandbox.Cloud, id string) { c.EditFleet(id, func(f *sandbox.Fleet) { f.Forgotten = true }) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			lost := r.Serving(r.Spot(rig.OldImage, 1)).ID
			test.lose(r.Cloud, lost)
			assert.Len(t, r.Cloud.Instances(r.Relaunched(lost)), 1)
			assert.Len(t, r.Cloud.Fleets(), 2)
			assert.Len(t, r.Cloud.Instances(lost), test.left, "what another hand left running is not ours to end")
		})
	}
}

func TestAVanishedFleetThatComesBackIsRetired(t *testing.T) {
	r := rig.New(t)
	lost := r.Serving(r.Spot(rig.OldImage, 1)).ID
	r.Cloud.EditFleet(lost, func(f *sandbox.Fleet) { f.Forgotten = true })
	second := r.Relaunched(lost)
	r.Cloud.EditFleet(lost, func(f *sandbox.Fleet) { f.Forgotten = false })
	r.Eventually("its drain", func() bool { return len(r.Cloud.Instances(lost)) == 0 })
	assert.Equal(t, second, r.Only(rig.OldImage, 1).ID)
}

func TestFleetsThatKeepDyingBackOffAndThenHalt(t *testing.T) {
	r := rig.New(t)
	patient := r.Spot(rig.OldImage, 1).With("relaunch", "{backoff: 1h, window: 2h}")
	first := r.Serving(patient).ID
	r.Cloud.CancelFleet(first, true)
	r.Cloud.CancelFleet(r.Relaunched(first), true)
	assert.Contains(t, r.Await(core.Waiting, core.RelaunchBackoff).Message, "2 fleets were lost")
	r.AfterMore("DescribeFleets")
	assert.Empty(t, r.Cloud.LiveFleets())

	// A new spec clears the back-off.
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Invalid: true})
	status := r.Apply(rig.ExitHalted, r.Spot(rig.NewImage, 1).With("relaunch", "{backoff: 10ms, limit: 2}"))
	assert.Equal(t, core.RelaunchLimit, status.Reason)
	assert.Contains(t, status.Message, "spotFleetRequestConfigurationInvalid")
	assert.Len(t, r.Cloud.Fleets(), 2+3)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{})
	r.Control(0, "retry")
	r.Only(rig.NewImage, 1)
}
