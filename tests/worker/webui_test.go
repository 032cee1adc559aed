package worker

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// These make the calls that Temporal's Web UI makes.

func sendUpdate(r *rig.Rig, id, name, payload string) (said string, err error) {
	update, err := rig.Temporal.UpdateWorkflow(r.Context(), client.UpdateWorkflowOptions{
		WorkflowID: id, UpdateName: name, Args: []any{json.RawMessage(payload)}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err != nil {
		return "", err
	}
	err = update.Get(r.Context(), &said)
	return said, err
}

// offered returns the payload that a page offers for a control.
func offered(r *rig.Rig, id, name string) string {
	r.Helper()
	details := r.Page(id)
	payloads := rig.Captured("send `"+name+"` with `([^`]+)`", details)
	require.Len(r, payloads, 1, details)
	return payloads[0]
}

var fillIn = strings.NewReplacer(core.NamePlaceholder, "on call", core.ReasonPlaceholder, "it is safe")

// takeWay pastes that payload into an update.
func takeWay(r *rig.Rig, id, name string) {
	r.Helper()
	_, err := sendUpdate(r, id, name, fillIn.Replace(offered(r, id, name)))
	require.NoError(r, err)
}

func TestEachWayOutOfAHaltHasAPayloadToPaste(t *testing.T) {
	r := rig.New(t)
	id := r.Managed(sandbox.Instance{})
	r.ProtectInstance(id)
	r.Terms.Waived = []string{id}
	r.Apply(rig.ExitHalted, r.Drain(id, "terminate"))

	first := offered(r, r.ID, "override")
	_, err := sendUpdate(r, r.ID, "override", first)
	require.ErrorContains(t, err, "put your name in place of NAME")
	takeWay(r, r.ID, "retry")
	r.Control(rig.ExitHalted, "wait")
	_, err = sendUpdate(r, r.ID, "override", fillIn.Replace(first))
	require.ErrorContains(t, err, "the halt is now halt-2")

	sendSignal(r, r.ID, "override", `{"proof": "Owned"}`)
	assert.Regexp(t, `^> \*\*At .* override refused: it needs haltId`, r.Page(r.ID))
	assert.Regexp(t, `(?s)### Recent events.*\*\*InstanceProtected\*\*`, r.Page(r.ID))

	takeWay(r, r.ID, "pause")
	takeWay(r, r.ID, "override")
	assert.Contains(t, r.Await(core.Waiting, core.Paused).Message, "paused by on call: it is safe")
	r.RequireNoneTerminated()
	takeWay(r, r.ID, "resume")
	assert.Equal(t, core.Drained, r.Control(0, "wait").Reason)
	r.ReplayHistories("updates")
}

func TestAnUpdateSaysWhatCameOfIt(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	for _, test := range [][3]string{
		{"scale", `{"capacity": -1}`, "needs a capacity"}, {"retry", `{}`, "not halted"}, {"destroy", `{"name": "comp"}`, "must confirm"},
		{"approve", `{}`, "no such control"}, {"apply", `{"name": "render"}`, "spotFleet"}, {"abort", `{"who": "me"}`, "unknown field"},
	} {
		_, err := sendUpdate(r, r.ID, test[0], test[1])
		require.ErrorContains(t, err, test[2])
	}
	said, err := sendUpdate(r, r.ID, "scale", `{"capacity": 2, "by": "on call"}`)
	require.NoError(t, err)
	assert.Contains(t, said, "on call")
	r.AwaitSize(2, 2)

	r.Terms.Destroyed = true
	takeWay(r, r.ID, "destroy")
	assert.Equal(t, core.Succeeded, r.Control(0, "wait").Phase)
	assert.Equal(t, "on call", r.AwaitEntry("terminated", "--destroyed").By)
}

func TestAnIDAndASpecThatDisagreeChangeNothing(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	staging := "fleet/" + r.Region + "/staging"
	err := r.Start(staging, "Fleet", r.Canonical(r.Spot(rig.OldImage, 5))).Get(t.Context(), nil)
	require.ErrorContains(t, err, "the spec is for "+r.ID+", but the workflow's id is "+staging)
	assert.Equal(t, 1, r.Status().Generation)
	r.Only(rig.OldImage, 1)
}

func TestEachDrainHasAPage(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.Poll.Sweep = time.Second
	r.Listening()
	kept := r.Managed(sandbox.Instance{})
	r.Host(kept)
	r.Apply(0, r.Drain(kept, "keep"))
	input := rig.Captured("the input `([^`]+)`", r.Page(r.ID))
	require.Len(t, input, 1)
	require.NoError(t, rig.Temporal.GetWorkflow(t.Context(), r.ID, "").Get(t.Context(), nil))
	r.Start(r.ID, "Drain", json.RawMessage(input[0]))
	r.Await(core.Steady, core.Drained)
	takeWay(r, r.ID, "abort")
	r.AwaitHost(kept, "ACTIVE")

	warned := r.Managed(sandbox.Instance{})
	r.Host(warned)
	r.Warn(rig.Timeout, warned)
	r.Eventually("the warning's page", r.HasRow)
	r.Eventually("its deadline", func() bool { return strings.Contains(r.Page(r.ID), "a spot interruption") })
	r.AwaitDrain(warned, core.Steady, core.Drained)
	r.Cloud.Interrupt(warned)
	require.NoError(t, rig.Temporal.GetWorkflow(t.Context(), r.ID, "").Get(t.Context(), nil))
	assert.Contains(t, r.Page(r.ID), "## Succeeded")
}
