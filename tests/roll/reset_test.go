package roll

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/tests/rig"
)

// firstDecisionFor returns the event in which the operation first decided to run an activity.
func firstDecisionFor(r *rig.Rig, activity string) int64 {
	r.Helper()
	events := rig.Temporal.GetWorkflowHistory(r.Context(), r.ID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(r, err)
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled.GetActivityType().GetName() == activity {
			return scheduled.GetWorkflowTaskCompletedEventId()
		}
	}
	require.FailNow(r, "the operation never ran "+activity)
	return 0
}

// To write the first tag again would make the spare look like the owner's, and to launch again might add a spare that no tag accounts for.
func TestAResetRollDoesNotRepeatAChangeThatItChoseBefore(t *testing.T) {
	t.Parallel()
	for _, change := range []string{string(roll.PrepareGroup), string(roll.LaunchReplacements)} {
		t.Run(change, func(t *testing.T) {
			r := rig.New(t)
			r.NodeGroup(in(a, b))
			r.Release(rig.NewImage)
			release := heldAtSurge(r, r.Roll())

			chosen := firstDecisionFor(r, change)
			_, err := r.Reset(r.ID, func([]int64) int64 { return chosen })
			require.NoError(t, err)
			release()

			r.Await(core.Succeeded, roll.Rolled)
			r.AssertRolled(rig.NewImage, a, b)
			r.Finish()
		})
	}
}
