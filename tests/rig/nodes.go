package rig

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// NodeRig is a KubeRig with default settings, and a second cluster that is not its own.
type NodeRig struct {
	KubeRig
	Other *testbed.Cluster
}

// ShortDrainTimeout is for a drain that is expected to halt.
const ShortDrainTimeout = 3 * time.Second

// HaltSoon shortens the drain's timeout.
func (r NodeRig) HaltSoon() { r.Settings.Drain.Timeout = config.Duration(ShortDrainTimeout) }

// DrainStatus is empty if the drain is not on record yet.
func (r NodeRig) DrainStatus(id string) core.Status {
	r.About(id)
	got := r.Try("", "status", r.ID, "-o", "json")
	if got.Exit != 0 {
		return core.Status{}
	}
	return Decode[core.Status](r, got.Stdout)
}

// SetNodeReady has a node's kubelet die, or come back.
func (r KubeRig) SetNodeReady(id string, status corev1.ConditionStatus) {
	r.PatchNode(id, fmt.Sprintf(`{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`, status), "status")
}

// Complete has a pod's containers exit with 0, unless it has gone.
func (r KubeRig) Complete(pod string) {
	r.Helper()
	pods, patch := r.Client.CoreV1().Pods(metav1.NamespaceDefault), []byte(`{"status": {"phase": "Succeeded"}}`)
	_, err := pods.Patch(r.Context(), pod, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if !apierrors.IsNotFound(err) {
		require.NoError(r, err)
	}
}

// IsNode reports whether an instance has a node.
func (r KubeRig) IsNode(id string) bool {
	r.Helper()
	_, err := r.Client.CoreV1().Nodes().Get(r.Context(), "node-"+id, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false
	}
	require.NoError(r, err)
	return true
}

var nodeAddresses atomic.Int32

// UnsharedAddress is one that no other rig's instance has. Each sandbox gives out the same ones.
func UnsharedAddress() string {
	n := nodeAddresses.Add(1)
	return fmt.Sprintf("10.200.%d.%d", n/250, n%250+1)
}

// FoundByAddress gives a node another provider's id, or none, so that only its address says which instance it is.
func FoundByAddress(providerID, address string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.ProviderID = providerID
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	}
}

// WithController gives a pod's controller a kind.
func WithController(kind string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = kind }
}

// OfAJob makes a pod that of a Job.
func OfAJob(pod *corev1.Pod) {
	pod.OwnerReferences[0].APIVersion, pod.OwnerReferences[0].Kind = "batch/v1", "Job"
}

// WithNoController makes a pod a bare one.
func WithNoController(pod *corev1.Pod) { pod.OwnerReferences = nil }

// SafeToEvict gives a pod Cluster Autoscaler's annotation.
func SafeToEvict(value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = value }
}

// StopsQuickly gives a pod a short grace period.
func StopsQuickly(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(2)) }

// WorkerOf labels a pod as the chart labels a worker.
func WorkerOf(installation string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Labels["app.kubernetes.io/name"], pod.Labels["app.kubernetes.io/instance"] = "interlock", installation
	}
}

// JoinReplacements is the kubelet of each instance of NewImage that has booted.
func (r KubeRig) JoinReplacements() {
	for _, instance := range r.Cloud.Instances("") {
		if instance.Image == NewImage && instance.Passing() && !r.IsNode(instance.ID) {
			r.AddNode(r, instance.ID)
		}
	}
}

// RestartIn restarts the worker with a cluster's kubeconfig.
func (r NodeRig) RestartIn(cluster *testbed.Cluster) {
	r.StopWorker()
	r.Kubernetes = cluster.Worker.Config
	r.StartWorker()
}

// AddVolume adds a persistent volume that only nodes with a label can use.
func (r KubeRig) AddVolume(source corev1.PersistentVolumeSource, label, value string, phase corev1.PersistentVolumePhase) string {
	r.Helper()
	pin := corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
	terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{pin}}}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{GenerateName: "volume-"}, Spec: corev1.PersistentVolumeSpec{
		PersistentVolumeSource: source,
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		NodeAffinity:           &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}},
	}}
	if phase == corev1.VolumeBound {
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: "data-" + value}
	}
	volumes := r.Client.CoreV1().PersistentVolumes()
	volume, err := volumes.Create(r.Context(), volume, metav1.CreateOptions{})
	require.NoError(r, err)
	volume.Status.Phase = phase
	_, err = volumes.UpdateStatus(r.Context(), volume, metav1.UpdateOptions{})
	require.NoError(r, err)
	return volume.Name
}

// AddLocalVolume adds a PersistentVolume on one node's disks.
func (r KubeRig) AddLocalVolume(host string, phase corev1.PersistentVolumePhase) string {
	r.Helper()
	disk := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/data"}}
	return r.AddVolume(disk, corev1.LabelHostname, host, phase)
}
