package cloud

import (
	"context"
	"slices"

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
		return failWith(stack, "InterlockRefuse", core.Forbidden(objection))
	}
}

// holdBackWrites is what makes a dry run safe, whatever its callers do. A call that it does not know for a read is a write.
func (a *Account) holdBackWrites(stack *middleware.Stack) error {
	if !a.options.DryRun || AllowedInDryRun(stack.ID()) {
		return nil
	}
	return failWith(stack, "InterlockDryRun", core.HeldBack(stack.ID()))
}

// AllowedInDryRun reports whether a call, or an IAM action without its service, is one that a dry run makes.
func AllowedInDryRun(call string) bool {
	return isRead(call) || slices.Contains([]string{"ReceiveMessage", "DeleteMessage", "DeleteMessageBatch"}, call)
}

func failWith(stack *middleware.Stack, name string, err error) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc(name,
		func(context.Context, middleware.InitializeInput, middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			return middleware.InitializeOutput{}, middleware.Metadata{}, err
		}), middleware.Before)
}
