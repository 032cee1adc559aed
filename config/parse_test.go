package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func TestParse(t *testing.T) {
	const fields = `"name": "net", "subnetIds": ["subnet-1"]`
	want := &config.Ready{Name: "net", Region: region, SubnetIDs: []string{"subnet-1"}}
	tests := []struct{ name, data, kind, fault string }{
		{name: "its kind stated", data: `{"kind": "Ready", ` + fields + `}`, kind: "Ready"},
		{name: "its kind implied", data: `{` + fields + `}`, kind: "Ready"},
		{name: "any kind", data: `{"kind": "Ready", ` + fields + `}`},
		{name: "a request id", data: `{"requestId": "r-1", ` + fields + `}`, kind: "Ready"},
		{name: "no kind at all", data: `{` + fields + `}`, fault: "1:1: kind: is required; the kinds are " + strings.Join(config.Kinds(), ", ")},
		{name: "another kind", data: `{"kind": "Fleet"}`, kind: "Ready", fault: `1:10: kind: must be Ready here, not "Fleet"`},
		{name: "a request id that is not text", data: `{"requestId": [], ` + fields + `}`, kind: "Ready", fault: "1:2: requestId: must be text, not a list"},
		{name: "nothing", kind: "Ready", fault: "a spec is required"},
		{name: "null", data: "null", kind: "Ready", fault: "a spec is required"},
		{name: "two specs", data: "{" + fields + "}\n{" + fields + "}", kind: "Ready", fault: "2:1: only one spec is allowed here"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			spec, err := config.Parse([]byte(tt.data), tt.kind, region)
			if tt.fault != "" {
				require.EqualError(t, faultsIn(t, err), tt.fault)
				assert.Nil(t, spec)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, want, spec)
		})
	}
}

func TestParseOpensNoFile(t *testing.T) {
	inFolder(t, map[string]string{"spotFleetFile.json": spotRequest, "ec2FleetFile.json": ec2Request})
	for _, field := range []string{"spotFleetFile", "ec2FleetFile"} {
		_, err := config.Parse([]byte(fleetHead+field+": "+field+".json"), config.KindFleet, region)
		assert.ErrorContains(t, err, field+": names a file, which only the command line reads")
	}
}

func TestEncodingHoldsNoDefaults(t *testing.T) {
	specs, err := load(readySpec + "ready: {}\n---\n" + fleetSpec + "drain: {commands: []}\nrelaunch:\nadopt: false\n")
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"kind": "Ready", "name": "net", "region": "us-east-1", "subnetIds": ["subnet-1"]},
		{"kind": "Fleet", "name": "render", "region": "us-east-1", "spotFleet": `+spotRequest+`}]`, encode(t, specs))
}

func TestEncodingIgnoresOrderAndFormatting(t *testing.T) {
	const canonical = `{"kind":"Fleet","name":"a","region":"us-east-1","capacity":4,"spotFleet":{"IamFleetRole":"role",` +
		`"LaunchSpecifications":[{"EbsOptimized":true,"SpotPrice":"0.10","WeightedCapacity":2}],` +
		`"ValidUntil":"2031-01-31T12:00:00Z"},"drain":{"timeout":"1h30m","budget":"3"}}`
	for name, text := range map[string]string{
		"canonical": canonical,
		"JSON backwards": `{"drain": {"budget": 3, "timeout": "90m"}, "spotFleet": {"ValidUntil": "2031-01-31T13:00:00+01:00",
			"LaunchSpecifications": [{"WeightedCapacity": 2.0, "SpotPrice": 0.10, "EbsOptimized": "true"}],
			"IamFleetRole": "r\u006fle"}, "capacity": "4", "name": "a", "kind": "Fleet"}`,
		"YAML with idle fields": `
apiVersion: interlock/v1
kind: Fleet # the farm
name: 'a'
capacity: 4.0
drain: {timeout: 5400s, budget: 3}
spotFleet:
  SpotFleetRequestConfig:
    ClientToken: left-over
    IamFleetRole: role
    Context:
    TagSpecifications: []
    ValidUntil: 2031-01-31 12:00
    LaunchSpecifications:
    - {EbsOptimized: yes, SpotPrice: 0.10, WeightedCapacity: 2}
`,
	} {
		got := encode(t, loadFleet(t, text))
		assert.Equal(t, canonical, got, name) //nolint:testifylint // The very bytes must be the same.
	}
}

// FuzzLoad holds that any input gives faults or specs, and that a spec which the command line
// accepts reaches its workflow unchanged.
func FuzzLoad(f *testing.F) {
	f.Add(fixture(f, "farm.yaml"))
	f.Add(fleetHead + "spotFleet:\n " + fixture(f, "requests/spot-console.json"))
	f.Add(`{"kind": "Fleet", "name": "a", "spotFleet": ` + fixture(f, "requests/spot-cli-input.json") + "}")
	f.Add(`{"kind": "Fleet", "name": "a", "ec2Fleet": ` + fixture(f, "requests/ec2-attributes.json") + "}")
	f.Add(fleetSpec + "capacity: 0\ndrain: &a {timeout: 1.5h}\nready: {<<: *a}\n")
	f.Add(bom + readySpec + "---\n? [a\n")
	for _, example := range []string{"deploy.yaml", "drain.yaml", "migration.yaml", "ready.yaml", "activemq/scaledown.yaml", "farm/ci.yaml", "farm/transcode.yaml"} {
		f.Add(fixture(f, "../../examples/"+example))
	}

	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "File") {
			t.Skip("it could name any file on the machine")
		}
		specs, err := load(text)
		if err != nil {
			for _, fault := range faultsIn(t, err) {
				require.NotEmpty(t, fault.Message)
				require.NotContains(t, fault.String(), "\n")
			}
			return
		}
		require.NotEmpty(t, specs)
		for _, spec := range specs {
			sent := encode(t, spec)
			received, err := config.Parse([]byte(sent), spec.Kind(), "")
			require.NoError(t, err)
			require.Equal(t, spec, received)
			require.Equal(t, sent, encode(t, received))
		}
	})
}
