package release

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAPausedReleaseStartsNoStep(t *testing.T) {
	r := rig.New(t).WithShop("web")
	r.Submit(r.Shop("1.0", approval, r.Deploys("services", r.Build("web"))))
	r.Await(core.Waiting, core.AwaitingApproval)
	r.Pause(r.ID)
	r.Interlock(0, "approve", r.ID)
	r.Await(core.Waiting, core.Paused)
	r.Interlock(rig.ExitInvalid, "status", deployID(r, "web"))

	r.Resume()
	r.Outcome(0)
	deployed := r.AwaitEntry("web:2", "--resource", deployID(r, "web"))
	assert.Contains(t, deployed.By, r.ID+" for ")
	assert.NotEmpty(t, deployed.ApprovedBy)
}
