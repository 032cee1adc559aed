package guarantees

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// claimProof is what has happened to a claim since the latest lock pod was started on it.
type claimProof struct {
	lock types.UID
	role string
	// shared names another pod that has had the claim.
	shared string
	// Orphaned and saved count only what came after the lock pod had passed.
	passed, orphaned, saved bool
	snapshot                types.UID
}

func roleOf(pod *corev1.Pod) string { return pod.Labels["interlock/lock"] }

func claimsOf(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// rival returns another pod that has a claim, and may yet write to it.
func (c *cluster) rival(pod *corev1.Pod, claim string) *corev1.Pod {
	for _, other := range c.pods {
		if other.UID != pod.UID && !finished(other) && slices.Contains(claimsOf(other), claim) {
			return other
		}
	}
	return nil
}

func (c *cluster) trackUse(pod *corev1.Pod, change ClusterChange) {
	for _, claim := range claimsOf(pod) {
		switch proof := c.claims[claim]; {
		case c.creates(change) && roleOf(pod) != "":
			c.claims[claim] = &claimProof{lock: pod.UID, role: roleOf(pod)}
			if other := c.rival(pod, claim); other != nil {
				c.claims[claim].shared = other.Name
			}
		case proof == nil:
		case c.creates(change):
			proof.shared = pod.Name
		// A pod that is told to stop may exit 0 with its work undone.
		case proof.lock == pod.UID && pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil:
			proof.passed = true
		}
	}
}

func (c *cluster) trackSnapshot(snapshot *unstructured.Unstructured, change ClusterChange) {
	claim, _, _ := unstructured.NestedString(snapshot.Object, "spec", "source", "persistentVolumeClaimName")
	ready, _, _ := unstructured.NestedBool(snapshot.Object, "status", "readyToUse")
	proof := c.claims[claim]
	if proof == nil || !proof.passed {
		return
	}
	if c.creates(change) {
		proof.snapshot = snapshot.GetUID()
	}
	if proof.snapshot == snapshot.GetUID() {
		proof.saved = ready && !change.Removed && snapshot.GetDeletionTimestamp() == nil
	}
}

// trackRange notes the claims that are out of the set's range. No delete can be made to depend on
// another object, so a scale-up may come just before one. The lock then keeps the real pod off the claim.
func (c *cluster) trackRange() {
	for claim, proof := range c.claims {
		if n, named := c.ordinalOf(claim); named && proof.passed {
			first := int(ptr.Deref(c.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
			proof.orphaned = proof.orphaned || n < first || n >= first+int(*c.set.Spec.Replicas)
		}
	}
}

// ordinalOf returns the ordinal to which the set would give a claim of this name.
func (c *cluster) ordinalOf(claim string) (int, bool) {
	if c.set == nil {
		return 0, false
	}
	for _, template := range c.set.Spec.VolumeClaimTemplates {
		digits, found := strings.CutPrefix(claim, template.Name+"-"+c.set.Name+"-")
		if n, err := strconv.Atoi(digits); found && err == nil && strconv.Itoa(n) == digits {
			return n, true
		}
	}
	return 0, false
}

// ownedStorage: it changes only the set that it was given, and the claims that are that set's by name and by labels.
func (c *cluster) ownedStorage(change ClusterChange) string {
	if !change.ours() {
		return ""
	}
	switch object := change.Object.(type) {
	case *appsv1.StatefulSet:
		if object.Name != c.terms.Set {
			return "the StatefulSet " + object.Name + " was changed, which is somebody else's"
		}
	case *corev1.PersistentVolumeClaim:
		if _, named := c.ordinalOf(object.Name); !named || !labels.SelectorFromSet(c.set.Spec.Selector.MatchLabels).Matches(labels.Set(object.Labels)) {
			return "the claim " + object.Name + " was changed, which is somebody else's"
		}
	}
	return ""
}

// provenClaim: a claim is deleted only under a lock pod that passed on it alone, and in a way that was asked for.
func (c *cluster) provenClaim(change ClusterChange) string {
	claim, is := change.Object.(*corev1.PersistentVolumeClaim)
	if !is || !change.ours() || !c.dooms(change) {
		return ""
	}
	proof := c.claims[claim.Name]
	meets := func(d Disposal) bool {
		return (d.Verify || d.Snapshot) && (!d.Verify || proof.role == "verify") && (!d.Snapshot || proof.saved)
	}
	switch {
	case proof == nil || !proof.passed:
		return claim.Name + " was deleted before a pod had passed on it"
	case proof.shared != "":
		return fmt.Sprintf("%s was deleted although %s had used it since the %s pod began", claim.Name, proof.shared, proof.role)
	case c.pods[proof.lock] == nil:
		return claim.Name + " was deleted after its lock had gone"
	case !proof.orphaned:
		return claim.Name + " was deleted while its StatefulSet wanted it"
	case !slices.ContainsFunc(c.terms.Disposals, meets):
		return fmt.Sprintf("%s was deleted after a %s pod, with a ready snapshot: %t, which is not what was asked for", claim.Name, proof.role, proof.saved)
	}
	return ""
}

// aloneOnClaim: a lock pod joins no other on a claim, and no StatefulSet's pod joins it. Nothing can keep a stranger's off.
func (c *cluster) aloneOnClaim(change ClusterChange) string {
	pod, is := change.Object.(*corev1.Pod)
	if !is || !c.creates(change) {
		return ""
	}
	for _, claim := range claimsOf(pod) {
		if other := c.rival(pod, claim); other != nil && (roleOf(pod) != "" || roleOf(other) != "" && controlledBy(pod, "StatefulSet")) {
			return fmt.Sprintf("%s was started on %s, which %s had", pod.Name, claim, other.Name)
		}
	}
	return ""
}

// leftLocks: every lock pod has been released, and so has no finalizer to hold it.
func (c *cluster) leftLocks() (details []string) {
	for _, pod := range c.pods {
		if roleOf(pod) != "" {
			details = append(details, fmt.Sprintf("the lock pod %s is left, with the finalizers %v", pod.Name, pod.Finalizers))
		}
	}
	slices.Sort(details)
	return details
}
