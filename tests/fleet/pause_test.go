package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAPausedFleetGrowsButDrainsAndReplacesNothing(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 1))
	r.Pause(r.ID)
	r.Control(0, "scale", "2")
	r.Only(rig.OldImage, 2)

	r.Interlock(0, "scale", r.ID, "1")
	r.Await(core.Waiting, core.Paused)
	r.Submit(r.Spot(rig.NewImage, 1))
	r.AfterMore("DescribeSpotFleetRequests")
	assert.Len(t, r.Cloud.Fleets(), 1)
	assert.Len(t, r.Cloud.Instances(old.ID), 2)
	assert.Empty(t, r.Cloud.Commands())

	r.Resume()
	r.Control(0, "wait")
	r.Only(rig.NewImage, 1)
}
