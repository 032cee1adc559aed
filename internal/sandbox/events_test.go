package sandbox_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestEventsHaveEventBridgesShapes(t *testing.T) {
	const region = "eu-west-1"
	at := time.Date(2026, 3, 10, 15, 5, 9, 1, time.FixedZone("", 3600))
	ids := map[string]bool{}
	for _, test := range []struct{ body, detailType, detail string }{
		{sandbox.SpotWarning(region, "i-1", at), "EC2 Spot Instance Interruption Warning", `{"instance-id":"i-1","instance-action":"terminate"}`},
		{sandbox.Rebalance(region, "i-1", at), "EC2 Instance Rebalance Recommendation", `{"instance-id":"i-1"}`},
		{sandbox.StateChange(region, "i-1", "stopped", at), "EC2 Instance State-change Notification", `{"instance-id":"i-1","state":"stopped"}`},
		{sandbox.FleetChange(region, "sfr-1", "active", at), "EC2 Spot Fleet State Change", `{"sub-type":"active"}`},
		{sandbox.FleetChange(region, "fleet-1", "active", at), "EC2 Fleet State Change", `{"sub-type":"active"}`},
		{sandbox.Maintenance(region, "arn", "upcoming", at, at, time.Time{}, "i-1"), "AWS Health Event", `"startTime":"Tue, 10 Mar 2026 14:05:09 GMT","lastUpdatedTime"`},
		{sandbox.Maintenance(region, "arn", "closed", at, at, at, "i-1", "i-2"), "AWS Health Event", `"entityValue":"i-2"`},
		{sandbox.ScheduledChange("OTHER", region, "arn", "open", at, at, at, "i-1"), "AWS Health Event", `"eventTypeCode":"OTHER"`},
	} {
		var event struct {
			ID, Time, Region string
			DetailType       string `json:"detail-type"`
			Detail           json.RawMessage
		}
		require.NoError(t, json.Unmarshal([]byte(test.body), &event))
		assert.Equal(t, []string{test.detailType, region, "2026-03-10T14:05:09Z"}, []string{event.DetailType, event.Region, event.Time})
		assert.Contains(t, string(event.Detail), test.detail)
		assert.NotContains(t, ids, event.ID)
		ids[event.ID] = true
	}
}
