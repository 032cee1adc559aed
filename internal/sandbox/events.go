package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// event is EventBridge's envelope.
type event struct {
	Version    string   `json:"version"`
	ID         string   `json:"id"`
	DetailType string   `json:"detail-type"`
	Source     string   `json:"source"`
	Account    string   `json:"account"`
	Time       string   `json:"time"`
	Region     string   `json:"region"`
	Resources  []string `json:"resources"`
	Detail     any      `json:"detail"`
}

// body takes the id from all else, so that the same arguments make a second delivery of the same event.
func (e event) body(region string, at time.Time) string {
	e.Version, e.Account, e.Region, e.Time = "0", account, region, at.UTC().Format(time.RFC3339)
	sum := sha256.Sum256(fmt.Append(nil, e, at.UnixNano()))
	e.ID = dashed(hex.EncodeToString(sum[:16]))
	body, err := json.Marshal(e)
	return string(must(body, err == nil))
}

type instanceDetail struct {
	ID     string `json:"instance-id"`
	Action string `json:"instance-action,omitempty"`
	State  string `json:"state,omitempty"`
}

// zonalARN is the irregular one of spot notices, which has a zone and no account.
func zonalARN(region, id string) []string {
	return []string{"arn:aws:ec2:" + region + "a:instance/" + id}
}

// SpotWarning is the notice, sent at a time, that a spot instance ends two minutes later.
func SpotWarning(region, id string, at time.Time) string {
	return event{
		DetailType: "EC2 Spot Instance Interruption Warning", Source: "aws.ec2", Resources: zonalARN(region, id),
		Detail: instanceDetail{ID: id, Action: "terminate"},
	}.body(region, at)
}

// Rebalance is the notice that a spot instance is at risk.
func Rebalance(region, id string, at time.Time) string {
	return event{
		DetailType: "EC2 Instance Rebalance Recommendation", Source: "aws.ec2", Resources: zonalARN(region, id),
		Detail: instanceDetail{ID: id},
	}.body(region, at)
}

// StateChange is the notice that an instance has entered a state.
func StateChange(region, id, state string, at time.Time) string {
	return event{
		DetailType: "EC2 Instance State-change Notification", Source: "aws.ec2", Resources: []string{arnOf("ec2", region, "instance/"+id)},
		Detail: instanceDetail{ID: id, State: state},
	}.body(region, at)
}

// FleetChange is the notice that a Spot Fleet or an EC2 Fleet has entered a state.
func FleetChange(region, fleetID, subType string, at time.Time) string {
	detailType, source, resource := "EC2 Fleet State Change", "aws.ec2fleet", "fleet/"
	if strings.HasPrefix(fleetID, "sfr-") {
		detailType, source, resource = "EC2 Spot Fleet State Change", "aws.ec2spotfleet", "spot-fleet-request/"
	}
	return event{
		DetailType: detailType, Source: source, Resources: []string{arnOf("ec2", region, resource+fleetID)},
		Detail: map[string]string{"sub-type": subType},
	}.body(region, at)
}

type healthDetail struct {
	ARN         string              `json:"eventArn"`
	Service     string              `json:"service"`
	Code        string              `json:"eventTypeCode"`
	Category    string              `json:"eventTypeCategory"`
	Scope       string              `json:"eventScopeCode"`
	Start       string              `json:"startTime"`
	End         string              `json:"endTime,omitempty"`
	Updated     string              `json:"lastUpdatedTime"`
	Status      string              `json:"statusCode"`
	Region      string              `json:"eventRegion"`
	Description []healthDescription `json:"eventDescription"`
	Entities    []healthEntity      `json:"affectedEntities"`
	Account     string              `json:"affectedAccount"`
}

type healthDescription struct {
	Language string `json:"language"`
	Text     string `json:"latestDescription"`
}

type healthEntity struct {
	ID      string `json:"entityValue"`
	Updated string `json:"lastUpdatedTime"`
	Status  string `json:"status"`
}

// Maintenance is AWS Health's notice of a scheduled change, whose status is
// upcoming, open or closed. With a zero end it is a retirement, and otherwise a reboot.
func Maintenance(region, arn, status string, at, start, end time.Time, ids ...string) string {
	code := "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED"
	if !end.IsZero() {
		code = "AWS_EC2_INSTANCE_REBOOT_MAINTENANCE_SCHEDULED"
	}
	return ScheduledChange(code, region, arn, status, at, start, end, ids...)
}

// ScheduledChange is Maintenance with any eventTypeCode.
func ScheduledChange(code, region, arn, status string, at, start, end time.Time, ids ...string) string {
	stamp := func(t time.Time) string { return t.UTC().Format(http.TimeFormat) }
	detail := healthDetail{
		ARN: arn, Service: "EC2", Code: code, Category: "scheduledChange", Scope: "ACCOUNT_SPECIFIC",
		Start: stamp(start), Updated: stamp(at), Status: status, Region: region, Account: account,
		Description: []healthDescription{{"en_US", "Maintenance is scheduled for the hosts of these instances."}},
	}
	if !end.IsZero() {
		detail.End = stamp(end)
	}
	progress := "PENDING"
	if status == "closed" {
		progress = "RESOLVED"
	}
	for _, id := range ids {
		detail.Entities = append(detail.Entities, healthEntity{id, stamp(at), progress})
	}
	return event{DetailType: "AWS Health Event", Source: "aws.health", Resources: ids, Detail: detail}.body(region, at)
}

type lifecycleDetail struct {
	Token               string `json:"LifecycleActionToken"`
	Group               string `json:"AutoScalingGroupName"`
	Hook                string `json:"LifecycleHookName"`
	InstanceID          string `json:"EC2InstanceId"`
	Transition          string `json:"LifecycleTransition"`
	Origin, Destination string
}

func (a Action) notice(region string, at time.Time) string {
	detailType, from, to := "EC2 Instance-terminate Lifecycle Action", "AutoScalingGroup", "EC2"
	if a.Launching {
		detailType, from, to = "EC2 Instance-launch Lifecycle Action", to, from
	}
	sum := sha256.Sum256([]byte(a.Group))
	group := "autoScalingGroup:" + dashed(hex.EncodeToString(sum[:16])) + ":autoScalingGroupName/" + a.Group
	return event{
		DetailType: detailType, Source: "aws.autoscaling", Resources: []string{arnOf("autoscaling", region, group)},
		Detail: lifecycleDetail{a.Token, a.Group, a.Hook, a.InstanceID, transition(a.Launching), from, to},
	}.body(region, at)
}
