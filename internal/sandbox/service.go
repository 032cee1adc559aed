package sandbox

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
)

// protocol is a way to put a reply on the wire.
type protocol int

const (
	ec2Query protocol = iota
	awsQuery
	json10
	json11
	rpcCBOR
)

// service holds the words in which AWS's services differ.
type service struct {
	// name is the prefix of its IAM actions.
	name     string
	protocol protocol
	// internal is the code of its 500.
	internal  string
	throttled *apiError
	// queryCodes are the codes that a service had before it left the query protocol. It sends both, and SDKs report these.
	queryCodes map[string]string
}

var (
	errQueryThrottled = &apiError{"Throttling", "Rate exceeded", http.StatusBadRequest}
	errJSONThrottled  = &apiError{"ThrottlingException", "Rate exceeded", http.StatusBadRequest}

	ec2Service = &service{
		name: "ec2", protocol: ec2Query, internal: "InternalError",
		throttled: &apiError{"RequestLimitExceeded", "Request limit exceeded.", http.StatusServiceUnavailable},
	}
	ssmService = &service{name: "ssm", protocol: json11, internal: "InternalError", throttled: errJSONThrottled}
	sqsService = &service{
		name: "sqs", protocol: json10, internal: "InternalError",
		throttled: &apiError{"RequestThrottled", "Request is throttled.", http.StatusForbidden},
		queryCodes: map[string]string{
			"AccessDeniedException":        "AccessDenied",
			"QueueDoesNotExist":            "AWS.SimpleQueueService.NonExistentQueue",
			"EmptyBatchRequest":            "AWS.SimpleQueueService.EmptyBatchRequest",
			"TooManyEntriesInBatchRequest": "AWS.SimpleQueueService.TooManyEntriesInBatchRequest",
			"BatchEntryIdsNotDistinct":     "AWS.SimpleQueueService.BatchEntryIdsNotDistinct",
		},
	}
	cloudWatchService = &service{
		name: "cloudwatch", protocol: rpcCBOR, internal: "InternalServiceFault", throttled: errJSONThrottled,
		queryCodes: map[string]string{
			"AccessDeniedException": "AccessDenied",
			"InternalServiceFault":  "InternalServiceError",
			"ThrottlingException":   "Throttling",
			"ValidationException":   "ValidationError",
		},
	}

	// A form names its service only by the version of the API.
	servicesByVersion = map[string]*service{
		"2011-06-15": {name: "sts", protocol: awsQuery, internal: "InternalFailure", throttled: errQueryThrottled},
		"2010-05-08": {name: "iam", protocol: awsQuery, internal: "ServiceFailure", throttled: errQueryThrottled},
		"2011-01-01": {name: "autoscaling", protocol: awsQuery, internal: "InternalFailure", throttled: errQueryThrottled},
		"2012-06-01": {name: "elasticloadbalancing", protocol: awsQuery, internal: "InternalFailure", throttled: errQueryThrottled},
		"2015-12-01": {name: "elasticloadbalancing", protocol: awsQuery, internal: "InternalFailure", throttled: errQueryThrottled},
	}
	servicesByTarget = map[string]*service{
		"AmazonSQS":                          sqsService,
		"Logs_20140328":                      {name: "logs", protocol: json11, internal: "ServiceUnavailableException", throttled: errJSONThrottled},
		"AmazonEC2ContainerServiceV20141113": {name: "ecs", protocol: json11, internal: "ServerException", throttled: errJSONThrottled},
	}
)

func (c *Cloud) denial(call request) *apiError {
	message := fmt.Sprintf("User: %s is not authorized to perform: %s:%s", c.inAccount(caller), call.service.name, call.action)
	switch call.service.protocol {
	case ec2Query:
		return &apiError{"UnauthorizedOperation", "You are not authorized to perform this operation. Encoded authorization failure message: " + c.uuid(), http.StatusForbidden}
	case awsQuery:
		return &apiError{"AccessDenied", message, http.StatusForbidden}
	case json10, rpcCBOR:
		return &apiError{"AccessDeniedException", message, http.StatusForbidden}
	default:
		return &apiError{"AccessDeniedException", message, http.StatusBadRequest}
	}
}

// tooLong is how the services that check a request against their model refuse a long list.
func tooLong(code, parameter string, most int) error {
	return refuse(code, "1 validation error detected: Value at '%s' failed to satisfy constraint: Member must have length less than or equal to %d", parameter, most)
}

func outOfRange(parameter string, least, most int) error {
	return refuse("ValidationException", "1 validation error detected: Value at '%s' must be from %d to %d", parameter, least, most)
}

var contentTypes = map[protocol]string{
	ec2Query: "text/xml;charset=UTF-8", awsQuery: "text/xml", json10: "application/x-amz-json-1.0", json11: "application/x-amz-json-1.1",
	rpcCBOR: "application/cbor",
}

func (s *service) write(w http.ResponseWriter, action string, reply any, failure *apiError) error {
	w.Header().Set("Content-Type", contentTypes[s.protocol])
	if s.protocol == rpcCBOR {
		w.Header().Set(smithyProtocol, rpcV2CBOR)
	}
	switch {
	case failure != nil:
		return s.writeFailure(w, failure)
	case s.protocol == rpcCBOR:
		return writeCBOR(w, reply)
	case s.protocol == ec2Query:
		return xml.NewEncoder(w).EncodeElement(reply, element(action+"Response"))
	case s.protocol == awsQuery:
		return xml.NewEncoder(w).EncodeElement(struct{ Result queryResult }{queryResult{action, reply}}, element(action+"Response"))
	}
	return json.NewEncoder(w).Encode(reply)
}

func (s *service) writeFailure(w http.ResponseWriter, failure *apiError) error {
	blame := "Sender"
	if failure.status >= http.StatusInternalServerError {
		blame = "Receiver"
	}
	if s.queryCodes != nil {
		w.Header().Set("X-Amzn-Query-Error", cmp.Or(s.queryCodes[failure.Code], failure.Code)+";"+blame)
	}
	w.WriteHeader(failure.status)
	switch s.protocol {
	case ec2Query:
		return xml.NewEncoder(w).EncodeElement(struct {
			Error *apiError `xml:"Errors>Error"`
		}{failure}, element("Response"))
	case awsQuery:
		return xml.NewEncoder(w).EncodeElement(struct {
			Type    string `xml:"Error>Type"`
			Code    string `xml:"Error>Code"`
			Message string `xml:"Error>Message"`
		}{blame, failure.Code, failure.Message}, element("ErrorResponse"))
	case rpcCBOR:
		return writeCBOR(w, failure)
	default:
		return json.NewEncoder(w).Encode(failure)
	}
}

// queryResult is a reply inside the element that the query protocol names after the action.
type queryResult struct {
	action string
	reply  any
}

func (r queryResult) MarshalXML(e *xml.Encoder, _ xml.StartElement) error {
	return e.EncodeElement(r.reply, element(r.action+"Result"))
}

func element(name string) xml.StartElement { return xml.StartElement{Name: xml.Name{Local: name}} }
