package op

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestAProofThatIsMetLetsTheNextStepGo(t *testing.T) {
	k := newKernel(t, demolitionID, always(core.Metf("nobody is in")))
	k.run()

	require.NoError(t, k.GetWorkflowError())
	assert.Equal(t, core.Succeeded, k.status().Phase)
	assert.Equal(t, 1, k.demolished)
}

func TestOnlyMetIsProof(t *testing.T) {
	for name, empty := range map[string]func() (core.Verdict, error){
		"no verdict": always(core.Verdict{}),
		"pending":    always(core.Pendingf(core.TasksRemain, "somebody is in")),
		"stale":      always(core.Stalef("the shed has moved")),
		"blocked":    always(core.Blockedf(core.AccessDenied, "the door is locked")),
		"an error":   func() (core.Verdict, error) { return core.Metf("nobody is in"), errors.New("a bug") },
	} {
		t.Run(name, func(t *testing.T) {
			k := newKernel(t, demolitionID, empty)
			k.slowWaits()
			var late core.Status
			k.at(time.Hour, func() { late = k.status() })
			k.run()

			assert.Equal(t, core.Halted, late.Phase)
			assert.Zero(t, k.demolished)
		})
	}
}

func TestAWaitShowsItsReasonAndHaltsAtItsDeadline(t *testing.T) {
	k := newKernel(t, demolitionID, always(core.Pendingf(core.TasksRemain, "somebody is in")))
	k.slowWaits()
	var before, after core.Status
	k.at(proofTimeout-time.Second, func() { before = k.status() })
	k.at(2*proofTimeout, func() { after = k.status() })
	k.run()

	assert.Equal(t, core.Waiting, before.Phase)
	assert.Equal(t, core.TasksRemain, before.Reason)
	assert.Equal(t, core.Halted, after.Phase)
	assert.Equal(t, "after 5m, somebody is in", after.Message)
}

func TestATransientFailureHaltsInTheEnd(t *testing.T) {
	attempts := 0
	k := newKernel(t, demolitionID, func() (core.Verdict, error) {
		attempts++
		return core.Verdict{}, problem(core.Pendingf(core.AWSUnavailable, "no reply"))
	})
	var before, after core.Status
	k.at(9*time.Minute, func() { before = k.status() })
	k.at(11*time.Minute, func() { after = k.status() })
	k.run()

	assert.Equal(t, core.Waiting, before.Phase)
	assert.Equal(t, core.Halted, after.Phase)
	assert.Equal(t, "after 10m, no reply", after.Message)
	assert.Less(t, attempts, 30, "it backs off, and stops at the halt")
}

func TestAStepThatAnOlderWorkerDoesNotKnowIsTriedAgain(t *testing.T) {
	errs := []error{temporal.NewApplicationError("unable to find activityType", "ActivityNotRegisteredError"), nil}
	k := newKernel(t, demolitionID, func() (core.Verdict, error) {
		err := errs[0]
		errs = errs[1:]
		return core.Metf(""), err
	})
	k.run()
	require.NoError(t, k.GetWorkflowError())
}

func TestAWorkflowUnderAnotherIDTakesNoStep(t *testing.T) {
	k := newKernel(t, "typed-by-hand", always(core.Metf("")))
	serve(k, core.ForwardSpec, func(apply core.Apply) (struct{}, error) {
		return struct{}{}, problem(core.Blockedf(core.AccessDenied, "%s is out of reach", apply.ID))
	})
	k.run()

	require.ErrorContains(t, k.GetWorkflowError(), demolitionID+" is out of reach")
	assert.Zero(t, k.demolished)
}
