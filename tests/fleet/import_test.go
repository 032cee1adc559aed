package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func edited(text string) string { return strings.Replace(text, "c5.large", "m5.large", 1) }

func TestAdoptingAnImportedFleetReplacesNothing(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		id, text := r.Imported(api)
		assert.Contains(r, text, "name: render\nregion: "+r.Region+"\ncapacity: 2\n")
		assert.Contains(r, text, "acknowledge:\n  - ReplaceUnhealthyInstances\nadoptFleet: "+id)
		assert.Contains(r, text, `Value: "007"`)
		assert.Equal(r, 1, r.Writes(), "the import changes nothing")

		r.ApplyText(0, text)
		assert.Equal(r, id, r.Only(rig.OldImage, 2).ID)
		assert.Equal(r, 2, r.Writes(), "the adoption only tags it")

		r.TerminateWorkflow(r.ID)
		r.ApplyText(0, text)
		assert.Equal(r, 2, r.Writes(), "a fresh workflow takes it back")
	})
}

func TestTheAdoptCommandKeepsAFleetThatRunsTheSpec(t *testing.T) {
	r := rig.New(t)
	id, text := r.Imported(rig.APIs[0])
	r.ApplyText(rig.ExitHalted, strings.Replace(text, id, "sfr-0", 1))
	r.Control(0, "adopt", id)
	assert.Equal(t, id, r.Only(rig.OldImage, 2).ID)
}

func TestAdoptFleetOutlivesItsFleet(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		id, text := r.Imported(api)
		text = edited(text)
		r.ApplyText(0, text)
		successor := r.Only(rig.OldImage, 2).ID
		assert.NotEqual(r, id, successor, "an edited spec replaces the fleet")
		r.ApplyText(0, text)
		assert.Equal(r, 1, strings.Count(r.History(), "adopted "+id))

		for _, forgotten := range []bool{false, true} {
			r.Cloud.EditFleet(id, func(f *sandbox.Fleet) { f.Forgotten = forgotten })
			r.TerminateWorkflow(r.ID)
			assert.Equal(r, core.AdoptionRequired, r.ApplyText(rig.ExitHalted, text).Reason)
			r.ApplyText(0, text, "--adopt")
			assert.Equal(r, successor, r.Only(rig.OldImage, 2).ID)
			assert.NotContains(r, r.History(), "adopted "+id)
		}

		r.Terms.Destroyed = true
		r.Control(0, "destroy", "--yes")
		r.ApplyText(0, text)
		r.Only(rig.OldImage, 2)
	})
}

func TestAWrongAdoptFleetLaunchesNothing(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	theirs, dead := r.Cloud.AddSpotFleet(rig.OldImage, 0, sandbox.Tags{observed.TagOwner: "staging"}), r.Cloud.AddSpotFleet(rig.OldImage, 0, nil)
	r.Cloud.CancelFleet(dead, true)
	for id, why := range map[string]string{"sfr-0": "does not know", "fleet-0": "does not know", theirs: `owner "staging"`, dead: "is cancelled"} {
		status := r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 1).With("adoptFleet", id))
		assert.Equal(t, core.NotOwned, status.Reason)
		assert.Contains(t, status.Message, why)
		assert.Contains(t, r.Interlock(rig.ExitInvalid, "import", "fleet", id).Stderr, id)
	}
	assert.Equal(t, core.Destroyed, r.Control(0, "destroy", "--yes").Reason)
	assert.Zero(t, r.Writes())

	r.Apply(0, r.Spot(rig.OldImage, 1))
	assert.Equal(t, core.NotOwned, r.Apply(rig.ExitHalted, r.Spot(rig.NewImage, 1).With("adoptFleet", "sfr-0")).Reason)
	assert.Equal(t, 1, r.Writes(), "nor does it replace a fleet")
}

func TestImportAsksForANameThatItCannotFind(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	id := r.Cloud.AddSpotFleet(rig.OldImage, 0, nil)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "import", "fleet", id).Stderr, "give --name")
	assert.Contains(t, r.Interlock(0, "import", "fleet", id, "--name", "comp", "-o", "json").Stdout, `"capacity": 0`)
}

// moto does not show tags that are added to a Spot Fleet, so that one cannot be adopted there.
func TestImportOnMoto(t *testing.T) {
	const image = "ami-12c6146b"
	r, _, moto := onMoto(t)
	_, err := moto.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String("theirs"), LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: aws.String(image), InstanceType: "c5.large"},
	})
	require.NoError(t, err)
	spot := rig.HandMade(t, moto, rig.APIs[0], image)
	assert.Regexp(t, `(?s)capacity: 2\n.*ImageId: `+image+`.*adoptFleet: `+spot, r.Interlock(0, "import", "fleet", spot, "--name", "comp", "--region", r.Region).Stdout)

	id := rig.HandMade(t, moto, rig.APIs[1], image)
	status := r.ApplyText(0, r.Interlock(0, "import", "fleet", id, "--name", "render", "--region", r.Region).Stdout, "--timeout", "20s")
	require.Len(t, status.Resources, 1)
	assert.Equal(t, id, status.Resources[0].ID)
	assert.Len(t, runningImages(t, moto), 4)
}

func TestPlanTellsWhatAnAdoptionKeeps(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		id, text := r.Imported(api)
		plan := func(exit int, text string) core.Plan {
			return rig.Decode[core.Plan](r, r.Expect(exit, r.Try(text, "plan", "-f", "-", "-o", "json")).Stdout)
		}
		assert.Equal(r, []core.Change{{Action: "adopt " + id}}, plan(0, text).Changes)
		assert.Contains(r, fmt.Sprint(plan(0, edited(text)).Changes), "cancel "+id)
		assert.Equal(r, core.NotOwned, plan(rig.ExitHalted, strings.Replace(text, id, "sfr-0", 1)).Halts.Reason)
		assert.Equal(r, 1, r.Writes())

		r.ApplyText(0, text)
		assert.Empty(r, plan(0, text).Changes)
	})
}
