package remote

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// server is a Temporal with some open workflows.
type server struct {
	client.Client
	reportsProblems bool
	open            map[string]*workflowservice.DescribeWorkflowExecutionResponse
	describes       atomic.Int32
	broken          error
}

type service struct {
	workflowservice.WorkflowServiceClient
	reportsProblems bool
}

func (s service) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest, ...grpc.CallOption) (*workflowservice.DescribeNamespaceResponse, error) {
	capabilities := &namespace.NamespaceInfo_Capabilities{ReportedProblemsSearchAttribute: s.reportsProblems}
	return &workflowservice.DescribeNamespaceResponse{NamespaceInfo: &namespace.NamespaceInfo{Capabilities: capabilities}}, nil
}

func (s *server) WorkflowService() workflowservice.WorkflowServiceClient {
	return service{reportsProblems: s.reportsProblems}
}

func (s *server) ListWorkflow(context.Context, *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	page := &workflowservice.ListWorkflowExecutionsResponse{}
	for _, described := range s.open {
		page.Executions = append(page.Executions, described.GetWorkflowExecutionInfo())
	}
	return page, nil
}

func (s *server) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	s.describes.Add(1)
	return s.open[id], s.broken
}

func (s *server) add(t *testing.T, id, kind string, attempt int32) {
	t.Helper()
	info := &workflow.WorkflowExecutionInfo{
		Execution: &common.WorkflowExecution{WorkflowId: id}, Type: &common.WorkflowType{Name: kind}, Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING,
	}
	if s.reportsProblems && attempt >= stuckAttempts {
		problems, err := converter.GetDefaultDataConverter().ToPayload([]string{"category=WorkflowTaskFailed"})
		require.NoError(t, err)
		info.SearchAttributes = &common.SearchAttributes{IndexedFields: map[string]*common.Payload{reportedProblems: problems}}
		attempt = 1 // A signal has just come.
	}
	s.open[id] = &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info, PendingWorkflowTask: &workflow.PendingWorkflowTaskInfo{Attempt: attempt}}
}

func TestEveryWorkflowThatIsStuckIsListed(t *testing.T) {
	for reportsProblems, wantDescribes := range map[bool]int32{false: 6, true: 1} {
		s := &server{reportsProblems: reportsProblems, open: map[string]*workflowservice.DescribeWorkflowExecutionResponse{}}
		s.add(t, "fleet/stuck", config.KindFleet, 3)
		s.add(t, "fleet/restarted", config.KindFleet, 2)
		s.add(t, "drains/stuck", core.WorkflowDrainShardV2, 3)
		s.add(t, "budget/stuck", core.WorkflowBudget, 3)
		s.add(t, "budget/well", core.WorkflowBudget, 1)
		s.add(t, "webhook/stuck", core.WorkflowWebhook, 3)
		temporal := Temporal{Client: s}

		rows, err := temporal.ListOpen(t.Context())
		require.NoError(t, err)
		reasons := map[string]core.Reason{}
		for _, row := range rows {
			reasons[row.ID] = row.Reason
		}
		assert.Equal(t, map[string]core.Reason{
			"fleet/stuck": core.WorkflowStuck, "fleet/restarted": "",
			"drains/stuck": core.WorkflowStuck, "budget/stuck": core.WorkflowStuck, "webhook/stuck": core.WorkflowStuck,
		}, reasons)
		assert.Equal(t, wantDescribes, s.describes.Load())

		status, err := temporal.Status(t.Context(), &Run{ID: "fleet/stuck"})
		require.NoError(t, err)
		assert.Equal(t, core.Halted, status.Phase)

		s.broken = assert.AnError
		_, err = temporal.ListOpen(t.Context())
		require.ErrorIs(t, err, assert.AnError, "not having looked is not to be well")
	}
}
