package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	nudgeAnnotation = "interlock/nudged"
	nudgeBacklog    = 100
)

func lockRefOf(pod *corev1.Pod, mark *lockMark) scaledown.LockRef {
	return scaledown.LockRef{SetName: observed.SetName{Namespace: pod.Namespace, Name: mark.StatefulSet}, Ordinal: mark.Ordinal, UID: string(pod.UID)}
}

// Locks returns the lock pods that the view has, each with the installation that made it.
func (c *Cluster) Locks() map[scaledown.LockRef]string {
	owners := map[scaledown.LockRef]string{}
	for _, object := range c.view.pods.GetStore().List() {
		pod := object.(*corev1.Pod)
		if mark := lockMarkOf(pod); mark != nil {
			owners[lockRefOf(pod, mark)] = mark.Owner
		}
	}
	return owners
}

// HoldsUpScaleUp reports whether a StatefulSet wants the ordinal that a lock has.
func (c *Cluster) HoldsUpScaleUp(ctx context.Context, ref scaledown.LockRef) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	set, err := got(c.client.AppsV1().StatefulSets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}))
	if err != nil {
		return false, problem("get the StatefulSet "+ref.String(), ignoreNotFound(err))
	}
	return extent(set).Has(ref.Ordinal), nil
}

// podGone is told of each pod that leaves the view.
func (c *Cluster) podGone(pod *corev1.Pod) {
	c.evictions.forget(pod.UID)
	if mark := lockMarkOf(pod); mark != nil {
		select {
		case c.unlocked <- lockRefOf(pod, mark):
		default:
		}
	}
}

func (c *Cluster) nudgeAll(ctx context.Context) {
	for {
		select {
		case ref := <-c.unlocked:
			c.nudge(ctx, ref)
		case <-ctx.Done():
			return
		}
	}
}

// nudge hurries a scale-up that a lock has held up. The StatefulSet controller does not see a pod
// go that is not its own, and backs off for up to 16 minutes, but it wakes when one of its own
// changes. It would get there anyway, so any error ends this.
func (c *Cluster) nudge(ctx context.Context, ref scaledown.LockRef) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pods := c.client.CoreV1().Pods(ref.Namespace)
	// A deleted claim holds the pod up too, and goes a moment after the lock.
	for pause := 250 * time.Millisecond; pause < 4*time.Second; pause *= 2 {
		set, err := got(c.client.AppsV1().StatefulSets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}))
		if err != nil || !extent(set).Has(ref.Ordinal) {
			return
		}
		if _, err := got(pods.Get(ctx, ref.Pod(ref.Ordinal), metav1.GetOptions{})); err == nil {
			return
		}
		patch := metadataPatch{Annotations: map[string]string{nudgeAnnotation: time.Now().UTC().Format(time.RFC3339Nano)}}
		sibling := extent(set).Start
		if sibling == ref.Ordinal {
			sibling++
		}
		if _, err = pods.Patch(ctx, ref.Pod(sibling), types.MergePatchType, patch.encode(), metav1.PatchOptions{FieldManager: fieldManager}); err != nil || poll.Sleep(ctx, pause) != nil {
			return
		}
	}
}
