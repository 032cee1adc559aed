package kube

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	taintKey       = "interlock/draining"
	markAnnotation = "interlock/drain"
	doNotDisrupt   = "karpenter.sh/do-not-disrupt"
	safeToEvict    = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// instanceOf reads a provider id of the form aws:///ZONE/INSTANCE. It returns "" for any other.
func instanceOf(node *corev1.Node) string {
	if !strings.HasPrefix(node.Spec.ProviderID, "aws://") {
		return ""
	}
	return path.Base(node.Spec.ProviderID)
}

// aliasesOf returns what a node can be found by. Only one that does not name its instance is found by its name or address.
func aliasesOf(node *corev1.Node) []string {
	if id := instanceOf(node); id != "" {
		return []string{id}
	}
	aliases := []string{node.Name}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			aliases = append(aliases, address.Address)
		}
	}
	return aliases
}

// namesOf returns the names that a kubelet gives an instance's node unless it is told another.
func namesOf(key observed.NodeKey) []string {
	short, _, _ := strings.Cut(key.Hostname, ".")
	return slices.DeleteFunc(slices.Compact([]string{key.InstanceID, key.Hostname, short}), func(name string) bool { return name == "" })
}

// belongsTo reports whether a node is an instance's.
func belongsTo(node *corev1.Node, key observed.NodeKey) bool {
	return slices.ContainsFunc(aliasesOf(node), func(alias string) bool {
		return alias == key.Address || slices.Contains(namesOf(key), alias)
	})
}

// newest picks an instance's node. It may have registered under several names in its
// time. One that names the instance comes before one that only has its name or address.
func newest(nodes []*corev1.Node, key observed.NodeKey) *corev1.Node {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return !belongsTo(node, key) })
	if len(nodes) == 0 {
		return nil
	}
	return slices.MaxFunc(nodes, func(a, b *corev1.Node) int {
		return cmp.Or(cmp.Compare(instanceOf(a), instanceOf(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
}

func ourTaint(taint corev1.Taint) bool { return taint.Key == taintKey }

func markOf(node *corev1.Node) (mark *observed.NodeMark) {
	if text, marked := node.Annotations[markAnnotation]; !marked || json.Unmarshal([]byte(text), &mark) != nil {
		return nil
	}
	return mark
}

func nodeOf(node *corev1.Node) *observed.Node {
	if node == nil {
		return nil
	}
	return &observed.Node{
		Name: node.Name, Hostname: node.Labels[corev1.LabelHostname], Mark: markOf(node), DoNotDisrupt: node.Annotations[doNotDisrupt] == "true",
		Roll: rollMarkOf(node).RollMark, BootID: node.Status.NodeInfo.BootID,
		Outdated: slices.ContainsFunc(node.Spec.Taints, isOutdated),
		Closed:   node.Spec.Unschedulable && slices.ContainsFunc(node.Spec.Taints, ourTaint),
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
}

func podOf(pod *corev1.Pod) observed.Pod {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	finished := hasFinished(pod)
	converted := observed.Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Created: pod.CreationTimestamp.Time,
		Grace:        time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second,
		Stays:        mirror || finished || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node"),
		Tolerant:     tolerates(pod, taintKey) && tolerates(pod, corev1.TaintNodeUnschedulable),
		Critical:     pod.Spec.PriorityClassName == "system-cluster-critical" || pod.Spec.PriorityClassName == "system-node-critical",
		DoNotDisrupt: pod.Annotations[doNotDisrupt], SafeToEvict: pod.Annotations[safeToEvict], IP: pod.Status.PodIP,
	}
	if owner != nil {
		converted.Controller = observed.Workload{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name, UID: string(owner.UID)}
	}
	if pod.DeletionTimestamp != nil {
		converted.DeleteBy = pod.DeletionTimestamp.Time
	}
	if pod.Status.StartTime != nil {
		converted.Started = pod.Status.StartTime.Time
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case finished:
		case volume.EmptyDir != nil:
			converted.EmptyDir = true
		case volume.PersistentVolumeClaim != nil:
			converted.Claims = append(converted.Claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			converted.EphemeralClaims = append(converted.EphemeralClaims, pod.Name+"-"+volume.Name)
		}
	}
	return converted
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReadyCondition(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

// servesOn reports whether a pod is ready, and has not been told to go.
func servesOn(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReadyCondition)
}

// tolerates is for a NoSchedule taint that has no value.
func tolerates(pod *corev1.Pod, key string) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == key) && t.Value == "" && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}
