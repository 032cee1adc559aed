package drain

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/rig"
)

// withChat gives the next worker a webhook that takes every post.
func withChat(r *rig.Rig) *rig.Chat {
	const refusals = 2
	channel := &rig.Chat{Posts: refusals}
	server := httptest.NewServer(channel)
	r.Cleanup(server.Close)
	r.Settings.Webhook.URL = server.URL
	return channel
}

// postsAbout returns the lines of the posts that have all of the parts.
func postsAbout(c *rig.Chat, parts ...string) []string {
	return rig.LinesWith(strings.Join(c.Texts(), "\n"), parts...)
}

// drainStatusOf is zero for a drain that is not on record.
func drainStatusOf(r *rig.Rig, instanceID string) (status core.Status) {
	r.Helper()
	got := r.Try("", "status", r.DrainIDOf(instanceID), "-o", "json")
	if got.Exit != 0 {
		return status
	}
	return rig.Decode[core.Status](r, got.Stdout)
}

// awaitDrainStep waits for a drain to show a phase and a reason, and makes it the rig's operation.
func awaitDrainStep(r *rig.Rig, id string, phase core.Phase, reason core.Reason, guards ...func()) (status core.Status) {
	r.Helper()
	r.About(id)
	r.AwaitStep(fmt.Sprint(id, " to be ", phase, " ", reason), func() bool {
		status = drainStatusOf(r, id)
		return status.Phase == phase && status.Reason == reason
	}, guards...)
	return status
}

// requireDrainSettles waits for a drain's first outcome, and requires that it is this one.
func requireDrainSettles(r *rig.Rig, id string, phase core.Phase, reason core.Reason, guards ...func()) {
	r.Helper()
	r.About(id)
	var status core.Status
	r.AwaitStep(id+" to settle", func() bool {
		status = drainStatusOf(r, id)
		return status.Phase != "" && status.Phase.Settled()
	}, guards...)
	require.Equal(r, fmt.Sprint(phase, " ", reason), fmt.Sprint(status.Phase, " ", status.Reason), status.Message)
}

func awaitTerminated(r *rig.Rig, id string, guards ...func()) {
	r.Helper()
	r.AwaitStep(id+" to be terminated", func() bool { return r.Cloud.Instance(id).Ending == sandbox.EndedByCall }, guards...)
}

// touchedByCalls returns the instances that calls have changed, with their hosts, targets, hooks and commands.
func touchedByCalls(r *rig.Rig) (ids []string) {
	for _, change := range r.Cloud.Record().Changes {
		id := guarantees.Subject(change)
		if change.By != "" && strings.HasPrefix(id, "i-") && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// untouched is a guard for instances that no call may change.
func untouched(r *rig.Rig, ids ...string) func() {
	return func() {
		r.Helper()
		touched := touchedByCalls(r)
		for _, id := range ids {
			require.NotContains(r, touched, id, "it was to be left alone")
		}
	}
}

// releaseTasksOf lets the held tasks of a host stop.
func releaseTasksOf(r *rig.Rig, id string) {
	for _, task := range r.Cloud.Tasks(id) {
		r.Cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Hold = false })
	}
}

// hookActionOf returns the lifecycle action of one hook on one instance.
func hookActionOf(r *rig.Rig, id, hook string) sandbox.Action {
	r.Helper()
	actions := r.Cloud.Actions()
	i := slices.IndexFunc(actions, func(action sandbox.Action) bool { return action.InstanceID == id && action.Hook == hook })
	require.NotEqual(r, -1, i, "the hook %s does not hold %s", hook, id)
	return actions[i]
}

func awaitHookCompleted(r *rig.Rig, id, hook string, guards ...func()) {
	r.Helper()
	r.AwaitStep("the hook "+hook+" to end", func() bool { return hookActionOf(r, id, hook).Result != "" }, guards...)
	require.Equal(r, "CONTINUE", hookActionOf(r, id, hook).Result)
}

// awaitNodeSweeps waits for several sweeps. It needs a short poll.sweep.
func awaitSweeps(r *rig.Rig) {
	r.Helper()
	r.AfterMore("DescribeAutoScalingInstances")
}
