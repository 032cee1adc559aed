package roll

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/sandbox"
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

// A read from before the tag was written shows an untouched group, and a later one a raised maximum that looks like the owner's.
func TestStaleReadsDoNotHideWhatAnEarlierRunHasChanged(t *testing.T) {
	t.Parallel()
	for name, startOver := range map[string]func(*rig.Rig){
		"reset": func(r *rig.Rig) {
			chosen := firstDecisionFor(r, string(roll.PrepareGroup))
			_, err := r.Reset(r.ID, func([]int64) int64 { return chosen })
			require.NoError(r, err)
		},
		"terminated and applied again": func(r *rig.Rig) {
			r.TerminateWorkflow(r.ID)
			r.Submit(r.Roll())
		},
	} {
		t.Run(name, func(t *testing.T) {
			const window = 3 * rig.Window
			r := rig.New(t)
			r.StopWorker()
			r.Settings.AWS.ConsistencyWindow = window
			r.StartWorker()
			r.NodeGroup(in(a, b))
			r.Release(rig.NewImage)
			r.Submit(r.Roll())
			r.Eventually("a higher maximum", func() bool { return r.Cloud.Group(rig.Group).Max > 2 })

			stale := r.Cloud.Inject(sandbox.Fault{Action: "DescribeAutoScalingGroups", Mode: sandbox.Stale, Delay: window})
			startOver(r)
			time.AfterFunc(window, stale.Remove)

			r.Await(core.Succeeded, roll.Rolled)
			assert.Equal(t, 2, r.Cloud.Group(rig.Group).Max)
			r.AssertRolled(rig.NewImage, a, b)
			r.Finish()
		})
	}
}
