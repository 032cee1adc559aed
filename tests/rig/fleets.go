package rig

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Only requires that one fleet is live, of this image and size, and that no other instance is left.
func (r *Rig) Only(image string, instances int) sandbox.Fleet {
	r.Helper()
	live := r.Cloud.LiveFleets()
	require.Len(r, live, 1)
	assert.Equal(r, image, live[0].Launches[0].Image)
	assert.Len(r, r.Cloud.Instances(live[0].ID), instances)
	assert.Len(r, r.Cloud.Instances(""), instances, "instances of all fleets")
	return live[0]
}

// Serving brings up a fleet, and returns it.
func (r *Rig) Serving(s Spec) sandbox.Fleet {
	r.Helper()
	r.Apply(0, s)
	live := r.Cloud.LiveFleets()
	return live[len(live)-1]
}

// Hold keeps every drain command running until release is called.
func (r *Rig) Hold() (release func()) {
	r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{Hold: true} })
	return func() { r.Cloud.OnCommand(nil) }
}

// FailCommands has every SSM command fail from now on.
func (r *Rig) FailCommands() {
	r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result {
		return sandbox.Result{ExitCode: 7, Stderr: "frame 12 is not saved"}
	})
}

// AwaitCommands waits until n SSM commands have been sent.
func (r *Rig) AwaitCommands(n int) []sandbox.Command {
	r.Helper()
	r.Eventually(fmt.Sprint(n, " commands"), func() bool { return len(r.Cloud.Commands()) >= n })
	return r.Cloud.Commands()
}

// Relaunched waits for a steady fleet other than the one given.
func (r *Rig) Relaunched(lost string) (id string) {
	r.Helper()
	r.Eventually("a new fleet", func() bool {
		status := r.Status()
		if status.Phase == core.Steady {
			id = status.Resources[0].ID
		}
		return id != "" && id != lost
	})
	return id
}

// ProtectInstance tags an instance so that no voluntary drain may take it.
func (r *Rig) ProtectInstance(id string) {
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.Tags[observed.TagProtect] = "true" })
}

// RequireNoneTerminated fails the test if Interlock has terminated an instance.
func (r *Rig) RequireNoneTerminated() {
	r.Helper()
	require.Zero(r, r.Cloud.Record().Count("TerminateInstances"))
}

// IDs returns the ids of a fleet's instances.
func (r *Rig) IDs(fleetID string) (ids []string) {
	for _, instance := range r.Cloud.Instances(fleetID) {
		ids = append(ids, instance.ID)
	}
	return ids
}

// HandMade launches a fleet of two as somebody would without Interlock, from a launch template called theirs if it is an EC2 Fleet.
func HandMade(t *testing.T, client *ec2.Client, api API, image string) string {
	t.Helper()
	const common = `"Type": "maintain", "ReplaceUnhealthyInstances": true, "ValidFrom": "2020-01-02T03:04:05Z", "ValidUntil": "2120-01-02T03:04:05Z",
		"TagSpecifications": [{"ResourceType": %q, "Tags": [{"Key": "Name", "Value": "render!"}, {"Key": "show", "Value": "007"}]}]`
	if api.Name == "SpotFleet" {
		config := Decode[types.SpotFleetRequestConfigData](t, fmt.Sprintf(`{`+common+`, "IamFleetRole": %q, "TargetCapacity": 2, "AllocationStrategy": "lowestPrice",
			"LaunchSpecifications": [{"ImageId": %q, "InstanceType": "c5.large", "EbsOptimized": true, "UserData": "IyEvYmluL3NoCg=="}]}`, "spot-fleet-request", Role, image))
		reply, err := client.RequestSpotFleet(t.Context(), &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: &config})
		require.NoError(t, err)
		return *reply.SpotFleetRequestId
	}
	input := Decode[ec2.CreateFleetInput](t, fmt.Sprintf(`{`+common+`, "TargetCapacitySpecification": {"TotalTargetCapacity": 2, "DefaultTargetCapacityType": "spot"},
		"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": {"LaunchTemplateName": "theirs", "Version": "$Latest"}, "Overrides": [{"InstanceType": "c5.large"}]}]}`, "fleet"))
	reply, err := client.CreateFleet(t.Context(), &input)
	require.NoError(t, err)
	return *reply.FleetId
}

// Imported returns a hand-made fleet, and its spec with a drain command added.
func (r *Rig) Imported(api API) (id, text string) {
	r.Helper()
	r.Cloud.AddTemplateVersion("theirs", sandbox.TemplateData{Image: OldImage})
	id = HandMade(r.T, ec2.NewFromConfig(r.Cloud.Config()), api, OldImage)
	var got Result
	r.Eventually("its import", func() bool {
		got = r.Try("", "import", "fleet", id)
		return got.Exit == 0 && len(r.Cloud.Instances(id)) == 2
	})
	assert.Contains(r, got.Stderr, "note: ReplaceUnhealthyInstances")
	assert.Contains(r, got.Stderr, "expires at 2120")
	return id, got.Stdout + "drain: {commands: [finish-frame]}\n"
}

// OwnTags are those of a fleet that the rig's operation would have launched.
func OwnTags(hash string) sandbox.Tags {
	return sandbox.Tags{observed.TagOwner: "default", observed.TagName: "render", observed.TagHash: hash}
}

// This file is about what a new fleet has to do before an old one may go.

// Soon is a spec's gates, with a timeout that a test can wait out.
const Soon = "{timeout: 4s}"

// RequireRejected applies a spec whose fleet never serves, and shows that the old one is as it was.
func (r *Rig) RequireRejected(s Spec, old sandbox.Fleet, why string) {
	r.Helper()
	instances := r.IDs(old.ID)
	halted := r.Apply(ExitHalted, s.With("ready", Soon))
	assert.Equal(r, core.FleetNotReady, halted.Reason)
	assert.Contains(r, halted.Message, why)
	assert.Equal(r, old.ID, r.Only(OldImage, len(instances)).ID)
	assert.Equal(r, instances, r.IDs(old.ID))
}

// WithoutCommands is for a fleet whose work the drain can see for itself.
func (r *Rig) WithoutCommands(s Spec) Spec {
	r.Terms.Commands = false
	return s.With("drain", "")
}

// TwoPools is a fleet that may launch in either zone.
func (r *Rig) TwoPools(api API, capacity int) Spec {
	r.Cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: OldImage})
	templated := TemplatedEC2Fleet
	if api.Name == "SpotFleet" {
		templated = TemplatedSpotFleet
	}
	const offer = "InstanceType: c5.large, SubnetId: "
	return templated(r, "worker", []string{offer + sandbox.PublicSubnet, offer + sandbox.OtherSubnet}).With("capacity", fmt.Sprint(capacity))
}
