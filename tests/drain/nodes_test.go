package drain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestNodes(t *testing.T) {
	t.Parallel()
	own, other := testbed.Kubernetes(t), testbed.Kubernetes(t)
	subjects := map[string]map[string]func(rig.NodeRig){
		"identity": nodeIdentityTests, "work": nodeWorkTests, "budget": nodeBudgetTests, "notices": nodeNoticeTests, "fleets": nodeFleetTests,
		"commands": nodeCommandTests,
	}
	for subject, tests := range subjects {
		for name, test := range tests {
			t.Run(subject+"/"+name, func(t *testing.T) {
				r := rig.NodeRig{KubeRig: rig.NewKubeRig(rig.NewIdle(t), own), Other: other}
				r.Settings.Interruptions.Queue = r.Cloud.QueueURL()
				// The other rigs' nodes would count towards a percentage.
				r.Settings.Drain.Budget = "1"
				r.Cloud.Tune(func(o *sandbox.Options) { o.MaxVisibility = time.Second })
				test(r)
			})
		}
	}
}

// reach is AwaitDrain, but fails as soon as the drain has ended in another way, or one of the guards fails.
func reach(r rig.NodeRig, id string, phase core.Phase, reason core.Reason, guards ...func(core.Status)) (status core.Status) {
	r.Helper()
	r.Eventually(fmt.Sprint(id, " to be ", phase, " ", reason), func() bool {
		status = r.DrainStatus(id)
		for _, guard := range guards {
			guard(status)
		}
		if status.Phase == phase && status.Reason == reason {
			return true
		}
		// The operation that asked to keep an instance succeeds just before its drain shows as Steady.
		handsOver := phase == core.Steady && status.Reason == reason
		ended := status.Phase == core.Succeeded && !handsOver || status.Phase == core.Failed
		require.False(r, ended, "it should be %s %s, and is %s %s: %s", phase, reason, status.Phase, status.Reason, status.Message)
		return false
	})
	return status
}

// nodeUntouched is a guard: some nodes stay in service.
func nodeUntouched(r rig.NodeRig, ids ...string) func(core.Status) {
	return func(core.Status) {
		for _, id := range ids {
			require.False(r, r.Cordoned(id), "%s was cordoned", id)
			require.True(r, r.Cloud.Instance(id).Up(), "%s was terminated", id)
		}
	}
}

func awaitNodeTerminated(r rig.NodeRig, id string) {
	r.Helper()
	r.Eventually(id+" to be terminated", func() bool { return r.Cloud.Instance(id).Ending == sandbox.EndedByCall })
}

// countSweeps counts the worker's sweeps. It is a clock that runs only while the worker does.
func countSweeps(r rig.NodeRig) int { return r.Cloud.Record().Count("DescribeAutoScalingInstances") }

func awaitNodeSweeps(r rig.NodeRig, n int) {
	r.Helper()
	until := countSweeps(r) + n
	r.Eventually("the sweeper", func() bool { return countSweeps(r) >= until })
}

// losses waits for a drain to end with lost work, and returns the list of that as one text.
func losses(r rig.NodeRig, id string) string {
	r.Helper()
	var lost []string
	for _, resource := range reach(r, id, core.Failed, core.WorkLost).Resources {
		if resource.Role == "unsaved" {
			lost = append(lost, resource.ID+" "+resource.Detail)
		}
	}
	return strings.Join(lost, "\n")
}

func planOf(r rig.NodeRig, s rig.Spec) string {
	r.Helper()
	return r.Expect(0, r.Try(s.String(), "plan", "-f", "-")).Stdout
}

func assertNames(r rig.NodeRig, text string, names ...string) {
	r.Helper()
	for _, name := range names {
		assert.Contains(r, text, name)
	}
}

func awaitEvicted(r rig.KubeRig, id, pod string) {
	r.Helper()
	r.Eventually(pod+" to be evicted", func() bool { return !slices.Contains(r.Staying(id), pod) })
}
