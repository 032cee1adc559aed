package worker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func sendSignal(r *rig.Rig, id, name, payload string) {
	r.Helper()
	require.NoError(r, rig.Temporal.SignalWorkflow(r.Context(), id, "", name, json.RawMessage(payload)))
}

func TestAWorkflowChecksItsOwnArgument(t *testing.T) {
	r := rig.New(t)
	err := r.Start(r.ID, "Fleet", json.RawMessage(`{"name": "render", "capacty": 2}`)).Get(t.Context(), nil)
	require.ErrorContains(t, err, "capacty")
	assert.Equal(t, core.InvalidSpec, r.Status().Reason)
	assert.Empty(t, r.Cloud.Record().Calls)
}

func TestAnotherIDForwardsToTheRightOne(t *testing.T) {
	r := rig.New(t)
	// It names no region, so the worker's serves.
	input := strings.Replace(string(r.Canonical(r.Spot(rig.OldImage, 1))), fmt.Sprintf(`"region":%q,`, r.Region), "", 1)
	forward := func(id string) client.WorkflowRun {
		run := r.Start(id+r.Region, "Fleet", []byte(input))
		assert.Equal(t, r.ID, rig.Decode[core.Status](t, r.Interlock(0, "wait", run.GetID(), "-o", "json").Stdout).ID)
		assert.Contains(t, r.Page(run.GetID()), "This workflow only forwards to `"+r.ID+"`")
		return run
	}
	first, second, third := forward("mine-"), forward("yours-"), forward("theirs-")
	r.Only(rig.OldImage, 1)

	r.Interlock(0, "scale", first.GetID(), "2", "--wait")
	r.Only(rig.OldImage, 2)
	// The checker of Alone goes by this.
	for _, change := range r.Cloud.Record().Changes {
		assert.True(t, change.By == "" || change.Caller == r.ID, "%s was made for %q", change.By, change.Caller)
	}

	require.NoError(t, rig.Temporal.CancelWorkflow(t.Context(), third.GetID(), ""))
	require.ErrorContains(t, third.Get(t.Context(), nil), "canceled")
	assert.Equal(t, core.Steady, r.Status().Phase, "it did not start the fleet")

	require.NoError(t, rig.Temporal.CancelWorkflow(t.Context(), first.GetID(), ""))
	assert.Contains(t, r.Await(core.Aborted, core.AbortRequested).Message, "a cancel of the workflow")
	require.ErrorContains(t, second.Get(t.Context(), nil), "canceled")
	r.Only(rig.OldImage, 2)
}

func TestSignalsAreReadInOrderAndOnce(t *testing.T) {
	r := rig.New(t)
	fleet := r.Serving(r.Spot(rig.OldImage, 1))
	r.StopWorker()
	sendSignal(r, r.ID, "destroy", `{"name": "render"}`)
	sendSignal(r, r.ID, "apply", string(r.Canonical(r.Spot(rig.OldImage, 1))))
	sendSignal(r, r.ID, "scale", `{"capacity": 3, "requestId": "a"}`)
	sendSignal(r, r.ID, "scale", `{"capacity": 2, "requestId": "b"}`)
	sendSignal(r, r.ID, "scale", `{"capacity": 3, "requestId": "a"}`)
	r.StartWorker()
	r.Control(0, "wait")
	assert.Equal(t, fleet.ID, r.Only(rig.OldImage, 2).ID)
}

func TestBadSignalsAreRefusedOnTheRecord(t *testing.T) {
	r := rig.New(t)
	fleet := r.Serving(r.Spot(rig.OldImage, 1))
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
		{"apply", string(r.Canonical(r.Spot(rig.NewImage, 1).With("name", "comp"))), "the spec is for"},
	} {
		sendSignal(r, r.ID, test[0], test[1])
		assert.Regexp(t, test[0]+" refused: .*"+test[2]+".*\n$", r.History())
	}
	assert.Equal(t, core.Steady, r.Status().Phase)
	assert.Equal(t, fleet, r.Only(rig.OldImage, 1))
}

func TestContinueAsNewLosesNoSignal(t *testing.T) {
	const signals = 3 * rig.RunLength
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	before, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), r.ID, "")
	require.NoError(t, err)
	for i := range signals {
		sendSignal(r, r.ID, "scale", fmt.Sprintf(`{"capacity": 1, "by": "sender-%d"}`, i))
	}
	r.Control(0, "scale", "1")

	var senders []string
	for i, event := range rig.Decode[[]core.Event](t, r.Interlock(0, "history", r.ID, "-o", "json").Stdout) {
		require.Equal(t, i+1, event.Seq)
		if _, sender, found := strings.Cut(event.Message, "by sender-"); found {
			require.Equal(t, fmt.Sprint(len(senders)), sender)
			senders = append(senders, sender)
		}
	}
	assert.Len(t, senders, signals)
	after, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), r.ID, "")
	require.NoError(t, err)
	assert.NotEqual(t, before.GetWorkflowExecutionInfo().GetExecution().GetRunId(), after.GetWorkflowExecutionInfo().GetExecution().GetRunId())
}

func TestPollsAddNothingToTheHistory(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	length := func() int64 {
		r.AfterMore("DescribeFleets")
		described, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), r.ID, "")
		require.NoError(t, err)
		return described.GetWorkflowExecutionInfo().GetHistoryLength()
	}
	length()
	assert.Equal(t, length(), length()) //nolint:testifylint // Each call lets more polls go by.
}

func TestAHaltShowsInTemporalsOwnTools(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result {
		return sandbox.Result{ExitCode: 1, Stderr: "\x1b[2J![x](http://example.com/x)\n# <b>"}
	})
	assert.NotContains(t, r.Interlock(rig.ExitHalted, "scale", r.ID, "0", "--wait").Stdout, "\x1b")

	r.Eventually("the search attributes", func() bool {
		count, err := rig.Temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: fmt.Sprintf(
			"WorkflowId = '%s' AND InterlockKind = 'Fleet' AND InterlockPhase = 'Halted' AND InterlockReason = 'CommandFailed'", r.ID)})
		require.NoError(t, err)
		return count.GetCount() > 0
	})
	details := r.Page(r.ID)
	assert.Contains(t, details, "## Halted: CommandFailed")
	assert.Contains(t, details, `\!\[x\](http://example.com/x) \# \<b\>`)
	assert.Contains(t, details, "`interlock retry "+r.ID+"`")

	r.StopWorker()
	r.Eventually("the listing, which needs no worker", func() bool {
		return strings.Contains(strings.Join(strings.Fields(r.Interlock(0, "status").Stdout), " "), r.ID+" Halted CommandFailed")
	})
}

func TestErrorsByClass(t *testing.T) {
	r := rig.New(t)
	throttled := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Throttled})
	r.Submit(r.Spot(rig.OldImage, 1))
	assert.Contains(t, r.Await(core.Waiting, core.Throttled).Next, "halts at")

	denied := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Denied})
	throttled.Remove()
	assert.Equal(t, "EC2 RequestSpotFleet: UnauthorizedOperation: You are not authorized to perform this operation.", r.Await(core.Halted, core.AccessDenied).Message)

	denied.Remove()
	r.Await(core.Steady, core.FleetReady)
	r.Only(rig.OldImage, 1)
}
