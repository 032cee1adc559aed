package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const region = "us-east-1"

// The least that is valid. A test appends the lines that it is about.
const (
	readySpec = "kind: Ready\nname: net\nsubnetIds: [subnet-1]\n"
	fleetHead = "kind: Fleet\nname: render\n"
	fleetSpec = fleetHead + "spotFleet: " + spotRequest + "\n"

	templates   = `"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": {"LaunchTemplateName": "render"}}]`
	spotRequest = `{"IamFleetRole": "role", "TargetCapacity": 2, ` + templates + `}`
	ec2Request  = `{"TargetCapacitySpecification": {"TotalTargetCapacity": 2, "DefaultTargetCapacityType": "spot"}, ` + templates + `}`
)

// spotFleet and ec2Fleet return a valid Fleet whose request has the given fields too.
func spotFleet(fields string) string {
	return fleetHead + "spotFleet: {" + fields + ", " + spotRequest[1:] + "\n"
}

func ec2Fleet(fields string) string {
	return fleetHead + "ec2Fleet: {" + fields + ", " + ec2Request[1:] + "\n"
}

func load(text string) ([]config.Spec, error) {
	return config.Load([]string{"-"}, strings.NewReader(text), region)
}

func loadFleet(t *testing.T, text string) *config.Fleet {
	t.Helper()
	specs, err := load(text)
	require.NoError(t, err)
	require.Len(t, specs, 1)
	require.IsType(t, &config.Fleet{}, specs[0])
	return specs[0].(*config.Fleet)
}

func faultsIn(t *testing.T, err error) config.Faults {
	t.Helper()
	var faults config.Faults
	require.ErrorAs(t, err, &faults)
	return faults
}

// refusal is a text with exactly one fault.
type refusal struct{ name, text, field, message string }

func testRefusals(t *testing.T, tests []refusal) {
	t.Helper()
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			specs, err := load(tt.text)
			faults := faultsIn(t, err)
			require.Len(t, faults, 1)
			require.Equal(t, tt.field, faults[0].Field, faults)
			require.Contains(t, faults[0].Message, tt.message)
			require.Positive(t, faults[0].Line)
			require.Nil(t, specs)
		})
	}
}

func encode(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(data)
}

// inFolder moves the test to a new folder that holds these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func lines(all ...string) string { return strings.Join(all, "\n") }
