package cloud

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/interlock-ops/interlock/internal/core"
)

var deniedCodes = []string{
	"UnauthorizedOperation", "AccessDenied", "AccessDeniedException", "AuthFailure", "InvalidClientTokenId",
	"UnrecognizedClientException", "SignatureDoesNotMatch",
}

var fleetNotFound = []string{"InvalidSpotFleetRequestId.NotFound", "InvalidFleetId.NotFound"}

// Judge sorts a *core.Problem, or the error of a call to AWS, into its class, and reports false for
// any other error. The message leaves out the request id, so that it stays the
// same for as long as the cause does.
func Judge(err error) (core.Verdict, bool) {
	if problem, judged := errors.AsType[*core.Problem](err); judged {
		return problem.Verdict, true
	}
	var call *smithy.OperationError
	if !errors.As(err, &call) {
		return core.Verdict{}, false
	}
	name := call.ServiceID + " " + call.OperationName

	var credentials *credentialsError
	if errors.As(err, &credentials) {
		return judgeCredentials(name, credentials.error), true
	}
	var invalid smithy.InvalidParamsError
	if errors.As(err, &invalid) {
		return core.Blockedf(core.RequestRefused, "%s: %s", name, core.OneLine(invalid.Error())).WithRemedy(refusedRemedy), true
	}
	var reply smithy.APIError
	if !errors.As(err, &reply) {
		return core.Pendingf(core.AWSUnavailable, "%s: %s", name, silence(call.Err)), true
	}
	return judgeReply(name, reply, statusOf(err)), true
}

// judgeCredentials tells a role that STS cannot renew just now from having none. Either way the call was not sent.
func judgeCredentials(call string, err error) core.Verdict {
	if renewal, asked := errors.AsType[*smithy.OperationError](err); asked && renewal.ServiceID == "STS" {
		if verdict, _ := Judge(renewal); verdict.State == core.Pending {
			return core.Pendingf(core.AccessDenied, "%s: the worker cannot renew its credentials: %s", call, verdict.Message)
		}
	}
	return core.Blockedf(core.AccessDenied, "%s: the worker has no AWS credentials: %s", call, core.OneLine(err.Error())).
		WithRemedy("Give the worker credentials, and check them with `interlock doctor`.")
}

const refusedRemedy = "Fix what AWS complains of, in the account or in the spec."

func judgeReply(call string, reply smithy.APIError, status int) core.Verdict {
	code := reply.ErrorCode()
	message := fmt.Sprintf("%s: %s: %s", call, code, core.OneLine(reply.ErrorMessage()))
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	switch {
	case throttled || status == http.StatusTooManyRequests:
		return core.Pendingf(core.Throttled, "%s", message)
	case slices.Contains(fleetNotFound, code):
		// One read may know a new fleet, and the next not yet.
		return core.Pendingf(core.FleetUnconfirmed, "%s", message)
	case code == "ScalingActivityInProgress", code == "ResourceContention":
		return core.Pendingf(core.Changing, "%s", message)
	case slices.Contains(expiredCodes, code):
		// Whatever issues the credentials may only be late.
		return core.Pendingf(core.AccessDenied, "%s", message).WithRemedy("Renew the worker's credentials, and check its clock.")
	case slices.Contains(deniedCodes, code):
		// What follows is a page of ciphertext that differs every time.
		message, _, _ = strings.Cut(message, " Encoded authorization failure message")
		return core.Blockedf(core.AccessDenied, "%s", message).WithRemedy(deniedRemedy(call))
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, strings.HasPrefix(code, "RequestTimeout"):
		return core.Pendingf(core.AWSUnavailable, "%s", message)
	}
	return core.Blockedf(core.RequestRefused, "%s", message).WithRemedy(refusedRemedy)
}

func statusOf(err error) int {
	var response *smithyhttp.ResponseError
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

// silence words a call that got no reply, without the port numbers that differ each time.
func silence(err error) string {
	var network *net.OpError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "no reply in time"
	case errors.As(err, &network):
		return "no reply: " + network.Err.Error()
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return "no usable reply: " + core.OneLine(err.Error())
}

// HasCode reports whether AWS answered with one of these error codes.
func HasCode(err error, codes ...string) bool {
	var reply smithy.APIError
	return errors.As(err, &reply) && slices.Contains(codes, reply.ErrorCode())
}

// unanswered is the error for a 200 that lacks what was asked for. That is not an empty list.
func unanswered(call string) error {
	return core.Pendingf(core.AWSUnavailable, "%s: the reply does not hold what was asked for", call).Err()
}

// hasMessage reports whether AWS's error says something.
func hasMessage(err error, text string) bool {
	var reply smithy.APIError
	return errors.As(err, &reply) && strings.Contains(reply.ErrorMessage(), text)
}

// failedInside is the error for a failure that AWS reported inside a 200.
func failedInside(operation, code, message string) error {
	if code == "unexpectedError" || code == "" {
		return core.Pendingf(core.AWSUnavailable, "EC2 %s did not succeed: %s", operation, core.OneLine(code+" "+message)).Err()
	}
	return &smithy.OperationError{ServiceID: "EC2", OperationName: operation, Err: &smithy.GenericAPIError{Code: code, Message: message}}
}
