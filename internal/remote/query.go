package remote

import (
	"context"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/interlock-ops/interlock/internal/core"
)

// Query asks one run of a workflow, which may have ended.
func Query[Answer any](ctx context.Context, t Temporal, run Run, name string) (Answer, error) {
	return query[Answer](ctx, t, client.QueryWorkflowWithOptionsRequest{WorkflowID: run.ID, RunID: run.RunID, QueryType: name})
}

// QueryOpen asks a workflow that has to be open for its answer to mean anything.
func QueryOpen[Answer any](ctx context.Context, t Temporal, id, name string, args ...any) (answer Answer, err error) {
	request := client.QueryWorkflowWithOptionsRequest{WorkflowID: id, QueryType: name, Args: args, QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_OPEN}
	if t.Answers == nil {
		return query[Answer](ctx, t, request)
	}
	described, err := t.describe(ctx, &Run{ID: id})
	if err != nil {
		return answer, err
	}
	if !IsOpen(described.GetWorkflowExecutionInfo()) {
		return answer, ErrNotFound
	}
	return queryAt[Answer](ctx, t, revisionOf(described), request)
}

func query[Answer any](ctx context.Context, t Temporal, request client.QueryWorkflowWithOptionsRequest) (Answer, error) {
	return queryAt[Answer](ctx, t, revision{}, request)
}

// queryAt is query for a workflow whose revision has just been read.
func queryAt[Answer any](ctx context.Context, t Temporal, current revision, request client.QueryWorkflowWithOptionsRequest) (answer Answer, err error) {
	asked := question{request.WorkflowID, request.QueryType, core.Digest(request.Args)}
	value, err := t.Answers.recall(asked, current, func() (converter.EncodedValue, error) { return t.ask(ctx, &request) })
	if err != nil {
		return answer, err
	}
	err = value.Get(&answer)
	return answer, err
}

func (t Temporal) ask(ctx context.Context, request *client.QueryWorkflowWithOptionsRequest) (converter.EncodedValue, error) {
	for {
		reply, err := t.Client.QueryWorkflowWithOptions(ctx, request)
		switch {
		case err != nil:
			return nil, notFound(err)
		case reply.QueryRejected == nil:
			return reply.QueryResult, nil
		case reply.QueryRejected.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
			return nil, ErrNotFound
		}
	}
}
