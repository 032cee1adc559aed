package remote

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// counting is a Temporal with one workflow, which answers each query with the number of queries so far.
type counting struct {
	client.Client
	info    workflow.WorkflowExecutionInfo
	task    *workflow.PendingWorkflowTaskInfo
	queries int
}

func (c *counting) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &c.info, PendingWorkflowTask: c.task}, nil
}

func (c *counting) QueryWorkflowWithOptions(context.Context, *client.QueryWorkflowWithOptionsRequest) (*client.QueryWorkflowWithOptionsResponse, error) {
	c.queries++
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(c.queries)
	return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, err
}

func TestAnAnswerIsRecalledOnlyWhileNothingCanHaveChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &counting{}
		server.info.Status, server.info.Execution = enums.WORKFLOW_EXECUTION_STATUS_RUNNING, &common.WorkflowExecution{RunId: "first"}
		temporal := Temporal{Client: server, Answers: &Answers{MaxAge: time.Minute}}
		ask := func(about string) int {
			answer, err := QueryOpen[int](t.Context(), temporal, "id", "count", about)
			require.NoError(t, err)
			return answer
		}
		assert.Equal(t, []int{1, 1, 2, 1}, []int{ask("a"), ask("a"), ask("b"), ask("a")})

		for name, change := range map[string]func(){
			"an event":  func() { server.info.HistoryLength++ },
			"a new run": func() { server.info.Execution.RunId = "second" },
			"time":      func() { time.Sleep(time.Minute) },
		} {
			before := ask("a")
			change()
			assert.Greater(t, ask("a"), before, name)
		}

		// A signal that arrives during a task is not in the history yet.
		server.task = &workflow.PendingWorkflowTaskInfo{}
		first := ask("a")
		assert.Greater(t, ask("a"), first)

		server.task, server.info.Status = nil, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED
		_, err := QueryOpen[int](t.Context(), temporal, "id", "count", "a")
		require.ErrorIs(t, err, ErrNotFound)
	})
}
