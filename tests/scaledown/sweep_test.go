package scaledown

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func sweepScaleDown(t *testing.T, node *testbed.Node) {
	// Only the sweeper reads the informers, and the first two pods are dry runs.
	telling := func(f rig.WireFault) bool {
		idle := rig.OfInformer(f.Call) || f.Call == "POST pods" && f.Nth < 2
		return !idle && (!rig.IsRead(f.Call) || f.Nth == 0)
	}
	rig.SweepWire(t, telling, func(t *testing.T, tap func(*rig.Wire)) {
		r := rig.NewSetRig(rig.NewIdle(t), node)
		r.Settings.Poll.Sweep = 2 * time.Second
		r.Brokers(2)
		tap(r.Wire)
		r.StartWorker()
		apply(r, 0, r.To(1).With("volumes", "snapshot"))
		assert.Equal(r, []string{"data-broker-1"}, destroyed(r))
		assert.Equal(r, []string{"drain broker-1", "verify broker-1"}, r.Locks())
		assert.Equal(r, 1, r.Replicas())
		r.Witness.Finish(r.Wire)
		r.StopWorker()
		assert.Nil(r, r.PodOf("broker-1"))
		assert.Positive(r, r.Wire.Count("DELETE persistentvolumeclaims"))
	})
}
