package intake

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// warningTime is how long before it takes an instance EC2 says so.
const warningTime = 2 * time.Minute

// event is what a message means.
type event struct {
	// kind is the message_type of the metrics.
	kind string
	// region is empty if the message does not say.
	region  string
	notices []drain.Notice
	// fleetID is set if the fleet's operation should look again.
	fleetID string
}

// envelope has the top-level fields of every way in which a message comes.
type envelope struct {
	// From SNS
	Type, Message string
	// Straight from a lifecycle hook
	hookDetail
	Event string
	// From EventBridge. A hook spells it Time, which matches too.
	Time       time.Time       `json:"time"`
	DetailType string          `json:"detail-type"`
	Region     string          `json:"region"`
	Resources  []string        `json:"resources"`
	Detail     json.RawMessage `json:"detail"`
}

type hookDetail struct {
	LifecycleTransition, LifecycleHookName, LifecycleActionToken string
	AutoScalingGroupName, Destination                            string
	InstanceID                                                   string `json:"EC2InstanceId"`
}

// parse reads a message. With an error, the event still has its kind.
func parse(message core.Message, lead time.Duration) (event, error) {
	var e envelope
	err := json.Unmarshal([]byte(message.Body), &e)
	if inner := e.Message; err == nil && e.Type == "Notification" {
		e = envelope{}
		err = json.Unmarshal([]byte(inner), &e)
	}
	if err != nil {
		return event{kind: "malformed"}, err
	}
	e.Time = cmp.Or(e.Time, message.Sent).UTC()
	parsed, err := e.read(lead)
	if parsed.region = e.Region; e.Region != "" && !config.IsRegion(e.Region) {
		err = fmt.Errorf("%.60q is not a region", e.Region)
	}
	for _, notice := range parsed.notices {
		err = cmp.Or(err, check(notice))
	}
	switch {
	case errors.Is(err, errUnknown):
		return event{kind: "unknown"}, err
	case err != nil:
		return event{kind: "malformed"}, err
	}
	return parsed, nil
}

// check refuses a notice that could not be acted on, or that could not be stored and so would hold up its batch for ever.
func check(notice drain.Notice) error {
	// JSON has no year after 9999, and a drain adds to these times.
	const lastYear = 9000
	if !config.IsInstanceID(notice.InstanceID) {
		return fmt.Errorf("%.60q is not an instance id", notice.InstanceID)
	}
	c := notice.Cause
	for _, at := range []time.Time{c.At, c.From, c.Deadline, c.Until} {
		if at.Year() < 0 || at.Year() > lastYear {
			return fmt.Errorf("it has a time in the year %d", at.Year())
		}
	}
	return nil
}

var errUnknown = errors.New("it is no event that Interlock knows")

func (e envelope) read(lead time.Duration) (event, error) {
	switch e.DetailType {
	case "EC2 Spot Instance Interruption Warning":
		return e.instanceEvent("spot_interruption", drain.CauseSpot)
	case "EC2 Capacity Reservation Instance Interruption Warning":
		return e.instanceEvent("capacity_reservation_interruption", drain.CauseReservation)
	case "EC2 Instance Rebalance Recommendation":
		return e.instanceEvent("rebalance_recommendation", drain.CauseRebalance)
	case "EC2 Instance State-change Notification":
		return e.instanceEvent("state_change", drain.CauseStateChange)
	case "AWS Health Event":
		return e.healthEvent(lead)
	case "EC2 Instance-terminate Lifecycle Action", "EC2 Instance-launch Lifecycle Action":
		if err := json.Unmarshal(e.Detail, &e.hookDetail); err != nil {
			return event{}, err
		}
		return e.hookEvent()
	case "EC2 Spot Fleet State Change":
		return e.fleetEvent("spot_fleet_state_change"), nil
	case "EC2 Fleet State Change":
		return e.fleetEvent("ec2_fleet_state_change"), nil
	case "ECS Task State Change":
		return event{kind: "ecs_task_state_change"}, nil
	case "ECS Container Instance State Change":
		return event{kind: "ecs_container_instance_state_change"}, nil
	}
	switch {
	case e.Event == "autoscaling:TEST_NOTIFICATION":
		return event{kind: "asg_test_notification"}, nil
	case e.LifecycleTransition != "":
		return e.hookEvent()
	}
	return event{}, fmt.Errorf("%w: %.80q", errUnknown, cmp.Or(e.DetailType, e.Event, e.Type))
}

