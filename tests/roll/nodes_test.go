package roll

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// pool is a group whose instances are nodes of a real control plane.
type pool struct {
	rig.KubeRig
	old []string
}

func (p pool) join(id string) {
	p.AddNode(p, id, func(node *corev1.Node) { node.Labels["pool"], node.Status.NodeInfo.BootID = p.Region, "first" })
}

// joinAll is the kubelet of each instance that has booted.
func (p pool) joinAll() {
	for _, member := range p.Cloud.Members(rig.Group) {
		if member.Passing() && !p.IsNode(member.ID) {
			p.join(member.ID)
		}
	}
}

func (p pool) spec() rig.Spec {
	return p.Roll().With("autoScalingGroups", "").With("nodeSelector", "pool="+p.Region)
}

func (p pool) tainted(id string) bool {
	return slices.ContainsFunc(p.Node(p, "node-"+id).Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "interlock/outdated" && taint.Effect == corev1.TaintEffectPreferNoSchedule
	})
}

func (p pool) pinned(id string) bool {
	return p.Node(p, "node-"+id).Annotations[scaleDownDisabled] == "true"
}

func (p pool) awaitJoining(phase core.Phase, reason core.Reason) {
	p.Helper()
	p.Eventually(fmt.Sprint(phase, " ", reason), func() bool {
		p.joinAll()
		status := p.Status()
		return status.Phase == phase && status.Reason == reason
	})
}

func TestNodes(t *testing.T) {
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	for name, test := range map[string]func(pool){
		"only the batch is cordoned, and a halt lifts the taint": onlyTheBatchIsCordoned,
		"a node that never joins":                                aNodeNeverJoins,
		"a terminated roll leaves no taint":                      aTerminatedRollLeavesNoTaint,
		"a reboot waits for the kubelet":                         aRebootWaitsForTheKubelet,
	} {
		t.Run(name, func(t *testing.T) {
			p := pool{KubeRig: rig.NewKubeRig(rig.NewIdle(t), cluster)}
			p.old = p.NodeGroup(in(a, b), func(group *sandbox.Group) { group.TargetGroups = nil })
			p.joinAll()
			p.Release(rig.NewImage)
			p.StartWorker()
			test(p)
			p.Witness.Finish(p.Wire)
		})
	}
}

func onlyTheBatchIsCordoned(p pool) {
	pod := p.NewPod(p.old[0], "db")
	unprotect := p.Protect(p, pod)
	p.Submit(p.spec().With("drain", "{timeout: 6s}"))
	p.awaitJoining(core.Waiting, core.PodsProtected)
	spare := newest(p.Rig).ID
	assert.Equal(p, []bool{true, false, false}, []bool{p.Cordoned(p.old[0]), p.Cordoned(p.old[1]), p.Cordoned(spare)}, "cordoned")
	assert.Equal(p, []bool{true, false}, []bool{p.tainted(p.old[1]), p.tainted(spare)}, "tainted")
	assert.True(p, p.pinned(spare))

	p.Await(core.Halted, core.PodsProtected)
	assert.False(p, p.tainted(p.old[1]))

	unprotect()
	p.Interlock(0, "retry", p.ID)
	p.awaitJoining(core.Succeeded, roll.Rolled)
	p.AssertRolled(rig.NewImage, a, b)
	assert.False(p, p.pinned(spare))
	p.ReplayHistories("roll-nodes")
	p.StartWorker()
}

func aNodeNeverJoins(p pool) {
	spec := p.spec().With("ready", soon)
	assert.Contains(p, p.Apply(rig.ExitHalted, spec).Message, "has not joined the Kubernetes cluster")
	p.PointAt(1)
	p.Apply(0, spec)
	p.AssertRolled(rig.OldImage, a, b)
	assert.NotContains(p, terminated(p.Rig), p.old[0])
}

func aTerminatedRollLeavesNoTaint(p pool) {
	p.Submit(p.spec())
	p.Await(core.Waiting, core.NotServing)
	require.True(p, p.tainted(p.old[1]))
	p.TerminateWorkflow(p.ID)
	p.Await(core.Succeeded, roll.CleanedUp)
	assert.False(p, p.tainted(p.old[1]))
	p.AssertRolled(rig.OldImage, a, b)
}

func aRebootWaitsForTheKubelet(p pool) {
	p.Terms.MinServing = 1
	p.PatchNode(p.old[0], `{"metadata": {"annotations": {"`+scaleDownDisabled+`": "true"}}}`)
	p.NewPod(p.old[0], "web")
	p.Submit(p.spec().With("action", "reboot"))
	for _, id := range p.old {
		p.AwaitMessage(id + " has rebooted, and the kubelet")
		require.True(p, p.Cordoned(id))
		require.True(p, p.pinned(id))
		p.PatchNode(id, `{"status": {"nodeInfo": {"bootID": "second"}}}`, "status")
	}
	awaitSuccess(p.Rig)
	assert.Equal(p, []bool{true, false}, []bool{p.pinned(p.old[0]), p.pinned(p.old[1])}, "only the user's own annotation stays")
}
