package drain

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// cacheLag is how long a cordon may take to show in a worker's view of the cluster.
const cacheLag = 5 * time.Second

// NodeCheck is one observation of an instance's place in Kubernetes.
type NodeCheck struct {
	Instance
	Cluster
	Policy config.DrainPolicy
	Now    time.Time
}

// Locate judges whether a voluntary drain may begin, and notes whether the instance is a node.
func (c NodeCheck) Locate() Result {
	if c.Cluster.Node == nil {
		return c.noNode().absentFrom(Kubernetes)
	}
	result := c.localData()
	result.Served.Node = true
	return result
}

// Empty proves that an instance runs no pods that matter, and can be given none.
func (c NodeCheck) Empty() Result {
	node := c.Cluster.Node
	switch {
	case node == nil:
		return c.noNode()
	case c.State.Down() && !c.Causes.Forced(c.Now):
		// Nothing runs there, so there is nothing that a disruption budget could protect.
		return AllOf(c.localData(), proven(core.ProofNodeEmpty, "%s is %s, so %s runs no pod", c.ID, c.State.Name, node.Name))
	case !node.Closed && !node.Deleted:
		return c.reopened()
	}

	pods := c.sortPods()
	if result, remain := c.podsRemain(pods); remain {
		result.Lost = c.newLosses(pods.lost)
		return result
	}
	result := AllOf(c.localData(), c.detached(pods))
	result.Lost = c.newLosses(append(pods.lost, result.Lost...))
	return result
}

// Evacuation is what to do about a node's pods now.
type Evacuation struct {
	Result
	// Delete are protected pods that cannot wait any longer.
	Evict, Delete []observed.Pod
}

// Evacuate works out the next step towards an empty node.
func (c NodeCheck) Evacuate() Evacuation {
	node := c.Cluster.Node
	if c.cordonMayNotShow() {
		return Evacuation{Result: Result{Verdict: core.Pendingf(core.PodsRemain, "the cordon of %s does not show yet", node.Name)}}
	}
	evacuation := Evacuation{Result: c.Empty()}
	if node == nil {
		evacuation.Cut = c.Instance.Node != ""
	} else if node.Closed {
		pods := c.sortPods()
		evacuation.Evict, evacuation.Delete = pods.evict, pods.delete
	}
	return evacuation
}

// NeedsVolumes reports whether Empty depends on the node's volumes, which are read apart so that they delay no eviction.
func (c NodeCheck) NeedsVolumes() bool {
	if c.Cluster.Node == nil {
		return false
	}
	_, remain := c.podsRemain(c.sortPods())
	return !remain || c.State.Down() && !c.Causes.Forced(c.Now)
}

// Guard notices a node that joins, is uncordoned or is given pods, after its drain has dealt with it.
func (c NodeCheck) Guard() Result {
	node, due := c.Cluster.Node, c.Causes.Due(c.Now)
	switch {
	case node == nil, node.Deleted, due.CordonOnly() && c.cordonMayNotShow():
		return Quiet()
	case !node.Closed:
		result := c.reopened()
		// Whoever uncordons a node that is merely kept wants it back.
		for _, cause := range due {
			if c.Instance.Node != "" && !cause.Terminate && cause.Deadline.IsZero() {
				result.Updates = append(result.Updates, Update{Cause: cause.ID(), Close: "somebody uncordoned its node"})
			}
		}
		return result
	}
	if result, remain := c.podsRemain(c.sortPods()); remain && !due.CordonOnly() {
		return restart(result.Verdict, Restart{Source: Kubernetes, From: Evacuate})
	}
	return Quiet()
}

// NothingToUncordon judges a restore on a worker that has no cluster.
func (c NodeCheck) NothingToUncordon() Result {
	if c.Instance.Node == "" {
		return Passed()
	}
	return Result{Verdict: c.noNode().Verdict.WithRemedy("Give the worker that cluster's kubeconfig.")}
}

func (c NodeCheck) cordonMayNotShow() bool {
	node := c.Cluster.Node
	return node != nil && !node.Closed && !node.Deleted && c.Instance.Node != "" && c.Now.Sub(c.Since) < cacheLag
}

