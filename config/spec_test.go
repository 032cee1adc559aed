package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const (
	second = config.Duration(time.Second)
	minute = config.Duration(time.Minute)
	hour   = config.Duration(time.Hour)
)

func TestEveryField(t *testing.T) {
	specs, err := config.Load([]string{"testdata/farm.yaml"}, nil, "")
	require.NoError(t, err)
	require.Equal(t, []config.Spec{
		&config.Fleet{
			Name: "render", Region: "eu-west-1", Capacity: new(4), Adopt: true,
			Acknowledge: []string{"ReplaceUnhealthyInstances"},
			EC2Fleet: json.RawMessage(`{"LaunchTemplateConfigs":[{"LaunchTemplateSpecification":{"LaunchTemplateName":"render","Version":"3"},` +
				`"Overrides":[{"InstanceType":"c5.large","MaxPrice":"0.10"}]}],"ReplaceUnhealthyInstances":true,` +
				`"TargetCapacitySpecification":{"DefaultTargetCapacityType":"spot"},"ValidUntil":"2031-01-31T12:00:00Z"}`),
			Ready: config.Gates{Egress: config.EgressEndpoints, Endpoints: []string{"ssm", "ecr.api"}, Timeout: 20 * minute},
			Drain: config.DrainPolicy{
				Commands: []string{"stop-worker --after-frame", "sync\necho \"terminé\" > /tmp/done\n"},
				Timeout:  2 * hour, Budget: "25%",
			},
			Relaunch: config.Relaunch{Backoff: minute, Limit: 5, Window: 6 * hour},
		},
		&config.Ready{
			Name: "private-subnets", Region: "eu-west-1", SubnetIDs: []string{"subnet-0a1b2c3d", "subnet-0e4f5a6b"},
			Ready: config.Gates{Timeout: 90 * second},
		},
	}, specs)
	assert.Equal(t, []string{"fleet/eu-west-1/render", "ready/eu-west-1/private-subnets"}, ids(specs))
	assert.True(t, specs[0].LongRunning())
	assert.False(t, specs[1].LongRunning())
}

func TestFieldFaults(t *testing.T) {
	kinds := config.Kinds()
	subnets := "kind: Ready\nname: net\nsubnetIds: "
	var many []string
	for i := range 201 {
		many = append(many, fmt.Sprint("subnet-", i))
	}
	testRefusals(t, []refusal{
		{"no kind", "name: a", "kind", "is required"},
		{"unknown kind", "kind: Pod", "kind", "must be " + strings.Join(kinds[:len(kinds)-1], ", ") + " or " + kinds[len(kinds)-1]},
		{"another version", readySpec + "apiVersion: apps/v1", "apiVersion", "must be interlock/v1"},
		{"request id outside a payload", readySpec + "requestId: r-1", "requestId", "unknown field"},
		{"another kind's field", readySpec + "capacity: 1", "capacity", "unknown field"},
		{"swapped letters", fleetSpec + "darin: {}", "darin", "did you mean drain?"},
		{"snake case", fleetSpec + "spot_fleet_file: a", "spot_fleet_file", "did you mean spotFleetFile?"},
		{"invisible character", fleetSpec + "adopt\u200b: true", `"adopt\u200b"`, "did you mean adopt?"},
		{"repeated key", readySpec + "ready:\n  timeout: 1m\n  timeout: 2m", "ready.timeout", "already set on line 5"},
		{"repeated key in JSON", `{"kind": "Ready", "name": "a", "subnetIds": ["subnet-1"], "name": "b"}`, "name", "already set on line 1"},

		{"no instance", "kind: Drain", "instanceId", "is required"},
		{"a node's name", "kind: Drain\ninstanceId: ip-10-0-0-1", "instanceId", "is not an instance id"},
		{"unknown then", "kind: Drain\ninstanceId: i-1\nthen: stop", "then", "must be keep or terminate"},
		{"a budget of one's own", "kind: Drain\ninstanceId: i-1\ndrain: {budget: 100%}", "drain.budget", "belongs to the instance's pool"},
		{"following and terminating", "kind: Drain\ninstanceId: i-1\nfollow: true\nthen: terminate", "then", "does not apply with follow"},

		{"slash in a name", named("a/b"), "name", "letters, digits"},
		{"long name", named(strings.Repeat("a", 64)), "name", "up to 63"},
		{"no subnets", subnets + "[]", "subnetIds", "from 1 to 200 subnets, not 0"},
		{"too many subnets", subnets + "[" + strings.Join(many, ", ") + "]", "subnetIds", "not 201"},
		{"subnets as text", subnets + "subnet-1", "subnetIds", "must be a list"},
		{"subnet twice", subnets + "[subnet-1, subnet-1]", "subnetIds[1]", "listed twice"},
		{"empty item", subnets + "[subnet-1, ~]", "subnetIds[1]", "is empty"},

		{"gates as text", readySpec + "ready: internet", "ready", "must be a map"},
		{"unknown egress", readySpec + "ready: {egress: nat}", "ready.egress", "must be internet, endpoints or none"},
		{"idle endpoints", readySpec + "ready: {endpoints: [ssm]}", "ready.endpoints", "only with egress: endpoints"},
		{"long service name", readySpec + "ready: {egress: endpoints, endpoints: [com.amazonaws.us-east-1.ssm]}", "ready.endpoints[0]", "short name"},
		{"no unit", readySpec + "ready: {timeout: 15}", "ready.timeout", "add a unit to 15"},
		{"no unit on a large number", readySpec + "ready: {timeout: 900000000000}", "ready.timeout", "add a unit to 900000000000"},
		{"days", readySpec + "ready: {timeout: 1d}", "ready.timeout", "is not a duration"},
		{"zero duration", readySpec + "ready: {timeout: 0s}", "ready.timeout", "must be positive"},

		{"negative capacity", fleetSpec + "capacity: -1", "capacity", "between 0 and"},
		{"huge capacity", fleetSpec + "capacity: 2147483648", "capacity", "between 0 and"},
		{"fractional capacity", fleetSpec + "capacity: 1.5", "capacity", "whole number"},
		{"capacity with a separator", fleetSpec + "capacity: 1,000", "capacity", "whole number"},
		{"not a boolean", fleetSpec + "adopt: maybe", "adopt", "true or false"},
		{"blank command", fleetSpec + `drain: {commands: [" "]}`, "drain.commands[0]", "is blank"},
		{"NUL in a command", fleetSpec + `drain: {commands: ["a\0"]}`, "drain.commands[0]", "NUL"},
		{"long commands", fleetSpec + "drain: {commands: [a, " + strings.Repeat("b", 16<<10) + "]}", "drain.commands", "limit is 16 KiB"},
		{"short drain", fleetSpec + "drain: {timeout: 500ms}", "drain.timeout", "between 1s and 48h"},
		{"long drain", fleetSpec + "drain: {timeout: 49h}", "drain.timeout", "between 1s and 48h"},
		{"no budget", fleetSpec + "drain: {budget: 0}", "drain.budget", "at least 1"},
		{"budget as a fraction", fleetSpec + "drain: {budget: 0.1}", "drain.budget", "1% to 100%"},
		{"budget over the whole", fleetSpec + "drain: {budget: 101%}", "drain.budget", "1% to 100%"},
		{"no relaunches", fleetSpec + "relaunch: {limit: 0}", "relaunch.limit", "at least 1"},
	})
}

