package upgrade

import (
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// playClaim has a fleet that lacks the installation's tag, as one that the first release launched does.
func playClaim(r *rig.Rig) {
	id := r.Serving(r.Spot(rig.OldImage, 0)).ID
	r.Cloud.EditFleet(id, func(f *sandbox.Fleet) { delete(f.Tags, observed.TagInstallation) })
	r.Eventually("the tag", func() bool { return r.Cloud.LiveFleets()[0].Tags[observed.TagInstallation] != "" })
}
