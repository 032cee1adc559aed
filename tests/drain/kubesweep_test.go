package drain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// sweepNodeDrain has a node emptied and put back, then emptied and terminated, and another emptied by force.
func sweepNodeDrain(t *testing.T, cluster *testbed.Cluster) {
	// The first reads of a node are those of a proof and of the abort. A second eviction is like the first.
	telling := func(f rig.WireFault) bool {
		return f.Nth == 0 && !strings.HasSuffix(f.Call, "volumeattachments") || f.Call == "GET nodes" && f.Nth < 3 || f.Call == "PATCH nodes" && f.Nth < 2
	}
	rig.SweepWire(t, telling, func(t *testing.T, tap func(*rig.Wire)) {
		r := rig.NewKubeRig(rig.NewIdle(t), cluster)
		id, doomed := r.NewNode(nil), r.NewNode(nil)
		open := r.Node(r, "node-"+id).Spec
		r.NewPod(id, "web")
		r.NewPod(id, "agent", func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" })
		r.NewPod(doomed, "job", annotated("karpenter.sh/do-not-disrupt"), func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
		tap(r.Wire)
		r.Listening()

		r.Apply(0, r.Drain(id, "keep"))
		assert.True(r, r.Cordoned(id))
		assert.Len(r, r.Pods(r, "node-"+id), 1)
		r.Control(rig.ExitFailed, "abort")
		assert.Equal(r, open, r.Node(r, "node-"+id).Spec)

		r.NewPod(id, "api")
		r.Apply(0, r.Drain(id, "terminate"))
		assert.False(r, r.Cloud.Instance(id).Up())

		r.Warn(10*time.Minute, doomed)
		r.Eventually("the other node to be emptied", func() bool { return r.Cordoned(doomed) && len(r.Pods(r, "node-"+doomed)) == 0 })
		r.Witness.Finish(r.Wire)
		r.StopWorker()
	})
}
