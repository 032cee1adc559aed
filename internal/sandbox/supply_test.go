package sandbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// buyer has a cloud with a launch template.
type buyer struct {
	*testing.T
	cloud  *sandbox.Cloud
	client *ec2.Client
}

func newBuyer(t *testing.T, options sandbox.Options) buyer {
	t.Helper()
	cloud, client := start(t, options)
	cloud.AddTemplateVersion("render", sandbox.TemplateData{Image: "ami-1"})
	return buyer{t, cloud, client}
}

const (
	inZoneA = `{"InstanceType": "c5.large", "SubnetId": "` + sandbox.PublicSubnet + `"}`
	inZoneB = `{"InstanceType": "c5.large", "SubnetId": "` + sandbox.OtherSubnet + `"}`
)

func withOverrides(overrides string) string {
	return `{"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": {"LaunchTemplateName": "render", "Version": "1"}, "Overrides": [` + overrides + `]}]}`
}

func (b buyer) spotFleet(spot, onDemand int, overrides string) string {
	config := parsed[types.SpotFleetRequestConfigData](b.T, withOverrides(overrides),
		fmt.Sprintf(`{"IamFleetRole": "arn:role", "TargetCapacity": %d, "OnDemandTargetCapacity": %d}`, spot+onDemand, onDemand))
	reply, err := b.client.RequestSpotFleet(b.Context(), &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: config})
	require.NoError(b, err)
	return *reply.SpotFleetRequestId
}

// pools lets a fleet settle, and counts its instances by type and zone.
func (b buyer) pools(fleet string) map[string]int {
	soon(b.T, func() bool { return b.cloud.Fleet(fleet).State == "active" })
	counts := map[string]int{}
	for _, instance := range b.cloud.Instances(fleet) {
		counts[instance.Type+" "+instance.Zone]++
	}
	return counts
}

// troubles returns the descriptions of a Spot Fleet's events of one kind.
func (b buyer) troubles(fleet, subType string) (descriptions []string) {
	reply, err := b.client.DescribeSpotFleetRequestHistory(b.Context(), &ec2.DescribeSpotFleetRequestHistoryInput{SpotFleetRequestId: &fleet, StartTime: aws.Time(time.Unix(0, 0))})
	require.NoError(b, err)
	for _, record := range reply.HistoryRecords {
		if *record.EventInformation.EventSubType == subType {
			descriptions = append(descriptions, *record.EventInformation.EventDescription)
		}
	}
	return descriptions
}

func TestInstancesAreInTheZoneThatTheirLaunchNames(t *testing.T) {
	b := newBuyer(t, sandbox.Options{})
	fleet := b.spotFleet(3, 0, inZoneA+","+inZoneB+`, {"InstanceType": "m5.large", "AvailabilityZone": "us-east-1b"}`)
	assert.Equal(t, map[string]int{"c5.large us-east-1a": 1, "c5.large us-east-1b": 1, "m5.large us-east-1b": 1}, b.pools(fleet))
	assert.False(t, b.cloud.Fleet(fleet).Stranded)

	reply, err := b.client.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{Filters: filter("subnet-id", b.cloud.Instances(fleet)[2].SubnetID)})
	require.NoError(t, err)
	assert.Equal(t, "us-east-1b", *reply.Subnets[0].AvailabilityZone)
	assert.True(t, *reply.Subnets[0].MapPublicIpOnLaunch)
}

func TestAFleetGoesRoundAnExhaustedPool(t *testing.T) {
	b := newBuyer(t, sandbox.Options{})
	b.cloud.Exhaust("c5.large", sandbox.PublicSubnet, true)
	fleet := b.spotFleet(4, 0, inZoneA+`, {"InstanceType": "m5.large"}`)
	assert.Equal(t, map[string]int{"m5.large us-east-1a": 4}, b.pools(fleet))
	assert.Equal(t, []string{"c5.large, ami-1, Linux/UNIX, us-east-1a, There is no Spot capacity available that matches your request."}, b.troubles(fleet, "launchSpecUnusable"))

	either := b.spotFleet(2, 0, `{"SubnetId": "`+sandbox.PublicSubnet+", "+sandbox.OtherSubnet+`"}`)
	assert.Equal(t, map[string]int{"c5.large us-east-1b": 2}, b.pools(either))
}

