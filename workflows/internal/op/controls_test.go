package op

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/internal/core"
)

// halted returns an operation that halts at once, for want of a proof that can be waived.
func halted(t *testing.T) *kernel {
	t.Helper()
	locked := core.Blockedf(core.AccessDenied, "the door is locked").WithRemedy("Find the key.", core.ProofDrained)
	return newKernel(t, demolitionID, always(locked))
}

func TestAHaltedOperationStaysSoUntilItIsRetried(t *testing.T) {
	k := halted(t)
	k.at(time.Minute, func() { k.empty = always(core.Metf("nobody is in")) })
	k.at(time.Hour, func() {
		assert.Zero(t, k.demolished, "nothing may run long after its pipeline went red")
		k.SignalWorkflow(core.SignalRetry, core.Control{HaltID: k.status().Halt.ID})
	})
	k.run()
	assert.Equal(t, 1, k.demolished)
}

func TestAnOverrideMustNameTheHaltTheProofThePersonAndTheReason(t *testing.T) {
	for name, spoil := range map[string]func(*core.Control){
		"whole":         nil,
		"no halt":       func(c *core.Control) { c.HaltID = "" },
		"another halt":  func(c *core.Control) { c.HaltID += "0" },
		"another proof": func(c *core.Control) { c.Proof = core.ProofOwned },
		"no person":     func(c *core.Control) { c.By = "" },
		"no reason":     func(c *core.Control) { c.Reason = "" },
	} {
		t.Run(name, func(t *testing.T) {
			k := halted(t)
			k.at(time.Minute, func() {
				override := core.Control{RequestID: "r", HaltID: k.status().Halt.ID, Proof: core.ProofDrained, By: "on-call", Reason: "I looked"}
				if spoil != nil {
					spoil(&override)
				}
				k.SignalWorkflow(core.SignalOverride, override)
			})
			k.run()

			assert.Equal(t, spoil == nil, k.receipt("r").Accepted)
			assert.Equal(t, spoil == nil, k.demolished == 1)
		})
	}
}

func TestAControlThatCannotBeCarriedOutIsRefusedWithItsCause(t *testing.T) {
	otherSpec := strings.Replace(demolitionSpec, `"shed"`, `"barn", "requestId": "r"`, 1)
	for _, test := range []struct{ signal, payload, cause string }{
		{core.SignalRetry, `{"requestId": "r", "halt": "h1"}`, `unknown field "halt"`},
		{core.SignalRetry, `{"requestId": "r", "haltId": "h9"}`, "not h9"},
		{core.SignalScale, `{"requestId": "r", "capacity": 1}`, ErrUnknownControl.Error()},
		{core.SignalApply, otherSpec, "the spec is for ready/us-east-1/barn"},
	} {
		k := halted(t)
		var after core.Status
		k.at(time.Minute, func() { k.SignalWorkflow(test.signal, json.RawMessage(test.payload)) })
		k.at(time.Hour, func() { after = k.status() })
		k.run()

		assert.False(t, k.receipt("r").Accepted, test.payload)
		assert.Contains(t, k.receipt("r").Message, test.cause)
		assert.Equal(t, core.Halted, after.Phase)
	}
}

func TestARepeatedRequestIsCarriedOutOnce(t *testing.T) {
	k := halted(t)
	retry := func() { k.SignalWorkflow(core.SignalRetry, core.Control{RequestID: "r"}) }
	k.at(time.Minute, retry)
	k.at(2*time.Minute, func() {
		k.empty = always(core.Metf("nobody is in"))
		retry()
	})
	k.run()

	assert.Len(t, k.status().Requests, 1)
	assert.Zero(t, k.demolished, "the repeat answered a later halt")
}

func TestAnAbortEndsTheWorkflowAsCancelledAndSaysWhatIsLeft(t *testing.T) {
	k := halted(t)
	k.at(time.Minute, func() { k.SignalWorkflow(core.SignalAbort, core.Control{By: "on-call"}) })
	k.run()

	assert.True(t, temporal.IsCanceledError(k.GetWorkflowError()))
	assert.Equal(t, core.Aborted, k.status().Phase)
	assert.Equal(t, "aborted by on-call; the shed stands", k.status().Message)
}
