package guarantees

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// ClusterChange is the new state of a node, pod, volume, claim, StatefulSet or snapshot, as the API server told of it.
type ClusterChange struct {
	At time.Time
	// By is the user agent of the call that made it, if that is known.
	By      string
	Removed bool
	Object  metav1.Object
}

func (c ClusterChange) ours() bool { return c.By == "interlock" }

// ClusterTerms are Terms, and what was asked of nodes and StatefulSets. Their Budget is that of the whole cluster.
// A cluster's record has at most one namespace of StatefulSets.
type ClusterTerms struct {
	Terms
	// Evict has, by instance, the values of drain.evict: the work that its drain was allowed to give up.
	Evict map[string][]string
	// Foreign are the instances that are nodes of another cluster than the installation's.
	Foreign []string
	// Set names the StatefulSet that was to be scaled down.
	Set string
	// Disposals are the ways in which its claims were to be deleted. With none, they were all to be kept.
	Disposals []Disposal
}

// Disposal is what has to come before a claim's deletion.
type Disposal struct{ Verify, Snapshot bool }

// cluster is the true state at one point of a cluster's record. Nodes and claims are by name.
type cluster struct {
	terms   ClusterTerms
	rules   rules
	cloud   timeline
	objects map[types.UID]metav1.Object
	nodes   map[string]*corev1.Node
	pods    map[types.UID]*corev1.Pod
	claims  map[string]*claimProof
	set     *appsv1.StatefulSet
	// machines has the instance of each node, and states all that it has been. Both outlast the node.
	machines map[string]string
	states   map[string][]nodeState
	// hostNames are by instance.
	hostNames map[string]string
	// stays holds, by node, the time on it of each pod that has to move. Volumes holds, by host name, that of each bound one.
	stays, volumes table[types.UID, stay]
	// unready has the nodes that a drain put back while they were not Ready, until they are.
	unready set
}

// CheckCluster returns every violation in a cluster's record, which is in the order of its resource versions.
func CheckCluster(changes []ClusterChange, record sandbox.Record, terms ClusterTerms) (violations []Violation) {
	r := rules{Terms: terms.Terms, named: setOf(terms.Named), waived: setOf(terms.Waived), forced: setOf(terms.Forced)}
	c := &cluster{
		terms: terms, rules: r, cloud: timelineOf(record, r), objects: map[types.UID]metav1.Object{},
		nodes: map[string]*corev1.Node{}, pods: map[types.UID]*corev1.Pod{}, claims: map[string]*claimProof{},
		machines: map[string]string{}, hostNames: map[string]string{}, states: map[string][]nodeState{}, unready: set{},
		stays: table[types.UID, stay]{}, volumes: table[types.UID, stay]{},
	}
	broken := func(guarantee string, details ...string) {
		for _, detail := range details {
			if detail != "" {
				violations = append(violations, Violation{guarantee, detail})
			}
		}
	}
	for _, change := range changes {
		broken("Owned", c.ownedNode(change), c.ownedPod(change), c.ownedStorage(change))
		broken("Proven", c.provenClaim(change), c.provenForce(change), c.provenMovable(change))
		broken("Alone", c.aloneOnClaim(change))
		broken("Bounded", c.boundedCordon(change))
		c.apply(change)
	}
	broken("Owned", c.ownedInstances(record)...)
	broken("Proven", c.provenEmpty()...)
	broken("Proven", c.provenNoLocalData()...)
	if terms.Finished {
		broken("Live", c.leftLocks()...)
		broken("Live", c.leftCordons()...)
	}
	return violations
}

func (c *cluster) apply(change ClusterChange) {
	switch object := change.Object.(type) {
	case *corev1.Node:
		c.trackNode(object, change)
	case *corev1.PersistentVolume:
		c.trackVolume(object, change)
	case *corev1.Pod:
		if c.pods[object.UID] = object; change.Removed {
			delete(c.pods, object.UID)
		}
		c.trackStay(object, change)
		c.trackUse(object, change)
	case *corev1.PersistentVolumeClaim:
		if change.Removed {
			delete(c.claims, object.Name)
		}
	case *appsv1.StatefulSet:
		if object.Name == c.terms.Set {
			c.set = object
		}
	case *unstructured.Unstructured:
		c.trackSnapshot(object, change)
	}
	c.trackRange()
	c.objects[change.Object.GetUID()] = change.Object
}

func (c *cluster) creates(change ClusterChange) bool { return c.objects[change.Object.GetUID()] == nil }

// dooms reports whether a change begins an object's deletion.
func (c *cluster) dooms(change ClusterChange) bool {
	before := c.objects[change.Object.GetUID()]
	return before != nil && before.GetDeletionTimestamp() == nil && (change.Removed || change.Object.GetDeletionTimestamp() != nil)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func controlledBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == kind
}
