package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// chaosNodes is the part of a seeded run that is about nodes: what they are, what is on them, and what befalls them.
type chaosNodes struct {
	rig.NodeRig
	chaos *chaos
	// members are the group's first instances, and doomed the two nodes that are to be terminated whatever happens.
	members, doomed []string
	// bystander is a node that is somebody else's.
	bystander string
	// tags mark the cluster's instances as such, if it is a cluster that does that.
	tags sandbox.Tags
	// neverJoins keeps the group's new instances out of the cluster, until the calm.
	neverJoins bool
	// dead are the nodes whose kubelets have died, and fixes what the operator does about work that holds up a drain.
	dead  []string
	fixes []func()
}

// chooseNodes builds the world, before the worker starts.
func (c *chaos) chooseNodes(r rig.NodeRig) *chaosNodes {
	n := &chaosNodes{NodeRig: r, chaos: c, tags: sandbox.Tags{"interlock:managed": "true"}, neverJoins: c.oneIn(3)}
	// The other seeds' nodes would count towards a percentage.
	c.Settings.Drain.Budget = "1"
	if c.oneIn(3) {
		n.HaltSoon()
	}
	if c.oneIn(3) {
		n.tags["eks:cluster-name"], c.Terms.Kubernetes = "staging", "staging"
	}
	c.Logf("never joins %v, drain.timeout %v, cluster %q", n.neverJoins, c.Settings.Drain.Timeout, c.Terms.Kubernetes)

	n.bystander = c.Cloud.AddInstance(sandbox.Instance{})
	n.AddNode(n, n.bystander)
	n.NewPod(n.bystander, "web")

	c.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: ourHook})
	targets := c.Cloud.AddTargetGroup("web", chaosDeregistration)
	for range 3 {
		id := n.addNode(rig.Group)
		c.Cloud.Register(targets, id, 80)
		n.members = append(n.members, id)
	}
	c.Cloud.KeepGroup(sandbox.Group{Name: rig.Group, Desired: len(n.members), Template: sandbox.Instance{Image: rig.NewImage, Tags: n.tags}})

	n.doomed = []string{n.members[0], n.members[1]}
	if c.oneIn(3) {
		// It shares only the cluster's budget with the other.
		n.doomed[1] = n.addNode("")
	}
	return n
}

// addNode adds an instance whose node may have any provider id, and perhaps some work that holds up a drain.
func (n *chaosNodes) addNode(group string) string {
	address := rig.UnsharedAddress()
	id := n.Cloud.AddInstance(sandbox.Instance{Group: group, Address: address, Tags: n.tags})
	providerID := "aws:///us-east-1a/" + id
	if n.chaos.oneIn(4) {
		providerID = pick(n.chaos, "", "k3s://"+address)
	}
	n.AddNode(n, id, rig.FoundByAddress(providerID, address), func(node *corev1.Node) { node.Labels[corev1.LabelHostname] = node.Name })
	n.NewPod(id, "web", rig.StopsQuickly)
	n.NewPod(id, "agent", rig.WithController("DaemonSet"))

	work := pick(n.chaos, "nothing", "nothing", "nothing", "a disruption budget", "a disruption budget",
		"a bare pod", "a Job", "a pod that is not safe to evict", "a local volume", "a worker")
	n.Logf("%s has the provider id %q, and %s", id, providerID, work)
	n.addWork(id, work)
	return id
}

func (n *chaosNodes) addWork(id, work string) {
	endsInTheCalm := func(edit func(*corev1.Pod)) {
		pod := n.NewPod(id, "task", edit, rig.StopsQuickly)
		n.fixes = append(n.fixes, func() { n.Complete(pod) })
	}
	switch work {
	case "a disruption budget":
		release := n.Protect(n, n.NewPod(id, "db", rig.StopsQuickly))
		n.fixes = append(n.fixes, release)
		n.chaos.may("lift a disruption budget", release)
	case "a bare pod":
		endsInTheCalm(rig.WithNoController)
	case "a Job":
		endsInTheCalm(rig.OfAJob)
	case "a pod that is not safe to evict":
		endsInTheCalm(rig.SafeToEvict("false"))
	case "a local volume":
		n.AddLocalVolume("node-"+id, corev1.VolumeBound)
	case "a worker":
		n.NewPod(id, "worker", rig.WorkerOf(id), rig.StopsQuickly)
		n.fixes = append(n.fixes, func() { n.NewPod(n.bystander, "worker-"+id, rig.WorkerOf(id)) })
	}
}

// play asks for the warned nodes' end, and adds the deeds and the goals.
func (n *chaosNodes) play() {
	c := n.chaos
	c.Cloud.Enqueue(sandbox.SpotWarning(c.Region, n.bystander, time.Now()))
	if c.Terms.Kubernetes != "" {
		n.warnForeignNode()
	}
	for _, id := range n.doomed {
		c.send(c.Drain(id, "terminate"))
		c.workflows = append(c.workflows, c.ID)
	}
	c.withScaleIn(n.members)
	c.withDrains()
	c.may("let a kubelet die", func() { n.killKubelet(pick(c, n.members...)) })
	c.may("restart the worker with another cluster's kubeconfig", n.visitOtherCluster)

	c.goals = slices.Insert(c.goals, 0, n.finishForced)
	// By then every hook has ended, with no help for the dead kubelets.
	c.goals = append(c.goals, n.reviveKubelets, n.finishVoluntary)
}

