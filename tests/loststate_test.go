package tests

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAHalfDrainedFleetIsNotForgotten(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	old := r.serving(r.spot(oldImage, 1))
	r.failCommands()
	r.control(exitHalted, "destroy", "--yes")
	r.control(exitFailed, "abort")
	r.cloud.OnCommand(nil)
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })

	assert.Contains(t, r.run(exitHalted, "destroy", r.id, "--yes").stdout, old.ID+" still has instances")
	assert.Equal(t, model.AdoptionRequired, r.apply(exitHalted, r.spot(newImage, 1)).Reason)
	assert.Len(t, r.cloud.LiveFleets(), 1, "a dead fleet blocks no launch")

	r.apply(0, r.spot(newImage, 1), "--adopt")
	r.only(newImage, 1)
}

func TestDestroyDrainsWhatAnOutsideCancelLeftOfOurs(t *testing.T) {
	r := newRig(t)
	r.terms.Destroyed = true
	lost := r.serving(r.spot(oldImage, 1)).ID
	r.cloud.CancelFleet(lost, false)
	r.relaunched(lost)
	r.control(0, "destroy", "--yes")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestLeaveToAdoptLapses(t *testing.T) {
	r := newRig(t)
	r.apply(0, r.spot(oldImage, 1), "--adopt")
	stranger := r.cloud.AddSpotFleet(newImage, 1, ownTags(""))
	assert.Contains(t, r.await(model.Halted, model.AdoptionRequired).Message, stranger)
	assert.Len(t, r.cloud.LiveFleets(), 2)
}

func TestDrainsThatOutliveTheirOperationTakeTheNewCommands(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	r.failCommands()
	r.control(exitHalted, "scale", "0")
	r.terminateWorkflow(r.id)
	r.cloud.OnCommand(nil)
	r.apply(0, r.spot(oldImage, 0).with("drain", "{commands: [mended]}"), "--adopt")
	assert.Contains(t, r.cloud.Commands()[1].Script, "mended")
}

func TestEmptyRepliesAreNotAVanishedFleet(t *testing.T) {
	r := newRig(t)
	fleet := r.serving(r.spot(oldImage, 1))
	blind := r.cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Empty})
	r.await(model.Waiting, model.FleetUnconfirmed)
	time.Sleep(window)
	r.afterMore("DescribeFleets")
	assert.Equal(t, fleet.ID, r.only(oldImage, 1).ID)

	r.terms.Destroyed = true
	r.run(exitGoesOn, "destroy", r.id, "--yes", "--timeout", window.String())
	blind.Remove()
	r.control(0, "wait")
	assert.Empty(t, r.cloud.Instances(""))
}

func TestAWorkflowThatFollowsATerminatedOneWaitsForItsLaunchToShow(t *testing.T) {
	r := newRig(t)
	late := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Late, Times: 1, Delay: lateness})
	r.submit(r.spot(oldImage, 1))
	<-late.Hit()
	r.terminateWorkflow(r.id)
	r.apply(0, r.spot(oldImage, 1), "--adopt")
	assert.Len(t, r.cloud.Fleets(), 1)
}

// resetPoint is a request to take a workflow back to the chosen one of the decisions that its latest run has made so far.
func (r *rig) resetPoint(id string, choose func(decisions []int64) int64) (*workflowservice.ResetWorkflowExecutionRequest, error) {
	described, err := temporal.DescribeWorkflowExecution(r.Context(), id, "")
	if err != nil {
		return nil, err
	}
	run := described.GetWorkflowExecutionInfo().GetExecution()
	var decisions []int64
	for events := temporal.GetWorkflowHistory(r.Context(), id, run.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			decisions = append(decisions, event.GetEventId())
		}
	}
	if len(decisions) == 0 {
		return nil, errors.New("it has decided nothing yet")
	}
	return &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: r.settings.Temporal.Namespace, WorkflowExecution: run, Reason: "by a test", WorkflowTaskFinishEventId: choose(decisions),
	}, nil
}

// reset takes a workflow back to such a point at once.
func (r *rig) reset(id string, choose func(decisions []int64) int64) (to int64, err error) {
	point, err := r.resetPoint(id, choose)
	if err == nil {
		_, err = temporal.ResetWorkflowExecution(r.Context(), point)
	}
	return point.GetWorkflowTaskFinishEventId(), err
}

func TestAFleetThatIsResetLaunchesNoSecond(t *testing.T) {
	r := newRig(t)
	fleet := r.spot(oldImage, 1).with("adopt", "true")
	r.serving(fleet)
	r.eventually("a reset to be taken", func() bool {
		_, err := r.reset(r.id, slices.Min)
		return err == nil
	})
	r.apply(0, fleet)
	r.only(oldImage, 1)
	assert.Len(t, r.cloud.Fleets(), 1)
}

func TestAFleetThatIsResetTakesBackTheDrainsItForgot(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	needed := r.cloud.Instances("")[0].ID
	r.protect(needed)
	var steady *workflowservice.ResetWorkflowExecutionRequest
	r.eventually("a point to go back to", func() bool {
		var err error
		steady, err = r.resetPoint(r.id, slices.Max)
		return err == nil
	})
	r.control(exitHalted, "scale", "0")

	steady.ResetReapplyExcludeTypes = []enums.ResetReapplyExcludeType{enums.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL, enums.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE}
	_, err := temporal.ResetWorkflowExecution(r.Context(), steady)
	require.NoError(t, err)
	r.eventually("the drain to be taken back", func() bool { return strings.Contains(r.history(), needed+" stays") })
	r.cloud.EditInstance(needed, func(i *sandbox.Instance) { delete(i.Tags, model.TagProtect) })
	r.control(0, "wait")
	assert.Equal(t, needed, r.cloud.Instances("")[0].ID)
	r.requireNoneTerminated()
}
