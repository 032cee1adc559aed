package worker

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/rig"
)

// An idle wait has no heartbeat, and its own timeout is longer than this test may take.
func TestAnIdleFleetOutlivesItsWorker(t *testing.T) {
	r := rig.NewIdle(t)
	first := r.RunWorker(nil)
	fleet := r.Serving(r.Spot(rig.OldImage, 1))
	r.Eventually("the idle wait", func() bool {
		described, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), r.ID, "")
		require.NoError(t, err)
		pending := described.GetPendingActivities()
		return len(pending) == 1 && pending[0].GetLastStartedTime() != nil && pending[0].GetActivityOptions().GetHeartbeatTimeout().AsDuration() == 0
	})
	r.RunWorker(nil)
	first.Kill()

	r.Cloud.CancelFleet(fleet.ID, true)
	r.Relaunched(fleet.ID)
	r.ReplayHistories("presence")
}
