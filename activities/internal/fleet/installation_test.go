package fleet

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/remote"
)

// namelessTemporal describes a namespace with an empty reply.
type namelessTemporal struct{ client.Client }

func (namelessTemporal) WorkflowService() workflowservice.WorkflowServiceClient {
	return namelessService{}
}

type namelessService struct {
	workflowservice.WorkflowServiceClient
}

func (namelessService) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest, ...grpc.CallOption) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func TestANamespaceWithNoIDNamesNoInstallation(t *testing.T) {
	f := newActivities(&clients.Set{Temporal: remote.Temporal{Client: namelessTemporal{}, Namespace: "ops"}})

	_, err := f.installation(t.Context())
	require.ErrorContains(t, err, "Temporal gives no id for the namespace ops")
}
