package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func plannedDifferences(r *rig.Rig, spec rig.Spec) (lines []string) {
	r.Helper()
	plan := rig.Decode[core.Plan](r, r.Expect(0, r.Try(spec.String(), "plan", "-f", "-", "-o", "json")).Stdout)
	require.NotEmpty(r, plan.Changes)
	for _, difference := range plan.Changes[0].Differences {
		lines = append(lines, difference.String())
	}
	return lines
}

func TestAPlanShowsHowARequestDiffersButNotItsUserData(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.SpotOf("LaunchSpecifications: [{ImageId: ami-old, InstanceType: c5.large, UserData: aHVudGVyMg==}]", 1))
	next := r.SpotOf("LaunchSpecifications: [{ImageId: ami-new, InstanceType: c5.large, UserData: aHVudGVyMw==}]", 2)
	assert.Equal(t, []string{
		`~ LaunchSpecifications[0].ImageId: "ami-old" → "ami-new"`,
		`~ LaunchSpecifications[0].UserData: [hidden] → [hidden]`,
	}, plannedDifferences(r, next))
}

func TestTheHistorySaysWhyAFleetWasReplaced(t *testing.T) {
	r := rig.New(t)
	r.Cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: rig.OldImage, InstanceType: "m5.large", UserData: "aHVudGVyMg=="})
	r.Cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: rig.NewImage, InstanceType: "m5.large", UserData: "aHVudGVyMw=="})
	old, next := r.Serving(r.EC2Of("worker", "1", 1)), r.EC2Of("worker", "$Latest", 1)
	differences := []string{
		`~ LaunchTemplateConfigs[0].LaunchTemplateData.ImageId: "ami-old" → "ami-new"`,
		`~ LaunchTemplateConfigs[0].LaunchTemplateData.UserData: [hidden] → [hidden]`,
		`~ LaunchTemplateConfigs[0].LaunchTemplateSpecification.Version: "1" → "2"`,
	}
	assert.Equal(t, differences, plannedDifferences(r, next))

	r.Apply(0, next)
	history := r.History()
	assert.Contains(t, history, "is to replace "+old.ID+", whose request differs: "+core.Some(differences))
	assert.NotContains(t, history, "aHVudGVy")
	r.ReplayHistories("fleet-differences")
}
