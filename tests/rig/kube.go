package rig

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// KubeRig is a rig whose worker has a real control plane, which it shares with other rigs.
type KubeRig struct {
	*Rig
	*testbed.Cluster
	Wire    *Wire
	Witness *Witness
}

// NewKubeRig has no worker yet. Each is an installation of its own, so that no sweeper takes another's taints.
func NewKubeRig(r *Rig, cluster *testbed.Cluster) KubeRig {
	k := KubeRig{Rig: r, Cluster: cluster, Wire: r.WireTo(cluster), Witness: &Witness{Rig: r, Cluster: cluster}}
	r.Settings.Owner, r.Settings.Poll.Sweep = r.Region, time.Second
	r.Cleanup(k.Witness.Check)
	return k
}

// NewNode adds a managed instance with its node, and returns the instance's id.
func (r KubeRig) NewNode(tags sandbox.Tags, edits ...func(*corev1.Node)) string {
	id := r.Managed(sandbox.Instance{Tags: tags})
	r.AddNode(r, id, edits...)
	return id
}

// NewPod adds a pod to an instance's node, and returns the pod's name.
func (r KubeRig) NewPod(id, name string, edits ...func(*corev1.Pod)) string {
	return r.AddPod(r, "node-"+id, name+"-"+id, edits...).Name
}

// Cordoned reports whether an instance's node is unschedulable, and has Interlock's taint.
func (r KubeRig) Cordoned(id string) bool {
	node := r.Node(r, "node-"+id)
	return node.Spec.Unschedulable && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "interlock/draining" })
}

// Staying returns the pods of a node that have not been told to go.
func (r KubeRig) Staying(id string) (names []string) {
	for _, pod := range r.Pods(r, "node-"+id) {
		if pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	return names
}

// PatchNode applies a merge patch to an instance's node.
func (r KubeRig) PatchNode(id, patch string, subresources ...string) {
	_, err := r.Client.CoreV1().Nodes().Patch(r.Context(), "node-"+id, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	require.NoError(r, err)
}
