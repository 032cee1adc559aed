package world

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

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// record is a Temporal that holds one fact.
type record struct {
	client.Client
	// value is empty until the fact is recorded.
	value string
	err   error
}

func (r *record) temporal() remote.Temporal { return remote.Temporal{Client: r} }

func (r *record) ExecuteWorkflow(_ context.Context, options client.StartWorkflowOptions, _ any, _ ...any) (client.WorkflowRun, error) {
	if r.value == "" || options.WorkflowIDConflictPolicy == enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING {
		r.value, _ = options.Memo["value"].(string)
	}
	return nil, nil
}

func (r *record) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if r.err != nil {
		return nil, r.err
	}
	if r.value == "" {
		return nil, serviceerror.NewNotFound("")
	}
	payload, err := converter.GetDefaultDataConverter().ToPayload(r.value)
	memo := &common.Memo{Fields: map[string]*common.Payload{"value": payload}}
	info := &workflow.WorkflowExecutionInfo{Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING, Memo: memo}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info}, err
}

func verdictOf(t *testing.T, err error) core.Verdict {
	t.Helper()
	var problem *core.Problem
	require.ErrorAs(t, err, &problem)
	return problem.Verdict
}

func TestAWorkerIsKeptToTheWorldOfFirstUse(t *testing.T) {
	for setting, test := range map[string]struct {
		fact   func(remote.Temporal, string) *Fact
		reason core.Reason
	}{"aws.account": {Account, core.WrongAccount}, "kubernetes.clusterUid": {Cluster, core.WrongCluster}} {
		t.Run(setting, func(t *testing.T) {
			r := &record{}
			require.NoError(t, test.fact(r.temporal(), "").Check(t.Context(), "prod"))

			later := test.fact(r.temporal(), "")
			verdict := verdictOf(t, later.Check(t.Context(), "staging"))
			assert.Equal(t, core.Blocked, verdict.State)
			assert.Equal(t, test.reason, verdict.Reason)
			for _, name := range []string{"prod", "staging", setting} {
				assert.Contains(t, verdict.Message, name)
			}
			require.Error(t, later.Objection())

			require.NoError(t, later.Check(t.Context(), "prod"))
			require.NoError(t, later.Objection())
		})
	}
}

func TestASettingMovesTheRecordOnlyToWhatItNames(t *testing.T) {
	r := &record{value: "prod"}
	account := Account(r.temporal(), "next")
	assert.Equal(t, core.WrongAccount, verdictOf(t, account.Check(t.Context(), "staging")).Reason)
	assert.Equal(t, "prod", r.value)

	require.NoError(t, account.Check(t.Context(), "next"))
	assert.Equal(t, "next", r.value)
}

func TestAnUnreadableRecordAllowsNothing(t *testing.T) {
	r := &record{err: serviceerror.NewUnavailable("no reply")}
	verdict := verdictOf(t, Account(r.temporal(), "").Check(t.Context(), "prod"))
	assert.Equal(t, core.Pending, verdict.State)
	assert.Equal(t, core.TemporalUnavailable, verdict.Reason)
	assert.Empty(t, r.value, "a failed read is not a missing record")
}
