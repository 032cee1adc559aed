package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// These drive the workflows as Temporal's own tools do.

func (r *rig) canonical(s spec) json.RawMessage {
	r.Helper()
	parsed, err := config.Parse([]byte(s.String()), "", "")
	require.NoError(r, err)
	text, err := json.Marshal(parsed)
	require.NoError(r, err)
	return text
}

func (r *rig) start(id, kind string, input json.RawMessage) client.WorkflowRun {
	r.Helper()
	run, err := temporal.ExecuteWorkflow(r.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: r.settings.Temporal.TaskQueue}, kind, input)
	require.NoError(r, err)
	return run
}

func (r *rig) signal(id, name, payload string) {
	r.Helper()
	require.NoError(r, temporal.SignalWorkflow(r.Context(), id, "", name, json.RawMessage(payload)))
}

func TestAWorkflowChecksItsOwnArgument(t *testing.T) {
	r := newRig(t)
	err := r.start(r.id, "Fleet", json.RawMessage(`{"name": "render", "capacty": 2}`)).Get(t.Context(), nil)
	require.ErrorContains(t, err, "capacty")
	assert.Equal(t, model.InvalidSpec, r.status().Reason)
	assert.Empty(t, r.cloud.Record().Calls)
}

func TestAnotherIDForwardsToTheRightOne(t *testing.T) {
	r := newRig(t)
	// It names no region, so the worker's serves.
	input := strings.Replace(string(r.canonical(r.spot(oldImage, 1))), fmt.Sprintf(`"region":%q,`, r.region), "", 1)
	first, second := r.start("mine-"+r.region, "Fleet", []byte(input)), r.start("yours-"+r.region, "Fleet", []byte(input))
	for _, run := range []client.WorkflowRun{first, second} {
		assert.Equal(t, r.id, decode[model.Status](t, r.run(0, "wait", run.GetID(), "-o", "json").stdout).ID)
	}
	r.only(oldImage, 1)

	r.run(0, "scale", first.GetID(), "2", "--wait")
	r.only(oldImage, 2)
	// The checker of Alone goes by this.
	for _, change := range r.cloud.Record().Changes {
		assert.True(t, change.By == "" || change.Caller == r.id, "%s was made for %q", change.By, change.Caller)
	}

	require.NoError(t, temporal.CancelWorkflow(t.Context(), second.GetID(), ""))
	assert.Contains(t, r.await(model.Aborted, model.AbortRequested).Message, "a cancel of the workflow")
	require.ErrorContains(t, first.Get(t.Context(), nil), "canceled")
	r.only(oldImage, 2)
}

func TestSignalsAreReadInOrderAndOnce(t *testing.T) {
	r := newRig(t)
	fleet := r.serving(r.spot(oldImage, 1))
	r.stopWorker()
	r.signal(r.id, "destroy", `{"name": "render"}`)
	r.signal(r.id, "apply", string(r.canonical(r.spot(oldImage, 1))))
	r.signal(r.id, "scale", `{"capacity": 3, "requestId": "a"}`)
	r.signal(r.id, "scale", `{"capacity": 2, "requestId": "b"}`)
	r.signal(r.id, "scale", `{"capacity": 3, "requestId": "a"}`)
	r.startWorker()
	r.control(0, "wait")
	assert.Equal(t, fleet.ID, r.only(oldImage, 2).ID)
}

func TestBadSignalsAreRefusedOnTheRecord(t *testing.T) {
	r := newRig(t)
	fleet := r.serving(r.spot(oldImage, 1))
	for _, test := range [][3]string{
		{"scale", `null`, "needs a capacity"},
		{"scale", `{"capacity": -1}`, "needs a capacity"},
		{"scale", `{"capacity": "2"}`, "cannot be read"},
		{"destroy", `{"name": "comp"}`, "must confirm"},
		{"retry", `{"haltid2": "halt-1"}`, "unknown field"},
		{"retry", `{}`, "not halted"},
		{"override", `{"proof": "Drained"}`, "needs haltId"},
		{"adopt", `{"fleetId": "i-1"}`, "starts with sfr-"},
		{"reboot", `{}`, "no such control"},
		{"apply", `{"name": "render"}`, "spotFleet"},
		{"apply", string(r.canonical(r.spot(newImage, 1).with("name", "comp"))), "the spec is for"},
	} {
		r.signal(r.id, test[0], test[1])
		assert.Regexp(t, test[0]+" refused: .*"+test[2]+".*\n$", r.history())
	}
	assert.Equal(t, model.Steady, r.status().Phase)
	assert.Equal(t, fleet, r.only(oldImage, 1))
}

