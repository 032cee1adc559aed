package cloud

import (
	"context"

	"github.com/aws/smithy-go/middleware"

	"github.com/interlock-ops/interlock/internal/core"
)

// refuse has a client make no call at all if the worker's limits have an objection.
// It is here, below every activity, so that no forged argument or signal finds a way round.
func refuse(objection error) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		if objection == nil {
			return nil
		}
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("InterlockRefuse"+objection.Error(),
			func(context.Context, middleware.InitializeInput, middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
				return middleware.InitializeOutput{}, middleware.Metadata{}, core.Forbidden(objection)
			}), middleware.Before)
	}
}
