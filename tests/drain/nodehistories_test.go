package drain

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// TestRecordHistoriesOfNodes repeats some of TestKubernetes, and so runs only to record.
func TestRecordHistoriesOfNodes(t *testing.T) {
	rig.OnlyToRecord(t)
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	for name, play := range map[string]func(rig.KubeRig){
		"node-terminate": tiersLatePodsAndVolumes,
		"node-abort":     protectedPodsHalt,
		"node-deadline":  aDeadlineDeletesProtectedPods,
		"node-joins":     aNodeJoinsLate,
		"node-gone":      aTerminatedInstancesPodsGo,
		"node-cordon":    cordonOnly,
		"node-launch":    aLaunchWaitsForItsNode,
		"node-leftover":  theSweeperFindsOurTaints,
		"node-outdated":  func(r rig.KubeRig) { oldNodesAreTainted(rig.NodeRig{KubeRig: r}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewKubeRig(rig.NewIdle(t), cluster)
			r.Settings.Drain.Budget = "100%"
			r.Listening()
			play(r)
			r.ReplayHistories(name)
		})
	}
}
