package kube

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/interlock-ops/interlock/internal/model"
)

const (
	taintKey       = "interlock/draining"
	markAnnotation = "interlock/drain"
	doNotDisrupt   = "karpenter.sh/do-not-disrupt"
)

// instanceOf reads a provider id of the form aws:///ZONE/INSTANCE.
func instanceOf(node *corev1.Node) string {
	if !strings.HasPrefix(node.Spec.ProviderID, "aws://") {
		return ""
	}
	return path.Base(node.Spec.ProviderID)
}

// newest picks an instance's node. It may have registered under several names in its time.
func newest(nodes []*corev1.Node, instanceID string) (found *corev1.Node) {
	for _, node := range nodes {
		if instanceOf(node) == instanceID && (found == nil || found.CreationTimestamp.Before(&node.CreationTimestamp)) {
			found = node
		}
	}
	return found
}

func ourTaint(taint corev1.Taint) bool { return taint.Key == taintKey }

func markOf(node *corev1.Node) (mark *model.NodeMark) {
	if text, marked := node.Annotations[markAnnotation]; !marked || json.Unmarshal([]byte(text), &mark) != nil {
		return nil
	}
	return mark
}

func nodeOf(node *corev1.Node) *model.Node {
	if node == nil {
		return nil
	}
	return &model.Node{
		Name: node.Name, Mark: markOf(node), DoNotDisrupt: node.Annotations[doNotDisrupt] == "true",
		Closed: node.Spec.Unschedulable && slices.ContainsFunc(node.Spec.Taints, ourTaint),
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
}

func podOf(pod *corev1.Pod) model.Pod {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	converted := model.Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Created: pod.CreationTimestamp.Time,
		Grace:    time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second,
		Stays:    mirror || finished || owner != nil && owner.Kind == "DaemonSet",
		Tolerant: tolerates(pod, taintKey) && tolerates(pod, corev1.TaintNodeUnschedulable),
		Critical: pod.Spec.PriorityClassName == "system-cluster-critical" || pod.Spec.PriorityClassName == "system-node-critical",
		Deleting: pod.DeletionTimestamp != nil, DoNotDisrupt: pod.Annotations[doNotDisrupt],
	}
	if pod.Status.StartTime != nil {
		converted.Started = pod.Status.StartTime.Time
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case finished:
		case volume.PersistentVolumeClaim != nil:
			converted.Claims = append(converted.Claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			converted.Claims = append(converted.Claims, pod.Name+"-"+volume.Name)
		}
	}
	return converted
}

// tolerates is for a NoSchedule taint that has no value.
func tolerates(pod *corev1.Pod, key string) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == key) && t.Value == "" && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}
