package kube

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ordinalAfter reads the number in PREFIX-N, written as the StatefulSet controller would.
func ordinalAfter(prefix, name string) (int, bool) {
	digits, found := strings.CutPrefix(name, prefix+"-")
	n, err := strconv.Atoi(digits)
	return n, found && err == nil && n >= 0 && strconv.Itoa(n) == digits
}

// claimOrdinal returns the ordinal to which a set would give a claim of this name.
func claimOrdinal(set *appsv1.StatefulSet, claim string) (int, bool) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		if n, named := ordinalAfter(template.Name+"-"+set.Name, claim); named {
			return n, true
		}
	}
	return 0, false
}

// labelledBy reports whether a claim has the labels that a set gives those that it makes.
func labelledBy(set *appsv1.StatefulSet, claim *corev1.PersistentVolumeClaim) bool {
	return labels.SelectorFromSet(set.Spec.Selector.MatchLabels).Matches(labels.Set(claim.Labels))
}

// describeOrdinals serves a set that is gone too, since its lock pods may not be.
func (s *Set) describeOrdinals() {
	ordinals := map[int]*observed.Ordinal{}
	at := func(n int) *observed.Ordinal {
		if ordinals[n] == nil {
			ordinals[n] = &observed.Ordinal{Number: n}
		}
		return ordinals[n]
	}
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		if n, named := ordinalAfter(s.Name, name); named {
			at(n).Pod = s.podOf(s.pods[name])
			if pod := at(n).Pod; pod.Member && !pod.Deleting && s.Has(n) && isReady(s.pods[name]) && len(s.Ready) < fewReceivers {
				s.Ready = append(s.Ready, name)
			}
		}
	}
	if s.object != nil {
		s.addClaims(at)
	}
	for _, n := range slices.Backward(slices.Sorted(maps.Keys(ordinals))) {
		if !s.Has(n) || n == s.Last() || ordinals[n].Lock() != nil {
			s.Ordinals = append(s.Ordinals, *ordinals[n])
		}
	}
}

func (s *Set) addClaims(at func(int) *observed.Ordinal) {
	users := s.claimUsers()
	for _, name := range slices.Sorted(maps.Keys(s.claims)) {
		n, named := claimOrdinal(s.object, name)
		if !named {
			continue
		}
		object, ordinal := s.claims[name], at(n)
		if !labelledBy(s.object, object) {
			ordinal.Unlabelled = append(ordinal.Unlabelled, name)
			continue
		}
		claim := observed.Claim{Name: name, UID: string(object.UID), Deleting: object.DeletionTimestamp != nil, ReleasedBy: object.Annotations[releasedAnnotation]}
		claim.Retained = object.Annotations[observed.AnnotationVolumes] == string(config.VolumesRetain)
		for _, other := range pointers(s.sets) {
			// A controller takes any claim that has the right name, whatever its labels.
			if theirs, names := claimOrdinal(other, name); names && other.Name != s.Name && (extent(other).Has(theirs) || labelledBy(other, object)) {
				claim.Rival = other.Name
			}
		}
		for _, user := range users[name] {
			ended := user.Status.Phase == corev1.PodSucceeded || user.Status.Phase == corev1.PodFailed
			if user.Name != s.Pod(n) && (!ended || ordinal.Lock() != nil && !user.CreationTimestamp.Before(&s.pods[s.Pod(n)].CreationTimestamp)) {
				claim.User = max(claim.User, user.Name)
			}
		}
		ordinal.Claims = append(ordinal.Claims, claim)
	}
}

// claimUsers returns, by claim, the pods that name it.
func (n *namespace) claimUsers() map[string][]*corev1.Pod {
	users := map[string][]*corev1.Pod{}
	for _, pod := range n.pods {
		for _, volume := range pod.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil {
				users[source.ClaimName] = append(users[source.ClaimName], pod)
			}
		}
	}
	return users
}

func (s *Set) podOf(pod *corev1.Pod) *observed.SetPod {
	described := &observed.SetPod{UID: string(pod.UID), Member: s.object != nil && metav1.IsControlledBy(pod, s.object), Deleting: pod.DeletionTimestamp != nil}
	if mark := lockMarkOf(pod); mark != nil {
		described.Lock = lockOf(pod, mark.Ticket)
		if mark.Owner != s.owner {
			described.Lock.Foreign = mark.Owner
		}
	}
	return described
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// replicasManager names who wrote spec.replicas last. A write that changes a field takes it from its other managers.
func replicasManager(set *appsv1.StatefulSet) (name string) {
	for _, entry := range set.ManagedFields {
		if entry.Subresource == "status" || entry.FieldsV1 == nil || !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`)) {
			continue
		}
		if name = entry.Manager; name == "kubectl" && entry.Subresource == "scale" {
			name = "kubectl scale"
		}
	}
	return name
}

func scaleOf(set *appsv1.StatefulSet, replicas int) *autoscalingv1.Scale {
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, UID: set.UID, ResourceVersion: set.ResourceVersion},
		Spec:       autoscalingv1.ScaleSpec{Replicas: int32(replicas)},
	}
}
