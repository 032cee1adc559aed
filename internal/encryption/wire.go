package encryption

import (
	"context"
	"log/slog"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/failure/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// DialOption has a Temporal client encrypt all that it sends, and decrypt all that it receives.
//
// A client with no keys needs it too. It then leaves a task that it cannot read, which Temporal
// gives to another worker. Left to a data converter, that task would fail its workflow.
func (k Keys) DialOption(logger *slog.Logger) grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(wire{k, logger}.intercept)
}

type wire struct {
	Keys
	logger *slog.Logger
}

// task is the reply to a worker's poll.
type task interface {
	GetTaskToken() []byte
	GetWorkflowExecution() *common.WorkflowExecution
}

func (w wire) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if message, isProto := request.(proto.Message); isProto && len(w.ids) > 0 {
		// The SDK sends the same request again after a failure.
		sealed := proto.Clone(message)
		if err := w.seal(ctx, sealed); err != nil {
			return err
		}
		request = sealed
	}
	if err := invoke(ctx, method, request, reply, conn, options...); err != nil {
		return err
	}
	if message, isProto := reply.(proto.Message); isProto {
		return w.receive(ctx, message)
	}
	return nil
}

func (w wire) receive(ctx context.Context, reply proto.Message) error {
	// These words for the Web UI come from whoever started the workflow, and must not hide that it is stuck.
	if described, is := reply.(*workflowservice.DescribeWorkflowExecutionResponse); is && described.GetExecutionConfig() != nil {
		described.ExecutionConfig.UserMetadata = nil
	}
	err := w.open(ctx, reply)
	if err == nil {
		return nil
	}
	unread, isTask := reply.(task)
	if !isTask {
		return status.Error(codes.PermissionDenied, err.Error())
	}
	// After a failed poll the SDK would back off, and so hold up every other workflow. After an empty one it does not.
	w.logger.Warn("Leaving a task that this worker cannot read", "WorkflowID", unread.GetWorkflowExecution().GetWorkflowId(), "error", err)
	proto.Reset(reply)
	return nil
}

// seal first moves each failure's message into a payload, since it may quote anything.
func (k Keys) seal(ctx context.Context, message proto.Message) error {
	if err := proxy.VisitFailures(ctx, message, proxy.VisitFailuresOptions{Visitor: func(_ *proxy.VisitFailuresContext, f *failure.Failure) error {
		return converter.EncodeCommonFailureAttributes(converter.GetDefaultDataConverter(), f)
	}}); err != nil {
		return err
	}
	return eachPayload(ctx, message, k.Encode)
}

func (k Keys) open(ctx context.Context, message proto.Message) error {
	if err := eachPayload(ctx, message, k.Decode); err != nil || len(k.ids) == 0 {
		return err
	}
	return proxy.VisitFailures(ctx, message, proxy.VisitFailuresOptions{Visitor: func(_ *proxy.VisitFailuresContext, f *failure.Failure) error {
		converter.DecodeCommonFailureAttributes(converter.GetDefaultDataConverter(), f)
		return nil
	}})
}

// eachPayload leaves the search attributes, which Temporal has to read.
func eachPayload(ctx context.Context, message proto.Message, change func([]*common.Payload) ([]*common.Payload, error)) error {
	return proxy.VisitPayloads(ctx, message, proxy.VisitPayloadsOptions{
		SkipSearchAttributes: true,
		Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*common.Payload) ([]*common.Payload, error) {
			return change(payloads)
		},
	})
}
