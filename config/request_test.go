package config_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

func decodeRequest[T any](t *testing.T, data []byte) T {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var request T
	require.NoError(t, decoder.Decode(&request))
	return request
}

func TestRequestsReachTheSDKAsWritten(t *testing.T) {
	t.Run("from the console", func(t *testing.T) {
		want := decodeRequest[types.SpotFleetRequestConfigData](t, []byte(fixture(t, "requests/spot-console.json")))
		want.LaunchTemplateConfigs = nil

		fleet := loadFleet(t, fleetHead+"spotFleetFile: testdata/requests/spot-console.json")
		assert.Equal(t, want, decodeRequest[types.SpotFleetRequestConfigData](t, fleet.SpotFleet))
	})
	t.Run("for request-spot-fleet --cli-input-json", func(t *testing.T) {
		want := decodeRequest[ec2.RequestSpotFleetInput](t, []byte(fixture(t, "requests/spot-cli-input.json"))).SpotFleetRequestConfig
		want.ClientToken, want.FulfilledCapacity = nil, nil

		fleet := loadFleet(t, fleetHead+"spotFleetFile: testdata/requests/spot-cli-input.json")
		assert.Equal(t, *want, decodeRequest[types.SpotFleetRequestConfigData](t, fleet.SpotFleet))
	})
	t.Run("for create-fleet --cli-input-json", func(t *testing.T) {
		want := decodeRequest[ec2.CreateFleetInput](t, []byte(fixture(t, "requests/ec2-attributes.json")))

		fleet := loadFleet(t, fleetHead+"ec2FleetFile: testdata/requests/ec2-attributes.json")
		assert.Equal(t, want, decodeRequest[ec2.CreateFleetInput](t, fleet.EC2Fleet))
	})
}

// skeleton returns a value for every field of an SDK type, as --generate-cli-skeleton does.
func skeleton(t reflect.Type) any {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return "2031-01-31T12:00:00Z"
	case t.Kind() == reflect.Pointer:
		return skeleton(t.Elem())
	case t.Kind() == reflect.Slice:
		return []any{skeleton(t.Elem())}
	case t.Kind() == reflect.Bool:
		return false
	case t.Kind() != reflect.Struct:
		return 1
	}
	fields := map[string]any{}
	for field := range t.Fields() {
		if field.IsExported() {
			fields[field.Name] = skeleton(field.Type)
		}
	}
	return fields
}

// An upgrade of the SDK may bring an option of a type that the decoder does not know.
func TestEveryOptionOfTheSDKDecodes(t *testing.T) {
	for key, request := range map[string]reflect.Type{
		"spotFleet": reflect.TypeFor[types.SpotFleetRequestConfigData](),
		"ec2Fleet":  reflect.TypeFor[ec2.CreateFleetInput](),
	} {
		_, err := load(encode(t, map[string]any{"kind": "Fleet", "name": "a", key: skeleton(request)}))
		for _, fault := range faultsIn(t, err) {
			assert.NotRegexp(t, "unknown field|not supported|cannot be decoded|must be (a |text|true)", fault.String())
		}
	}
}

func TestTimes(t *testing.T) {
	for _, text := range []string{"2031-01-31T00:00:00.000Z", "2031-01-31T01:00:00+01:00", "2031-01-31 00:00", "2031-01-31", "1927584000"} {
		fleet := loadFleet(t, spotFleet(`ValidUntil: "`+text+`"`))
		assert.Contains(t, string(fleet.SpotFleet), `"ValidUntil":"2031-01-31T00:00:00Z"`, text)
	}
}

