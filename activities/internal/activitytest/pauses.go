package activitytest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Pauses is a Temporal that only says what is paused. The zero value has no pause.
type Pauses struct {
	client.Client
	All core.Pauses
	Err error
	// Late has the first read come before All and Err, and find no pause.
	Late bool
}

// holding has each state of the pauses in which nothing may be disrupted.
func holding() map[string]Pauses {
	all, unavailable := core.Pauses{{By: "ops", Reason: "an incident"}}, serviceerror.NewUnavailable("")
	return map[string]Pauses{
		"paused":                             {All: all},
		"pauses unknown":                     {Err: unavailable},
		"paused as the write leaves":         {All: all, Late: true},
		"pauses unknown as the write leaves": {Err: unavailable, Late: true},
	}
}

// Temporal is for a [clients.Set].
func (p *Pauses) Temporal() remote.Temporal { return remote.Temporal{Client: p} }

// RequireHeld requires that act fails in each of those states. It leaves nothing paused.
func (p *Pauses) RequireHeld(t *testing.T, act func() error) {
	t.Helper()
	for name, state := range holding() {
		*p = state
		require.Error(t, act(), name)
	}
	*p = Pauses{}
}

// DescribeWorkflowExecution implements client.Client.
func (p *Pauses) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if p.Late {
		p.Late = false
		return nil, serviceerror.NewNotFound("")
	}
	if p.Err == nil && len(p.All) == 0 {
		return nil, serviceerror.NewNotFound("")
	}
	running := &workflow.WorkflowExecutionInfo{Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: running}, p.Err
}

// QueryWorkflowWithOptions implements client.Client.
func (p *Pauses) QueryWorkflowWithOptions(context.Context, *client.QueryWorkflowWithOptionsRequest) (*client.QueryWorkflowWithOptionsResponse, error) {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(p.All)
	return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, err
}
