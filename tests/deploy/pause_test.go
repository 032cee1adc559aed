package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAPauseHoldsADeployAndNoRollback(t *testing.T) {
	r := rig.NewIdle(t).WithService(0, sandbox.Service{Desired: 1, Fargate: true})
	r.Pause()
	r.Submit(r.Deploy("web:2", ""))
	r.Await(core.Waiting, core.Paused)
	assert.Zero(t, r.Cloud.Record().Count("UpdateService"))
	r.Resume()
	r.Control(0, "wait")
	r.RequireOnly("web:2", 1)

	r.Pause()
	r.Control(0, "rollback")
	r.RequireOnly("web:1", 1)
}
