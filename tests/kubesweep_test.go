package tests

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// wireLateness is how long a late write waits for its retry. It is beyond the consistency window, on which no Kubernetes call relies.
const wireLateness = 3 * window

// wireFault befalls the nth call of one kind, and with a period every such call after it too.
type wireFault struct {
	call        string
	mode        sandbox.Mode
	nth, period int
}

func (f wireFault) befalls(nth int) bool {
	return nth == f.nth || f.period > 0 && nth%f.period == f.nth
}

// wireFaultsFor fails each write by itself. How often a read or an Event is made varies, so one run fails one in every few.
func wireFaultsFor(counts map[string]int) (faults []wireFault) {
	// A step makes up to four reads of one kind, and has to be able to get through.
	const period = 7
	for _, call := range slices.Sorted(maps.Keys(counts)) {
		for _, mode := range wireModes(call) {
			fault, runs := wireFault{call: call, mode: mode}, counts[call]
			switch {
			// An informer may begin with a watch that the server refuses, so all of its calls are stale.
			case mode == sandbox.Stale:
				fault.period, runs = 1, 1
			case isRead(call) || call == "POST events":
				fault.period, runs = period, min(runs, period)
			}
			for fault.nth = range runs {
				faults = append(faults, fault)
			}
		}
	}
	return faults
}

// sweepWire plays a journey once for each fault, or by default for those that mislead and are
// telling. The journey gives its wire to tap before it starts a worker.
func sweepWire(t *testing.T, telling func(wireFault) bool, journey func(t *testing.T, tap func(*wire))) {
	var clean *wire
	journey(t, func(w *wire) { clean = w })
	faults := slices.DeleteFunc(wireFaultsFor(clean.counts()), func(f wireFault) bool {
		return !*wholeSweep && (!misleads(f.mode, isRead(f.call)) || f.call == "POST events" || !telling(f))
	})
	require.NotEmpty(t, faults)
	for _, fault := range faults {
		t.Run(fmt.Sprintf("%s/%d/%s", fault.call, fault.nth, fault.mode), func(t *testing.T) {
			var hit atomic.Bool
			journey(t, func(w *wire) {
				delay := wireLateness
				if fault.mode == sandbox.Stale {
					delay = lateness
				}
				w.on(fault.call, tamper(func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
					hit.Store(true)
					return w.fault(fault.mode, delay)(nth, request, server)
				}).when(fault.befalls))
			})
			// A later call may be one that only a conflict led to, in the run that was counted.
			if !hit.Load() {
				require.Positive(t, fault.nth, "the call was never made")
				t.Skip("this run made fewer such calls")
			}
		})
	}
}

func sweepScaleDown(t *testing.T, node *testbed.Node) {
	// Only the sweeper reads the informers, and the first two pods are dry runs.
	telling := func(f wireFault) bool {
		idle := ofInformer(f.call) || f.call == "POST pods" && f.nth < 2
		return !idle && (!isRead(f.call) || f.nth == 0)
	}
	sweepWire(t, telling, func(t *testing.T, tap func(*wire)) {
		r := newSetRig(newIdleRig(t), node)
		r.settings.Poll.Sweep = 2 * time.Second
		r.brokers(2)
		tap(r.wire)
		r.startWorker()
		r.apply(0, r.to(1).with("volumes", "snapshot"))
		assert.Equal(r, []string{"data-broker-1"}, r.destroyed())
		assert.Equal(r, []string{"drain broker-1", "verify broker-1"}, r.locks())
		assert.Equal(r, 1, r.replicas())
		r.witness.finish(r.wire)
		r.stopWorker()
		assert.Nil(r, r.pod("broker-1"))
		assert.Positive(r, r.wire.count("DELETE persistentvolumeclaims"))
	})
}

// sweepNodeDrain has a node emptied and put back, then emptied and terminated, and another emptied by force.
func sweepNodeDrain(t *testing.T, cluster *testbed.Cluster) {
	// The first reads of a node are those of a proof and of the abort. A second eviction is like the first.
	telling := func(f wireFault) bool {
		return f.nth == 0 && !strings.HasSuffix(f.call, "volumeattachments") || f.call == "GET nodes" && f.nth < 3 || f.call == "PATCH nodes" && f.nth < 2
	}
	sweepWire(t, telling, func(t *testing.T, tap func(*wire)) {
		r := newKubeRig(newIdleRig(t), cluster)
		id, doomed := r.node(nil), r.node(nil)
		open := r.Node(r, "node-"+id).Spec
		r.pod(id, "web")
		r.pod(id, "agent", func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" })
		r.pod(doomed, "job", annotated("karpenter.sh/do-not-disrupt"), func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
		tap(r.wire)
		r.listening()

		r.apply(0, r.drain(id, "keep"))
		assert.True(r, r.closed(id))
		assert.Len(r, r.Pods(r, "node-"+id), 1)
		r.control(exitFailed, "abort")
		assert.Equal(r, open, r.Node(r, "node-"+id).Spec)

		r.pod(id, "api")
		r.apply(0, r.drain(id, "terminate"))
		assert.False(r, r.cloud.Instance(id).Up())

		r.warn(10*time.Minute, doomed)
		r.eventually("the other node to be emptied", func() bool { return r.closed(doomed) && len(r.Pods(r, "node-"+doomed)) == 0 })
		r.witness.finish(r.wire)
		r.stopWorker()
	})
}
