package tests

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// witness holds a rig's part of a cluster against the guarantees: the nodes of its instances, and its namespace.
type witness struct {
	rig       *rig
	cluster   *testbed.Cluster
	namespace string
	disposals []guarantees.Disposal
}

// asked notes what a ScaleDown allows.
func (w *witness) asked(volumes string, verifies bool) {
	if volumes == "delete" || volumes == "snapshot" {
		w.disposals = append(w.disposals, guarantees.Disposal{Verify: verifies, Snapshot: volumes == "snapshot"})
	}
}

// check needs the cluster. A test that has started its own defers this, since that stops before the cleanups run.
func (w *witness) check() {
	w.rig.Helper()
	w.rig.stopWorker()
	assert.Empty(w.rig, w.violations(w.rig.terms), "violations in the cluster")
}

func (w *witness) violations(terms guarantees.Terms) []guarantees.Violation {
	instances := map[string]bool{}
	for _, change := range w.rig.cloud.Record().Changes {
		if change.Instance != nil {
			instances[change.Instance.ID] = true
		}
	}
	hasNode := func(name string) bool {
		id := strings.TrimPrefix(name, "node-")
		return instances[id] || slices.Contains(terms.Named, id)
	}
	var changes []guarantees.ClusterChange
	for _, change := range w.cluster.Record(w.rig, func(object metav1.Object) bool {
		if pod, is := object.(*corev1.Pod); is && hasNode(pod.Spec.NodeName) {
			return true
		}
		return hasNode(object.GetName()) || w.namespace != "" && object.GetNamespace() == w.namespace
	}) {
		changes = append(changes, guarantees.ClusterChange(change))
	}
	return guarantees.CheckCluster(changes, w.rig.cloud.Record(), guarantees.ClusterTerms{Terms: terms, Set: "broker", Disposals: w.disposals})
}

// finish lets every late write land, and the sweeper clear up after it. The record is then checked for what is left undone too.
func (w *witness) finish(wire *wire) {
	w.rig.Helper()
	w.rig.eventually("the late writes", wire.idle)
	w.rig.finish()
	w.rig.eventually("nothing to be left in the cluster", func() bool {
		return !slices.ContainsFunc(w.violations(w.rig.terms), func(v guarantees.Violation) bool { return v.Guarantee == "Live" })
	})
}
