package cloud

import (
	"context"
	"io"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// keepReplies works around a race in the SDK. It closes a request's body as soon as the reply begins, and a closed
// body's WriteTo then fails. If net/http has not finished with the body, it drops the connection in mid-reply.
// On a busy worker that loses messages from the queue until they are delivered again.
func keepReplies(stack *middleware.Stack) error {
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("InterlockPlainBody", hideWriteTo), middleware.After)
}

func hideWriteTo(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	request := in.Request.(*smithyhttp.Request)
	if body, seeks := request.GetStream().(io.ReadSeeker); seeks {
		var err error
		if in.Request, err = request.SetStream(struct{ io.ReadSeeker }{body}); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}
	}
	return next.HandleFinalize(ctx, in)
}
