package activitytest

import (
	"context"
	"errors"

	"go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// sceneTemporal only answers for the budgets, the pauses and the shards' reports, and says when the workflow was reset.
type sceneTemporal struct {
	client.Client
	scene *Scene
}

func (c sceneTemporal) QueryWorkflowWithOptions(ctx context.Context, query *client.QueryWorkflowWithOptionsRequest) (*client.QueryWorkflowWithOptionsResponse, error) {
	if core.IsPauseID(query.WorkflowID) {
		return c.scene.Paused.QueryWorkflowWithOptions(ctx, query)
	}
	if query.QueryType == drain.QueryDrains {
		payloads, err := converter.GetDefaultDataConverter().ToPayloads(c.scene.Drains)
		return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, err
	}
	budget := drain.Budget{Holders: []string{c.scene.Instance.ID}}
	if query.WorkflowID == drain.BudgetID(sandbox.Region, c.scene.LostBudget) {
		budget.Holders = []string{"i-other"}
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(budget)
	return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, errors.Join(err, c.scene.BudgetError)
}

func (c sceneTemporal) DescribeWorkflowExecution(ctx context.Context, id, runID string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if core.IsPauseID(id) {
		return c.scene.Paused.DescribeWorkflowExecution(ctx, id, runID)
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExtendedInfo: &workflow.WorkflowExecutionExtendedInfo{LastResetTime: timestamppb.New(c.scene.Reset)}}, nil
}

// WorkflowService gives the namespace an id.
func (sceneTemporal) WorkflowService() workflowservice.WorkflowServiceClient { return namespaces{} }

type namespaces struct {
	workflowservice.WorkflowServiceClient
}

func (namespaces) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest, ...grpc.CallOption) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{NamespaceInfo: &namespace.NamespaceInfo{Id: "ours"}}, nil
}
