package presence

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdkworkflow "go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/remote"
)

// scene is a Temporal with one open workflow, whose one activity the worker "other" took a minute ago. That worker has stopped.
type scene struct {
	client.Client
	*Presence
	pending                   []*workflow.PendingActivityInfo
	presenceErr, describeErr  error
	otherIsPresent, wasFailed bool
}

func newScene() *scene {
	s := &scene{pending: []*workflow.PendingActivityInfo{{
		ActivityId: "5", State: enums.PENDING_ACTIVITY_STATE_STARTED, LastWorkerIdentity: "other", LastStartedTime: timestamppb.New(time.Now().Add(-time.Minute)),
	}}}
	s.Presence = New(&clients.Set{Temporal: remote.Temporal{Client: s}}, "this")
	return s
}

func info(id string, status enums.WorkflowExecutionStatus) *workflow.WorkflowExecutionInfo {
	return &workflow.WorkflowExecutionInfo{Execution: &common.WorkflowExecution{WorkflowId: id, RunId: "run"}, Status: status}
}

func (*scene) ListWorkflow(context.Context, *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	return &workflowservice.ListWorkflowExecutionsResponse{Executions: []*workflow.WorkflowExecutionInfo{info("fleet", enums.WORKFLOW_EXECUTION_STATUS_RUNNING)}}, nil
}

func (s *scene) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	described := &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info(id, enums.WORKFLOW_EXECUTION_STATUS_RUNNING)}
	if !strings.HasPrefix(id, "worker/") {
		described.PendingActivities = s.pending
		return described, s.describeErr
	}
	if !s.otherIsPresent {
		described.WorkflowExecutionInfo.Status = enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
	}
	return described, s.presenceErr
}

func (s *scene) CompleteActivityByID(context.Context, string, string, string, string, any, error) error {
	s.wasFailed = true
	return nil
}

// runHere has this worker run the activity, and returns whether it has been ended.
func (s *scene) runHere(heartbeatTimeout time.Duration) (ended *bool) {
	ended = new(false)
	s.pending[0].LastWorkerIdentity = "this"
	running := activity.Info{WorkflowExecution: sdkworkflow.Execution{ID: "fleet", RunID: "run"}, ActivityID: "5", HeartbeatTimeout: heartbeatTimeout}
	s.Hold(running, func() { *ended = true })
	return ended
}

func TestOnlyAWaitThatNoWorkerRunsIsFailed(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*scene)
		lost bool
	}{
		"its worker has stopped":      {func(*scene) {}, true},
		"it never reached this one":   {func(s *scene) { s.pending[0].LastWorkerIdentity = "this" }, true},
		"its worker is present":       {func(s *scene) { s.otherIsPresent = true }, false},
		"that is not known":           {func(s *scene) { s.presenceErr = serviceerror.NewUnavailable("") }, false},
		"this worker runs it":         {func(s *scene) { s.runHere(0) }, false},
		"it has heartbeats":           {func(s *scene) { s.pending[0].LastHeartbeatTime = timestamppb.Now() }, false},
		"it has only just been taken": {func(s *scene) { s.pending[0].LastStartedTime = timestamppb.Now() }, false},
		"no worker has taken it":      {func(s *scene) { s.pending[0].LastStartedTime = nil }, false},
	} {
		s := newScene()
		test.edit(s)
		assert.Equal(t, s.presenceErr != nil, s.sweep(t.Context()) != nil, name)
		assert.Equal(t, test.lost, s.wasFailed, name)
	}
}

func TestOnlyASilentWaitThatNoWorkflowWantsIsEnded(t *testing.T) {
	for name, test := range map[string]struct {
		heartbeatTimeout time.Duration
		edit             func(*scene)
		ended            bool
	}{
		"it is wanted":      {0, func(*scene) {}, false},
		"it is cancelled":   {0, func(s *scene) { s.pending[0].State = enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED }, true},
		"it is over":        {0, func(s *scene) { s.pending = nil }, true},
		"it is not known":   {0, func(s *scene) { s.describeErr = serviceerror.NewUnavailable("") }, false},
		"it has heartbeats": {time.Second, func(s *scene) { s.pending = nil }, false},
	} {
		s := newScene()
		ended := s.runHere(test.heartbeatTimeout)
		test.edit(s)
		assert.Equal(t, s.describeErr != nil, s.sweep(t.Context()) != nil, name)
		assert.Equal(t, test.ended, *ended, name)
	}
}
