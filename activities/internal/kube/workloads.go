package kube

import (
	"context"
	"os"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/interlock-ops/interlock/internal/observed"
)

// The labels that the Helm chart gives the worker's pods.
const (
	labelName     = "app.kubernetes.io/name"
	labelInstance = "app.kubernetes.io/instance"
	roleWorker    = "worker"
)

// ownPodName is that of this process's pod, if it runs in one.
var ownPodName = sync.OnceValue(func() string {
	name, _ := os.Hostname() // Without it, workers are known by their labels alone.
	return name
})

func hasWorkerLabel(pod *corev1.Pod) bool { return pod.Labels[labelName] == "interlock" }

func rolesOf(pod *corev1.Pod) []string {
	if hasWorkerLabel(pod) || pod.Name == ownPodName() {
		return []string{roleWorker}
	}
	return nil
}

func controllerUIDs(pod *corev1.Pod) []string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

// workers returns the pods that have the chart's labels, and this process's own with those of the same controller.
func (c *Cluster) workers() (workers []observed.Worker) {
	for _, found := range indexed[corev1.Pod](c.view.pods, byRole, roleWorker) {
		pods, installation := []*corev1.Pod{found}, found.Namespace+"/"+found.Labels[labelInstance]
		if uids := controllerUIDs(found); !hasWorkerLabel(found) && len(uids) > 0 {
			pods = indexed[corev1.Pod](c.view.pods, byController, uids...)
		}
		for _, pod := range pods {
			node, exists, _ := c.view.nodes.GetStore().GetByKey(pod.Spec.NodeName) // A store in memory cannot fail.
			workers = append(workers, observed.Worker{
				UID: string(pod.UID), Name: pod.Name, Installation: installation,
				Ready: servesOn(pod), Cordoned: !exists || node.(*corev1.Node).Spec.Unschedulable,
			})
		}
	}
	return workers
}

// Workloads counts the ready pods of the controllers that will have to replace a node's pods. A Job is none.
func (c *Cluster) Workloads(node *observed.Node) (workloads []observed.Workload) {
	for _, pod := range node.Pods {
		workload := pod.Controller
		if pod.Stays || workload.Kind == "" || workload.Kind == "Job" || slices.ContainsFunc(workloads, workload.Same) {
			continue
		}
		workload.Ready, _ = c.countPods(workload, "")
		workloads = append(workloads, workload)
	}
	return workloads
}

// Recount returns a workload as it is now, without its pods on a node that has gone. One that has been deleted wants none.
func (c *Cluster) Recount(ctx context.Context, workload observed.Workload, goneNode string) (observed.Workload, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// A controller of any other kind is taken to want the pods that it has made.
	workload.Ready, workload.Wanted = c.countPods(workload, goneNode)

	var (
		controller metav1.Object
		replicas   *int32
		err        error
	)
	switch workload.Kind {
	case "ReplicaSet":
		var set *appsv1.ReplicaSet
		if set, err = got(c.client.AppsV1().ReplicaSets(workload.Namespace).Get(ctx, workload.Name, metav1.GetOptions{})); err == nil {
			controller, replicas = set, set.Spec.Replicas
		}
	case "StatefulSet":
		var set *appsv1.StatefulSet
		if set, err = got(c.client.AppsV1().StatefulSets(workload.Namespace).Get(ctx, workload.Name, metav1.GetOptions{})); err == nil {
			controller, replicas = set, set.Spec.Replicas
		}
	default:
		return workload, nil
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return workload, problem("get "+workload.String(), err)
	}
	workload.Wanted = 0
	if controller != nil && string(controller.GetUID()) == workload.UID && controller.GetDeletionTimestamp() == nil {
		workload.Wanted = int(ptr.Deref(replicas, 1))
	}
	return workload, nil
}

func (c *Cluster) countPods(workload observed.Workload, goneNode string) (ready, live int) {
	for _, pod := range indexed[corev1.Pod](c.view.pods, byController, workload.UID) {
		if goneNode != "" && pod.Spec.NodeName == goneNode || pod.DeletionTimestamp != nil || hasFinished(pod) {
			continue
		}
		live++
		if servesOn(pod) {
			ready++
		}
	}
	return ready, live
}