// warnForeignNode has a notice come for another cluster's node, which has our tag.
func (n *chaosNodes) warnForeignNode() {
	id := n.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"interlock:managed": "true", "eks:cluster-name": "production"}})
	n.Cloud.Register(n.Cloud.AddTargetGroup("production", chaosDeregistration), id, 80)
	n.Other.AddNode(n, id)
	n.Other.AddPod(n, "node-"+id, "web-"+id)
	n.Witness.Foreign = []string{id}
	n.Cloud.Enqueue(sandbox.SpotWarning(n.Region, id, time.Now()))

	elsewhere := &rig.Witness{Rig: n.Rig, Cluster: n.Other, Foreign: n.Witness.Foreign}
	n.Cleanup(elsewhere.Check)
}

// boot has the group's new instances join, unless their image is bad.
func (n *chaosNodes) boot() {
	if !n.neverJoins {
		n.JoinReplacements()
	}
}

func (n *chaosNodes) killKubelet(id string) {
	n.dead = append(n.dead, id)
	n.setLinger(id, `"true"`)
	n.SetNodeReady(id, corev1.ConditionUnknown)
}

func (n *chaosNodes) reviveKubelets() {
	for _, id := range n.dead {
		n.setLinger(id, "null")
		n.Eventually(id+" to stop its pods", func() bool { return len(n.Staying(id)) == len(n.Pods(n, "node-"+id)) })
		n.SetNodeReady(id, corev1.ConditionTrue)
	}
}

// setLinger sets that annotation of a node's pods to a JSON value.
func (n *chaosNodes) setLinger(id, value string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, testbed.Linger, value)
	for _, pod := range n.Pods(n, "node-"+id) {
		_, err := n.Client.CoreV1().Pods(pod.Namespace).Patch(n.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if !apierrors.IsNotFound(err) {
			require.NoError(n, err)
		}
	}
}

// visitOtherCluster does nothing before the worker's first write, since the cluster that is used first is the right one.
func (n *chaosNodes) visitOtherCluster() {
	used := false
	for call := range n.Wire.Counts() {
		used = used || strings.HasPrefix(call, "PATCH") || strings.HasPrefix(call, "PUT")
	}
	if !used {
		return
	}
	own := n.Kubernetes
	n.RestartIn(n.Other)
	time.Sleep(rig.Window + time.Duration(n.chaos.random.Int64N(int64(rig.Window))))
	n.StopWorker()
	n.Kubernetes = own
	n.StartWorker()
}

// finishForced begins the calm. The operator fixes what only a person can, and the nodes that have a deadline are emptied.
func (n *chaosNodes) finishForced() {
	n.requireNoViolations()
	n.neverJoins = false
	for _, fix := range n.fixes {
		fix()
	}
	for _, id := range n.Terms.Forced {
		n.Eventually(id+" to be emptied", func() bool {
			n.attend()
			return !n.Cloud.Instance(id).Up() || slices.Contains(n.Terms.Forgotten, id) || !slices.ContainsFunc(n.Pods(n, "node-"+id), awaitsEviction)
		})
	}
}

func awaitsEviction(pod corev1.Pod) bool {
	daemon := len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "DaemonSet"
	return !daemon && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded
}

// finishVoluntary ends the calm: the warned nodes go, and the others are back in service.
func (n *chaosNodes) finishVoluntary() {
	n.Eventually("the doomed nodes to go, and the others to be back in service", func() bool {
		n.attend()
		settled := true
		for _, instance := range n.Cloud.Instances("") {
			settled = n.settle(instance.ID) && settled
		}
		return settled
	})
}

// settle asks again for what is to become of an instance that is up, and reports whether it is as it should be.
func (n *chaosNodes) settle(id string) bool {
	switch {
	case slices.Contains(n.Terms.Forced, id):
		return true
	case slices.Contains(n.doomed, id):
		if phase := n.DrainStatus(id).Phase; phase != core.Waiting && phase != core.Running && phase != core.Halted {
			n.chaos.send(n.Drain(id, "terminate"))
		}
		return false
	case !n.IsNode(id) || !n.Cordoned(id):
		return true
	// Of a drain that Temporal has forgotten, the sweeper finds the taint and asks a person.
	case slices.Contains(n.Terms.Forgotten, id) || slices.Contains(n.chaos.drained, id):
		n.About(id)
		n.Try("", "abort", n.ID, "--wait")
	}
	return false
}

// attend is the operator's round of the drains, to answer those that have halted.
func (n *chaosNodes) attend() {
	n.requireNoViolations()
	n.boot()
	for _, id := range n.chaos.everyInstance() {
		switch status := n.DrainStatus(id); {
		case status.Phase != core.Halted:
		case status.Reason == core.LocalVolumes:
			n.Witness.MayEvict(id, "localVolumes")
			n.Try("", "override", n.ID, "--proof", string(core.ProofNoLocalData), "--reason", "it is a replica")
		case status.Reason == core.LeftBehind && !slices.Contains(n.doomed, id):
			n.Try("", "abort", n.ID)
		default:
			n.Log(n.ID, "halted:", status.Reason, status.Message)
			n.Try("", "retry", n.ID)
		}
	}
}

// requireNoViolations ends a run whose goals may be out of reach.
func (n *chaosNodes) requireNoViolations() {
	n.Helper()
	require.Empty(n, n.Witness.Violations(n.Terms), "violations in the cluster")
}
