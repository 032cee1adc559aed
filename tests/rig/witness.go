package rig

import (
	"slices"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// Witness holds a rig's part of a cluster against the guarantees: the nodes of its instances, and its namespace.
type Witness struct {
	Rig       *Rig
	Cluster   *testbed.Cluster
	Namespace string
	Disposals []guarantees.Disposal
	// These are as in guarantees.ClusterTerms.
	evict   map[string][]string
	Foreign []string
}

// MayEvict notes what the drain of an instance may give up.
func (w *Witness) MayEvict(id string, work ...string) {
	if w.evict == nil {
		w.evict = map[string][]string{}
	}
	w.evict[id] = append(w.evict[id], work...)
}

// Asked notes what a ScaleDown allows.
func (w *Witness) Asked(volumes string, verifies bool) {
	if volumes == "delete" || volumes == "snapshot" {
		w.Disposals = append(w.Disposals, guarantees.Disposal{Verify: verifies, Snapshot: volumes == "snapshot"})
	}
}

// Check needs the cluster. A test that has started its own defers this, since that stops before the cleanups run.
func (w *Witness) Check() {
	w.Rig.Helper()
	// A rig that has failed needs its worker, to show the drains' histories.
	if !w.Rig.Failed() {
		w.Rig.StopWorker()
	}
	assert.Empty(w.Rig, w.Violations(w.Rig.Terms), "violations in the cluster")
}

// Violations holds the cluster's record against the guarantees.
func (w *Witness) Violations(terms guarantees.Terms) []guarantees.Violation {
	nodes := w.nodes(terms.Named)
	ours := func(object metav1.Object) bool {
		switch object := object.(type) {
		case *corev1.Node:
			return nodes[object.Name]
		case *corev1.PersistentVolume:
			return nodes[guarantees.HostOf(object)]
		case *corev1.Pod:
			if nodes[object.Spec.NodeName] {
				return true
			}
		}
		return w.Namespace != "" && object.GetNamespace() == w.Namespace
	}
	var changes []guarantees.ClusterChange
	for _, change := range w.Cluster.Record(w.Rig, ours) {
		changes = append(changes, guarantees.ClusterChange(change))
	}
	return guarantees.CheckCluster(changes, w.Rig.Cloud.Record(), guarantees.ClusterTerms{
		Terms: terms, Evict: w.evict, Foreign: w.Foreign, Set: "broker", Disposals: w.Disposals,
	})
}

// nodes returns the names and host names of the nodes that the rig's instances, and some others, have ever been.
func (w *Witness) nodes(others []string) map[string]bool {
	instances := map[string]bool{}
	for _, id := range others {
		instances[id] = true
	}
	for _, change := range w.Rig.Cloud.Record().Changes {
		if change.Instance != nil {
			instances[change.Instance.ID] = true
		}
	}
	ours := func(object metav1.Object) bool {
		node, is := object.(*corev1.Node)
		return is && instances[node.Status.NodeInfo.MachineID]
	}
	names := map[string]bool{}
	for _, change := range w.Cluster.Record(w.Rig, ours) {
		names[change.Object.GetName()] = true
		names[change.Object.GetLabels()[corev1.LabelHostname]] = true
	}
	delete(names, "")
	return names
}

// Finish lets every late write land, and the sweeper clear up after it. The record is then checked for what is left undone too.
func (w *Witness) Finish(wire *Wire) {
	w.Rig.Helper()
	w.Rig.Eventually("the late writes", wire.Idle)
	w.Rig.Finish()
	w.Rig.Eventually("nothing to be left in the cluster", func() bool {
		return !slices.ContainsFunc(w.Violations(w.Rig.Terms), func(v guarantees.Violation) bool { return v.Guarantee == "Live" })
	})
}
