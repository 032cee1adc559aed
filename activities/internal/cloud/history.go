package cloud

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/model"
)

// fleetEvent is an entry of a fleet's history.
type fleetEvent struct {
	at          time.Time
	isError     bool
	information *types.EventInformation
}

// poolPattern finds the type and the zone in "c5.large, ami-0a1b, Linux/UNIX, us-east-1a: …". They have no field of their own.
var poolPattern = regexp.MustCompile(`([a-z][a-z0-9-]*\.[a-z0-9-]+), ami-.*?\b([a-z]{2,4}(?:-[a-z]+)+-\d+[a-z0-9-]*[a-z])\b`)

// LaunchTrouble quotes the latest entry of a fleet's history that tells why it
// cannot launch, or returns "". It also marks the pools that such entries name.
func (r *Region) LaunchTrouble(ctx context.Context, id string) (said string, marks []model.SpotMark, err error) {
	events, err := r.apiOf(id).history(ctx, id, time.Now().Add(-time.Hour))
	if HasCode(err, fleetNotFound...) {
		return "", nil, nil
	}
	// EC2 files most causes under "information".
	events = slices.DeleteFunc(events, func(event fleetEvent) bool {
		return event.information == nil || !event.isError && !slices.Contains(
			[]string{"launchSpecUnusable", "launchSpecTemporarilyBlacklisted", "fleetProgressHalted"}, aws.ToString(event.information.EventSubType))
	})
	if err != nil || len(events) == 0 {
		return "", nil, err
	}
	for _, event := range events {
		if pool := poolPattern.FindStringSubmatch(aws.ToString(event.information.EventDescription)); pool != nil {
			marks = append(marks, model.SpotMark{Type: pool[1], Zone: pool[2], Until: event.at.Add(model.SpotUnavailability)})
		}
	}
	latest := slices.MaxFunc(events, func(a, b fleetEvent) int { return a.at.Compare(b.at) }).information
	return model.OneLine(aws.ToString(latest.EventSubType) + ": " + aws.ToString(latest.EventDescription)), marks, nil
}
