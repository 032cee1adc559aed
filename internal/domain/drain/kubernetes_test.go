package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// onNode is a check of a Ready node that was cordoned a minute ago.
func onNode(cause Cause, pods ...observed.Pod) NodeCheck {
	mark := &observed.NodeMark{Since: now.Add(-time.Minute)}
	node := &observed.Node{Name: "node-1", Ready: true, Closed: true, Mark: mark, Pods: pods}
	return NodeCheck{Instance: running(cause), Cluster: Cluster{Present: true, Node: node}, Policy: hourly, Now: now}
}

func TestANodeIsEmptyOnlyIfItIsClosedAndBare(t *testing.T) {
	for name, spoil := range map[string]func(*observed.Node){
		"":                  func(*observed.Node) {},
		"open":              func(n *observed.Node) { n.Closed = false },
		"a pod":             func(n *observed.Node) { n.Pods = []observed.Pod{{Controller: replicaSet}} },
		"a terminating pod": func(n *observed.Node) { n.Pods = []observed.Pod{{DeleteBy: now}} },
		"a protected pod":   func(n *observed.Node) { n.Pods = []observed.Pod{{DoNotDisrupt: "true"}} },
		"a volume":          func(n *observed.Node) { n.Volumes = []string{"data"} },
		"deleted, with a pod": func(n *observed.Node) {
			*n = observed.Node{Deleted: true, Pods: []observed.Pod{{Controller: replicaSet}}}
		},
	} {
		check := onNode(terminate, observed.Pod{Stays: true})
		spoil(check.Cluster.Node)
		assert.Equal(t, name == "", check.Empty().Passed(), name)
	}
}

func TestAnInstanceThatIsTaggedForAClusterMustBeFoundInIt(t *testing.T) {
	tagged := Placement{NodeTag: "eks:cluster-name", ClusterNames: []string{"blue"}}
	for name, test := range map[string]struct {
		placement Placement
		cluster   Cluster
		want      core.Reason
	}{
		"it has no tag":              {Placement{}, Cluster{Present: true}, ""},
		"it has not joined ours":     {tagged, Cluster{Present: true, Names: []string{"blue"}}, ""},
		"the worker has no cluster":  {tagged, Cluster{}, core.ClusterNotVisible},
		"the worker has opted out":   {tagged, Cluster{OptedOut: true}, core.ClusterNotVisible},
		"ours has no known name":     {tagged, Cluster{Present: true}, core.ClusterNotVisible},
		"the worker has another one": {tagged, Cluster{Present: true, Names: []string{"green"}}, core.ClusterNotVisible},
	} {
		check := NodeCheck{Instance: running(terminate), Cluster: test.cluster, Now: now}
		check.Placement = test.placement
		result := check.Empty()
		assert.Equal(t, test.want, result.Verdict.Reason, name)
		assert.Equal(t, test.want == "", result.Passed(), name)
	}
}

func TestLocalVolumesAreDestroyedOnlyWithConsentOrByAWS(t *testing.T) {
	warmPool := hook(time.Hour)
	warmPool.Hook.WarmPool = true
	ranOut := hook(time.Hour)
	ranOut.Hook.Over = now
	for name, test := range map[string]struct {
		cause       Cause
		waived      core.Proof
		evict       config.Evictable
		halts, lost bool
	}{
		"a termination":         {cause: terminate, halts: true},
		"a scale-in":            {cause: scaleIn, halts: true},
		"another waiver":        {cause: terminate, waived: core.ProofUnprotected, halts: true},
		"other work given up":   {cause: terminate, evict: config.EvictJobs, halts: true},
		"waived":                {cause: terminate, waived: core.ProofNoLocalData},
		"given up":              {cause: terminate, evict: config.EvictLocalVolumes},
		"the instance is kept":  {cause: keep},
		"bound for a warm pool": {cause: warmPool},
		"a warning":             {cause: warning(time.Minute), lost: true},
		"a hook that can wait":  {cause: hook(time.Hour), halts: true},
		"a hook, waived":        {cause: hook(time.Hour), waived: core.ProofNoLocalData},
		"a hook near its end":   {cause: hook(Haste), lost: true},
		"a hook that ran out":   {cause: ranOut, lost: true},
	} {
		for _, state := range []string{"running", "stopped"} {
			check := onNode(test.cause)
			check.State.Name = state
			check.Cluster.Node.LocalVolumes = []string{"pv-1"}
			check.Waivers = []core.Waiver{{Proof: test.waived}}
			check.Policy.Evict = []config.Evictable{test.evict}
			// The first is asked before the cordon, and the second before the end.
			for _, result := range []Result{check.Locate(), check.Empty()} {
				assert.Equal(t, !test.halts, result.Passed(), "%s, %s", name, state)
				assert.Equal(t, test.halts, result.Verdict.Reason == core.LocalVolumes, "%s, %s", name, state)
				assert.Equal(t, test.lost, len(result.Lost) == 1, "%s, %s", name, state)
			}
		}
	}
}
