package config_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func ids(specs []config.Spec) []string {
	var all []string
	for _, spec := range specs {
		all = append(all, spec.ID())
	}
	return all
}

func named(name string) string { return strings.Replace(readySpec, "name: net", "name: "+name, 1) }

func TestLoadReportsEveryFaultInItsPlace(t *testing.T) {
	inFolder(t, map[string]string{
		"a.yaml": `kind: Fleet
name: render
capacty: 4
spotFleetFile: request.json
drain:
  timeout: 90
name: again
---
kind: Ready
subnetIds: [a
---
kind: Ready
subnetIds: [subnet-1, vpc-1]
`,
		"request.json": `{
  "IamFleetRole": "role",
  "TargetCapacity": "two",
  "LaunchSpecifications": [{"ImageID": "ami-1"}]
}`,
		"b.json": `{"kind": "Flet"}`,
	})
	specs, err := config.Load([]string{"a.yaml", "missing.yaml", "b.json"}, nil, region)
	assert.Nil(t, specs)
	assert.EqualError(t, err, lines(
		`a.yaml:3:1: capacty: unknown field; did you mean capacity?`,
		`a.yaml:6:12: drain.timeout: add a unit to 90, such as 90s or 90m`,
		`a.yaml:7:1: name: is already set on line 2`,
		`request.json:3:21: TargetCapacity: must be a whole number, not "two"`,
		`request.json:4:29: LaunchSpecifications[0].ImageID: unknown field; did you mean ImageId?`,
		`a.yaml:10:12: is not valid YAML: sequence end token ']' not found`,
		`a.yaml:12:1: name: is required`,
		`a.yaml:13:23: subnetIds[1]: "vpc-1" is not a subnet id such as subnet-0a1b2c3d`,
		`missing.yaml: cannot be read: no such file or directory`,
		`b.json:1:10: kind: unknown value "Flet"; did you mean Fleet?`,
	))
}

func TestLoadCountsFaultsBeyondTheLimit(t *testing.T) {
	var text strings.Builder
	for i := range 600 {
		fmt.Fprintf(&text, "field%d: 1\n", i)
	}
	_, err := load(readySpec + text.String())
	faults := faultsIn(t, err)
	require.Len(t, faults, 501)
	assert.Equal(t, "and 100 more", faults[500].String())
}

func TestLoadPaths(t *testing.T) {
	inFolder(t, map[string]string{
		"specs/b.yml":          named("b"),
		"specs/a.yaml":         named("a"),
		"specs/c.JSON":         `{"kind": "Ready", "name": "c", "subnetIds": ["subnet-1"]}`,
		"specs/fleet.yaml":     fleetHead + "spotFleetFile: 0-request.json\n",
		"specs/0-request.json": spotRequest,
		"specs/empty.yaml":     "# to do\n",
		"specs/interlock.yaml": "owner: studio\n",
		"specs/.hidden.yaml":   "nonsense",
		"specs/README.md":      "nonsense",
		"specs/old/d.yaml":     named("d"),
		"spec.txt":             named("txt"),
	})
	const ready = "ready/us-east-1/"
	tests := []struct {
		name        string
		paths, want []string
	}{
		{"a folder", []string{"specs"}, []string{ready + "a", ready + "b", ready + "c", "fleet/us-east-1/render"}},
		{"files in the order given", []string{"specs/b.yml", "-", "spec.txt"}, []string{ready + "b", ready + "piped", ready + "txt"}},
		{"one file by two paths", []string{"specs/old", "./specs/old/../old/d.yaml"}, []string{ready + "d"}},
		{"a request beside its spec", []string{"specs/0-request.json", "specs/fleet.yaml"}, []string{"fleet/us-east-1/render"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			specs, err := config.Load(tt.paths, strings.NewReader(named("piped")), region)
			require.NoError(t, err)
			assert.Equal(t, tt.want, ids(specs))
		})
	}
}

