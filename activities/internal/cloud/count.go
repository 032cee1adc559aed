package cloud

import (
	"context"
	"errors"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/interlock-ops/interlock/internal/metrics"
)

// countCalls sits just above the reply's decoder, so it sees each call that left, and its error.
func countCalls(counter metrics.Calls) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("InterlockCount",
			func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
				out, metadata, err := next.HandleDeserialize(ctx, in)
				if !errors.Is(ctx.Err(), context.Canceled) { // A wait that was cut short says nothing of AWS.
					counter.Count(awsmiddleware.GetServiceID(ctx), stack.ID(), resultOf(err))
				}
				return out, metadata, err
			}), middleware.Before)
	}
}

func resultOf(err error) metrics.Result {
	if err == nil || HasCode(err, dryRunPassed) {
		return metrics.OK
	}
	verdict, _ := Judge(&smithy.OperationError{Err: err})
	return metrics.ResultOf(verdict.Reason)
}