func TestAFleetWithNoPoolLeftGetsOnlyOnDemand(t *testing.T) {
	b := newBuyer(t, sandbox.Options{})
	b.cloud.Exhaust("", sandbox.OtherSubnet, true)
	fleet := b.spotFleet(2, 1, inZoneB)
	soon(t, func() bool { return len(b.troubles(fleet, "launchSpecUnusable")) > 1 })
	require.Len(t, b.cloud.Instances(fleet), 1)
	assert.False(t, b.cloud.Instances(fleet)[0].Spot)

	b.cloud.Exhaust("", sandbox.OtherSubnet, false)
	assert.Len(t, b.cloud.Instances(fleet), 3)
}

func TestTheQuotaHoldsFleetsBackUntilThereIsRoom(t *testing.T) {
	b := newBuyer(t, sandbox.Options{InstanceQuota: 3})
	other := b.cloud.AddInstance(sandbox.Instance{})
	fleet := b.spotFleet(5, 0, inZoneA)
	assert.Equal(t, map[string]int{"c5.large us-east-1a": 2}, b.pools(fleet))
	assert.NotEmpty(t, b.troubles(fleet, "spotInstanceCountLimitExceeded"))

	b.cloud.Interrupt(other)
	assert.Len(t, b.cloud.Instances(fleet), 3)
	b.cloud.Tune(func(o *sandbox.Options) { o.InstanceQuota = 0 })
	assert.Len(t, b.cloud.Instances(fleet), 5)
}

func TestModifiedConfigsApplyToLaterLaunches(t *testing.T) {
	b := newBuyer(t, sandbox.Options{})
	spot := b.spotFleet(2, 0, inZoneA)
	created, err := b.client.CreateFleet(t.Context(), parsed[ec2.CreateFleetInput](t, withOverrides(inZoneA), `{"TargetCapacitySpecification": {"TotalTargetCapacity": 2}}`))
	require.NoError(t, err)
	fleets := []string{spot, *created.FleetId}
	for _, fleet := range fleets {
		require.Equal(t, map[string]int{"c5.large us-east-1a": 2}, b.pools(fleet))
	}

	require.NoError(t, errOf(b.client.ModifySpotFleetRequest(t.Context(), parsed[ec2.ModifySpotFleetRequestInput](t, withOverrides(inZoneB),
		fmt.Sprintf(`{"SpotFleetRequestId": %q, "TargetCapacity": 3}`, spot)))))
	require.NoError(t, errOf(b.client.ModifyFleet(t.Context(), parsed[ec2.ModifyFleetInput](t, withOverrides(inZoneB),
		fmt.Sprintf(`{"FleetId": %q, "TargetCapacitySpecification": {"TotalTargetCapacity": 3}}`, *created.FleetId)))))
	for _, fleet := range fleets {
		assert.Equal(t, map[string]int{"c5.large us-east-1a": 2, "c5.large us-east-1b": 1}, b.pools(fleet))
	}
	described, err := b.client.DescribeFleets(t.Context(), &ec2.DescribeFleetsInput{})
	require.NoError(t, err)
	assert.Equal(t, parsed[types.FleetData](t, withOverrides(inZoneB)).LaunchTemplateConfigs, described.Fleets[0].LaunchTemplateConfigs)
}

func TestAFleetWithSpecificationsTakesNoConfigs(t *testing.T) {
	b := newBuyer(t, sandbox.Options{})
	modify := parsed[ec2.ModifySpotFleetRequestInput](t, withOverrides(inZoneB))
	modify.SpotFleetRequestId = aws.String(b.cloud.AddSpotFleet("ami-2", 1, nil))
	assert.Equal(t, "InvalidParameterCombination", codeOf(t, errOf(b.client.ModifySpotFleetRequest(t.Context(), modify))))
	assert.Equal(t, "ami-2", b.cloud.Fleet(*modify.SpotFleetRequestId).Launches[0].Image)
}
