package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAPauseHoldsNoHook(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.Host(id)
	r.Pause()
	r.Submit(r.Drain(id, "terminate"))
	r.Await(core.Waiting, core.Paused)
	assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)

	r.Cloud.Enqueue(r.ScaleIn(id)...)
	r.AwaitHook()
	assert.Equal(t, "STOPPED", r.Cloud.Tasks(id)[0].Last)
}

func aPauseStopsTheEvictions(r rig.KubeRig) {
	id := r.NewNode(nil)
	pod := r.NewPod(id, "web")
	release := r.Protect(r.T, pod)
	r.Submit(r.Drain(id, "terminate"))
	r.Eventually("the cordon", func() bool { return r.Cordoned(id) })
	r.Pause(r.ID)
	r.Await(core.Waiting, core.Paused)

	release()
	r.AfterWindows(5, "DescribeInstances")
	assert.Equal(r, []string{pod}, r.Staying(id))
	r.Resume()
	r.Eventually("the pod to go", func() bool { return len(r.Staying(id)) == 0 })
	assert.Contains(r, r.AwaitEntry("cordoned", "--resource", pod).Resources, "node-"+id)
}
