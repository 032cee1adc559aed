package rig

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// WireLateness is how long a late write waits for its retry. It is beyond the consistency window, on which no Kubernetes call relies.
const WireLateness = 3 * Window

// WireFault befalls the nth call of one kind, and with a period every such call after it too.
type WireFault struct {
	Call        string
	mode        sandbox.Mode
	Nth, period int
}

func (f WireFault) befalls(nth int) bool {
	return nth == f.Nth || f.period > 0 && nth%f.period == f.Nth
}

// wireFaultsFor fails each write by itself. How often a read or an Event is made varies, so one run fails one in every few.
func wireFaultsFor(counts map[string]int) (faults []WireFault) {
	// A step makes up to four reads of one kind, and has to be able to get through.
	const period = 7
	for _, call := range slices.Sorted(maps.Keys(counts)) {
		for _, mode := range WireModes(call) {
			fault, runs := WireFault{Call: call, mode: mode}, counts[call]
			switch {
			// An informer may begin with a watch that the server refuses, so all of its calls are stale.
			case mode == sandbox.Stale:
				fault.period, runs = 1, 1
			case IsRead(call) || call == "POST events":
				fault.period, runs = period, min(runs, period)
			}
			for fault.Nth = range runs {
				faults = append(faults, fault)
			}
		}
	}
	return faults
}

// SweepWire plays a journey once for each fault, or by default for those that mislead and are
// telling. The journey gives its wire to tap before it starts a worker.
func SweepWire(t *testing.T, telling func(WireFault) bool, journey func(t *testing.T, tap func(*Wire))) {
	var clean *Wire
	journey(t, func(w *Wire) { clean = w })
	faults := slices.DeleteFunc(wireFaultsFor(clean.Counts()), func(f WireFault) bool {
		return !*WholeSweep && (!Misleads(f.mode, IsRead(f.Call)) || f.Call == "POST events" || !telling(f))
	})
	require.NotEmpty(t, faults)
	for _, fault := range faults {
		t.Run(fmt.Sprintf("%s/%d/%s", fault.Call, fault.Nth, fault.mode), func(t *testing.T) {
			var hit atomic.Bool
			journey(t, func(w *Wire) {
				delay := WireLateness
				if fault.mode == sandbox.Stale {
					delay = Lateness
				}
				w.On(fault.Call, Tamper(func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
					hit.Store(true)
					return w.Fault(fault.mode, delay)(nth, request, server)
				}).when(fault.befalls))
			})
			// A later call may be one that only a conflict led to, in the run that was counted.
			if !hit.Load() {
				require.Positive(t, fault.Nth, "the call was never made")
				t.Skip("this run made fewer such calls")
			}
		})
	}
}

// WholeSweep is the flag of `make sweep`.
var WholeSweep = flag.Bool("whole-sweep", false, "sweep with every fault, and not only with those that mislead")

// Lateness is how stale a read is, and how late a write, at most. The guarantees ask that it be within the consistency window.
const Lateness = Window * 3 / 4

// Misleads reports whether a fault makes the world look other than it is: a write that took
// effect and seems not to have, a failure inside a 200, or a read that comes back empty or stale.
func Misleads(mode sandbox.Mode, read bool) bool {
	if read {
		return mode == sandbox.Empty || mode == sandbox.Stale
	}
	return mode == sandbox.FailAfter || mode == sandbox.Late || mode == sandbox.FailInside
}
