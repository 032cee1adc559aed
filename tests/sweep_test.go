package tests

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

var wholeSweep = flag.Bool("whole-sweep", false, "sweep with every fault, and not only with those that mislead")

// lateness is how stale a read is, and how late a write, at most. The guarantees ask that it be within the consistency window.
const lateness = window * 3 / 4

// misleads reports whether a fault makes the world look other than it is: a write that took
// effect and seems not to have, a failure inside a 200, or a read that comes back empty or stale.
func misleads(mode sandbox.Mode, read bool) bool {
	if read {
		return mode == sandbox.Empty || mode == sandbox.Stale
	}
	return mode == sandbox.FailAfter || mode == sandbox.Late || mode == sandbox.FailInside
}

// TestSweep plays each journey once for each way that each of its calls can go wrong.
func TestSweep(t *testing.T) {
	t.Parallel()
	for name, journey := range journeys {
		t.Run(name, func(t *testing.T) {
			clean := newRig(t)
			journey(clean)
			clean.stopWorker()
			faults := faultsFor(clean.cloud.Record())
			require.NotEmpty(t, faults)
			for _, fault := range faults {
				if !*wholeSweep && !misleads(fault.Mode, sandbox.IsRead(fault.Action)) {
					continue
				}
				t.Run(fmt.Sprintf("%s/%d/%s", fault.Action, fault.Skip, fault.Mode), func(t *testing.T) {
					r := newRig(t)
					injected := r.cloud.Inject(fault)
					journey(r)
					r.finish()
					// How a farm gets to its size depends on which look first sees the demand.
					if name == "Farm" && fault.Skip > 0 && r.cloud.Record().Count(fault.Action) <= fault.Skip {
						t.Skip("this run made fewer such calls")
					}
					// Whether a fleet's history is read at all depends on how soon it fills.
					if !strings.HasSuffix(fault.Action, "History") {
						assert.Positive(t, injected.Hits())
					}
				})
			}
		})
	}
}

// faultsFor fails each write by itself. How often a read is made varies, so one
// run fails the first of them after every write.
func faultsFor(record sandbox.Record) (faults []sandbox.Fault) {
	done := map[string]int{}
	for _, call := range record.Calls {
		if call.Error == "" {
			done[call.Action]++
		}
	}
	for _, action := range slices.Sorted(maps.Keys(done)) {
		if sandbox.IsRead(action) {
			// The workflow hears of an error only if the read's second try fails too.
			for mode, hits := range map[sandbox.Mode]int{sandbox.FailBefore: 2, sandbox.FailAfter: 2, sandbox.Throttled: 2, sandbox.Empty: 1, sandbox.Stale: 2} {
				faults = append(faults, sandbox.Fault{Action: action, Mode: mode, AfterEachWrite: hits, Delay: lateness})
			}
			continue
		}
		for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.Late, sandbox.Empty} {
			// These say that they have worked with an empty reply.
			if mode == sandbox.Empty && (action == "RegisterTargets" || action == "CompleteLifecycleAction") {
				continue
			}
			for n := range done[action] {
				faults = append(faults, sandbox.Fault{Action: action, Mode: mode, Skip: n, Times: 1, Delay: lateness})
			}
		}
		if action == "UpdateContainerInstancesState" || action == "DeleteMessageBatch" || slices.ContainsFunc(apis, func(api api) bool { return action == api.cancel || action == api.modify }) {
			for n := range done[action] {
				faults = append(faults, sandbox.Fault{Action: action, Mode: sandbox.FailInside, Skip: n, Times: 1})
			}
		}
	}
	return faults
}

// TestRandomFaults has about one call in six fail, in one of four ways. The seed comes from the test's name.
func TestRandomFaults(t *testing.T) {
	t.Parallel()
	for name, journey := range journeys {
		for seed := range 2 {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				r := newRig(t)
				for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.FailInside} {
					r.cloud.Inject(sandbox.Fault{Mode: mode, Rate: 0.04})
				}
				journey(r)
				r.finish()
			})
		}
	}
}