func TestLoadRefusesNothingToDo(t *testing.T) {
	inFolder(t, map[string]string{"specs/README.md": ""})
	_, err := config.Load([]string{"specs", "-"}, strings.NewReader("---\n# nothing\n"), region)
	assert.EqualError(t, err, "specs, <stdin>: no specs found")
}

func TestLoadRefusesOneIDTwice(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": readySpec, "b.yaml": readySpec + "region: eu-west-1\n---\n" + readySpec})
	_, err := config.Load([]string{"."}, nil, region)
	assert.EqualError(t, err, `b.yaml:6:1: "ready/us-east-1/net" is already defined at a.yaml:1`)
}

func TestFileFieldsAreSentInline(t *testing.T) {
	inFolder(t, map[string]string{"aws/spot.json": spotRequest, "aws/ec2.yaml": "# for the farm\n" + ec2Request})
	absolute, err := filepath.Abs("aws/spot.json")
	require.NoError(t, err)
	for field, inline := range map[string]string{
		"spotFleetFile: aws/spot.json":        fleetSpec,
		"spotFleetFile: file://aws/spot.json": fleetSpec,
		"spotFleetFile: " + absolute:          fleetSpec,
		"ec2FleetFile: aws/ec2.yaml":          fleetHead + "ec2Fleet: " + ec2Request,
	} {
		assert.Equal(t, loadFleet(t, inline), loadFleet(t, fleetHead+field), field)
	}
}

func TestFileFieldFaults(t *testing.T) {
	inFolder(t, map[string]string{"empty.json": "", "two.json": spotRequest + spotRequest, "cut.json": "{\n\"a\": 1"})
	testRefusals(t, []refusal{
		{"missing", fleetHead + "spotFleetFile: nope.json", "spotFleetFile", `"nope.json" cannot be read`},
		{"a folder", fleetHead + "spotFleetFile: .", "spotFleetFile", "is a folder"},
		{"no name", fleetHead + `ec2FleetFile: ""`, "ec2FleetFile", "must name a file"},
		{"empty", fleetHead + "spotFleetFile: empty.json", "spotFleetFile", "must hold one document, not 0"},
		{"two requests", fleetHead + "spotFleetFile: two.json", "spotFleetFile", "must hold one document, not 2"},
		{"cut short", fleetHead + "spotFleetFile: cut.json", "", "is not valid JSON"},
	})
}

func TestFaultOfASharedFileIsReportedOnce(t *testing.T) {
	inFolder(t, map[string]string{
		"a.yaml":       "kind: Fleet\nname: a\nspotFleetFile: request.json\n",
		"b.yaml":       "kind: Fleet\nname: b\nspotFleetFile: request.json\n",
		"request.json": `{"Colour": "red", ` + spotRequest[1:],
	})
	_, err := config.Load([]string{"."}, nil, region)
	assert.EqualError(t, err, "request.json:1:2: Colour: unknown field")
}

func TestRegion(t *testing.T) {
	tests := []struct {
		name, text, fallback, want, fault string
		noRegion                          bool
	}{
		{name: "the spec's wins", text: "region: us-gov-west-1", fallback: region, want: "ready/us-gov-west-1/net"},
		{name: "the caller's", fallback: "eusc-de-east-1", want: "ready/eusc-de-east-1/net"},
		{name: "a zone", text: "region: us-east-1a", fault: `"us-east-1a" is not a region`},
		{name: "a bad default", fallback: "Ohio", fault: `the default "Ohio" is not a region`},
		{name: "none", fault: "region: is required", noRegion: true},
		{name: "none, and another fault", text: "colour: red", fault: "region: is required"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			specs, err := config.Load([]string{"-"}, strings.NewReader(readySpec+tt.text), tt.fallback)
			if tt.fault != "" {
				require.ErrorContains(t, err, tt.fault)
				assert.Equal(t, tt.noRegion, errors.Is(err, config.ErrNoRegion))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, []string{tt.want}, ids(specs))
		})
	}
}
