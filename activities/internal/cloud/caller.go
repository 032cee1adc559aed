package cloud

import (
	"context"
	"net/url"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

type callerKey struct{}

// For has the writes that are made with a context name a workflow in their User-Agent, which CloudTrail shows.
func For(ctx context.Context, workflowID string) context.Context {
	return context.WithValue(ctx, callerKey{}, workflowID)
}

// Caller returns that workflow's id, or "".
func Caller(ctx context.Context) string {
	id, _ := ctx.Value(callerKey{}).(string)
	return id
}

// nameCaller leaves reads alone, since many workflows share each.
func nameCaller(stack *middleware.Stack) error {
	if isRead(stack.ID()) {
		return nil
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("InterlockCaller",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			id := Caller(ctx)
			if request, isHTTP := in.Request.(*smithyhttp.Request); id != "" && isHTTP {
				request.Header.Set("User-Agent", request.UserAgent()+" interlock/"+(&url.URL{Path: id}).EscapedPath())
			}
			return next.HandleFinalize(ctx, in)
		}), middleware.Before)
}