func TestContinueAsNewLosesNoSignal(t *testing.T) {
	const signals = 3 * runLength
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	before, err := temporal.DescribeWorkflowExecution(t.Context(), r.id, "")
	require.NoError(t, err)
	for i := range signals {
		r.signal(r.id, "scale", fmt.Sprintf(`{"capacity": 1, "by": "sender-%d"}`, i))
	}
	r.control(0, "scale", "1")

	var senders []string
	for i, event := range decode[[]model.Event](t, r.run(0, "history", r.id, "-o", "json").stdout) {
		require.Equal(t, i+1, event.Seq)
		if _, sender, found := strings.Cut(event.Message, "by sender-"); found {
			require.Equal(t, fmt.Sprint(len(senders)), sender)
			senders = append(senders, sender)
		}
	}
	assert.Len(t, senders, signals)
	after, err := temporal.DescribeWorkflowExecution(t.Context(), r.id, "")
	require.NoError(t, err)
	assert.NotEqual(t, before.GetWorkflowExecutionInfo().GetExecution().GetRunId(), after.GetWorkflowExecutionInfo().GetExecution().GetRunId())
}

func TestPollsAddNothingToTheHistory(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	length := func() int64 {
		r.afterMore("DescribeFleets")
		described, err := temporal.DescribeWorkflowExecution(t.Context(), r.id, "")
		require.NoError(t, err)
		return described.GetWorkflowExecutionInfo().GetHistoryLength()
	}
	length()
	assert.Equal(t, length(), length()) //nolint:testifylint // Each call lets more polls go by.
}

func TestAHaltShowsInTemporalsOwnTools(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	r.cloud.OnCommand(func(sandbox.Command) sandbox.Result {
		return sandbox.Result{ExitCode: 1, Stderr: "\x1b[2J![x](http://example.com/x)\n# <b>"}
	})
	assert.NotContains(t, r.run(exitHalted, "scale", r.id, "0", "--wait").stdout, "\x1b")

	r.eventually("the search attributes", func() bool {
		count, err := temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: fmt.Sprintf(
			"WorkflowId = '%s' AND InterlockKind = 'Fleet' AND InterlockPhase = 'Halted' AND InterlockReason = 'CommandFailed'", r.id)})
		require.NoError(t, err)
		return count.GetCount() > 0
	})
	answer, err := temporal.QueryWorkflow(t.Context(), r.id, "", "__temporal_workflow_metadata")
	require.NoError(t, err)
	var metadata sdk.WorkflowMetadata
	require.NoError(t, answer.Get(&metadata))
	assert.Contains(t, metadata.GetCurrentDetails(), "## Halted: CommandFailed")
	assert.Contains(t, metadata.GetCurrentDetails(), `\!\[x\](http://example.com/x) \# \<b\>`)
	assert.Contains(t, metadata.GetCurrentDetails(), "`interlock retry "+r.id+"`")

	r.stopWorker()
	r.eventually("the listing, which needs no worker", func() bool {
		return strings.Contains(strings.Join(strings.Fields(r.run(0, "status").stdout), " "), r.id+" Halted CommandFailed")
	})
}

func TestErrorsByClass(t *testing.T) {
	r := newRig(t)
	throttled := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Throttled})
	r.submit(r.spot(oldImage, 1))
	assert.Contains(t, r.await(model.Waiting, model.Throttled).Next, "halts at")

	denied := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Denied})
	throttled.Remove()
	assert.Equal(t, "EC2 RequestSpotFleet: UnauthorizedOperation: You are not authorized to perform this operation.", r.await(model.Halted, model.AccessDenied).Message)

	denied.Remove()
	r.await(model.Steady, model.FleetReady)
	r.only(oldImage, 1)
}
