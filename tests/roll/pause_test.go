package roll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAPauseHoldsARollAndNoSpotWarning(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	warned := r.Managed(sandbox.Instance{})
	r.Host(warned)
	old := r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	release := heldAtSurge(r, r.Roll())

	r.StopWorker()
	r.Pause()
	release()
	r.StartWorker()
	assert.Regexp(t, "all voluntary disruption is paused by .+: an incident", r.Await(core.Waiting, core.Paused).Message)
	r.Eventually("the pause to be listed", func() bool { return len(rig.LinesWith(r.Interlock(0, "status").Stdout, "Paused:", "an incident")) > 0 })

	r.Warn(rig.Timeout, warned)
	r.Eventually("the warned host to be empty", func() bool { return r.Cloud.Tasks(warned)[0].Last == "STOPPED" })
	r.AfterMore("DescribeAutoScalingGroups")
	require.Empty(t, terminated(r))
	assert.Equal(t, "healthy", r.Cloud.Targets(old[0])[0].State)

	r.Resume()
	awaitSuccess(r)
	assert.Equal(t, old, terminated(r))
	r.AssertRolled(rig.NewImage, a, b)
	r.ReplayHistories("pause-roll")
}

func TestTheAuditLogSaysWhoApprovedATermination(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	r.Submit(r.Roll().With("canary", "{bake: 100ms, approve: true}"))
	r.Await(core.Waiting, core.AwaitingApproval)
	require.NoError(t, rig.Temporal.SignalWorkflow(t.Context(), r.ID, "", core.SignalApprove, core.Control{By: "the release manager"}))
	awaitSuccess(r)

	canary, last := r.AwaitEntry(old[0], "--destroyed"), r.AwaitEntry(old[1], "--destroyed")
	assert.Len(t, r.Audit("--destroyed"), 2, "the roll and the drain both tell of each")
	assert.Equal(t, []string{r.ID, r.ID}, []string{canary.Operation, last.Operation})
	assert.Equal(t, []string{"", "the release manager"}, []string{canary.ApprovedBy, last.ApprovedBy})
	assert.NotEmpty(t, last.By)
	assert.Regexp(t, `(?s)`+old[1]+`.*requested by: .*approved by: the release manager.*SuccessorReady: `, r.Interlock(0, "audit", "--destroyed").Stdout)
}
