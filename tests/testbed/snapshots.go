package testbed

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

//go:embed volumesnapshots.yaml
var snapshotDefinition string

var volumeSnapshots = schema.GroupVersionResource{Group: "snapshot.storage.k8s.io", Version: "v1", Resource: "volumesnapshots"}

type snapshotStatus struct {
	ReadyToUse bool           `json:"readyToUse"`
	Error      *snapshotError `json:"error,omitempty"`
}

type snapshotError struct {
	Message string `json:"message"`
}

// HoldSnapshots keeps a namespace's new snapshots from becoming ready, with an error in their status, until it is released.
func (n *Node) HoldSnapshots(namespace string) (release func()) {
	add := func(holds int) {
		ns, unlock := n.lock(namespace)
		defer unlock()
		ns.holds += holds
		n.snapshots.resync()
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// SnapshotFolder returns the copy that a snapshot holds, once it is ready.
func (n *Node) SnapshotFolder(tb testing.TB, namespace, snapshot string) (folder string) {
	tb.Helper()
	await(tb, "the snapshot "+snapshot, func() error {
		found, err := n.dynamic.Resource(volumeSnapshots).Namespace(namespace).Get(tb.Context(), snapshot, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !readyToUse(found) {
			return errors.New("it is not ready")
		}
		folder = n.folder(found.GetUID())
		return nil
	})
	return folder
}

func (n *Node) startSnapshots() {
	n.Create(n.tb, metav1.NamespaceNone, snapshotDefinition)
	snapshots := n.dynamic.Resource(volumeSnapshots)
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return snapshots.List(ctx, options)
	}
	await(n.tb, "the VolumeSnapshot resource", func() error {
		_, err := list(n.tb.Context(), metav1.ListOptions{})
		return err
	})
	watch := &cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: snapshots.Watch}
	n.recorder.follow(n.tb, volumeSnapshots.Resource, watch)
	n.snapshots = control(n, source[*unstructured.Unstructured]{watch, &unstructured.Unstructured{}}, nil, n.reconcileSnapshot)
}

func (n *Node) reconcileSnapshot(ctx context.Context, snapshot *unstructured.Unstructured) (err error) {
	if readyToUse(snapshot) {
		return nil
	}
	status := snapshotStatus{ReadyToUse: true}
	if err := n.takeSnapshot(ctx, snapshot); err != nil {
		status = snapshotStatus{Error: &snapshotError{err.Error()}}
	}
	snapshot = snapshot.DeepCopy()
	if snapshot.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&status); err != nil {
		return err
	}
	_, err = n.dynamic.Resource(volumeSnapshots).Namespace(snapshot.GetNamespace()).UpdateStatus(ctx, snapshot, metav1.UpdateOptions{})
	return err
}

func (n *Node) takeSnapshot(ctx context.Context, snapshot *unstructured.Unstructured) error {
	ns, unlock := n.lock(snapshot.GetNamespace())
	held := ns.holds > 0
	unlock()
	if held {
		return errors.New("the test holds this snapshot back")
	}
	source, _, _ := unstructured.NestedString(snapshot.Object, "spec", "source", "persistentVolumeClaimName")
	claim, err := n.claimFolder(ctx, snapshot.GetNamespace(), source)
	if err != nil {
		return err
	}
	folder := n.folder(snapshot.GetUID())
	if _, err := os.Stat(folder); err == nil {
		return nil // It was taken, and the watch is behind.
	}
	if err := os.CopyFS(folder, os.DirFS(claim)); err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	return nil
}

func readyToUse(snapshot *unstructured.Unstructured) bool {
	ready, _, _ := unstructured.NestedBool(snapshot.Object, "status", "readyToUse")
	return ready
}
