package cloud

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The SDK drops the fields that are newer than it is. With these two, a call carries them, and is still signed, paced and fenced.

// sendBody has a call send this body in place of its input.
func sendBody(body []byte) func(*middleware.Stack) error {
	replace := func(ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler) (out middleware.SerializeOutput, metadata middleware.Metadata, err error) {
		request, isHTTP := in.Request.(*smithyhttp.Request)
		if !isHTTP {
			return out, metadata, fmt.Errorf("cannot set the body of a %T", in.Request)
		}
		in.Request, err = request.SetStream(bytes.NewReader(body))
		if err != nil {
			return out, metadata, err
		}
		return next.HandleSerialize(ctx, in)
	}
	return func(stack *middleware.Stack) error {
		return stack.Serialize.Add(middleware.SerializeMiddlewareFunc("InterlockSendBody", replace), middleware.After)
	}
}

// keepBody has a call store the body of its reply.
func keepBody(body *[]byte) func(*middleware.Stack) error {
	keep := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		response, isHTTP := out.RawResponse.(*smithyhttp.Response)
		if err != nil || !isHTTP {
			return out, metadata, err
		}
		wire := response.Body
		defer wire.Close()
		*body, err = io.ReadAll(wire)
		response.Body = io.NopCloser(bytes.NewReader(*body))
		return out, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("InterlockKeepBody", keep), middleware.After)
	}
}