func TestRequestFaults(t *testing.T) {
	spot := func(fields string) string { return fleetHead + "spotFleet: {" + fields + "}" }
	launching := func(fields string) string { return spot("IamFleetRole: role, TargetCapacity: 1, " + fields) }
	overriding := func(fields string) string {
		return fleetHead + "capacity: 1\nec2Fleet: {TargetCapacitySpecification: {DefaultTargetCapacityType: spot}, " +
			"LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateId: lt-1}, Overrides: [{" + fields + "}]}]}"
	}
	const template = "spotFleet.LaunchTemplateConfigs[0].LaunchTemplateSpecification"
	testRefusals(t, []refusal{
		{"no request", fleetHead, "spotFleet", "is required"},
		{"two requests", fleetSpec + "ec2Fleet: " + ec2Request, "ec2Fleet", "together with spotFleet"},
		{"a path for a request", fleetHead + "spotFleet: request.json", "spotFleet", "must be a map"},
		{"Spot Fleet of type request", spotFleet("Type: request"), "spotFleet.Type", "must be maintain"},
		{"Spot Fleet of type instant", spotFleet("Type: instant"), "spotFleet.Type", "must be maintain"},
		{"EC2 Fleet of type request", ec2Fleet("Type: request"), "ec2Fleet.Type", "must be maintain"},
		{"EC2 Fleet of type instant", ec2Fleet("Type: instant"), "ec2Fleet.Type", "must be maintain"},
		{"type in another case", ec2Fleet("Type: Maintain"), "ec2Fleet.Type", "did you mean maintain?"},
		{"dry run", ec2Fleet("DryRun: true"), "ec2Fleet.DryRun", "interlock plan"},
		{"dry run outside the wrapper", spot("DryRun: true, SpotFleetRequestConfig: " + spotRequest), "spotFleet.DryRun", "interlock plan"},
		{"option outside the wrapper", spot("Type: request, SpotFleetRequestConfig: " + spotRequest), "spotFleet.Type", "unknown field"},
		{"option in another case", spotFleet("spotPrice: 1"), "spotFleet.spotPrice", "did you mean SpotPrice?"},
		{"ambiguous date", spotFleet("ValidUntil: 01/02/2031"), "spotFleet.ValidUntil", "must be a time such as"},
		{"date of digits alone", spotFleet("ValidUntil: 20310131"), "spotFleet.ValidUntil", "must be a time such as"},
		{"no role", spot("TargetCapacity: 1, " + templates), "spotFleet.IamFleetRole", "is required"},
		{"no capacity", spot("IamFleetRole: role, " + templates), "spotFleet.TargetCapacity", "unless the spec sets capacity"},
		{"negative capacity", spotFleet("OnDemandTargetCapacity: -1"), "spotFleet.OnDemandTargetCapacity", "negative"},
		{"capacity beyond the SDK's type", spotFleet("OnDemandTargetCapacity: 2147483648"), "spotFleet.OnDemandTargetCapacity", "too large"},
		{
			"no default market", fleetHead + "capacity: 1\nec2Fleet: {" + templates + "}",
			"ec2Fleet.TargetCapacitySpecification.DefaultTargetCapacityType", "is required",
		},
		{"nothing to launch", launching("LaunchSpecifications: []"), "spotFleet.LaunchTemplateConfigs", "is required"},
		{"two ways to launch", spotFleet("LaunchSpecifications: [{ImageId: ami-1}]"), "spotFleet.LaunchTemplateConfigs", "together with"},
		{"unnamed template", launching("LaunchTemplateConfigs: [{}]"), template, "needs a LaunchTemplateId"},
		{
			"template named twice", launching("LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateId: lt-1, LaunchTemplateName: a}}]"),
			template, "not both",
		},
		{"no weight", overriding("WeightedCapacity: 0"), "ec2Fleet.LaunchTemplateConfigs[0].Overrides[0].WeightedCapacity", "positive"},
		{"image in an override", overriding("ImageId: ami-1"), "ec2Fleet.LaunchTemplateConfigs[0].Overrides[0].ImageId", "only by instant fleets"},
		{"instance tags", ec2Fleet("TagSpecifications: [{ResourceType: instance}]"), "ec2Fleet.TagSpecifications[0].ResourceType", "must be fleet"},
		{
			"reserved tag", ec2Fleet(`TagSpecifications: [{ResourceType: fleet, Tags: [{Key: "interlock:owner"}]}]`),
			"ec2Fleet.TagSpecifications[0].Tags[0].Key", "reserved",
		},
		{"the other API's policy", ec2Fleet("ExcessCapacityTerminationPolicy: noTermination"), "ec2Fleet.ExcessCapacityTerminationPolicy", "did you mean no-termination?"},
		{"unknown hazard", fleetSpec + "acknowledge: [ReplaceUnhealthyInstance]", "acknowledge[0]", "did you mean ReplaceUnhealthyInstances?"},
	})
}

func TestHazardsNeedAcknowledging(t *testing.T) {
	const rebalance = "{CapacityRebalance: {ReplacementStrategy: launch-before-terminate}}"
	tests := []struct{ hazard, text string }{
		{"TerminateInstancesWithExpiration", spotFleet("TerminateInstancesWithExpiration: true")},
		{"TerminateInstancesWithExpiration", ec2Fleet(`TerminateInstancesWithExpiration: "Yes"`)},
		{"ReplaceUnhealthyInstances", spotFleet("ReplaceUnhealthyInstances: true")},
		{"ReplaceUnhealthyInstances", ec2Fleet("<<: {ReplaceUnhealthyInstances: true}")},
		{"ExcessCapacityTerminationPolicy", spotFleet("ExcessCapacityTerminationPolicy: default")},
		{"ExcessCapacityTerminationPolicy", spotFleet("ExcessCapacityTerminationPolicy: Default")},
		{"ExcessCapacityTerminationPolicy", ec2Fleet("ExcessCapacityTerminationPolicy: termination")},
		{"ReplacementStrategy", spotFleet("SpotMaintenanceStrategies: " + rebalance)},
		{"ReplacementStrategy", ec2Fleet("SpotOptions: {MaintenanceStrategies: " + rebalance + "}")},
	}
	for _, tt := range tests {
		t.Run(tt.hazard, func(t *testing.T) {
			other := "ReplacementStrategy"
			if tt.hazard == other {
				other = "ReplaceUnhealthyInstances"
			}
			for _, acknowledged := range []string{"", other} {
				_, err := config.Parse([]byte(tt.text+"acknowledge: ["+acknowledged+"]"), config.KindFleet, region)
				faults := faultsIn(t, err)
				require.Len(t, faults, 1)
				assert.Contains(t, faults[0].Message, "add "+tt.hazard+" to the spec's acknowledge list")
			}
			fleet := loadFleet(t, tt.text+"acknowledge: ["+tt.hazard+"]")
			assert.Contains(t, string(fleet.SpotFleet)+string(fleet.EC2Fleet), tt.hazard)
		})
	}
}

