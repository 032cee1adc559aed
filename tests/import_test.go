package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// handMade launches a fleet of two as somebody would without Interlock, from a launch template called theirs if it is an EC2 Fleet.
func handMade(t *testing.T, client *ec2.Client, api api, image string) string {
	t.Helper()
	const common = `"Type": "maintain", "ReplaceUnhealthyInstances": true, "ValidFrom": "2020-01-02T03:04:05Z", "ValidUntil": "2120-01-02T03:04:05Z",
		"TagSpecifications": [{"ResourceType": %q, "Tags": [{"Key": "Name", "Value": "render!"}, {"Key": "show", "Value": "007"}]}]`
	if api.name == "SpotFleet" {
		config := decode[types.SpotFleetRequestConfigData](t, fmt.Sprintf(`{`+common+`, "IamFleetRole": %q, "TargetCapacity": 2, "AllocationStrategy": "lowestPrice",
			"LaunchSpecifications": [{"ImageId": %q, "InstanceType": "c5.large", "EbsOptimized": true, "UserData": "IyEvYmluL3NoCg=="}]}`, "spot-fleet-request", role, image))
		reply, err := client.RequestSpotFleet(t.Context(), &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: &config})
		require.NoError(t, err)
		return *reply.SpotFleetRequestId
	}
	input := decode[ec2.CreateFleetInput](t, fmt.Sprintf(`{`+common+`, "TargetCapacitySpecification": {"TotalTargetCapacity": 2, "DefaultTargetCapacityType": "spot"},
		"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": {"LaunchTemplateName": "theirs", "Version": "$Latest"}, "Overrides": [{"InstanceType": "c5.large"}]}]}`, "fleet"))
	reply, err := client.CreateFleet(t.Context(), &input)
	require.NoError(t, err)
	return *reply.FleetId
}

// imported returns a hand-made fleet, and its spec with a drain command added.
func (r *rig) imported(api api) (id, text string) {
	r.Helper()
	r.cloud.AddTemplateVersion("theirs", sandbox.TemplateData{Image: oldImage})
	id = handMade(r.T, ec2.NewFromConfig(r.cloud.Config()), api, oldImage)
	var got result
	r.eventually("its import", func() bool {
		got = r.try("", "import", "fleet", id)
		return got.exit == 0 && len(r.cloud.Instances(id)) == 2
	})
	assert.Contains(r, got.stderr, "note: ReplaceUnhealthyInstances")
	assert.Contains(r, got.stderr, "expires at 2120")
	return id, got.stdout + "drain: {commands: [finish-frame]}\n"
}

func edited(text string) string { return strings.Replace(text, "c5.large", "m5.large", 1) }

func TestAdoptingAnImportedFleetReplacesNothing(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		id, text := r.imported(api)
		assert.Contains(r, text, "name: render\nregion: "+r.region+"\ncapacity: 2\n")
		assert.Contains(r, text, "acknowledge:\n  - ReplaceUnhealthyInstances\nadoptFleet: "+id)
		assert.Contains(r, text, `Value: "007"`)
		assert.Equal(r, 1, r.writes(), "the import changes nothing")

		r.applyText(0, text)
		assert.Equal(r, id, r.only(oldImage, 2).ID)
		assert.Equal(r, 2, r.writes(), "the adoption only tags it")

		r.terminateWorkflow(r.id)
		r.applyText(0, text)
		assert.Equal(r, 2, r.writes(), "a fresh workflow takes it back")
	})
}

func TestTheAdoptCommandKeepsAFleetThatRunsTheSpec(t *testing.T) {
	r := newRig(t)
	id, text := r.imported(apis[0])
	r.applyText(exitHalted, strings.Replace(text, id, "sfr-0", 1))
	r.control(0, "adopt", id)
	assert.Equal(t, id, r.only(oldImage, 2).ID)
}

