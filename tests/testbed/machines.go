package testbed

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// Hub is the address at which machines and pods reach the test. It is also that of
// the Service "kubernetes", so that clients in pods need no kube-proxy.
const Hub = "10.96.0.1"

//go:embed machine.sh
var machineInit string

// hubInUse is held by the one cluster that has the hub's address.
var hubInUse sync.Mutex

// Machines is a whole Kubernetes cluster: every controller, the scheduler, and nodes that run a kubelet,
// containerd and runc in namespaces of their own. It has no kube-proxy and no DNS, and enforces no limits.
type Machines struct {
	*Cluster
	tb         testing.TB
	kubeconfig string
	images     string
	booted     int
	running    map[string]*Machine
}

// Machine is one node.
type Machine struct {
	*Process
	// Disk is the folder that it sees as /srv.
	Disk string
}

// KubernetesWithMachines has no machine yet. It needs a process that Isolated has started.
func KubernetesWithMachines(tb testing.TB) *Machines {
	tb.Helper()
	require.Equal(tb, 1, os.Getpid(), "this changes the network, and so needs namespaces of its own")
	hubInUse.Lock()
	tb.Cleanup(hubInUse.Unlock)

	m := &Machines{tb: tb, images: tb.TempDir(), running: map[string]*Machine{}}
	m.run("ip link add hub address 02:00:00:00:00:01 type bridge")
	tb.Cleanup(func() { m.run("ip link delete hub") })
	m.run("ip address add %s/24 dev hub", Hub)
	m.run("ip link set hub up")

	m.Cluster = startControlPlane(tb, "443", []string{"--bind-address=0.0.0.0", "--kubelet-preferred-address-types=InternalIP"},
		[]string{"--flex-volume-plugin-dir=" + tb.TempDir()})
	Start(tb, Env(tb), "", Program(tb, "kube-scheduler"), "--kubeconfig="+m.Admin.Kubeconfig, "--leader-elect=false", "--secure-port=0")

	kubeconfig, err := clientcmd.LoadFromFile(m.Admin.Kubeconfig)
	require.NoError(tb, err)
	kubeconfig.Clusters[kubeconfig.CurrentContext].Server = "https://" + Hub
	m.kubeconfig = writeAccess(tb, *kubeconfig).Kubeconfig
	m.addBusybox()
	return m
}

func (m *Machines) run(format string, args ...any) {
	m.tb.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	output, err := exec.CommandContext(context.WithoutCancel(m.tb.Context()), words[0], words[1:]...).CombinedOutput()
	require.NoError(m.tb, err, "%s: %s", words, output)
}

// Boot starts the machine of an instance, and does not wait for it. Its node is named "node-" and the id.
func (m *Machines) Boot(instanceID, zone string) {
	m.tb.Helper()
	m.booted++
	address, pods := fmt.Sprint("10.96.0.", 100+m.booted), fmt.Sprintf("10.100.%d.0/24", m.booted)
	network := m.connect(address, pods)

	node, dir := "node-"+instanceID, m.tb.TempDir()
	require.NoError(m.tb, os.WriteFile(filepath.Join(dir, "machine-id"), []byte(instanceID), 0o600))
	// Killing unshare kills the machine's init, and with it every process, as a power cut would.
	command := exec.CommandContext(m.tb.Context(), "nsenter", "--net=/run/netns/"+network,
		"unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--uts", "--ipc", "--cgroup", "bash", "-c", machineInit, node,
		"--kubeconfig="+m.kubeconfig, "--node-ip="+address, "--provider-id=aws:///"+zone+"/"+instanceID,
		"--node-labels=topology.kubernetes.io/zone="+zone)
	command.Dir = dir
	command.Env = Env(m.tb, "NO_PROXY="+Hub, "NODE="+node, "PODS="+pods, "IMAGES="+m.images, "PAUSE="+Busybox)
	inCgroup(m.tb, command)
	m.running[instanceID] = &Machine{Process: start(m.tb, command, ""), Disk: filepath.Join(dir, "srv")}
}

// connect makes a network namespace that is plugged into the hub, and returns its name.
func (m *Machines) connect(address, pods string) string {
	m.tb.Helper()
	name := fmt.Sprint("machine", m.booted)
	m.run("ip netns add %s", name)
	m.run("ip link add %s master hub up type veth peer name eth0 netns %[1]s", name)
	m.tb.Cleanup(func() {
		m.run("ip link delete %s", name)
		m.run("ip netns delete %s", name)
	})
	m.run("ip -netns %s link set lo up", name)
	m.run("ip -netns %s link set eth0 up", name)
	m.run("ip -netns %s address add %s/24 dev eth0", name, address)
	m.run("ip -netns %s route add default via %s", name, Hub)
	m.run("ip route add %s via %s", pods, address)
	return name
}

// Machine returns nil unless an instance's machine is running.
func (m *Machines) Machine(instanceID string) *Machine { return m.running[instanceID] }

// PowerOff ends a machine with all its pods, and deletes its node as the cloud's controller would.
func (m *Machines) PowerOff(instanceID string) {
	m.tb.Helper()
	m.running[instanceID].Kill()
	delete(m.running, instanceID)
	if err := m.Client.CoreV1().Nodes().Delete(m.tb.Context(), "node-"+instanceID, metav1.DeleteOptions{}); !gone(err) {
		require.NoError(m.tb, err)
	}
}

// Expose returns an address at which pods reach a server that listens on loopback.
func (m *Machines) Expose(loopback string) string {
	m.tb.Helper()
	listener, err := new(net.ListenConfig).Listen(m.tb.Context(), "tcp", Hub+":0")
	require.NoError(m.tb, err)
	m.tb.Cleanup(func() { require.NoError(m.tb, listener.Close()) })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(m.tb.Context(), "tcp", loopback)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		_, _ = io.Copy(client, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}
