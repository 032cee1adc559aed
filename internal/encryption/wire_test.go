package encryption

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
)

func TestATaskThatCannotBeReadFailsNoPoll(t *testing.T) {
	foreign := &common.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encrypted), keyIDName: []byte("other")}}
	input, execution := &common.Payloads{Payloads: []*common.Payload{foreign}}, &common.WorkflowExecution{WorkflowId: "poisoned"}
	signalled := &history.HistoryEvent{Attributes: &history.HistoryEvent_WorkflowExecutionSignaledEventAttributes{
		WorkflowExecutionSignaledEventAttributes: &history.WorkflowExecutionSignaledEventAttributes{Input: input},
	}}
	var log strings.Builder
	w := wire{logger: slog.New(slog.NewTextHandler(&log, nil))}

	for _, reply := range []proto.Message{
		&workflowservice.PollWorkflowTaskQueueResponse{WorkflowExecution: execution, History: &history.History{Events: []*history.HistoryEvent{signalled}}},
		&workflowservice.PollActivityTaskQueueResponse{WorkflowExecution: execution, Input: input},
	} {
		log.Reset()
		require.NoError(t, w.receive(t.Context(), reply))
		assert.Zero(t, proto.Size(reply), "the worker must not act on it")
		assert.Regexp(t, `WorkflowID=poisoned .*does not give its key`, log.String())
	}

	require.ErrorContains(t, w.receive(t.Context(), &workflowservice.QueryWorkflowResponse{QueryResult: input}), "does not give its key")
	require.NoError(t, w.receive(t.Context(), &workflowservice.DescribeWorkflowExecutionResponse{
		ExecutionConfig: &workflow.WorkflowExecutionConfig{UserMetadata: &sdk.UserMetadata{Summary: foreign}},
	}))
}