func TestAdoptFleetOutlivesItsFleet(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		id, text := r.imported(api)
		text = edited(text)
		r.applyText(0, text)
		successor := r.only(oldImage, 2).ID
		assert.NotEqual(r, id, successor, "an edited spec replaces the fleet")
		r.applyText(0, text)
		assert.Equal(r, 1, strings.Count(r.history(), "adopted "+id))

		for _, forgotten := range []bool{false, true} {
			r.cloud.EditFleet(id, func(f *sandbox.Fleet) { f.Forgotten = forgotten })
			r.terminateWorkflow(r.id)
			assert.Equal(r, model.AdoptionRequired, r.applyText(exitHalted, text).Reason)
			r.applyText(0, text, "--adopt")
			assert.Equal(r, successor, r.only(oldImage, 2).ID)
			assert.NotContains(r, r.history(), "adopted "+id)
		}

		r.terms.Destroyed = true
		r.control(0, "destroy", "--yes")
		r.applyText(0, text)
		r.only(oldImage, 2)
	})
}

func TestAWrongAdoptFleetLaunchesNothing(t *testing.T) {
	r := newRig(t)
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	theirs, dead := r.cloud.AddSpotFleet(oldImage, 0, sandbox.Tags{model.TagOwner: "staging"}), r.cloud.AddSpotFleet(oldImage, 0, nil)
	r.cloud.CancelFleet(dead, true)
	for id, why := range map[string]string{"sfr-0": "does not know", "fleet-0": "does not know", theirs: `owner "staging"`, dead: "is cancelled"} {
		status := r.apply(exitHalted, r.spot(oldImage, 1).with("adoptFleet", id))
		assert.Equal(t, model.NotOwned, status.Reason)
		assert.Contains(t, status.Message, why)
		assert.Contains(t, r.run(exitInvalid, "import", "fleet", id).stderr, id)
	}
	assert.Equal(t, model.Destroyed, r.control(0, "destroy", "--yes").Reason)
	assert.Zero(t, r.writes())

	r.apply(0, r.spot(oldImage, 1))
	assert.Equal(t, model.NotOwned, r.apply(exitHalted, r.spot(newImage, 1).with("adoptFleet", "sfr-0")).Reason)
	assert.Equal(t, 1, r.writes(), "nor does it replace a fleet")
}

func TestImportAsksForANameThatItCannotFind(t *testing.T) {
	r := newRig(t)
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	id := r.cloud.AddSpotFleet(oldImage, 0, nil)
	assert.Contains(t, r.run(exitInvalid, "import", "fleet", id).stderr, "give --name")
	assert.Contains(t, r.run(0, "import", "fleet", id, "--name", "comp", "-o", "json").stdout, `"capacity": 0`)
}

// moto does not show tags that are added to a Spot Fleet, so that one cannot be adopted there.
func TestImportOnMoto(t *testing.T) {
	const image = "ami-12c6146b"
	r, _, moto := onMoto(t)
	_, err := moto.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String("theirs"), LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: aws.String(image), InstanceType: "c5.large"},
	})
	require.NoError(t, err)
	spot := handMade(t, moto, apis[0], image)
	assert.Regexp(t, `(?s)capacity: 2\n.*ImageId: `+image+`.*adoptFleet: `+spot, r.run(0, "import", "fleet", spot, "--name", "comp", "--region", r.region).stdout)

	id := handMade(t, moto, apis[1], image)
	status := r.applyText(0, r.run(0, "import", "fleet", id, "--name", "render", "--region", r.region).stdout, "--timeout", "20s")
	require.Len(t, status.Resources, 1)
	assert.Equal(t, id, status.Resources[0].ID)
	assert.Len(t, runningImages(t, moto), 4)
}

func TestPlanTellsWhatAnAdoptionKeeps(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		id, text := r.imported(api)
		plan := func(exit int, text string) model.Plan {
			return decode[model.Plan](r, r.expect(exit, r.try(text, "plan", "-f", "-", "-o", "json")).stdout)
		}
		assert.Equal(r, []model.Change{{Action: "adopt " + id}}, plan(0, text).Changes)
		assert.Contains(r, fmt.Sprint(plan(0, edited(text)).Changes), "cancel "+id)
		assert.Equal(r, model.NotOwned, plan(exitHalted, strings.Replace(text, id, "sfr-0", 1)).Halts.Reason)
		assert.Equal(r, 1, r.writes())

		r.applyText(0, text)
		assert.Empty(r, plan(0, text).Changes)
	})
}
