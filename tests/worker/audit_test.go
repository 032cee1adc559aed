package worker

import (
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestTheAuditLogHasEachDestructionAndEachNotice(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	overridden, warned := r.Managed(sandbox.Instance{}), r.Managed(sandbox.Instance{})
	lost := r.Host(warned, sandbox.Task{})[0]
	r.Warn(rig.Timeout, warned)
	r.AwaitDraining(warned)
	r.InterruptInPlainSight(warned)
	loss := r.AwaitEntry("not all was saved", "--destroyed", "--resource", warned)
	r.Eventually("the loss to have a workflow", r.HasRow)
	r.Control(rig.ExitFailed, "wait")
	assert.Equal(t, core.WorkLost, loss.Reason)
	assert.Equal(t, "AWS", loss.By)
	assert.Contains(t, loss.Why, "a spot interruption, due at ")
	assert.Equal(t, core.Origin{Installation: "default", Account: "111122223333"}, loss.Origin)
	assert.NotEmpty(t, r.Audit("--resource", path.Base(lost)))

	between := time.Now().Format(time.RFC3339Nano)
	r.ProtectInstance(overridden)
	r.Terms.Waived = []string{overridden}
	r.Apply(rig.ExitHalted, r.Drain(overridden, "terminate"))
	r.Control(0, "override", "--proof", "Unprotected", "--reason", "its job is done")
	r.AwaitEntry("terminated", "--destroyed", "--resource", overridden)

	r.StopWorker()
	assert.Regexp(t, overridden+`(?s).*requested by: .*Unprotected: waived by .*its job is done.*TasksStopped: `, r.Interlock(0, "audit", "--destroyed", "--since", between).Stdout)
	assert.Len(t, r.Audit("--destroyed", "--since", between), 1)
	earlier := r.Audit("--destroyed", "--until", between)
	require.Len(t, earlier, 2, "the task's loss, and the drain's end")
	assert.Equal(t, loss, earlier[1])
	assert.Empty(t, r.Audit("--resource", overridden[:len(overridden)-1]))
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "audit", "--since", "last week").Stderr, "such as 168h")
}

func TestTheAuditLogOutlivesItsRuns(t *testing.T) {
	r := rig.New(t)
	const pauses = rig.RunLength / 2
	for range pauses / 2 {
		r.Pause()
		r.Interlock(0, "resume")
	}
	r.Eventually("all of them", func() bool { return len(r.Audit()) == pauses })

	// A terminated run keeps its entries, and the next entry starts another.
	r.Pause()
	r.Eventually("one more", func() bool { return len(r.Audit()) == pauses+1 })
	_ = rig.Temporal.TerminateWorkflow(t.Context(), core.AuditID(r.Settings.Temporal.TaskQueue), "", "by a test") // It may have just filled up.
	r.Interlock(0, "resume")
	r.Eventually("all the runs to be listed", func() bool { return len(r.Audit()) == pauses+2 })
	for i, entry := range r.Audit() {
		require.Contains(t, entry.Message, []string{"is paused by", "is resumed by"}[i%2])
	}
}
