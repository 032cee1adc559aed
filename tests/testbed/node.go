package testbed

import (
	"context"
	"net/netip"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const nodeName = "stand-in"

// Node is a cluster with the real StatefulSet, Job, claim protection and EndpointSlice
// controllers, and one node that stands in for scheduler, kubelet, kube-proxy and
// storage driver. Containers are local processes, and claims are folders.
// There is no garbage collector. Parallel tests can share one, each in its own Namespace.
type Node struct {
	*Cluster
	tb      testing.TB
	dir     string
	env     []string
	address netip.Addr
	running sync.WaitGroup

	snapshots *controller

	mu         sync.Mutex
	namespaces map[string]*namespace
	addresses  uint16 // How many pods have been given one.
}

// namespace is what the node knows of one. Node.mu guards it.
type namespace struct {
	// ctx ends with the test that uses the namespace, and so do its processes.
	ctx context.Context
	end context.CancelFunc

	pods      map[types.UID]*podWorker
	runs      []podRun
	claims    map[types.UID]chan struct{} // Each is closed once its claim is among the destroyed.
	destroyed []Volume
	proxies   map[servicePort]netip.AddrPort
	stall     *Stall
	holds     int // On snapshots.
}

// KubernetesWithNode runs a cluster and its node, which end with the test.
func KubernetesWithNode(tb testing.TB) *Node {
	tb.Helper()
	if runtime.GOOS != "linux" {
		Skipped.Store(true)
		tb.Skip("each pod needs a loopback address of its own, as on Linux")
	}
	cluster := startWithoutKubelets(tb,
		"--controllers=disruption-controller,serviceaccount-controller,statefulset-controller,job-controller,"+
			"persistentvolumeclaim-protection-controller,endpointslice-controller",
		"--kube-api-qps=1000", "--kube-api-burst=2000", "--concurrent-statefulset-syncs=20", "--concurrent-service-endpoint-syncs=20")
	n := &Node{Cluster: cluster, tb: tb, dir: tb.TempDir(), env: Env(tb), namespaces: map[string]*namespace{}}
	tb.Cleanup(n.running.Wait)
	n.register(n.serveLogs())
	n.startClaims()
	n.startSnapshots()
	n.startPods()
	return n
}

// register tells the API server of the node, and where to ask for logs.
func (n *Node) register(logs netip.AddrPort) {
	n.address = logs.Addr()
	_, err := n.Client.CoreV1().Nodes().Create(n.tb.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName},
		Status: corev1.NodeStatus{
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: logs.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(logs.Port())}},
		},
	}, metav1.CreateOptions{})
	require.NoError(n.tb, err)
}

// lock takes n.mu, and returns what is known of a namespace.
func (n *Node) lock(name string) (ns *namespace, unlock func()) {
	n.mu.Lock()
	if ns = n.namespaces[name]; ns == nil {
		ns = &namespace{pods: map[types.UID]*podWorker{}, claims: map[types.UID]chan struct{}{}, proxies: map[servicePort]netip.AddrPort{}}
		ns.ctx, ns.end = context.WithCancel(n.tb.Context())
		n.namespaces[name] = ns
	}
	return ns, n.mu.Unlock
}

// Namespace makes a fresh namespace. Its processes end with the test, which shows their logs if it fails.
func (n *Node) Namespace(tb testing.TB) string {
	tb.Helper()
	created, err := n.Client.CoreV1().Namespaces().Create(tb.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	require.NoError(tb, err)
	tb.Cleanup(func() {
		ns, unlock := n.lock(created.Name)
		defer unlock()
		if ns.end(); tb.Failed() {
			showLogs(tb, ns.runs)
		}
	})
	n.grantScaleDowns(tb, created.Name)
	n.awaitServiceAccount(tb, created.Name)
	return created.Name
}
