package config_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func parseRoll(fields string) (*config.Roll, error) {
	spec, err := config.Parse([]byte("{kind: Roll, name: general, "+fields+"}"), "", "us-east-1")
	roll, _ := spec.(*config.Roll)
	return roll, err
}

func TestARollsDefaults(t *testing.T) {
	type defaults struct {
		action             config.RollAction
		which              config.Which
		surge, unavailable int
	}
	for fields, want := range map[string]defaults{
		"":                                  {config.ActionReplace, config.WhichOutdated, 1, 0},
		"maxUnavailable: 2":                 {config.ActionReplace, config.WhichOutdated, 1, 2},
		"maxSurge: 10%":                     {config.ActionReplace, config.WhichOutdated, 3, 0},
		"action: reboot":                    {config.ActionReboot, config.WhichAll, 0, 1},
		"commands: [a], maxUnavailable: 1%": {config.ActionCommands, config.WhichAll, 0, 1},
	} {
		spec, err := parseRoll("autoScalingGroups: [a], " + fields)
		require.NoError(t, err, fields)
		full := spec.WithDefaults()
		surge, unavailable := full.Pace().Limits(25)
		assert.Equal(t, want, defaults{full.Action, full.Which, surge, unavailable}, fields)
		assert.Equal(t, config.Canary{Instances: new(1), Bake: config.Duration(10 * time.Minute)}, full.Canary)

		canonical, err := json.Marshal(spec)
		require.NoError(t, err)
		again, err := config.Parse(canonical, "", "")
		require.NoError(t, err)
		assert.Equal(t, spec, again)
	}
}

func TestAFaultyRollIsRefusedWithItsPlace(t *testing.T) {
	for fields, want := range map[string]string{
		"":                          "selects no instances",
		"autoScalingGroups: []":     "autoScalingGroups: must list from 1 to 50",
		"autoScalingGroups: [a, a]": "listed twice",
		"autoScalingGroups: [a], ecsCluster: prod":                 "ecsCluster: does not apply with autoScalingGroups",
		`nodeSelector: " "`:                                        "nodeSelector: is blank",
		`nodeSelector: "pool=a b"`:                                 "is not a label selector",
		"ecsCluster: a, action: restart":                           "action",
		"ecsCluster: a, action: commands":                          "commands: is required",
		"ecsCluster: a, action: replace, commands: [a]":            "commands: do not apply",
		"ecsCluster: a, action: reboot, which: outdated":           "which: must be all",
		"ecsCluster: a, action: reboot, maxSurge: 1":               "maxSurge: must be 0",
		"ecsCluster: a, action: reboot, watch: true":               "would never end",
		"ecsCluster: a, which: all, watch: true":                   "would never end",
		"ecsCluster: a, olderThan: 5m":                             "olderThan: must be at least 1h",
		"ecsCluster: a, maxSurge: 0":                               "could replace nothing",
		"ecsCluster: a, canary: {instances: 0, approve: true}":     "canary.approve: does not apply",
		"ecsCluster: a, drain: {budget: 2}":                        "drain.budget: belongs to",
		"ecsCluster: a, windows: [{start: '25:00', duration: 1h}]": "windows[0].start",
		"ecsCluster: a, cleanUp: true":                             "does not apply with cleanUp",
	} {
		_, err := parseRoll(fields)
		assert.ErrorContains(t, err, want, fields)
	}
}

func TestARollFallsUnderTheLimits(t *testing.T) {
	limits := config.Limits{NoInlineCommands: true, Clusters: config.AllowList{"prod"}, CheckHosts: config.AllowList{"prometheus"}}
	for fields, allowed := range map[string]bool{
		"ecsCluster: prod, action: reboot":                                   true,
		"ecsCluster: staging":                                                false,
		"ecsCluster: prod, commands: [a]":                                    false,
		"ecsCluster: prod, ready: {probes: [a]}":                             false,
		"ecsCluster: prod, drain: {commands: [a]}":                           false,
		"ecsCluster: prod, checks: [{name: a, http: {url: 'http://other'}}]": false,
	} {
		spec, err := parseRoll(fields)
		require.NoError(t, err)
		assert.Equal(t, allowed, limits.Spec(spec) == nil, fields)
	}
}
