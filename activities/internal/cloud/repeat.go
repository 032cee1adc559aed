package cloud

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
)

// maxRepeatPause bounds the random pause before a read's second try.
const maxRepeatPause = 100 * time.Millisecond

// repeatReads gives a read that fails a second try. One observation is many reads and
// needs them all, so without this a modest error rate would fail most observations.
// The SDK's retryer cannot tell reads from writes, and would bypass the rate limits.
func repeatReads(stack *middleware.Stack) error {
	if !isRead(stack.ID()) {
		return nil
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("InterlockRepeat", tryTwice), middleware.After)
}

func isRead(operation string) bool {
	return slices.ContainsFunc([]string{"Describe", "Get", "List", "Simulate"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

func tryTwice(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	// A call that timed out has kept its operator waiting long enough.
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		return out, metadata, err
	}
	verdict, _ := Judge(&smithy.OperationError{Err: err})
	passing := verdict.Reason == core.Throttled || verdict.Reason == core.AWSUnavailable
	if !passing || poll.Sleep(ctx, rand.N(maxRepeatPause)) != nil {
		return out, metadata, err
	}
	return next.HandleInitialize(ctx, in)
}