func TestWithDefaults(t *testing.T) {
	assert.Equal(t, config.Gates{Egress: config.EgressInternet, Timeout: 15 * minute}, config.Gates{}.WithDefaults())
	assert.Equal(t, []string{"ssm", "ssmmessages", "ec2messages"}, config.Gates{Egress: config.EgressEndpoints}.WithDefaults().Endpoints)
	assert.Equal(t, config.DrainPolicy{Timeout: hour, Budget: "10%"}, config.DrainPolicy{}.WithDefaults())
	assert.Equal(t, config.Relaunch{Backoff: 30 * second, Limit: 3, Window: hour}, config.Relaunch{}.WithDefaults())

	specs, err := load(fixture(t, "farm.yaml"))
	require.NoError(t, err)
	stated := specs[0].(*config.Fleet)
	assert.Equal(t, stated.Ready, stated.Ready.WithDefaults())
	assert.Equal(t, stated.Drain, stated.Drain.WithDefaults())
	assert.Equal(t, stated.Relaunch, stated.Relaunch.WithDefaults())
}

func TestCapacity(t *testing.T) {
	ec2 := func(target string) string {
		return fleetHead + "ec2Fleet: {TargetCapacitySpecification: {" + target + "}, " + templates + "}\n"
	}
	tests := []struct {
		name, text     string
		spot, onDemand int
	}{
		{"the request's own", fleetSpec, 2, 0},
		{"the spec's wins", fleetSpec + "capacity: 5", 5, 0},
		{"a leading zero is not octal", fleetSpec + "capacity: 010", 10, 0},
		{"zero", fleetSpec + "capacity: 0", 0, 0},
		{"spot takes the rest", spotFleet("OnDemandTargetCapacity: 2") + "capacity: 5", 3, 2},
		{"fewer than the on-demand count", spotFleet("OnDemandTargetCapacity: 2") + "capacity: 1", 0, 1},
		{"spot by default", ec2("TotalTargetCapacity: 5, OnDemandTargetCapacity: 1, DefaultTargetCapacityType: spot"), 4, 1},
		{"on-demand by default", ec2("TotalTargetCapacity: 5, SpotTargetCapacity: 1, DefaultTargetCapacityType: on-demand"), 1, 4},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			fleet := loadFleet(t, tt.text)
			spot, onDemand := fleet.Target(fleet.DesiredCapacity())
			assert.Equal(t, [2]int{tt.spot, tt.onDemand}, [2]int{spot, onDemand})
		})
	}
}

func TestBudgetOf(t *testing.T) {
	tests := []struct {
		budget     config.Budget
		pool, want int
	}{
		{"", 50, 5},
		{"10%", 29, 2},
		{"10%", 4, 1},
		{"100%", 7, 7},
		{"100%", 0, 1},
		{"3", 100, 3},
		{"nonsense", 100, 1},
	}
	for _, tt := range tests {
		assert.Equal(t, tt.want, tt.budget.Of(tt.pool), "%q of %d", tt.budget, tt.pool)
	}
}

func TestDurationIsWrittenAsTyped(t *testing.T) {
	for _, text := range []string{"500ms", "30s", "1m30s", "10m", "1h", "1h10m", "1h0m10s", "48h"} {
		var d config.Duration
		require.NoError(t, d.UnmarshalText([]byte(text)))
		assert.Equal(t, text, d.String())
	}
}
