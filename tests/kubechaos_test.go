package tests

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

	"github.com/interlock-ops/interlock/internal/sandbox"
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
	node := testbed.KubernetesWithNode(t)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("to play it again: go test ./tests -run TestKubeChaos -seed %d -seeds 1", seed)
				}
			})
			c := &chaos{rig: newIdleRig(t), random: rand.New(rand.NewPCG(seed, 0))}
			c.playOnCluster(newSetRig(c.rig, node))
		})
	}
}

func (c *chaos) playOnCluster(set setRig) {
	c.settings.Poll.Sweep = 2 * window
	set.wire.on(anyCall, c.wireFaults(set.wire))
	c.listening()
	c.withScaleDown(set)
	c.withNodes(kubeRig{rig: c.rig, Cluster: set.node.Cluster})
	c.withOperators()
	for range 6 + c.random.IntN(8) {
		time.Sleep(time.Duration(c.random.Int64N(int64(time.Second))))
		deed := pick(c, c.deeds...)
		c.Log(time.Now().Format("15:04:05.000"), deed.name)
		deed.do()
	}

	// A watch that lags goes on doing so.
	set.wire.on(anyCall, nil)
	c.eventually("the late writes", set.wire.idle)
	c.Log(time.Now().Format("15:04:05.000"), "calm")
	for _, goal := range c.goals {
		goal()
	}
	set.witness.finish(set.wire)
}

// wireFaults has any call go wrong in any way that it can. Reads are so many that they get a lower rate.
func (c *chaos) wireFaults(w *wire) tamper {
	var mu sync.Mutex
	random, rate := rand.New(rand.NewPCG(c.random.Uint64(), 0)), pick(c, 0.1, 0.2, 0.4)
	return func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		call := callOf(request)
		modes := wireModes(call)
		mu.Lock()
		chance, mode, delay := random.Float64(), modes[random.IntN(len(modes))], time.Duration(random.Int64N(int64(wireLateness)))
		mu.Unlock()
		if request.Method == http.MethodGet && !ofInformer(call) {
			chance *= 4
		}
		if chance >= rate {
			return server.RoundTrip(request)
		}
		return w.fault(mode, delay)(nth, request, server)
	}
}

// withScaleDown has brokers that store a message each time that they start, so that no scale-up leaves a claim empty.
func (c *chaos) withScaleDown(set setRig) {
	const most = 3
	set.brokers(most, "image: broker,", `image: broker, command: [sh, -c, "mktemp /mnt/data/message-XXXXXXXX; exec sleep 1000"],`)
	down := set.to(1).with("volumes", pick(c, "delete", "snapshot")).with("attempts", "2")
	set.submit(down)
	id := c.id
	c.workflows = append(c.workflows, id)

	c.may("scale down", func() { c.send(down) })
	c.may("scale up", func() { set.scale(pick(c, kubectl, "an-operator"), int32(min(set.replicas()+1, most))) })
	c.may("delete a lock pod", func() {
		locks := metav1.ListOptions{LabelSelector: "interlock/lock"}
		require.NoError(c, set.node.Client.CoreV1().Pods(set.namespace).DeleteCollection(c.Context(), metav1.DeleteOptions{}, locks))
	})
	c.goals = append(c.goals, func() {
		c.id = id
		c.insist(down, func() bool {
			claims, err := set.node.Client.CoreV1().PersistentVolumeClaims(set.namespace).List(c.Context(), metav1.ListOptions{})
			require.NoError(c, err)
			return set.replicas() == 1 && !slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool {
				return claim.Name != "data-broker-0" && claim.DeletionTimestamp == nil
			})
		})
		assert.GreaterOrEqual(c, set.moved(), (most-1)*100)
	})
}

// withNodes makes nodes of a group's instances, beside one that is somebody else's.
func (c *chaos) withNodes(r kubeRig) {
	c.withGroup()
	members := c.victims(false)
	var releases []func()
	for _, id := range members {
		r.AddNode(r, id)
		r.pod(id, "web")
		r.pod(id, "agent", func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" })
		releases = append(releases, r.Protect(r, r.pod(id, "db")))
	}
	c.withDrains()
	c.may("lift a disruption budget", func() { pick(c, releases...)() })

	bystander := c.cloud.AddInstance(sandbox.Instance{})
	r.AddNode(r, bystander)
	r.pod(bystander, "web")
	c.cloud.Enqueue(sandbox.SpotWarning(c.region, bystander, time.Now()))

	c.goals = slices.Insert(c.goals, 0, func() {
		for _, release := range releases {
			release()
		}
		for _, id := range c.terms.Forced {
			c.eventually(id+" to be emptied", func() bool {
				return !c.cloud.Instance(id).Up() || len(r.Pods(r, "node-"+id)) == 1 || slices.Contains(c.terms.Forgotten, id)
			})
		}
	})
	// Of a drain that Temporal has forgotten, the sweeper finds the taint and asks a person.
	c.goals = append(c.goals, func() {
		for _, id := range members {
			c.eventually(id+" to be back in service", func() bool {
				if !r.closed(id) || !c.cloud.Instance(id).Up() || slices.Contains(c.terms.Forced, id) {
					return true
				}
				if slices.Contains(c.terms.Forgotten, id) || slices.Contains(c.drained, id) {
					c.try("", "abort", c.about(id), "--wait")
				}
				return false
			})
		}
	})
}
