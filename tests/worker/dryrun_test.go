package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestADryRunReadsNoQueueButItsOwn(t *testing.T) {
	r := rig.NewIdle(t).ForDryRun()
	r.Warn(rig.Timeout, r.Managed(sandbox.Instance{}))
	for _, tags := range []sandbox.Tags{nil, {observed.TagDryRun: "false"}} {
		r.Cloud.TagQueue(tags)
		require.ErrorContains(t, r.TryWorker(), "is not tagged interlock:dry-run")
	}
	r.Cloud.TagQueue(sandbox.Tags{observed.TagDryRun: "true"})
	for _, mode := range []sandbox.Mode{sandbox.Denied, sandbox.Empty} {
		fault := r.Cloud.Inject(sandbox.Fault{Action: "ListQueueTags", Mode: mode})
		require.ErrorContains(t, r.TryWorker(), "interlock:dry-run")
		fault.Remove()
	}
	assert.Zero(t, r.Cloud.Record().Count("ReceiveMessage"))

	// A refusal has not taken the namespace for a live worker's.
	r.StartWorker()
	r.AwaitEmptyQueue()
}

func TestADryRunAndALiveWorkerShareNoNamespace(t *testing.T) {
	r := rig.NewIdle(t).ForDryRun()
	r.StartWorker()
	r.StopWorker()
	r.Settings.DryRun = false
	require.ErrorContains(t, r.TryWorker(), "belongs to a dry run")

	r.MoveToNamespace("live")
	r.StartWorker()
	r.Apply(0, r.Subnets(sandbox.PublicSubnet, ""))
	r.AwaitListedAs(r.ID, core.Succeeded, core.EgressReady)
	r.StopWorker()
	r.Settings.DryRun = true
	require.ErrorContains(t, r.TryWorker(), "a live worker uses")
	r.Settings.Temporal.TaskQueue = "another"
	require.ErrorContains(t, r.TryWorker(), "a live worker uses")
}

func TestADryRunPlansEachSpecWithTheShippedRole(t *testing.T) {
	r := rig.NewIdle(t).ForDryRun()
	r.Cloud.Tune(func(o *sandbox.Options) { o.Statements = testbed.Statements(t, testbed.Parameters{"DryRun": "true"}) })
	shop := r.WithShop("web")
	old := r.NodeGroup([]string{rig.ZoneA})[0]
	r.Release(rig.NewImage)
	r.StartWorker()

	fleet := r.Apply(0, r.Spot(rig.OldImage, 2))
	assert.Equal(t, core.DryRun, fleet.Reason)
	assert.Contains(t, fleet.Message, "it would launch a fleet with a target of 2")
	for want, spec := range map[string]rig.Spec{
		"replace " + old: r.Roll(), "terminate": r.Drain(old, "terminate"), "step schema": shop.Whole("1.0"),
	} {
		status := r.Apply(rig.ExitInvalid, spec)
		assert.Equal(t, core.DryRun, status.Reason, "nothing has happened, so a pipeline must not go on")
		assert.Contains(t, status.Message, want)
		assert.True(t, r.AwaitEntry(want, "--resource", status.ID).DryRun)
	}
	for _, call := range r.Cloud.Record().Calls {
		assert.False(t, strings.Contains(call.Error, "Denied") || strings.Contains(call.Error, "Unauthorized"), call.Action)
	}
	r.ReplayHistories("dry-run")
}

func TestTheRoleOfADryRunMayOnlyRead(t *testing.T) {
	statements := testbed.Statements(t, testbed.Parameters{"DryRun": "true", "AnyInstance": "true", "PassableRoles": "*", "Documents": "*"})
	require.NotEmpty(t, statements)
	for _, statement := range statements {
		for _, action := range statement.Action {
			assert.Regexp(t, `:(Describe|Get|List|Simulate)\w+$|^sqs:(Receive|Delete)Message$`, action)
		}
	}
}
