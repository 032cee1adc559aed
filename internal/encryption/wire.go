package encryption

import (
	"context"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/failure/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// DialOption has a Temporal client encrypt all that it sends, and decrypt all that it receives.
//
// A client with no keys needs it too. It then refuses a task that it cannot read, which Temporal
// gives to another worker. Left to a data converter, that task would fail its workflow.
func (k Keys) DialOption() grpc.DialOption { return grpc.WithChainUnaryInterceptor(k.intercept) }

func (k Keys) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if message, isProto := request.(proto.Message); isProto && k.first != "" {
		// The SDK sends the same request again after a failure.
		sealed := proto.Clone(message)
		if err := k.seal(ctx, sealed); err != nil {
			return err
		}
		request = sealed
	}
	if err := invoke(ctx, method, request, reply, conn, options...); err != nil {
		return err
	}
	if message, isProto := reply.(proto.Message); isProto {
		if err := k.open(ctx, message); err != nil {
			return status.Error(codes.PermissionDenied, err.Error())
		}
	}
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
	if err := eachPayload(ctx, message, k.Decode); err != nil || k.first == "" {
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
