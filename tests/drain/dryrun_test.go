package drain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestADryRunWatchesAStormAndWritesNothing(t *testing.T) {
	const instances = 100
	r := rig.NewIdle(t).ForDryRun()
	r.Cloud.Tune(func(o *sandbox.Options) { o.PageSize = 1000 })
	cluster := withOwnCluster(r)
	ids, pods := make([]string, instances), map[string]string{}
	for i := range ids {
		if ids[i] = r.Managed(sandbox.Instance{}); i%2 == 0 {
			r.Host(ids[i])
		} else {
			cluster.AddNode(t, ids[i])
			pods[ids[i]] = cluster.NewPod(ids[i], "web")
		}
	}
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	host, node, hooked := ids[0], ids[1], r.Managed(sandbox.Instance{Group: rig.Group})
	cluster.Protect(t, pods[node])
	r.Kubernetes = cluster.Admin.Config
	r.StartWorker()

	r.Warn(rig.Timeout, ids...)
	r.Cloud.Enqueue(r.ScaleIn(hooked)...)
	r.Eventually("every notice to be on record", func() bool { return len(r.Audit()) == instances+1 })
	r.AwaitEmptyQueue()
	for id, pod := range pods {
		assert.False(t, cluster.Cordoned(id))
		assert.Equal(t, []string{pod}, cluster.Staying(id))
	}

	assert.Contains(t, r.AwaitEntry("it would", "--resource", host).Message, "set it DRAINING in "+rig.ECSCluster)
	assert.Regexp(t, "cordon.*today it would wait.*"+pods[node], r.AwaitEntry("it would", "--resource", node).Message)
	hook := r.AwaitEntry("it would", "--resource", hooked)
	assert.True(t, hook.DryRun)
	assert.True(t, slices.ContainsFunc(hook.Evidence, func(e core.Evidence) bool { return e.Proof == core.ProofDeregistered && e.NotChecked }), hook.Evidence)

	// The shipped role and chart values are enough for all of that, and allow nothing more.
	r.StopWorker()
	output, err := cluster.Helm(t, "install", "watcher", testbed.Shipped("deploy/helm"), "--namespace", testbed.Release,
		"--values", testbed.Shipped("deploy/helm/values-dry-run.yaml"), "--set", "image=unused,settings.temporal.address=127.0.0.1:1,scaleDownNamespaces={default}")
	require.NoError(t, err, output)
	manifest, err := cluster.Helm(t, "get", "manifest", "watcher", "--namespace", testbed.Release)
	require.NoError(t, err)
	for _, verbs := range rig.Captured(`verbs"?: ?\[(.*?)\]`, manifest) {
		assert.Subset(t, []string{"get", "list", "watch"}, rig.Captured(`(\w+)`, verbs))
	}
	r.Kubernetes = cluster.AccessOf(t, "watcher").Config
	r.Cloud.Tune(func(o *sandbox.Options) { o.Statements = testbed.Statements(t, testbed.Parameters{"DryRun": "true"}) })
	r.StartWorker()
	r.Eventually("doctor to pass", func() bool { return r.Try("", "doctor").Exit == 0 })

	late := cluster.NewNode(nil)
	cluster.Protect(t, cluster.NewPod(late, "web"))
	r.Warn(rig.Timeout, late)
	message := r.AwaitEntry("it would", "--resource", late).Message
	assert.Contains(t, message, "PodDisruptionBudgets allow no disruption")
	assert.NotContains(t, message, "not known")
}
