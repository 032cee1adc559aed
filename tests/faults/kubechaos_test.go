package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// TestKubeChaos is TestChaos for a scale-down and the drains of nodes, with the faults on the way to the API server.
func TestKubeChaos(t *testing.T) {
	t.Parallel()
	count := uint64(4)
	flag.Visit(func(given *flag.Flag) {
		if given.Name == "seeds" {
			count = *seeds
		}
	})
	node, other := testbed.KubernetesWithNode(t), testbed.Kubernetes(t)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("to play it again: go test ./tests -run TestKubeChaos -seed %d -seeds 1", seed)
				}
			})
			c := &chaos{Rig: rig.NewIdle(t), random: rand.New(rand.NewPCG(seed, 0))}
			c.playOnCluster(rig.NewSetRig(c.Rig, node), other)
		})
	}
}

func (c *chaos) playOnCluster(set rig.SetRig, other *testbed.Cluster) {
	c.Settings.Poll.Sweep = 2 * rig.Window
	c.Terms.Unnoticed = rig.Window // A read may be that stale.
	set.Wire.On(rig.AnyCall, c.wireFaults(set.Wire))
	kube := rig.KubeRig{Rig: c.Rig, Cluster: set.Kubelet.Cluster, Wire: set.Wire, Witness: set.Witness}
	nodes := c.chooseNodes(rig.NodeRig{KubeRig: kube, Other: other})
	c.listenEverywhere()
	c.withScaleDown(set)
	nodes.play()
	c.withOperators()
	for range 6 + c.random.IntN(8) {
		time.Sleep(time.Duration(c.random.Int64N(int64(time.Second))))
		nodes.boot()
		deed := pick(c, c.deeds...)
		c.Log(time.Now().Format("15:04:05.000"), deed.name)
		deed.do()
	}

	// A watch that lags goes on doing so.
	set.Wire.On(rig.AnyCall, nil)
	c.Eventually("the late writes", set.Wire.Idle)
	c.Log(time.Now().Format("15:04:05.000"), "calm")
	for _, goal := range c.goals {
		goal()
	}
	set.Witness.Finish(set.Wire)
}

// wireFaults has any call go wrong in any way that it can. Reads are so many that they get a lower rate.
func (c *chaos) wireFaults(w *rig.Wire) rig.Tamper {
	var mu sync.Mutex
	random, rate := rand.New(rand.NewPCG(c.random.Uint64(), 0)), pick(c, 0.1, 0.2, 0.4)
	return func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		call := rig.CallOf(request)
		modes := rig.WireModes(call)
		mu.Lock()
		chance, mode, delay := random.Float64(), modes[random.IntN(len(modes))], time.Duration(random.Int64N(int64(rig.WireLateness)))
		mu.Unlock()
		if request.Method == http.MethodGet && !rig.OfInformer(call) {
			chance *= 4
		}
		if chance >= rate {
			return server.RoundTrip(request)
		}
		return w.Fault(mode, delay)(nth, request, server)
	}
}

// withScaleDown has brokers that store a message each time that they start, so that no scale-up leaves a claim empty.
func (c *chaos) withScaleDown(set rig.SetRig) {
	const most = 3
	set.Brokers(most, "image: broker,", `image: broker, command: [sh, -c, "mktemp /mnt/data/message-XXXXXXXX; exec sleep 1000"],`)
	down := set.To(1).With("volumes", pick(c, "delete", "snapshot")).With("attempts", "2")
	set.Submit(down)
	id := c.ID
	c.workflows = append(c.workflows, id)

	c.may("scale down", func() { c.send(down) })
	c.may("scale up", func() { set.Scale(pick(c, rig.Kubectl, "an-operator"), int32(min(set.Replicas()+1, most))) })
	c.may("delete a lock pod", func() {
		locks := metav1.ListOptions{LabelSelector: "interlock/lock"}
		require.NoError(c, set.Kubelet.Client.CoreV1().Pods(set.Namespace).DeleteCollection(c.Context(), metav1.DeleteOptions{}, locks))
	})
	c.goals = append(c.goals, func() {
		c.ID = id
		c.insist(down, func() bool {
			claims, err := set.Kubelet.Client.CoreV1().PersistentVolumeClaims(set.Namespace).List(c.Context(), metav1.ListOptions{})
			require.NoError(c, err)
			return set.Replicas() == 1 && !slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool {
				return claim.Name != "data-broker-0" && claim.DeletionTimestamp == nil
			})
		})
		assert.GreaterOrEqual(c, set.Moved(), (most-1)*100)
	})
}
