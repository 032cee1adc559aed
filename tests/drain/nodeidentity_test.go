package drain

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// nodeIdentityTests are about which node an instance is, and in which cluster.
var nodeIdentityTests = map[string]func(rig.NodeRig){
	"a k3s node is found by its address":      aNodeIsFoundByAddress,
	"a k3s node is found by its name":         aNodeIsFoundByName,
	"another cluster's kubeconfig halts":      anotherKubeconfigHalts,
	"a setting moves to another cluster":      aSettingMovesToAnotherCluster,
	"a deleted node with pods is not empty":   aDeletedNodeIsNotEmpty,
	"another cluster's node is not ours":      anotherClustersNodeIsNotOurs,
	"an instance that never joined is let go": anInstanceThatNeverJoinedIsLetGo,
}

func aNodeIsFoundByAddress(r rig.NodeRig) {
	address := rig.UnsharedAddress()
	id := r.Managed(sandbox.Instance{Address: address})
	r.AddNode(r, id, rig.FoundByAddress("k3s://"+address, address))
	r.NewPod(id, "web")
	r.StartWorker()

	r.Apply(0, r.Drain(id, "terminate"))
	assert.Empty(r, r.Pods(r, "node-"+id))
	assert.True(r, r.Cordoned(id))
}

func aNodeIsFoundByName(r rig.NodeRig) {
	r.StartWorker()
	for _, nameOf := range []func(sandbox.Instance) string{
		sandbox.Instance.DNSName,
		func(i sandbox.Instance) string { return strings.Split(i.DNSName(), ".")[0] },
		func(i sandbox.Instance) string { return i.ID },
	} {
		id := r.Managed(sandbox.Instance{Address: rig.UnsharedAddress()})
		name := nameOf(r.Cloud.Instance(id))
		r.AddNode(r, id, func(node *corev1.Node) { node.Name, node.Spec.ProviderID = name, "k3s://"+name })
		r.AddPod(r, name, "web-"+id)

		r.Apply(0, r.Drain(id, "terminate"))
		assert.Empty(r, r.Pods(r, name))
	}
}

func uidOf(r rig.NodeRig, cluster *testbed.Cluster) string {
	r.Helper()
	namespace, err := cluster.Client.CoreV1().Namespaces().Get(r.Context(), metav1.NamespaceSystem, metav1.GetOptions{})
	require.NoError(r, err)
	return string(namespace.UID)
}

func anotherKubeconfigHalts(r rig.NodeRig) {
	id := r.NewNode(nil)
	release := r.Protect(r, r.NewPod(id, "db"))
	r.StartWorker()
	r.Submit(r.Drain(id, "terminate"))
	reach(r, id, core.Waiting, core.PodsProtected)

	r.RestartIn(r.Other)
	halted := reach(r, id, core.Halted, core.WrongCluster)
	assertNames(r, halted.Message+halted.Next, uidOf(r, r.Cluster), uidOf(r, r.Other), "kubernetes.clusterUid")
	r.RequireNoneTerminated()

	r.RestartIn(r.Cluster)
	release()
	r.Control(0, "retry")
	awaitNodeTerminated(r, id)
}

func aSettingMovesToAnotherCluster(r rig.NodeRig) {
	first := r.NewNode(nil)
	r.StartWorker()
	r.Apply(0, r.Drain(first, "terminate"))
	second := r.Managed(sandbox.Instance{})
	r.Other.AddNode(r, second)
	r.Other.AddPod(r, "node-"+second, "web-"+second)

	r.Settings.Kubernetes.ClusterUID = uidOf(r, r.Other)
	r.RestartIn(r.Other)
	r.Apply(0, r.Drain(second, "terminate"))
	assert.Empty(r, r.Other.Pods(r, "node-"+second))
}

func aDeletedNodeIsNotEmpty(r rig.NodeRig) {
	id := r.NewNode(nil)
	pod := r.NewPod(id, "db")
	r.Protect(r, pod)
	r.StartWorker()
	r.Submit(r.Drain(id, "terminate"))
	reach(r, id, core.Waiting, core.PodsProtected)

	require.NoError(r, r.Client.CoreV1().Nodes().Delete(r.Context(), "node-"+id, metav1.DeleteOptions{}))
	assert.Contains(r, reach(r, id, core.Waiting, core.PodsRemain).Message, pod)
	r.RequireNoneTerminated()

	require.NoError(r, r.Client.CoreV1().Pods(metav1.NamespaceDefault).Delete(r.Context(), pod, metav1.DeleteOptions{}))
	awaitNodeTerminated(r, id)
}

func anotherClustersNodeIsNotOurs(r rig.NodeRig) {
	const handled = "aws-node-termination-handler/managed"
	staging := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{handled: "true", "kubernetes.io/cluster/staging": "owned"}})
	r.AddNode(r, staging)
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock"})
	production := r.Cloud.AddInstance(sandbox.Instance{Group: rig.Group, Tags: sandbox.Tags{handled: "true", "eks:cluster-name": "production"}})
	r.Other.AddNode(r, production)
	r.Cloud.Register(r.Cloud.AddTargetGroup("web", 0), production, 80)
	r.Terms.Kubernetes, r.Witness.Foreign = "staging", []string{production}
	r.StartWorker()

	leftAlone := func(status core.Status) {
		require.Zero(r, r.Cloud.Actions()[0].Heartbeats, "its hook got a heartbeat")
		require.Empty(r, r.Cloud.Actions()[0].Result)
		require.Equal(r, "healthy", r.Cloud.Targets(production)[0].State)
		require.NotEqual(r, core.Halted, status.Phase)
	}
	r.Cloud.Enqueue(r.ScaleIn(production)...)
	reach(r, production, core.Succeeded, core.NoticeIgnored, leftAlone)
	// The sweeper finds the same hook.
	awaitNodeSweeps(r, 2)
	leftAlone(r.DrainStatus(production))
}

func anInstanceThatNeverJoinedIsLetGo(r rig.NodeRig) {
	r.NewNode(sandbox.Tags{"eks:cluster-name": "production"})
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: rig.Group, Tags: sandbox.Tags{"kubernetes.io/cluster/production": "owned"}})
	r.StartWorker()
	awaitNodeSweeps(r, 2)

	r.Cloud.Enqueue(r.ScaleIn(id)...)
	r.Eventually("the hook to end", func() bool {
		status := r.DrainStatus(id)
		require.NotEqual(r, core.ClusterNotVisible, status.Reason, status.Message)
		return r.Cloud.Actions()[0].Result != ""
	})
	r.AwaitHook()
}
