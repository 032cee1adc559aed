package scaledown

import (
	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

func aPauseHoldsBackEachStep(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	release := r.HoldDrain("broker-1")
	r.Pause()
	r.Submit(r.To(1))
	r.Await(core.Waiting, core.Paused)
	assert.Equal(r, 2, r.Replicas())

	r.Resume()
	r.AwaitDrainOf("broker-1")
	r.Pause()
	release()
	r.Await(core.Waiting, core.Paused)
	assert.Empty(r, destroyed(r))

	r.Resume()
	r.Control(0, "wait")
	assert.Equal(r, []string{"data-broker-1"}, destroyed(r))
	assert.Equal(r, 100, r.Moved())
}
