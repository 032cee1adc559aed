package sandbox_test

import (
	"encoding/json"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// parsed reads JSON, and then more over it, as the AWS CLI would.
func parsed[T any](t *testing.T, documents ...string) *T {
	t.Helper()
	value := new(T)
	for _, document := range documents {
		require.NoError(t, json.Unmarshal([]byte(document), value))
	}
	return value
}

const twoConfigs = `{"LaunchTemplateConfigs": [
	{"LaunchTemplateSpecification": {"LaunchTemplateName": "render", "Version": "$Latest"}, "Overrides": [
		{"InstanceType": "c5.large", "SubnetId": "subnet-0a1b", "WeightedCapacity": 2, "Priority": 1},
		{"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 512}, "CpuManufacturers": ["amd", "intel"]}}]},
	{"LaunchTemplateSpecification": {"LaunchTemplateName": "render", "Version": "1"}}]}`

func TestASpotFleetIsDescribedAsItWasRequested(t *testing.T) {
	const (
		common = `{"IamFleetRole": "arn:role", "TargetCapacity": 0, "AllocationStrategy": "diversified", "TerminateInstancesWithExpiration": true,
			"ValidFrom": "2020-01-02T03:04:05Z", "ValidUntil": "2120-01-02T03:04:05Z", "ExcessCapacityTerminationPolicy": "noTermination"}`
		inline = `{"LaunchSpecifications": [{"ImageId": "ami-1", "UserData": "PCY+", "KeyName": "farm", "SecurityGroups": [{"GroupId": "sg-1"}, {"GroupId": "sg-2"}],
			"IamInstanceProfile": {"Arn": "arn:profile"}, "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80}}],
			"TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "team", "Value": "<fx>"}]}]},
			{"ImageId": "ami-2", "NetworkInterfaces": [{"DeviceIndex": 0, "SubnetId": "subnet-0a1b", "Groups": ["sg-1"]}]}]}`
		added = `{"Type": "maintain", "OnDemandTargetCapacity": 0, "FulfilledCapacity": 0, "OnDemandFulfilledCapacity": 0, "ReplaceUnhealthyInstances": false,
			"OnDemandAllocationStrategy": "lowestPrice", "InstanceInterruptionBehavior": "terminate", "ExcessCapacityTerminationPolicy": "NoTermination"}`
	)
	for name, launches := range map[string]string{"inline": inline, "templates": twoConfigs} {
		t.Run(name, func(t *testing.T) {
			cloud, client := start(t, sandbox.Options{})
			cloud.AddTemplateVersion("render", sandbox.TemplateData{Image: "ami-1"})
			config := parsed[types.SpotFleetRequestConfigData](t, common, launches)
			require.NoError(t, errOf(client.RequestSpotFleet(t.Context(), &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: config})))
			reply, err := client.DescribeSpotFleetRequests(t.Context(), &ec2.DescribeSpotFleetRequestsInput{})
			require.NoError(t, err)
			assert.Equal(t, parsed[types.SpotFleetRequestConfigData](t, common, launches, added), reply.SpotFleetRequestConfigs[0].SpotFleetRequestConfig)
		})
	}
}

func TestAnEC2FleetIsDescribedAsItWasRequested(t *testing.T) {
	const (
		common = `{"ClientToken": "token", "ReplaceUnhealthyInstances": true, "ValidUntil": "2120-01-02T03:04:05Z", "ExcessCapacityTerminationPolicy": "no-termination",
			"SpotOptions": {"AllocationStrategy": "price-capacity-optimized"}, "TargetCapacitySpecification": {"TotalTargetCapacity": 0, "DefaultTargetCapacityType": "spot"}}`
		added = `{"Type": "maintain", "FleetState": "active", "ActivityStatus": "fulfilled", "FulfilledCapacity": 0, "FulfilledOnDemandCapacity": 0,
			"TerminateInstancesWithExpiration": false, "SpotOptions": {"InstanceInterruptionBehavior": "terminate"}, "OnDemandOptions": {"AllocationStrategy": "lowest-price"},
			"TargetCapacitySpecification": {"SpotTargetCapacity": 0, "OnDemandTargetCapacity": 0}}`
	)
	cloud, client := start(t, sandbox.Options{})
	cloud.AddTemplateVersion("render", sandbox.TemplateData{Image: "ami-1"})
	require.NoError(t, errOf(client.CreateFleet(t.Context(), parsed[ec2.CreateFleetInput](t, common, twoConfigs))))
	reply, err := client.DescribeFleets(t.Context(), &ec2.DescribeFleetsInput{})
	require.NoError(t, err)
	got, want := &reply.Fleets[0], parsed[types.FleetData](t, common, twoConfigs, added)
	want.FleetId, want.CreateTime, want.Tags = got.FleetId, got.CreateTime, got.Tags
	assert.Equal(t, want, got)
}
