package guarantees

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const drainTaint = "interlock/draining"

// timeline is what the checks of nodes need of the cloud's record.
type timeline struct {
	// world is as it was in the end. Down is when each instance stopped running.
	*world
	down map[string]time.Time
	// releases are the calls that let a running instance go.
	releases []sandbox.Change
	// resizes are the changes of each Auto Scaling group.
	resizes map[string][]sandbox.Change
}

func timelineOf(record sandbox.Record, terms rules) timeline {
	t := timeline{
		world: newWorld(terms.forced, terms.Unnoticed), down: map[string]time.Time{}, resizes: map[string][]sandbox.Change{},
	}
	for _, change := range record.Changes {
		if change.Group != nil {
			t.resizes[change.Group.Name] = append(t.resizes[change.Group.Name], change)
		}
		id := Subject(change)
		wasUp := t.instances[id].Up()
		completes := change.Action != nil && change.Action.Result != "" && !change.Action.Launching
		if wasUp && change.By != "" && (completes || t.ends(change) || t.letsGo(change) || t.startsPatch(change)) {
			t.releases = append(t.releases, change)
		}
		t.apply(change)
		if wasUp && !t.instances[id].Up() {
			t.down[id] = change.At
		}
	}
	return t
}

func (t timeline) downBy(id string, at time.Time) bool {
	down, went := t.down[id]
	return went && down.Before(at)
}

// nodeState is whether a node was Ready from some moment on. One that is deleted is neither ready nor unready.
type nodeState struct {
	since          time.Time
	ready, unready bool
}

// instanceOf goes by the machine id, which the test bed sets and Interlock never reads.
// So it is right whatever the node's name, addresses and provider id.
func instanceOf(node *corev1.Node) string { return node.Status.NodeInfo.MachineID }

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func (c *cluster) trackNode(node *corev1.Node, change ClusterChange) {
	state := nodeState{since: change.At}
	if !change.Removed {
		state.ready, state.unready = nodeReady(node), !nodeReady(node)
	}
	c.states[node.Name] = append(c.states[node.Name], state)
	c.machines[node.Name] = instanceOf(node)
	c.hostNames[instanceOf(node)] = node.Labels[corev1.LabelHostname]

	putBack := tainted(c.nodes[node.Name]) && !tainted(node)
	c.unready[node.Name] = state.unready && (putBack || c.unready[node.Name])
	c.nodes[node.Name] = node
	if change.Removed {
		delete(c.nodes, node.Name)
	}
}

// nodesOf returns the names of the nodes that an instance has ever been.
func (c *cluster) nodesOf(id string) (names []string) {
	for name, machine := range c.machines {
		if machine == id {
			names = append(names, name)
		}
	}
	return names
}

func (c *cluster) stateAt(node string, at time.Time) (found nodeState) {
	for _, state := range c.states[node] {
		if !state.since.After(at) {
			found = state
		}
	}
	return found
}

func tainted(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drainTaint })
}

func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" })
}

func (c *cluster) mayDrain(id string) bool {
	return c.rules.named[id] || c.cloud.managed(c.cloud.instances[id], c.rules) && !slices.Contains(c.terms.Foreign, id)
}

// goingAnyway reports whether AWS has put a time on an instance, or has taken it.
func (c *cluster) goingAnyway(id string, at time.Time) bool {
	return c.rules.forced[id] || c.cloud.downBy(id, at)
}

// ownedInstances: no call changes the instance of another cluster's node, nor its targets or hooks, whatever its tags.
func (c *cluster) ownedInstances(record sandbox.Record) (details []string) {
	for _, change := range record.Changes {
		id := Subject(change)
		if change.By != "" && slices.Contains(c.terms.Foreign, id) && !c.rules.named[id] {
			details = append(details, fmt.Sprintf("%s touched %s, which is another cluster's node", change.By, id))
		}
	}
	slices.Sort(details)
	return slices.Compact(details)
}

// ownedNode: it changes only the nodes of instances that are its own to drain.
func (c *cluster) ownedNode(change ClusterChange) string {
	if node, is := change.Object.(*corev1.Node); is && change.ours() && !c.mayDrain(instanceOf(node)) {
		return node.Name + " was changed, which is somebody else's"
	}
	return ""
}

// ownedPod: but for its own lock pods, it removes only those that have to leave such a node.
func (c *cluster) ownedPod(change ClusterChange) string {
	pod, is := change.Object.(*corev1.Pod)
	switch {
	case !is || !c.dooms(change) || roleOf(pod) != "" || !change.ours() && !evicted(pod):
		return ""
	case !c.mayDrain(c.machines[pod.Spec.NodeName]):
		return fmt.Sprintf("%s was removed from %s, which is somebody else's", pod.Name, pod.Spec.NodeName)
	case controlledBy(pod, "DaemonSet"):
		return pod.Name + " was removed, which is a DaemonSet's"
	}
	return ""
}

// provenForce: a pod is deleted, which no disruption budget can refuse, only if its instance is going anyway.
func (c *cluster) provenForce(change ClusterChange) string {
	pod, is := change.Object.(*corev1.Pod)
	if !is || !change.ours() || !c.dooms(change) || roleOf(pod) != "" {
		return ""
	}
	if !c.goingAnyway(c.machines[pod.Spec.NodeName], change.At) {
		return pod.Name + " was deleted, and not evicted, with no deadline"
	}
	return ""
}

// leftCordons: a node whose instance stays in service has nothing left on it of a drain.
func (c *cluster) leftCordons() (details []string) {
	for _, node := range c.nodes {
		id := instanceOf(node)
		_, marked := node.Annotations["interlock/drain"]
		excluded := node.Labels[corev1.LabelNodeExcludeBalancers] == "interlock"
		if (tainted(node) || marked || excluded) && c.cloud.instances[id].Up() && !c.rules.forced[id] && !slices.Contains(c.terms.Held, id) {
			details = append(details, node.Name+" is left running, and closed")
		}
		_, isRolled := node.Annotations["interlock/roll"]
		isOutdated := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "interlock/outdated" })
		if instance := c.cloud.instances[id]; (isRolled || isOutdated) && instance.Up() && slices.Contains(c.terms.Groups, instance.Group) {
			details = append(details, node.Name+" is left with the marks of a roll")
		}
	}
	slices.Sort(details)
	return details
}
