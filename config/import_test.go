package config_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
)

const pluginRequest = `"IamFleetRole": "arn:role", "TargetCapacity": 5, "LaunchSpecifications": [{"ImageId": "ami-1"}]`

func importDeadline(text string) (config.Import, error) {
	return config.ImportDeadline("-", strings.NewReader(text), config.DeadlineOptions{Region: "us-east-1", DemandURL: "http://127.0.0.1:1/"})
}

func TestImportTamesARequest(t *testing.T) {
	imported, err := importDeadline(`{"render": {"SpotFleetRequestConfig": {` + pluginRequest + `, "Type": "request", "ValidUntil": "whenever", "Context": null,
		"LaunchTemplateConfigs": [], "ReplaceUnhealthyInstances": "True", "TerminateInstancesWithExpiration": false, "ExcessCapacityTerminationPolicy": "Default",
		"SpotMaintenanceStrategies": {"CapacityRebalance": {"ReplacementStrategy": "launch-before-terminate", "TerminationDelay": 120}}}}}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"IamFleetRole": "arn:role", "LaunchSpecifications": [{"ImageId": "ami-1"}], "TerminateInstancesWithExpiration": false,
		"SpotMaintenanceStrategies": {"CapacityRebalance": {"ReplacementStrategy": "launch"}}}`, string(imported.Specs[0].SpotFleet))
	assert.Equal(t, 5, imported.Specs[0].Demand.Max)
	assert.Regexp(t, `Type .*\n.*ReplaceUnhealthy.*\n.*Excess.*\n.*ValidUntil.*\n.*ReplacementStrategy.*\n.*drain.commands`, strings.Join(imported.Notes, "\n"))
}

func TestImportGivesEachGroupANameOfItsOwn(t *testing.T) {
	names := func(keys ...string) map[string]string {
		var entries []string
		for _, key := range keys {
			entries = append(entries, fmt.Sprintf("%q: {%s}", key, pluginRequest))
		}
		imported, err := importDeadline("{" + strings.Join(entries, ",") + "}")
		require.NoError(t, err)
		_, err = imported.YAML()
		require.NoError(t, err)
		named := map[string]string{}
		for _, spec := range imported.Specs {
			named[spec.Demand.WithDefaults(spec.Name).Group] = spec.Name
		}
		return named
	}
	long := strings.Repeat("a", 70)
	named := names("fx sim", "fx,sim", "fx-sim", "comp*", "合成", "007", long+"1", long+"2", "us-west-2")
	assert.Len(t, named, 9)
	assert.Subset(t, named, map[string]string{"fx-sim": "fx-sim", "comp*": "comp", "007": "007", "us-west-2": "us-west-2"})
	assert.Subset(t, named, names("fx,sim", "fx sim"), "the order decides nothing")
}

func TestImportReadsGroupsByRegion(t *testing.T) {
	imported, err := importDeadline(fmt.Sprintf(`{"eu-west-1": {"render": {%s}}, "us-west-2": {"render": {%[1]s}}}`, pluginRequest))
	require.NoError(t, err)
	require.Len(t, imported.Specs, 2)
	assert.Equal(t, "fleet/eu-west-1/render fleet/us-west-2/render", imported.Specs[0].ID()+" "+imported.Specs[1].ID())
}

func TestImportNamesThePlaceOfAFault(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "<stdin>: must hold one JSON object, not 0",
		`{}`:                                  "<stdin>:1:1: must be a map of group names",
		`{` + pluginRequest + `}`:             "<stdin>:1:1: must be a map of group names",
		`{"a": null}`:                         "<stdin>:1:2: a: must be a Spot Fleet request",
		`{"a": {"IamFleetRole"`:               "is not valid JSON",
		`{"a": {"IamFleetRole": "arn:role"}}`: "<stdin>:1:7: a.TargetCapacity: is required",
		`{"a": {"TargetCapacity": -1}}`:       "<stdin>:1:26: a.TargetCapacity: must be between 0",
		`{"a": {"SpotPrize": "1", ` + pluginRequest + `}}`:                     "<stdin>:1:8: a.SpotPrize: unknown field; did you mean SpotPrice?",
		`{"a": {"TargetCapacity": 1, ` + pluginRequest + `}}`:                  "a.TargetCapacity: is already set",
		`{"a": {` + pluginRequest + `}, "a": {` + pluginRequest + `}}`:         "a: is already set on line 1",
		`{"a": {"ReplaceUnhealthyInstances": "maybe", ` + pluginRequest + `}}`: "a.ReplaceUnhealthyInstances: must be true or false",
	} {
		_, err := importDeadline(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestImportKeepsTextExact(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"", " ", "\n", "\r\n", "\t", "#", ": ", "- ", "null", "1.10", "~", `\`, `"`, "'", "---", "\u0085", "\u2028", "\ufeff", "😀", "\x00", "<<", "a"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(awkward, rapid.String())).Draw(t, "parts"), "")
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		imported, err := importDeadline(`{"a": {"IamFleetRole": "arn:role", "TargetCapacity": 1, "LaunchSpecifications": [{"UserData": ` + string(quoted) + `}]}}`)
		require.NoError(t, err)
		written, err := imported.YAML()
		require.NoError(t, err)
		specs, err := config.Load([]string{"-"}, bytes.NewReader(written), "")
		require.NoError(t, err)
		assert.JSONEq(t, `{"IamFleetRole": "arn:role", "LaunchSpecifications": [{"UserData": `+string(quoted)+`}]}`, string(specs[0].(*config.Fleet).SpotFleet))
	})
}

func FuzzImportDeadline(f *testing.F) {
	f.Add(fixture(f, "../../examples/deadline/spot.json"))
	f.Add(`{"render": ` + fixture(f, "requests/spot-cli-input.json") + `}`)
	f.Add(`{"eu-west-1": {"A b": {` + pluginRequest + `}, "A,b": {"Type": "request", ` + pluginRequest + `}}, "*": {` + pluginRequest + `}}`)

	f.Fuzz(func(t *testing.T, text string) {
		imported, err := importDeadline(text)
		if err != nil {
			require.NotEmpty(t, faultsIn(t, err))
			require.Empty(t, imported.Specs)
			return
		}
		require.NotEmpty(t, imported.Specs)
		ids := map[string]bool{}
		for _, spec := range imported.Specs {
			require.NotContains(t, ids, spec.ID(), "two groups would share a fleet")
			ids[spec.ID()] = true
			received, err := config.Parse([]byte(encode(t, spec)), config.KindFleet, "")
			require.NoError(t, err)
			require.Equal(t, spec, received)
		}
	})
}
