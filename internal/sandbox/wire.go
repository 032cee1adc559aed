package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// request is a call in any protocol. It has either a form or JSON, which is what CBOR is read as.
type request struct {
	service *service
	action  string
	form
	json []byte
	// failInside asks for a failure inside a 200.
	failInside bool
	// caller is the operation that its User-Agent names, as CloudTrail would show.
	caller string
}

// handler returns a value for encoding/xml or encoding/json, a cborReply, or an *apiError.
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
	dryRun + "TerminateInstances":       (*Cloud).passDryRun,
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
	"CreateSnapshot":                    (*Cloud).createSnapshot,
	"CreateSnapshots":                   (*Cloud).createSnapshots,
	"DescribeVolumes":                   (*Cloud).describeVolumes,
	"DescribeSnapshots":                 (*Cloud).describeSnapshots,

	"GetCallerIdentity":       (*Cloud).getCallerIdentity,
	"GetRole":                 (*Cloud).getRole,
	"SimulatePrincipalPolicy": (*Cloud).simulatePolicy,

	"GetParameter":                decoded((*Cloud).getParameter),
	"GetParameters":               decoded((*Cloud).getParameters),
	"DescribeDocument":            decoded((*Cloud).describeDocument),
	"GetParametersByPath":         decoded((*Cloud).getParametersByPath),
	"PutParameter":                decoded((*Cloud).writeParameter),
	"DescribeInstanceInformation": decoded((*Cloud).describeAgents),
	"SendCommand":                 decoded((*Cloud).sendCommand),
	"CancelCommand":               decoded((*Cloud).cancelCommand),
	"ListCommands":                decoded((*Cloud).listCommands),
	"ListCommandInvocations":      decoded((*Cloud).listInvocations),
	"GetCommandInvocation":        decoded((*Cloud).getInvocation),

	"SendMessage":        decoded((*Cloud).sendMessage),
	"ReceiveMessage":     decoded((*Cloud).receiveMessage),
	"DeleteMessageBatch": decoded((*Cloud).deleteMessages),
	"GetQueueAttributes": decoded((*Cloud).getQueueAttributes),
	"ListQueueTags":      decoded((*Cloud).listQueueTags),

	"GetLogEvents":   decoded((*Cloud).getLogEvents),
	"GetMetricData":  decoded((*Cloud).getMetricData),
	"DescribeAlarms": decoded((*Cloud).describeAlarms),

	"DescribeAutoScalingGroups":           (*Cloud).describeGroups,
	"DescribeAutoScalingInstances":        (*Cloud).describeGroupInstances,
	"DescribeInstanceRefreshes":           (*Cloud).describeRefreshes,
	"DescribeScalingActivities":           (*Cloud).describeActivities,
	"UpdateAutoScalingGroup":              onGroup((*Cloud).updateGroup),
	"SetDesiredCapacity":                  onGroup((*Cloud).setDesiredCapacity),
	"SuspendProcesses":                    onGroup((*Cloud).suspendProcesses),
	"ResumeProcesses":                     onGroup((*Cloud).resumeProcesses),
	"LaunchInstances":                     onGroup((*Cloud).launchInstances),
	"CreateOrUpdateTags":                  onGroup((*Cloud).tagGroup),
	"DeleteTags":                          onGroup((*Cloud).untagGroup),
	"TerminateInstanceInAutoScalingGroup": (*Cloud).terminateInGroup,
	"DescribeLifecycleHooks":              (*Cloud).describeHooks,
	"RecordLifecycleActionHeartbeat":      (*Cloud).recordHeartbeat,
	"CompleteLifecycleAction":             (*Cloud).completeAction,

	"ListClusters":                  decoded((*Cloud).listClusters),
	"ListContainerInstances":        inCluster((*Cloud).listHosts),
	"DescribeContainerInstances":    inCluster((*Cloud).describeHosts),
	"UpdateContainerInstancesState": inCluster((*Cloud).updateHosts),
	"DeregisterContainerInstance":   inCluster((*Cloud).deregisterHost),
	"ListTasks":                     inCluster((*Cloud).listTasks),
	"DescribeTasks":                 inCluster((*Cloud).describeTasks),
	"GetTaskProtection":             inCluster((*Cloud).getTaskProtection),
	"RunTask":                       decoded((*Cloud).runTask),
	"StopTask":                      inCluster((*Cloud).stopTask),
	"ListServices":                  inCluster((*Cloud).listServices),
	"DescribeServices":              inCluster((*Cloud).describeServices),
	"UpdateService":                 inCluster((*Cloud).updateService),
	"TagResource":                   decoded((*Cloud).tagResource),
	"ListServiceDeployments":        decoded((*Cloud).listServiceDeployments),
	"DescribeServiceDeployments":    decoded((*Cloud).describeServiceDeployments),
	"DescribeServiceRevisions":      decoded((*Cloud).describeServiceRevisions),
	"StopServiceDeployment":         decoded((*Cloud).stopServiceDeployment),
	"DescribeTaskDefinition":        decoded((*Cloud).describeDefinition),
	"RegisterTaskDefinition":        decoded((*Cloud).registerDefinition),

	"DescribeTargetGroups":          (*Cloud).describeTargetGroups,
	"DescribeTargetGroupAttributes": (*Cloud).describeGroupAttributes,
	"DescribeTargetHealth":          (*Cloud).describeTargetHealth,
	"DeregisterTargets":             (*Cloud).deregisterTargets,

	"DescribeLoadBalancers":               (*Cloud).describeClassics,
	"DescribeInstanceHealth":              (*Cloud).describeClassicHealth,
	"DeregisterInstancesFromLoadBalancer": (*Cloud).deregisterFromClassic,
	"RegisterInstancesWithLoadBalancer":   (*Cloud).registerWithClassic,
	"RegisterTargets":                     (*Cloud).registerTargets,
}