func (e envelope) instanceEvent(kind string, of drain.CauseKind) (event, error) {
	// The ARN in resources is irregular.
	var detail struct {
		InstanceID string `json:"instance-id"`
		State      string `json:"state"`
		Action     string `json:"instance-action"`
	}
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return event{}, err
	}
	cause := drain.Cause{Kind: of, At: e.Time}
	switch of {
	case drain.CauseRebalance:
	case drain.CauseStateChange:
		if !(observed.InstanceState{Name: detail.State}).Down() {
			return event{kind: kind}, nil
		}
		cause.Detail, cause.Deadline, cause.Until = detail.State, e.Time, e.Time.Add(drain.NoticeOutlasted)
	default:
		cause.Deadline, cause.Until = e.Time.Add(warningTime), e.Time.Add(warningTime+drain.NoticeOutlasted)
		if detail.Action == "hibernate" {
			cause.Deadline = e.Time // That begins at once.
		}
	}
	return event{kind: kind, notices: []drain.Notice{{InstanceID: detail.InstanceID, Cause: cause}}}, nil
}

func (e envelope) hookEvent() (event, error) {
	const longestName = 255
	kind := map[string]string{"autoscaling:EC2_INSTANCE_TERMINATING": "asg_terminate", "autoscaling:EC2_INSTANCE_LAUNCHING": "asg_launch"}[e.LifecycleTransition]
	switch {
	case kind == "":
		return event{}, fmt.Errorf("%w: %.80q", errUnknown, e.LifecycleTransition)
	case e.AutoScalingGroupName == "" || e.LifecycleHookName == "":
		return event{}, errors.New("it names no group or no hook")
	case max(len(e.AutoScalingGroupName), len(e.LifecycleHookName), len(e.LifecycleActionToken)) > 4*longestName:
		return event{}, errors.New("its group, hook or token is longer than Auto Scaling allows")
	case e.LifecycleHookName == observed.ECSManagedHook:
		return event{kind: kind}, nil
	}
	hook := drain.Hook{Group: e.AutoScalingGroupName, Token: e.LifecycleActionToken, WarmPool: e.Destination == "WarmPool"}
	return event{kind: kind, notices: []drain.Notice{{InstanceID: e.InstanceID, Cause: drain.HookCause(kind == "asg_launch", e.LifecycleHookName, hook, e.Time)}}}, nil
}

func (e envelope) fleetEvent(kind string) event {
	for _, arn := range e.Resources {
		if id := path.Base(arn); config.IsFleetID(id) {
			return event{kind: kind, fleetID: id}
		}
	}
	return event{kind: kind}
}

// healthTime is RFC 1123, in which the day may have one digit.
type healthTime time.Time

func (t *healthTime) UnmarshalText(text []byte) error {
	parsed, err := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", string(text))
	if err != nil {
		parsed, err = time.Parse(time.RFC3339, string(text))
	}
	if *t = healthTime(parsed.UTC()); len(text) == 0 {
		return nil
	}
	return err
}

func (e envelope) healthEvent(lead time.Duration) (event, error) {
	var detail struct {
		EventARN, Service, EventTypeCode, EventTypeCategory, StatusCode string
		StartTime, EndTime, LastUpdatedTime                             healthTime
		AffectedEntities                                                []struct{ EntityValue, Status string }
	}
	err := json.Unmarshal(e.Detail, &detail)
	start, closed := time.Time(detail.StartTime), strings.EqualFold(detail.StatusCode, "closed")
	switch {
	case err != nil:
		return event{}, err
	case detail.Service != "EC2":
		return event{kind: "health_other_service"}, nil
	case detail.EventTypeCategory != "scheduledChange":
		return event{kind: "health_other_category"}, nil
	case detail.EventARN == "" || start.IsZero() && !closed:
		return event{}, errors.New("it has no eventArn or no startTime")
	}
	parsed := event{kind: "scheduled_change"}
	if closed {
		parsed.kind += "_closed"
	}
	if len(detail.AffectedEntities) == 0 {
		for _, resource := range e.Resources {
			detail.AffectedEntities = append(detail.AffectedEntities, struct{ EntityValue, Status string }{EntityValue: resource})
		}
	}
	for _, entity := range detail.AffectedEntities {
		cause := drain.Cause{
			Kind: drain.CauseMaintenance, Key: core.Digest(detail.EventARN), At: cmp.Or(time.Time(detail.LastUpdatedTime), e.Time), Detail: core.Clip(detail.EventTypeCode, 100),
			From: start.Add(-lead), Deadline: start,
		}
		// A retirement has no end, or one that is its start.
		if end := time.Time(detail.EndTime); end.After(start) {
			cause.Until = end
		}
		if closed || entity.Status == "RESOLVED" {
			cause.Outcome, cause.Why = drain.DrainWithdrawn, drain.MaintenanceClosed
		}
		// Hosts and reservations have maintenance too.
		if id := path.Base(entity.EntityValue); config.IsInstanceID(id) {
			parsed.notices = append(parsed.notices, drain.Notice{InstanceID: id, Cause: cause})
		}
	}
	return parsed, nil
}
