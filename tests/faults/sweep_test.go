package faults

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// TestSweep plays each journey once for each way that each of its calls can go wrong.
func TestSweep(t *testing.T) {
	t.Parallel()
	for name, journey := range rig.Journeys {
		t.Run(name, func(t *testing.T) {
			clean := rig.New(t)
			journey(clean)
			clean.StopWorker()
			faults := faultsFor(clean.Cloud.Record())
			require.NotEmpty(t, faults)
			for _, fault := range faults {
				if !*rig.WholeSweep && !rig.Misleads(fault.Mode, sandbox.IsRead(fault.Action)) {
					continue
				}
				t.Run(fmt.Sprintf("%s/%d/%s", fault.Action, fault.Skip, fault.Mode), func(t *testing.T) {
					r := rig.New(t)
					injected := r.Cloud.Inject(fault)
					journey(r)
					r.Finish()
					// How a farm gets to its size depends on which look first sees the demand.
					if name == "Farm" && fault.Skip > 0 && r.Cloud.Record().Count(fault.Action) <= fault.Skip {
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

// emptyWhenDone are the writes that say that they have worked with an empty reply.
var emptyWhenDone = []string{
	"RegisterTargets", "CompleteLifecycleAction",
	"CreateOrUpdateTags", "DeleteTags", "SuspendProcesses", "ResumeProcesses", "UpdateAutoScalingGroup", "SetDesiredCapacity",
}

// repeatable are the writes that are made until a read shows their effect. A stale read has
// one made again in one run and not in the next, so only those that changed something count.
var repeatable = []string{"DeregisterTargets", "UpdateContainerInstancesState", "SuspendProcesses", "ResumeProcesses", "UpdateAutoScalingGroup"}

// effectsOf counts what each action changed. The record also has the calls that left a group as it was.
func effectsOf(record sandbox.Record) map[string]int {
	effects := map[string]int{}
	groups := map[string]*sandbox.Group{}
	for _, change := range record.Changes {
		if group := change.Group; group != nil {
			if reflect.DeepEqual(groups[group.Name], group) {
				continue
			}
			groups[group.Name] = group
		}
		effects[change.By]++
	}
	return effects
}

func TestTheSweepAimsNoFaultAtARepeatedWrite(t *testing.T) {
	t.Parallel()
	var record sandbox.Record
	write := func(action string, after sandbox.Group) {
		record.Calls = append(record.Calls, sandbox.Call{Action: action})
		record.Changes = append(record.Changes, sandbox.Change{By: action, Group: &after})
	}
	suspended := []string{"AZRebalance"}
	write("SuspendProcesses", sandbox.Group{Max: 1, Suspended: suspended})
	write("SuspendProcesses", sandbox.Group{Max: 1, Suspended: suspended})
	write("UpdateAutoScalingGroup", sandbox.Group{Max: 2, Suspended: suspended})
	write("UpdateAutoScalingGroup", sandbox.Group{Max: 2, Suspended: suspended})
	write("UpdateAutoScalingGroup", sandbox.Group{Max: 1, Suspended: suspended})

	aimedAt := map[string][]int{}
	for _, fault := range faultsFor(record) {
		if fault.Mode == sandbox.Late {
			aimedAt[fault.Action] = append(aimedAt[fault.Action], fault.Skip)
		}
	}
	assert.Equal(t, map[string][]int{"SuspendProcesses": {0}, "UpdateAutoScalingGroup": {0, 1}}, aimedAt)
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
	effects := effectsOf(record)
	for _, action := range repeatable {
		done[action] = min(done[action], effects[action])
	}
	// These only forecast a denial, and a drain that cannot make them in time goes on without.
	delete(done, "GetRole")
	delete(done, "SimulatePrincipalPolicy")
	for _, action := range slices.Sorted(maps.Keys(done)) {
		if sandbox.IsRead(action) {
			// The workflow hears of an error only if the read's second try fails too.
			for mode, hits := range map[sandbox.Mode]int{sandbox.FailBefore: 2, sandbox.FailAfter: 2, sandbox.Throttled: 2, sandbox.Empty: 1, sandbox.Stale: 2} {
				faults = append(faults, sandbox.Fault{Action: action, Mode: mode, AfterEachWrite: hits, Delay: rig.Lateness})
			}
			continue
		}
		for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.Late, sandbox.Empty} {
			if mode == sandbox.Empty && slices.Contains(emptyWhenDone, action) {
				continue
			}
			for n := range done[action] {
				faults = append(faults, sandbox.Fault{Action: action, Mode: mode, Skip: n, Times: 1, Delay: rig.Lateness})
			}
		}
		if slices.Contains([]string{"UpdateContainerInstancesState", "DeleteMessageBatch", "RunTask"}, action) || slices.ContainsFunc(rig.APIs, func(api rig.API) bool { return action == api.Cancel || action == api.Modify }) {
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
	for name, journey := range rig.Journeys {
		for seed := range 2 {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				r := rig.New(t)
				for _, mode := range []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.FailInside} {
					r.Cloud.Inject(sandbox.Fault{Mode: mode, Rate: 0.04})
				}
				journey(r)
				r.Finish()
			})
		}
	}
}
