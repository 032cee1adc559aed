package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Lock starts a drain or verify pod. It is no error if some pod has the name: the next observation tells whose.
func (s *Set) Lock(ctx context.Context, ordinal int, ticket observed.Ticket, timeout time.Duration) error {
	return s.createLock(ctx, ordinal, ticket, timeout, nil)
}

// Rehearse has the API server judge an ordinal's drain and verify pods, without starting them.
func (s *Set) Rehearse(ctx context.Context, ordinal int, timeout time.Duration) error {
	dryRun := []string{metav1.DryRunAll}
	err := s.createLock(ctx, ordinal, observed.Ticket{Role: observed.RoleDrain}, timeout, dryRun)
	if err == nil && s.Recipe.Verifies {
		err = s.createLock(ctx, ordinal, observed.Ticket{Role: observed.RoleVerify}, timeout, dryRun)
	}
	return err
}

func (s *Set) createLock(ctx context.Context, ordinal int, ticket observed.Ticket, timeout time.Duration, dryRun []string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pod, err := s.newLockPod(ordinal, ticket, timeout)
	if err != nil {
		return err
	}
	_, err = s.cluster.client.CoreV1().Pods(s.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager})
	// Admission refuses with the same status as RBAC, and only the words tell them apart.
	forbidden := func(words string) bool { return apierrors.IsForbidden(err) && strings.Contains(err.Error(), words) }
	switch overQuota := forbidden("exceeded quota"); {
	// In a rehearsal the real pod still takes up its share.
	case apierrors.IsAlreadyExists(err), overQuota && dryRun != nil:
		return nil
	// A quota learns only after a while that a pod has gone.
	case overQuota:
		return core.Pendingf(core.RequestRefused, "Kubernetes: %s", core.OneLine(err.Error())).WithRemedy("Raise the quota, or have the pod ask for less.").Err()
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err) && !forbidden("cannot create resource"):
		return core.Blockedf(core.InvalidPod, "Kubernetes refuses the %s pod: %s", ticket.Role, core.OneLine(err.Error())).WithRemedy("Fix the pod's spec.").Err()
	}
	return writeProblem("create the "+string(ticket.Role)+" pod "+pod.Name, err)
}

// DeleteClaims deletes an ordinal's claims as they were read, under the lock that was read after them.
func (s *Set) DeleteClaims(ctx context.Context, ordinal observed.Ordinal) error {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	// Preconditions cover only the claim. Were the pod deleted by hand now, the real one could
	// start and write with the claim unchanged, and a late delete would succeed.
	if pod := s.pods[s.Pod(ordinal.Number)]; !ordinal.Lock().Pinned {
		if err := s.cluster.setFinalizers(ctx, pod, append(slices.Clone(pod.Finalizers), pinFinalizer)); err != nil {
			return writeProblem("pin the pod "+pod.Name, err)
		}
	}
	for _, claim := range ordinal.Claims {
		if claim.Deleting {
			continue
		}
		read := s.claims[claim.Name]
		if err := s.cluster.client.CoreV1().PersistentVolumeClaims(s.Namespace).Delete(ctx, claim.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &read.UID, ResourceVersion: &read.ResourceVersion},
		}); err != nil {
			return writeProblem("delete the claim "+claim.Name, err)
		}
	}
	return nil
}

// Release deletes a lock pod. It first changes the pod's claims, so that no delete that rests on this lock can succeed.
func (c *Cluster) Release(ctx context.Context, ref scaledown.LockRef) error {
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	return writeProblem("release the lock pod "+ref.Pod(ref.Ordinal), retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod, err := c.getLockPod(ctx, ref)
		if pod == nil {
			return err
		}
		for _, claim := range lockMarkOf(pod).Claims {
			if err := c.releaseClaim(ctx, ref, claim); err != nil {
				return err
			}
		}
		if err := c.client.CoreV1().Pods(ref.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}); err != nil {
			return ignoreNotFound(err)
		}
		// No finalizer can be added from here on, so this read misses no pin.
		if pod, err = c.getLockPod(ctx, ref); pod == nil || !slices.Contains(pod.Finalizers, pinFinalizer) {
			return err
		}
		return ignoreNotFound(c.setFinalizers(ctx, pod, slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == pinFinalizer })))
	}))
}

// releaseClaim sees the lock after the claim, so that a late release cannot overwrite a later one.
func (c *Cluster) releaseClaim(ctx context.Context, ref scaledown.LockRef, name string) error {
	claims := c.client.CoreV1().PersistentVolumeClaims(ref.Namespace)
	claim, err := got(claims.Get(ctx, name, metav1.GetOptions{}))
	if err != nil || claim.Annotations[releasedAnnotation] == ref.UID {
		return ignoreNotFound(err)
	}
	if pod, err := c.getLockPod(ctx, ref); pod == nil {
		return err
	}
	patch := metadataPatch{ResourceVersion: claim.ResourceVersion, Annotations: map[string]string{releasedAnnotation: ref.UID}}
	_, err = claims.Patch(ctx, name, types.MergePatchType, patch.encode(), metav1.PatchOptions{FieldManager: fieldManager})
	return ignoreNotFound(err)
}

// getLockPod returns nil if that very pod is gone.
func (c *Cluster) getLockPod(ctx context.Context, ref scaledown.LockRef) (*corev1.Pod, error) {
	pod, err := got(c.client.CoreV1().Pods(ref.Namespace).Get(ctx, ref.Pod(ref.Ordinal), metav1.GetOptions{}))
	if err != nil || string(pod.UID) != ref.UID || lockMarkOf(pod) == nil {
		return nil, ignoreNotFound(err)
	}
	return pod, nil
}

func (c *Cluster) setFinalizers(ctx context.Context, pod *corev1.Pod, finalizers []string) error {
	patch := metadataPatch{ResourceVersion: pod.ResourceVersion, Finalizers: &finalizers}
	_, err := c.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch.encode(), metav1.PatchOptions{FieldManager: fieldManager})
	return err
}

// metadataPatch is a JSON merge patch. With a resource version, it fails if the object has changed.
type metadataPatch struct {
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	Finalizers      *[]string         `json:"finalizers,omitempty"`
}

func (p metadataPatch) encode() []byte {
	data, _ := json.Marshal(map[string]metadataPatch{"metadata": p}) // Strings always encode.
	return data
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// LogTail returns the last lines that a lock pod wrote, on one line, or else why they cannot be had.
func (c *Cluster) LogTail(ctx context.Context, ref scaledown.LockRef) string {
	const lines, readAtMost, keepAtMost = 10, 256 << 10, 1000
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pod, err := c.getLockPod(ctx, ref)
	var log []byte
	if pod != nil && cannotStart(pod) == nil {
		options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, TailLines: new(int64(lines)), LimitBytes: new(int64(readAtMost))}
		if failed := failedContainer(pod); failed != nil {
			options.Container = failed.Name
		}
		log, err = c.client.CoreV1().Pods(ref.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
	}
	if err != nil {
		return core.Clip("(it cannot be read: "+core.OneLine(err.Error())+")", keepAtMost)
	}
	tail := core.OneLine(strings.ReplaceAll(strings.TrimSpace(string(log)), "\n", " | "))
	if len(tail) > keepAtMost {
		tail = "…" + strings.ToValidUTF8(tail[len(tail)-keepAtMost:], "")
	}
	return tail
}
