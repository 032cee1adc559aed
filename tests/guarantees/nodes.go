package guarantees

import (
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// timeline is what the checks of nodes need of the cloud's record.
type timeline struct {
	// world is as it was in the end. Down is when each instance stopped running.
	*world
	down map[string]time.Time
	// releases are the calls that let a running instance go.
	releases []sandbox.Change
}

func timelineOf(record sandbox.Record, terms rules) timeline {
	t := timeline{world: newWorld(terms.forced, terms.Unnoticed), down: map[string]time.Time{}}
	for _, change := range record.Changes {
		id := Subject(change)
		wasUp := t.instances[id].Up()
		completes := change.Action != nil && change.Action.Result != "" && !change.Action.Launching
		if wasUp && change.By != "" && (completes || t.ends(change)) {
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

// stay is a pod's time on a node. Left is zero while it lasts.
type stay struct {
	pod        string
	came, left time.Time
}

func instanceOf(node *corev1.Node) string {
	if node == nil || node.Spec.ProviderID == "" {
		return ""
	}
	return path.Base(node.Spec.ProviderID)
}

func tainted(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "interlock/draining" })
}

func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" })
}

func moves(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !static && !finished(pod) && !controlledBy(pod, "DaemonSet")
}

// trackStay goes by the node's name, since a pod may be bound before its node has joined.
func (c *cluster) trackStay(pod *corev1.Pod, change ClusterChange) {
	node := pod.Spec.NodeName
	switch s, known := c.stays[node][pod.UID]; {
	case !known && moves(pod) && !change.Removed:
		c.stays.put(node, pod.UID, stay{pod: pod.Name, came: change.At})
	case known && s.left.IsZero() && (change.Removed || !moves(pod)):
		s.left = change.At
		c.stays.put(node, pod.UID, s)
	}
}

func (c *cluster) mayDrain(node *corev1.Node) bool {
	id := instanceOf(node)
	return c.rules.named[id] || c.cloud.managed(c.cloud.instances[id], c.rules)
}

// ownedNode: it changes only the nodes of instances that are its own to drain.
func (c *cluster) ownedNode(change ClusterChange) string {
	if node, is := change.Object.(*corev1.Node); is && change.ours() && !c.mayDrain(node) {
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
	case !c.mayDrain(c.nodes[pod.Spec.NodeName]):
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
	if id := instanceOf(c.nodes[pod.Spec.NodeName]); !c.rules.forced[id] && !c.cloud.downBy(id, change.At) {
		return pod.Name + " was deleted, and not evicted, with no deadline"
	}
	return ""
}

// provenEmpty: an instance is terminated, or its hook completed, only when the pods of its node have moved.
func (c *cluster) provenEmpty() (details []string) {
	for _, release := range c.cloud.releases {
		id := Subject(release)
		for name, node := range c.nodes {
			if instanceOf(node) != id || c.rules.waived[id] {
				continue
			}
			for _, s := range c.stays[name] {
				if s.came.Before(release.At) && (s.left.IsZero() || s.left.After(release.At)) {
					details = append(details, fmt.Sprintf("%s let %s go while %s was on its node", release.By, id, s.pod))
				}
			}
		}
	}
	slices.Sort(details)
	return details
}

// boundedCordon: no more of a pool's nodes than the budget are closed by choice, and still running.
// Instances that have no other pool share the cluster's.
func (c *cluster) boundedCordon(change ClusterChange) string {
	counts := func(node *corev1.Node) bool {
		id := instanceOf(node)
		return tainted(node) && !c.rules.forced[id] && !c.rules.waived[id] && !c.cloud.downBy(id, change.At)
	}
	node, is := change.Object.(*corev1.Node)
	if !is || !counts(node) || tainted(c.nodes[node.Name]) {
		return ""
	}
	closed := []string{node.Name}
	for _, other := range c.nodes {
		if counts(other) && c.cloud.pool(instanceOf(other)) == c.cloud.pool(instanceOf(node)) {
			closed = append(closed, other.Name)
		}
	}
	if slices.Sort(closed); len(closed) > c.terms.Budget {
		return fmt.Sprintf("%v were cordoned at once, with a budget of %d", closed, c.terms.Budget)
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
	}
	slices.Sort(details)
	return details
}
