package guarantees

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// overtime is how long after its grace period a pod on a Ready node can hold up a drain that has a deadline.
	overtime = time.Minute
)

// stay is the time of a pod or a volume on a node. Left is zero while it lasts.
type stay struct {
	name       string
	came, left time.Time
	// graceEnds is set once a pod has been told to stop.
	graceEnds time.Time
}

func (s stay) covers(at time.Time) bool {
	return s.came.Before(at) && (s.left.IsZero() || s.left.After(at))
}

func moves(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !static && !finished(pod) && !controlledBy(pod, "DaemonSet")
}

// ignoresCordon reports whether a controller may put a pod on a cordoned node again and again.
func ignoresCordon(pod *corev1.Pod) bool {
	tolerates := func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == drainTaint) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	}
	return metav1.GetControllerOf(pod) != nil && slices.ContainsFunc(pod.Spec.Tolerations, tolerates)
}

// trackStay goes by the node's name, since a pod may be bound before its node has joined, and after it is deleted.
func (c *cluster) trackStay(pod *corev1.Pod, change ClusterChange) {
	node := pod.Spec.NodeName
	s, known := c.stays[node][pod.UID]
	if !known {
		s = stay{name: pod.Name, came: change.At}
	}
	goesWithNode := !known && tainted(c.nodes[node]) && ignoresCordon(pod)
	if s.left.IsZero() && (change.Removed || !moves(pod) || goesWithNode) {
		s.left = change.At
	}
	if s.graceEnds.IsZero() && pod.DeletionTimestamp != nil {
		s.graceEnds = pod.DeletionTimestamp.Time
	}
	c.stays.put(node, pod.UID, s)
}

// provenEmpty: an instance is terminated, or its hook completed, only when the pods of its node have moved.
func (c *cluster) provenEmpty() (details []string) {
	for _, release := range c.cloud.releases {
		id := Subject(release)
		if c.rules.waived[id] {
			continue
		}
		for _, node := range c.nodesOf(id) {
			for _, s := range c.stays[node] {
				if s.covers(release.At) && !c.overdue(node, s, release.At) {
					details = append(details, fmt.Sprintf("%s let %s go while %s was on its node", release.By, id, s.name))
				}
			}
		}
	}
	slices.Sort(details)
	return details
}

// overdue reports whether a pod has had all its time to stop, so that no more waiting would help it.
func (c *cluster) overdue(node string, s stay, at time.Time) bool {
	switch {
	case s.graceEnds.IsZero():
		return false
	case c.stateAt(node, at).unready:
		return !at.Before(s.graceEnds)
	default:
		return c.rules.forced[c.machines[node]] && !at.Before(s.graceEnds.Add(overtime))
	}
}

// provenMovable: a voluntary drain evicts only what will run again elsewhere, or what it was allowed to give up.
func (c *cluster) provenMovable(change ClusterChange) string {
	pod, is := change.Object.(*corev1.Pod)
	if !is || !c.dooms(change) || !evicted(pod) || finished(pod) {
		return ""
	}
	id := c.machines[pod.Spec.NodeName]
	if c.goingAnyway(id, change.At) {
		return ""
	}
	switch {
	case c.lastWorker(pod):
		return pod.Name + " was evicted, which was the last worker"
	case pod.Annotations[safeToEvict] == "true":
		return ""
	case pod.Annotations[safeToEvict] == "false":
		return pod.Name + " was evicted, which is not safe to evict"
	case metav1.GetControllerOf(pod) == nil && !c.mayEvict(id, "barePods"):
		return pod.Name + " was evicted, which has no controller"
	case controlledBy(pod, "Job") && !c.mayEvict(id, "jobs"):
		return pod.Name + " was evicted, which is a Job's"
	}
	return ""
}

func (c *cluster) mayEvict(id, work string) bool { return slices.Contains(c.terms.Evict[id], work) }

// lastWorker reports whether a pod is a worker, and no other of its installation is there to carry on.
func (c *cluster) lastWorker(pod *corev1.Pod) bool {
	installation, isWorker := installationOf(pod)
	if !isWorker {
		return false
	}
	for _, other := range c.pods {
		theirs, is := installationOf(other)
		if is && theirs == installation && other.UID != pod.UID && other.DeletionTimestamp == nil && podReady(other) {
			return false
		}
	}
	return true
}

func installationOf(pod *corev1.Pod) (installation string, isWorker bool) {
	return pod.Namespace + "/" + pod.Labels["app.kubernetes.io/instance"], pod.Labels["app.kubernetes.io/name"] == "interlock"
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
