package testbed

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// EndpointSlices refuse loopback addresses, so a pod has two. The API shows 198.18.y.z,
// from a range that is never routed, and nothing dials it. The pod's processes are told
// 127.x.y.z, where 127.x.0.1 is the node.

// nodePort is the same for every node, so that whoever listens on it has 127.x.0.0/16 to itself.
const nodePort = 20250

type servicePort struct{ service, port string }

// Address returns the loopback address on which a running pod's processes listen.
func (n *Node) Address(tb testing.TB, namespace, pod string) string {
	tb.Helper()
	return n.loopback(n.worker(tb, namespace, pod).address).String()
}

// reserveAddresses listens on a range that no other node on this machine has.
func reserveAddresses(tb testing.TB) (listener net.Listener) {
	tb.Helper()
	var err error
	for _, x := range rand.Perm(250) {
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, byte(x + 1), 0, 1}), nodePort)
		if listener, err = new(net.ListenConfig).Listen(tb.Context(), "tcp", address.String()); err == nil {
			break
		}
	}
	require.NoError(tb, err)
	return listener
}

// nextPodIP needs n.mu.
func (n *Node) nextPodIP() netip.Addr {
	n.addresses++
	return netip.AddrFrom4([4]byte{198, 18, byte(1 + n.addresses/250), byte(1 + n.addresses%250)})
}

func (n *Node) loopback(podIP netip.Addr) netip.Addr {
	node, pod := n.address.As4(), podIP.As4()
	return netip.AddrFrom4([4]byte{node[0], node[1], pod[2], pod[3]})
}

// serviceVariables returns the variables by which a container finds its namespace's Services.
func (n *Node) serviceVariables(ctx context.Context, namespace string) (map[string]string, error) {
	services, err := n.Client.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	variables := map[string]string{}
	set := func(name, value string) { variables[strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = value }
	for _, service := range services.Items {
		if service.Spec.ClusterIP == corev1.ClusterIPNone {
			continue
		}
		for i, port := range service.Spec.Ports {
			proxy, err := n.proxy(namespace, servicePort{service.Name, port.Name})
			if err != nil {
				return nil, err
			}
			number := strconv.Itoa(int(proxy.Port()))
			if i == 0 {
				set(service.Name+"_SERVICE_HOST", proxy.Addr().String())
				set(service.Name+"_SERVICE_PORT", number)
			}
			if port.Name != "" {
				set(service.Name+"_SERVICE_PORT_"+port.Name, number)
			}
		}
	}
	return variables, nil
}

// proxy returns an address from which each connection goes on to one of a Service's ready endpoints.
func (n *Node) proxy(namespace string, target servicePort) (netip.AddrPort, error) {
	ns, unlock := n.lock(namespace)
	defer unlock()
	if address, ok := ns.proxies[target]; ok {
		return address, nil
	}
	listener, err := new(net.ListenConfig).Listen(ns.ctx, "tcp", netip.AddrPortFrom(n.address, 0).String())
	if err != nil {
		return netip.AddrPort{}, err
	}
	context.AfterFunc(ns.ctx, func() { _ = listener.Close() })
	n.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			n.running.Go(func() { n.forward(ns.ctx, client, namespace, target) })
		}
	})
	ns.proxies[target] = listener.Addr().(*net.TCPAddr).AddrPort()
	return ns.proxies[target], nil
}

// forward reports no error: the client sees its connection close.
func (n *Node) forward(ctx context.Context, client net.Conn, namespace string, target servicePort) {
	defer client.Close()
	endpoint, err := n.readyEndpoint(ctx, namespace, target)
	if err != nil {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint.String())
	if err != nil {
		return
	}
	defer server.Close()
	ns, unlock := n.lock(namespace)
	stall := ns.stall
	unlock()
	n.running.Go(func() {
		if stall.pass(server, client) == nil {
			_, _ = io.Copy(server, client)
		}
		_ = server.(*net.TCPConn).CloseWrite()
	})
	_, _ = io.Copy(client, server)
}

func (n *Node) readyEndpoint(ctx context.Context, namespace string, target servicePort) (netip.AddrPort, error) {
	list, err := n.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + target.service})
	if err != nil {
		return netip.AddrPort{}, err
	}
	var ready []netip.AddrPort
	for _, slice := range list.Items {
		for _, port := range slice.Ports {
			for _, endpoint := range slice.Endpoints {
				if *port.Name == target.port && ptr.Deref(endpoint.Conditions.Ready, true) {
					ready = append(ready, netip.AddrPortFrom(n.loopback(netip.MustParseAddr(endpoint.Addresses[0])), uint16(*port.Port)))
				}
			}
		}
	}
	if len(ready) == 0 {
		return netip.AddrPort{}, errors.New("no endpoint is ready")
	}
	return ready[rand.N(len(ready))], nil
}
