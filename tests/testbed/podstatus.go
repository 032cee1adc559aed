package testbed

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Unready is an annotation, of any value. A pod on a Node is not Ready while it has it.
const Unready = "testbed/unready"

// status is what a kubelet would say of the pod now.
func (w *podWorker) status(pod *corev1.Pod) *corev1.PodStatus {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := pod.Status.DeepCopy()
	if !w.started.IsZero() {
		status.StartTime, status.PodIP, status.PodIPs = &w.started, w.address.String(), []corev1.PodIP{{IP: w.address.String()}}
	}
	if status.Phase = w.phase(pod); status.Phase == corev1.PodFailed && w.expired {
		status.Reason, status.Message = "DeadlineExceeded", "The pod ran for longer than its activeDeadlineSeconds."
	}

	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range w.containers {
		if c.init {
			status.InitContainerStatuses = append(status.InitContainerStatuses, c.status)
			continue
		}
		status.ContainerStatuses = append(status.ContainerStatuses, c.status)
		if !c.status.Ready || metav1.HasAnnotation(pod.ObjectMeta, Unready) {
			ready.Status = corev1.ConditionFalse
		}
	}
	setCondition(status, ready)
	return status
}

func (w *podWorker) phase(pod *corev1.Pod) corev1.PodPhase {
	// The API server lets a pod in a final phase go at once, so one that lingers must not reach it.
	lingers := pod.DeletionTimestamp != nil && metav1.HasAnnotation(pod.ObjectMeta, Linger)
	unstarted := func(c *container) bool { return c.status.State.Waiting != nil && c.status.RestartCount == 0 }
	unsuccessful := func(c *container) bool {
		return c.status.State.Terminated == nil || c.status.State.Terminated.ExitCode != 0
	}
	switch {
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return pod.Status.Phase
	case w.ended && !lingers && (w.expired || slices.ContainsFunc(w.containers, unsuccessful)):
		return corev1.PodFailed
	case w.ended && !lingers:
		return corev1.PodSucceeded
	case slices.ContainsFunc(w.containers, unstarted):
		return corev1.PodPending
	}
	return corev1.PodRunning
}

func setCondition(status *corev1.PodStatus, condition corev1.PodCondition) {
	condition.LastTransitionTime = now()
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if old := status.Conditions[i]; old.Status != condition.Status || old.Message != condition.Message {
		status.Conditions[i] = condition
	}
}

func (w *podWorker) setStatus(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(&pod.Status, status) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status = *status
	_, err := w.node.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
