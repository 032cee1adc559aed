package cloud

import (
	"context"

	"github.com/aws/smithy-go/middleware"

	"github.com/interlock-ops/interlock/activities/internal/fence"
)

// fenceWrites comes after everything that can wait: the rate limit, the credentials and the signature.
func fenceWrites(stack *middleware.Stack) error {
	if isRead(stack.ID()) {
		return nil
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("InterlockFence",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if err := fence.Check(ctx); err != nil {
				return middleware.FinalizeOutput{}, middleware.Metadata{}, err
			}
			return next.HandleFinalize(ctx, in)
		}), middleware.After)
}