func (c NodeCheck) reopened() Result {
	return restart(core.Stalef("%s is open to new pods", c.Cluster.Node.Name), Restart{Source: Kubernetes})
}

// noNode judges an instance for which the cluster has neither a node nor a pod, or there is no cluster to ask.
func (c NodeCheck) noNode() Result {
	tag, recorded := c.Placement.NodeTag, c.Instance.Node
	switch {
	case recorded != "" && !c.Present:
		verdict := core.Pendingf(core.ClusterNotVisible, "%s is the node %s, but this worker has no cluster", c.ID, recorded)
		return Result{Verdict: verdict.WithRemedy("Give the worker that cluster's kubeconfig.", core.ProofNodeEmpty)}
	case recorded != "":
		return proven(core.ProofNodeEmpty, "%s is no longer in the cluster, and no pod is bound to it", recorded)
	case tag == "" && c.OptedOut:
		return notChecked(core.ProofNodeEmpty, "kubernetes.context is none")
	case tag == "" && !c.Present:
		return proven(core.ProofNodeEmpty, "it has no Kubernetes cluster's tag, and the worker has no cluster")
	case tag == "", c.State.Gone():
		return proven(core.ProofNodeEmpty, "it is no node of the worker's cluster")
	case c.claims(c.Placement.ClusterNames):
		return proven(core.ProofNodeEmpty, "it is tagged for the worker's cluster, and has not joined it")
	}
	verdict := core.Blockedf(core.ClusterNotVisible, "%s is tagged %s, but is no Kubernetes node that this worker can see", c.ID, tag)
	verdict = verdict.WithRemedy("Give the worker that cluster's kubeconfig.", core.ProofNodeEmpty)
	if c.disowns(c.Placement.ClusterNames) {
		return Result{Verdict: verdict}
	}
	return mayBeJoining(c.Instance, verdict, c.Now)
}

// mayBeJoining softens the verdict on an instance that is tagged for a cluster in which it cannot be found.
func mayBeJoining(in Instance, verdict core.Verdict, now time.Time) Result {
	if Joining(in.State, now) {
		verdict.State = core.Pending
		verdict.Message += "; it may be about to join"
	}
	return Result{Verdict: verdict}
}

// podsRemain reports false if there is no pod to wait for.
func (c NodeCheck) podsRemain(pods sortedPods) (Result, bool) {
	names := slices.Concat(pods.held, pods.leaving)
	if len(names) == 0 {
		return Result{}, false
	}
	node := c.Cluster.Node
	verdict := core.Pendingf(core.PodsRemain, "%s still has %s: %s", node.Name, core.Count(len(names), "pod"), core.Some(names))
	verdict = verdict.WithRemedy("See why the pods do not end.", core.ProofNodeEmpty)
	switch {
	case node.Deleted:
		verdict.Message = "the node object has been deleted, but " + verdict.Message
	case len(pods.held) > 0:
		verdict.Reason = core.PodsProtected
		verdict.Remedy = "Wait for the pods to end, make room for them elsewhere, or lift what protects them. `drain.evict` gives up bare pods and Jobs."
	}
	return Result{Verdict: verdict, WorkLeft: true}, true
}

// detached proves that no volume is waiting to leave a node that has no pod left to wait for.
func (c NodeCheck) detached(pods sortedPods) Result {
	node := c.Cluster.Node
	switch {
	case c.State.Down():
		return proven(core.ProofNodeEmpty, "%s is %s, and each pod of %s has been told to go", c.ID, c.State.Name, node.Name)
	case len(pods.abandoned) > 0:
		return proven(core.ProofNodeEmpty, "%s is cordoned, and its last pods will never finish: %s", node.Name, core.Some(pods.abandoned))
	// Only a kubelet that works can unmount a volume.
	case len(node.Volumes) > 0 && node.Ready:
		verdict := core.Pendingf(core.VolumesAttached, "%s still has %s attached", node.Name, core.Some(node.Volumes))
		return Result{Verdict: verdict.WithRemedy("See why the CSI driver does not detach them.", core.ProofNodeEmpty)}
	case len(pods.returned) > 0:
		return proven(core.ProofNodeEmpty, "%s is cordoned, with no pod to move but those that tolerate the cordon and came after it: %s", node.Name, core.Some(pods.returned))
	}
	return proven(core.ProofNodeEmpty, "%s is cordoned, with no pod to move and no volume to detach", node.Name)
}

