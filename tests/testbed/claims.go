package testbed

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Volume is a claim's name, and the folder that holds its data.
type Volume struct{ Claim, Folder string }

// Folder returns the folder of the claim that now has this name, once there is one. A fresh claim's is empty.
func (n *Node) Folder(tb testing.TB, namespace, claim string) (folder string) {
	tb.Helper()
	await(tb, "the claim "+claim, func() error {
		found, err := n.Client.CoreV1().PersistentVolumeClaims(namespace).Get(tb.Context(), claim, metav1.GetOptions{})
		if err != nil {
			return err
		}
		folder = n.folder(found.UID)
		return os.MkdirAll(folder, 0o750)
	})
	return folder
}

// Destroyed returns the claims that were deleted, in order. One that a pod still holds
// counts, since nothing can save it. Their folders are kept, to show what would have been lost.
func (n *Node) Destroyed(namespace string) []Volume {
	ns, unlock := n.lock(namespace)
	doomed := maps.Clone(ns.claims)
	unlock()

	// The watch may be behind what the caller has seen.
	ctx := n.tb.Context()
	if claims, err := n.Client.CoreV1().PersistentVolumeClaims(namespace).List(context.WithoutCancel(ctx), metav1.ListOptions{}); assert.NoError(n.tb, err) {
		for _, claim := range claims.Items {
			if claim.DeletionTimestamp == nil {
				delete(doomed, claim.UID)
			}
		}
		for _, recorded := range doomed {
			select {
			case <-recorded:
			case <-ctx.Done():
			}
		}
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(ns.destroyed)
}

// folder is where the files of a claim, a snapshot or a pod are.
func (n *Node) folder(owner types.UID) string { return filepath.Join(n.dir, string(owner)) }

func (n *Node) startClaims() {
	control(n, core(n, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}), n.observeClaim, n.provision)
}

func (n *Node) observeClaim(claim *corev1.PersistentVolumeClaim, removed bool) {
	ns, unlock := n.lock(claim.Namespace)
	defer unlock()
	if ns.claims[claim.UID] == nil {
		ns.claims[claim.UID] = make(chan struct{})
	}
	volume := Volume{claim.Name, n.folder(claim.UID)}
	if (removed || claim.DeletionTimestamp != nil) && !slices.Contains(ns.destroyed, volume) {
		ns.destroyed = append(ns.destroyed, volume)
		close(ns.claims[claim.UID])
	}
	for _, pod := range ns.pods {
		pod.wake()
	}
}

// provision gives a claim its folder, and binds it.
func (n *Node) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	err := os.MkdirAll(n.folder(claim.UID), 0o750)
	if err != nil || claim.Status.Phase == corev1.ClaimBound {
		return err
	}
	claims := n.Client.CoreV1().PersistentVolumeClaims(claim.Namespace)
	if claim = claim.DeepCopy(); claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		if claim, err = claims.Update(ctx, claim, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests}
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}