func TestARequestIsReadOutOfCloudFormation(t *testing.T) {
	for plain, wrapped := range map[string][]string{
		"spotFleet: " + spotRequest: {
			`spotFleet: {"SpotFleetRequestConfigData": ` + spotRequest + `}`,
			`spotFleet: {"Type": "AWS::EC2::SpotFleet", "Properties": {"SpotFleetRequestConfigData": ` + spotRequest + `}}`,
		},
		"ec2Fleet: " + ec2Request: {`ec2Fleet: {"Type": "AWS::EC2::EC2Fleet", "Properties": ` + ec2Request + `}`},
	} {
		for _, text := range wrapped {
			assert.Equal(t, loadFleet(t, fleetHead+plain), loadFleet(t, fleetHead+text))
		}
	}
}

func TestAFileThatIsNoRequestGetsOneLine(t *testing.T) {
	const importIt = "interlock import fleet"
	testRefusals(t, []refusal{
		{"describe-spot-fleet-requests", fleetHead + `spotFleet: {"SpotFleetRequestConfigs": [{"SpotFleetRequestConfig": ` + spotRequest + `}]}`, "spotFleet", importIt},
		{"one of its entries", fleetHead + `spotFleet: {"SpotFleetRequestId": "sfr-1", "SpotFleetRequestConfig": ` + spotRequest + `}`, "spotFleet", importIt},
		{"describe-fleets", fleetHead + `ec2Fleet: {"Fleets": [` + ec2Request + `]}`, "ec2Fleet", importIt},
		{"one of these", ec2Fleet(`"FleetId": "fleet-1", "FleetState": "active"`), "ec2Fleet", importIt},
		{"a template", fleetHead + `ec2Fleet: {"Resources": {"Fleet": {"Properties": ` + ec2Request + `}}}`, "ec2Fleet", "only the fleet's resource"},
		{"the other API's", fleetHead + "ec2Fleet: " + spotRequest, "ec2Fleet", "give it as spotFleet"},
		{"a Ref", spotFleet(`"SpotPrice": {"Ref": "Price"}`), "spotFleet.SpotPrice", "write the value itself"},
		{"a dynamic reference", spotFleet(`"SpotPrice": "{{resolve:ssm:/price}}"`), "spotFleet.SpotPrice", "write the value itself"},
	})
}

// A running fleet's spec is read again in each run of its workflow, so these are for files alone.
func TestWhatOnlyAFileIsRefusedFor(t *testing.T) {
	tests := []refusal{
		{"expired", spotFleet(`"ValidUntil": "2020-01-01"`), "spotFleet.ValidUntil", "has passed"},
		{"an expired EC2 Fleet", ec2Fleet(`"ValidUntil": "2020-01-01"`), "ec2Fleet.ValidUntil", "has passed"},
		{"stop", spotFleet(`"InstanceInterruptionBehavior": "stop"`), "spotFleet.InstanceInterruptionBehavior", "acknowledge"},
		{"hibernate", ec2Fleet(`"SpotOptions": {"InstanceInterruptionBehavior": "hibernate"}`), "ec2Fleet.SpotOptions.InstanceInterruptionBehavior", "acknowledge"},
		{"too many", fleetSpec + "capacity: 100001", "capacity", "above the limit of 100000"},
		{"too many in demand", fleetSpec + "demand: {url: 'http://farm', max: 100001}", "demand.max", "above the limit of 100000"},
	}
	testRefusals(t, tests)
	for _, test := range tests {
		_, err := config.Parse([]byte(test.text), config.KindFleet, region)
		require.NoError(t, err, test.name)
		_, err = config.LoadWith([]string{"-"}, strings.NewReader(test.text), config.LoadOptions{Region: region, Applied: true})
		require.NoError(t, err, test.name)
	}
	assert.Equal(t, 1<<20, loadFleet(t, spotFleet(`"TargetCapacityUnitType": "memory-mib"`)+"capacity: 1048576").DesiredCapacity())
}
