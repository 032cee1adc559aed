package activitytest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// closedRun is a Temporal with one closed operation, which it has forgotten if there is no reason.
type closedRun struct {
	client.Client
	reason   core.Reason
	revision string
	starts   int
}

func (c *closedRun) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if c.reason == "" {
		return nil, serviceerror.NewNotFound("")
	}
	summary, err := converter.GetDefaultDataConverter().ToPayload(core.Summary{Reason: c.reason})
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &workflow.WorkflowExecutionInfo{
		Status: enums.WORKFLOW_EXECUTION_STATUS_COMPLETED, Memo: &common.Memo{Fields: map[string]*common.Payload{core.MemoSummary: summary}},
	}}, err
}

func (c *closedRun) QueryWorkflowWithOptions(context.Context, *client.QueryWorkflowWithOptionsRequest) (*client.QueryWorkflowWithOptionsResponse, error) {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(c.revision)
	return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, err
}

func (c *closedRun) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	c.starts++
	return nil, nil
}

// OutlivesTemporal checks one resource, of which revision returns the present one, and change makes another.
func OutlivesTemporal(t *testing.T, o *clients.Set, watch func(context.Context) error, revision func() string, change func()) {
	t.Helper()
	startsAfter := func(reason core.Reason) bool {
		run := &closedRun{reason: reason, revision: revision()}
		o.Temporal = remote.Temporal{Client: run}
		for range 2 {
			require.NoError(t, watch(t.Context()))
		}
		return run.starts > 0
	}
	const forgotten = ""
	require.True(t, startsAfter(forgotten), "at first")
	require.False(t, startsAfter(core.AbortRequested))
	assert.False(t, startsAfter(forgotten), "an abort that only the resource records")
	assert.True(t, startsAfter(core.ScaledDown), "a spec that was applied since")
	assert.True(t, startsAfter(forgotten), "that spec, once it is forgotten")

	require.False(t, startsAfter(core.AbortRequested))
	change()
	assert.True(t, startsAfter(forgotten), "a resource that has changed since")
}