// decoded makes a handler of one that takes its JSON already read.
func decoded[In any](handle func(*Cloud, request, In) (any, error)) handler {
	return func(c *Cloud, call request) (any, error) {
		var in In
		if err := json.Unmarshal(call.json, &in); err != nil {
			return nil, err
		}
		return handle(c, call, in)
	}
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
	_, call.caller, _ = strings.Cut(r.UserAgent(), " interlock/")
	reply, mode, failure := c.answer(call)
	if poll, waits := reply.(longPoll); waits {
		reply = c.await(r.Context(), poll)
	}
	if mode == HangAfter {
		<-r.Context().Done()
	}
	if mode == HangAfter || mode == FailAfter || mode == Late {
		panic(http.ErrAbortHandler)
	}
	// A write fails only if the client has left.
	_ = call.service.write(w, call.action, reply, failure)
}

func readRequest(r *http.Request) (request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return request{}, err
	}
	if r.Header.Get(smithyProtocol) == rpcV2CBOR {
		body, err = jsonOfCBOR(body)
		return request{service: cloudWatchService, action: path.Base(r.URL.Path), json: body}, err
	}
	if target, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), "."); isJSON {
		return request{service: cmp.Or(servicesByTarget[target], ssmService), action: action, json: body}, nil
	}
	values, err := url.ParseQuery(string(body))
	action := values.Get("Action")
	if values.Get("DryRun") == "true" {
		action = dryRun + action
	}
	return request{service: cmp.Or(servicesByVersion[values.Get("Version")], ec2Service), action: action, form: form{values: values}}, err
}

func (c *Cloud) answer(call request) (reply any, mode Mode, failure *apiError) {
	defer c.lock()()
	fault := c.faultFor(call)
	mode, c.actor, c.caller = fault.Mode, call.action, call.caller
	if call.failInside = mode == FailInside; mode == Stale {
		c.staleness = fault.Delay
	}

	var err error
	switch handle := handlers[call.action]; {
	case mode == FailBefore:
		err = &apiError{call.service.internal, "An internal error has occurred", http.StatusInternalServerError}
	case mode == Throttled:
		err = call.service.throttled
	case mode == Denied, !c.authorizes(call):
		err = c.denial(call)
	case mode == Empty:
		reply = struct{}{}
	case handle == nil:
		err = refuse("InvalidAction", "The sandbox does not simulate %q", call.action)
	case mode == Late:
		c.stragglers = append(c.stragglers, straggler{call, c.now, c.now.Add(fault.Delay)})
	default:
		reply, err = handle(c, call)
		c.land(func(s straggler) bool { return s.call.action == call.action })
	}

	logged := Call{At: c.now, Action: call.action, Needs: call.needs(), Fault: mode}
	if err != nil {
		if !errors.As(err, &failure) {
			failure = &apiError{"SerializationException", err.Error(), http.StatusBadRequest}
		}
		logged.Error = failure.Code
	}
	c.record.Calls = append(c.record.Calls, logged)
	return reply, mode, failure
}
