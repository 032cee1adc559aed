package decide

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/internal/model"
)

const (
	inline    = `{"IamFleetRole":"arn:role","LaunchSpecifications":[{"ImageId":"%s","InstanceType":"c5.large"}],"TargetCapacity":%d}`
	templated = `{"LaunchTemplateConfigs":[{"LaunchTemplateSpecification":{%s}}],"TargetCapacitySpecification":{"DefaultTargetCapacityType":"spot","TotalTargetCapacity":%d}}`
)

func spot(format string, args ...any) model.FleetRequest {
	return model.FleetRequest{SpotFleet: fmt.Appendf(nil, format, args...)}
}

func hashOf(t require.TestingT, request model.FleetRequest, pins model.Pins) string {
	all, err := Hashes(request, pins)
	require.NoError(t, err)
	return all[len(all)-1]
}

func pinned1(version int64, image string) model.Pins {
	return model.Pins{Templates: []model.TemplatePin{{ID: "lt-1", Version: version, Image: image}}}
}

// Fleets in the field carry these. If one changes, an upgrade replaces them all.
func TestHashV1NeverChanges(t *testing.T) {
	assert.Equal(t, "v1:cecefce249fb79882e4e1c497328e92d", hashOf(t, spot(inline, "ami-1", 2), model.Pins{}))
	ec2 := model.FleetRequest{EC2Fleet: fmt.Appendf(nil, templated, `"LaunchTemplateName":"worker","Version":"$Latest"`, 2)}
	assert.Equal(t, "v1:3975a04d4cc5f2b3a5d344484d3287e3", hashOf(t, ec2, pinned1(3, "ami-1")))
}

func TestHashFollowsWhatIsLaunched(t *testing.T) {
	byName, byID := spot(templated, `"LaunchTemplateName":"worker","Version":"$Latest"`, 1), spot(templated, `"LaunchTemplateId":"lt-1","Version":"3"`, 9)
	assert.Equal(t, hashOf(t, byName, pinned1(3, "")), hashOf(t, byID, pinned1(3, "")))
	assert.NotEqual(t, hashOf(t, byName, pinned1(3, "")), hashOf(t, byName, pinned1(4, "")))
	assert.NotEqual(t, hashOf(t, byName, pinned1(3, "ami-1")), hashOf(t, byName, pinned1(3, "ami-2")))

	resolved := model.Pins{Images: map[string]string{"resolve:ssm:/image": "ami-1"}}
	assert.Equal(t, hashOf(t, spot(inline, "ami-1", 1), model.Pins{}), hashOf(t, spot(inline, "resolve:ssm:/image", 1), resolved))

	_, err := Hashes(byName, model.Pins{})
	assert.ErrorContains(t, err, "0 are pinned")
}

func TestHashIgnoresLayoutAndCapacityAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		images := rapid.SliceOfN(rapid.SampledFrom([]string{"ami-1", "ami-2", "ami-3"}), 2, 2).Draw(t, "images")
		fields := rapid.Permutation([]string{
			`"IamFleetRole": "arn:role"`,
			fmt.Sprintf(`"LaunchSpecifications": [ {"InstanceType": "c5.large", "ImageId": %q} ]`, images[0]),
			fmt.Sprintf(`"TargetCapacity": %d`, rapid.IntRange(0, 1000).Draw(t, "capacity")),
		}).Draw(t, "fields")
		shuffled := spot("{\n%s,\r\n\t%s, %s}", fields[0], fields[1], fields[2])
		assert.Equal(t, images[0] == images[1], hashOf(t, shuffled, model.Pins{}) == hashOf(t, spot(inline, images[1], 1), model.Pins{}))
	})
}

func TestANewHashVersionReplacesNothing(t *testing.T) {
	v2 := hashVersion{"v2", func(request model.FleetRequest, _ model.Pins) (string, error) {
		return fmt.Sprintf("%x", request.JSON()), nil
	}}
	afterUpgrade := func(request model.FleetRequest) *model.Pins {
		all, err := hashes(append([]hashVersion{v2}, hashVersions...), request, model.Pins{})
		require.NoError(t, err)
		return &model.Pins{Hashes: all}
	}
	record := model.FleetRecord{Members: []model.Member{{ID: "sfr-1", Hash: hashOf(t, spot(inline, "ami-1", 2), model.Pins{})}}}

	same, changed := afterUpgrade(spot(inline, "ami-1", 2)), afterUpgrade(spot(inline, "ami-2", 2))
	assert.Equal(t, 0, Wanted(record, same))
	assert.Equal(t, model.Met, Comparable(record, same).State)
	assert.Equal(t, -1, Wanted(record, changed))
	assert.Regexp(t, "^v2:", changed.Hash(), "a new fleet gets the new version")

	record.Members[0].Hash = changed.Hash()
	assert.Equal(t, model.UnknownHashVersion, Comparable(record, &model.Pins{Hashes: same.Hashes[1:]}).Reason, "after a downgrade")
}