// localData judges the persistent volumes that live on the node's own disks.
func (c NodeCheck) localData() Result {
	node, due := c.Cluster.Node, c.Causes.Due(c.Now)
	hooks := due.Where(func(cause Cause) bool { return cause.Kind == CauseTerminateHook && !cause.Hook.WarmPool })
	// Heartbeats can hold a hook until its deadline is near, which leaves a person time to save the data.
	held := hooks.Any(Cause.HookWaits) && !hooks.Urgent(c.Now)
	taken := c.State.Gone() || due.Any(Cause.IsWarning) || len(hooks) > 0 && !held
	waiver, waived := c.Waiver(core.ProofNoLocalData)
	switch {
	case len(node.LocalVolumes) == 0:
		return Passed()
	case taken:
		result := Passed()
		for _, volume := range node.LocalVolumes {
			result.Lost = append(result.Lost, fmt.Sprintf("the persistent volume %s lives on the disks of %s", volume, node.Name))
		}
		return result
	case !due.Terminate() && !held:
		return Passed()
	case waived:
		return Passed(waiver.Evidence())
	case slices.Contains(c.Policy.Evict, config.EvictLocalVolumes):
		return proven(core.ProofNoLocalData, "drain.evict gives up %s", core.Some(node.LocalVolumes))
	}
	verdict := core.Blockedf(core.LocalVolumes, "to terminate %s would destroy persistent volumes that live on its own disks: %s", c.ID, core.Some(node.LocalVolumes))
	return Result{Verdict: verdict.WithRemedy("Move the data and delete the claims, or add `localVolumes` to `drain.evict`.", core.ProofNoLocalData)}
}

// Cordoned is the result of cordoning a node. It names the pods that are to leave, and the data that goes with them.
func (c NodeCheck) Cordoned() Result {
	node := c.Cluster.Node
	result := Passed()
	result.Node, result.Served.Node, result.Did = node.Name, true, "cordoned "+node.Name
	if c.Causes.Due(c.Now).CordonOnly() {
		return result
	}
	for _, pod := range c.podsToMove() {
		result.Moved = append(result.Moved, "pod/"+pod.String())
	}
	if len(result.Moved) > 0 {
		result.Did += ", which has " + core.Count(len(result.Moved), "pod") + " to move"
	}
	if scratch := c.withEmptyDir(); len(scratch) > 0 {
		result.Did += "; these lose the data in their emptyDir: " + core.First(mostNamed, scratch)
	}
	return result
}

// Plan adds to a plan what a drain would do about the node.
func (c NodeCheck) Plan(plan *core.Plan) {
	node := c.Cluster.Node
	if node == nil {
		return
	}
	PlanChange(plan, "cordon %s, and evict %s", node.Name, core.Count(len(c.podsToMove()), "pod"))
	var waits []string
	for _, pod := range c.podsToMove() {
		if why := c.holdOf(pod).why; why != "" {
			waits = append(waits, pod.String())
			plan.Sees = append(plan.Sees, fmt.Sprintf("the pod %s would be waited for, and not evicted: %s", pod, why))
		}
	}
	for _, pod := range c.withEmptyDir() {
		plan.Sees = append(plan.Sees, "the pod "+pod+" would lose the data in its emptyDir")
	}
	if len(waits) > 0 {
		PlanStop(plan, core.Pendingf(core.PodsProtected, "until these pods end: %s", core.Some(waits)))
	}
}

func (c NodeCheck) podsToMove() []observed.Pod {
	return slices.DeleteFunc(slices.Clone(c.Cluster.Node.Pods), func(pod observed.Pod) bool { return pod.Stays })
}

func (c NodeCheck) withEmptyDir() (names []string) {
	for _, pod := range c.podsToMove() {
		if pod.EmptyDir {
			names = append(names, pod.String())
		}
	}
	return names
}
