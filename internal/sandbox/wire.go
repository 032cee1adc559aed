package sandbox

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// request is a call in either protocol: EC2 and STS send a form, and SSM sends JSON.
type request struct {
	action string
	form
	json []byte
	// failInside asks for a failure inside a 200.
	failInside bool
}

// handler returns a value for encoding/xml or encoding/json, or an *apiError.
type handler func(*Cloud, request) (any, error)

var handlers = map[string]handler{
	"RequestSpotFleet":                  (*Cloud).requestSpotFleet,
	"DescribeSpotFleetRequests":         (*Cloud).describeSpotFleets,
	"ModifySpotFleetRequest":            (*Cloud).modifySpotFleet,
	"CancelSpotFleetRequests":           (*Cloud).cancelSpotFleets,
	"DescribeSpotFleetInstances":        spotAPI.describeInstances,
	"DescribeSpotFleetRequestHistory":   spotAPI.describeHistory,
	"CreateFleet":                       (*Cloud).createFleet,
	"DescribeFleets":                    (*Cloud).describeFleets,
	"ModifyFleet":                       (*Cloud).modifyFleet,
	"DeleteFleets":                      (*Cloud).deleteFleets,
	"DescribeFleetInstances":            ec2API.describeInstances,
	"DescribeFleetHistory":              ec2API.describeHistory,
	"CreateTags":                        (*Cloud).createTags,
	"DescribeInstances":                 (*Cloud).describeInstances,
	"DescribeInstanceStatus":            (*Cloud).describeInstanceStatus,
	"DescribeInstanceTypes":             (*Cloud).describeInstanceTypes,
	"TerminateInstances":                (*Cloud).terminateInstances,
	"CreateLaunchTemplate":              (*Cloud).createTemplate,
	"CreateLaunchTemplateVersion":       (*Cloud).createTemplateVersion,
	"DescribeLaunchTemplates":           (*Cloud).describeTemplates,
	"DescribeLaunchTemplateVersions":    (*Cloud).describeTemplateVersions,
	"DeleteLaunchTemplate":              (*Cloud).deleteTemplate,
	"DescribeSubnets":                   (*Cloud).describeSubnets,
	"DescribeRouteTables":               (*Cloud).describeRouteTables,
	"DescribeNatGateways":               (*Cloud).describeNATs,
	"DescribeTransitGatewayAttachments": (*Cloud).describeAttachments,
	"DescribeVpcEndpoints":              (*Cloud).describeEndpoints,
	"GetParameter":                      (*Cloud).getParameter,
	"PutParameter":                      (*Cloud).putParameter,
	"SendCommand":                       (*Cloud).sendCommand,
	"ListCommands":                      (*Cloud).listCommands,
	"GetCommandInvocation":              (*Cloud).getInvocation,
	"GetCallerIdentity":                 (*Cloud).getCallerIdentity,
}

// apiError is an error as AWS sends it.
type apiError struct {
	Code    string `xml:"Code" json:"__type"`
	Message string `xml:"Message" json:"message"`
	status  int
}

func (e *apiError) Error() string { return e.Code + ": " + e.Message }

func refuse(code, format string, args ...any) error {
	return &apiError{Code: code, Message: fmt.Sprintf(format, args...), status: http.StatusBadRequest}
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	call, err := readRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply, mode, failure := c.answer(call)
	if mode == HangAfter {
		<-r.Context().Done()
	}
	if mode == HangAfter || mode == FailAfter {
		panic(http.ErrAbortHandler)
	}
	// A write fails only if the client has left.
	_ = writeReply(w, call, reply, failure)
}

func readRequest(r *http.Request) (request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return request{}, err
	}
	if _, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), "."); isJSON {
		return request{action: action, json: body}, nil
	}
	values, err := url.ParseQuery(string(body))
	return request{action: values.Get("Action"), form: form{values: values}}, err
}

func (c *Cloud) answer(call request) (reply any, mode Mode, failure *apiError) {
	defer c.lock()()
	mode, c.actor = c.faultFor(call.action), call.action
	call.failInside = mode == FailInside

	var err error
	switch handle := handlers[call.action]; {
	case mode == FailBefore:
		err = &apiError{"InternalError", "An internal error has occurred", http.StatusInternalServerError}
	case mode == Throttled && call.json == nil:
		err = &apiError{"RequestLimitExceeded", "Request limit exceeded.", http.StatusServiceUnavailable}
	case mode == Throttled:
		err = refuse("ThrottlingException", "Rate exceeded")
	case mode == Denied && call.json == nil:
		err = &apiError{"UnauthorizedOperation", "You are not authorized to perform this operation. Encoded authorization failure message: " + c.uuid(), http.StatusForbidden}
	case mode == Denied:
		err = refuse("AccessDeniedException", "The caller is not authorized to perform ssm:%s", call.action)
	case mode == Empty:
		reply = struct{}{}
	case handle == nil:
		err = refuse("InvalidAction", "The sandbox does not simulate %q", call.action)
	default:
		reply, err = handle(c, call)
	}

	logged := Call{At: c.now, Action: call.action, Fault: mode}
	if err != nil {
		if !errors.As(err, &failure) {
			failure = &apiError{"SerializationException", err.Error(), http.StatusBadRequest}
		}
		logged.Error = failure.Code
	}
	c.record.Calls = append(c.record.Calls, logged)
	return reply, mode, failure
}

func writeReply(w http.ResponseWriter, call request, reply any, failure *apiError) error {
	contentType, root := "text/xml;charset=UTF-8", call.action+"Response"
	if call.json != nil {
		contentType = "application/x-amz-json-1.1"
	}
	w.Header().Set("Content-Type", contentType)
	if failure != nil {
		w.WriteHeader(failure.status)
	}
	switch {
	case call.json != nil && failure != nil:
		return json.NewEncoder(w).Encode(failure)
	case call.json != nil:
		return json.NewEncoder(w).Encode(reply)
	case failure != nil && call.action == "GetCallerIdentity":
		root, reply = "ErrorResponse", struct{ Error *apiError }{failure}
	case failure != nil:
		root, reply = "Response", struct {
			Error *apiError `xml:"Errors>Error"`
		}{failure}
	}
	return xml.NewEncoder(w).EncodeElement(reply, xml.StartElement{Name: xml.Name{Local: root}})
}

func (*Cloud) getCallerIdentity(request) (any, error) {
	return struct {
		Arn     string `xml:"GetCallerIdentityResult>Arn"`
		Account string `xml:"GetCallerIdentityResult>Account"`
	}{"arn:aws:iam::111122223333:user/sandbox", "111122223333"}, nil
}
