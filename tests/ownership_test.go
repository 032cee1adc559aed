package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestForeignAndDeadFleetsNeitherBlockNorChange(t *testing.T) {
	r := newRig(t)
	r.cloud.SetImage("ami-broken", sandbox.Image{Invalid: true})
	r.cloud.SetImage("ami-sick", sandbox.Image{Impaired: true})
	r.cloud.AddSpotFleet("ami-broken", 1, ownTags(""))
	r.cloud.AddSpotFleet("ami-sick", 1, nil)
	r.cloud.AddSpotFleet(oldImage, 1, sandbox.Tags{model.TagOwner: "staging", model.TagName: "render"})
	r.cloud.AddSpotFleet(oldImage, 1, sandbox.Tags{model.TagOwner: "default", model.TagName: "comp"})
	lingering := r.cloud.AddSpotFleet(oldImage, 1, ownTags(""))
	r.eventually("their instances", func() bool { return len(r.cloud.Instances("")) == 4 })
	r.cloud.CancelFleet(lingering, false)
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })

	status := r.apply(0, r.spot(oldImage, 1))
	require.Len(t, status.Resources, 2)
	assert.Equal(t, "abandoned", status.Resources[1].Role)

	r.terms.Destroyed = true
	r.control(0, "destroy", "--yes")
	assert.Len(t, r.cloud.Instances(""), 4)
	assert.Len(t, r.cloud.LiveFleets(), 3)
}

func TestAFleetThatTemporalForgotNeedsAdopting(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		fleet := r.serving(api.fleet(r, oldImage, 2))
		r.terminateWorkflow(r.id)
		assert.Equal(r, model.WorkflowEnded, r.status().Reason)
		assert.Contains(r, r.run(exitHalted, "destroy", r.id, "--yes").stdout, fleet.ID, "no workflow does not mean no fleet")

		status := r.apply(exitHalted, api.fleet(r, oldImage, 2))
		assert.Equal(r, model.AdoptionRequired, status.Reason)
		assert.Contains(r, status.Next, "interlock adopt "+r.id+" "+fleet.ID)
		assert.Equal(r, model.AdoptionRequired, r.control(exitHalted, "destroy", "--yes").Reason)

		r.apply(exitHalted, api.fleet(r, oldImage, 2))
		r.control(0, "adopt", fleet.ID)
		assert.Equal(r, fleet.ID, r.only(oldImage, 2).ID)
		assert.Equal(r, 1, r.cloud.Record().Count(api.launch))
	})
}

func TestStateLostInMidReplacementLeaksNothing(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 2))
	r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
	r.submit(r.spot(newImage, 2))
	r.await(model.Waiting, model.ChecksPending)
	r.terminateWorkflow(r.id)

	r.cloud.SetImage(newImage, sandbox.Image{})
	r.apply(0, r.spot(newImage, 2), "--adopt")
	r.only(newImage, 2)
	assert.Len(t, r.cloud.Fleets(), 2)
}

func TestAdoptingAHandMadeFleetReplacesIt(t *testing.T) {
	r := newRig(t)
	theirs := r.cloud.AddSpotFleet(thirdImage, 1, sandbox.Tags{model.TagOwner: "staging"})
	handMade := r.cloud.AddSpotFleet(oldImage, 1, nil)
	r.terms.Adopted = []string{handMade}
	r.serving(r.spot(newImage, 1))

	assert.Contains(t, r.run(exitInvalid, "adopt", r.id, theirs).stderr, `owner "staging"`)
	assert.Contains(t, r.run(exitInvalid, "adopt", r.id, "sfr-0").stderr, "there is no fleet sfr-0")
	r.control(0, "adopt", handMade)
	assert.Empty(t, r.cloud.Instances(handMade))
	assert.Len(t, r.cloud.LiveFleets(), 2)
}

func TestAFleetWhoseTagsAreGoneIsNotChanged(t *testing.T) {
	r := newRig(t)
	fleet := r.serving(r.spot(oldImage, 2))
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.EditFleet(fleet.ID, func(f *sandbox.Fleet) { delete(f.Tags, model.TagOwner) })

	assert.Equal(t, model.NotOwned, r.control(exitHalted, "scale", "1").Reason)
	assert.Equal(t, model.NotOwned, r.control(exitHalted, "destroy", "--yes").Reason)
	assert.Zero(t, r.cloud.Record().Count("ModifySpotFleetRequest", "CancelSpotFleetRequests"))

	r.terms.Destroyed = true
	assert.Equal(t, model.Destroyed, r.control(0, "adopt", fleet.ID).Reason)
	assert.Empty(t, r.cloud.Instances(""))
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
			r := newRig(t)
			lost := r.serving(r.spot(oldImage, 1)).ID
			test.lose(r.cloud, lost)
			assert.Len(t, r.cloud.Instances(r.relaunched(lost)), 1)
			assert.Len(t, r.cloud.Fleets(), 2)
			assert.Len(t, r.cloud.Instances(lost), test.left, "what another hand left running is not ours to end")
		})
	}
}

func TestAVanishedFleetThatComesBackIsRetired(t *testing.T) {
	r := newRig(t)
	lost := r.serving(r.spot(oldImage, 1)).ID
	r.cloud.EditFleet(lost, func(f *sandbox.Fleet) { f.Forgotten = true })
	second := r.relaunched(lost)
	r.cloud.EditFleet(lost, func(f *sandbox.Fleet) { f.Forgotten = false })
	r.eventually("its drain", func() bool { return len(r.cloud.Instances(lost)) == 0 })
	assert.Equal(t, second, r.only(oldImage, 1).ID)
}

func TestFleetsThatKeepDyingBackOffAndThenHalt(t *testing.T) {
	r := newRig(t)
	patient := r.spot(oldImage, 1).with("relaunch", "{backoff: 1h, window: 2h}")
	first := r.serving(patient).ID
	r.cloud.CancelFleet(first, true)
	r.cloud.CancelFleet(r.relaunched(first), true)
	assert.Contains(t, r.await(model.Waiting, model.RelaunchBackoff).Message, "2 fleets were lost")
	r.afterMore("DescribeFleets")
	assert.Empty(t, r.cloud.LiveFleets())

	// A new spec clears the back-off.
	r.cloud.SetImage(newImage, sandbox.Image{Invalid: true})
	status := r.apply(exitHalted, r.spot(newImage, 1).with("relaunch", "{backoff: 10ms, limit: 2}"))
	assert.Equal(t, model.RelaunchLimit, status.Reason)
	assert.Contains(t, status.Message, "spotFleetRequestConfigurationInvalid")
	assert.Len(t, r.cloud.Fleets(), 2+3)

	r.cloud.SetImage(newImage, sandbox.Image{})
	r.control(0, "retry")
	r.only(newImage, 1)
}
