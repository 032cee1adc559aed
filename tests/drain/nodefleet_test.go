package drain

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// nodeFleetTests are about fleets whose instances are nodes.
var nodeFleetTests = map[string]func(rig.NodeRig){
	"an image that never joins is rejected": aFleetThatNeverJoinsIsRejected,
	"old nodes are tainted until a halt":    oldNodesAreTainted,
}

// fleetOfNodes brings up a fleet of OldImage, each of whose nodes has a pod.
func fleetOfNodes(r rig.NodeRig, size int) (sandbox.Fleet, []string) {
	r.StopWorker()
	r.StartWorker()
	fleet := r.Serving(r.WithoutCommands(r.Spot(rig.OldImage, size)))
	ids := r.IDs(fleet.ID)
	for _, id := range ids {
		r.AddNode(r, id)
		r.NewPod(id, "web")
	}
	return fleet, ids
}

func aFleetThatNeverJoinsIsRejected(r rig.NodeRig) {
	old, ids := fleetOfNodes(r, 2)
	r.RequireRejected(r.WithoutCommands(r.Spot(rig.NewImage, 2)), old, "has not joined the Kubernetes cluster")
	for _, id := range ids {
		assert.False(r, r.Cordoned(id))
		assert.Len(r, r.Staying(id), 1)
	}
}

func outdated(r rig.NodeRig, ids []string) (tainted []string) {
	r.Helper()
	for _, id := range ids {
		node, err := r.Client.CoreV1().Nodes().Get(r.Context(), "node-"+id, metav1.GetOptions{})
		require.NoError(r, err)
		if slices.Contains(node.Spec.Taints, corev1.Taint{Key: "interlock/outdated", Effect: corev1.TaintEffectPreferNoSchedule}) {
			tainted = append(tainted, id)
		}
	}
	return tainted
}

func oldNodesAreTainted(r rig.NodeRig) {
	_, ids := fleetOfNodes(r, 4)
	for _, id := range ids {
		r.NewPod(id, "report", rig.OfAJob)
	}
	r.Submit(r.WithoutCommands(r.Spot(rig.NewImage, 4)))
	r.Eventually("the first cordon", func() bool {
		r.JoinReplacements()
		return slices.ContainsFunc(ids, r.Cordoned)
	})
	assert.Equal(r, ids, outdated(r, ids), "before the first eviction")

	r.Apply(rig.ExitHalted, r.WithoutCommands(r.Spot(rig.NewImage, 4)).With("drain", "{timeout: 1s}"))
	assert.Empty(r, outdated(r, ids), "during a halt")

	resume := func() {
		r.Submit(r.WithoutCommands(r.Spot(rig.NewImage, 4)))
		r.Eventually("the taint to be back", func() bool { return len(outdated(r, ids)) == len(ids) })
	}
	resume()
	closed := fmt.Sprintf("{windows: [{start: %q, duration: 1h}]}", time.Now().UTC().Add(12*time.Hour).Format("15:04"))
	r.Submit(r.WithoutCommands(r.Spot(rig.NewImage, 4)).With("replace", closed))
	r.Eventually("a closed window to lift the taint", func() bool { return len(outdated(r, ids)) == 0 })

	resume()
	r.Control(rig.ExitFailed, "abort")
	assert.Empty(r, outdated(r, ids), "after an abort")
	r.Eventually("the cordon to go", func() bool { return !slices.ContainsFunc(ids, r.Cordoned) })
}
