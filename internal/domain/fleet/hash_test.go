package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/internal/core"
)

const (
	inline    = `{"IamFleetRole":"arn:role","LaunchSpecifications":[{"ImageId":"%s","InstanceType":"c5.large"}],"TargetCapacity":%d}`
	templated = `{"LaunchTemplateConfigs":[{"LaunchTemplateSpecification":{%s}}],"TargetCapacitySpecification":{"DefaultTargetCapacityType":"spot","TotalTargetCapacity":%d}}`
)

func spot(format string, args ...any) Request {
	return Request{SpotFleet: fmt.Appendf(nil, format, args...)}
}

func hashOf(t require.TestingT, request Request, resolved ResolvedVersions) string {
	all, err := Hashes(request, resolved)
	require.NoError(t, err)
	return all[len(all)-1]
}

func pinned1(version int64, image string) ResolvedVersions {
	return ResolvedVersions{Templates: []TemplateVersion{{ID: "lt-1", Version: version, Image: image}}}
}

// Fleets in the field carry these. If one changes, an upgrade replaces them all.
func TestHashV1NeverChanges(t *testing.T) {
	assert.Equal(t, "v1:cecefce249fb79882e4e1c497328e92d", hashOf(t, spot(inline, "ami-1", 2), ResolvedVersions{}))
	ec2 := Request{EC2Fleet: fmt.Appendf(nil, templated, `"LaunchTemplateName":"worker","Version":"$Latest"`, 2)}
	assert.Equal(t, "v1:3975a04d4cc5f2b3a5d344484d3287e3", hashOf(t, ec2, pinned1(3, "ami-1")))
}

func TestHashFollowsWhatIsLaunched(t *testing.T) {
	byName, byID := spot(templated, `"LaunchTemplateName":"worker","Version":"$Latest"`, 1), spot(templated, `"LaunchTemplateId":"lt-1","Version":"3"`, 9)
	assert.Equal(t, hashOf(t, byName, pinned1(3, "")), hashOf(t, byID, pinned1(3, "")))
	assert.NotEqual(t, hashOf(t, byName, pinned1(3, "")), hashOf(t, byName, pinned1(4, "")))
	assert.NotEqual(t, hashOf(t, byName, pinned1(3, "ami-1")), hashOf(t, byName, pinned1(3, "ami-2")))

	resolved := ResolvedVersions{Images: map[string]string{"resolve:ssm:/image": "ami-1"}}
	assert.Equal(t, hashOf(t, spot(inline, "ami-1", 1), ResolvedVersions{}), hashOf(t, spot(inline, "resolve:ssm:/image", 1), resolved))

	_, err := Hashes(byName, ResolvedVersions{})
	assert.ErrorContains(t, err, "0 are pinned")
}

// fleetTerms are all that varies in a request that decides what it launches.
type fleetTerms struct {
	ec2Fleet              bool
	strategy, instance    string
	template, image       string
	version, weight, tags int
}

func anyTerms(t *rapid.T) fleetTerms {
	either := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(t, label) }
	return fleetTerms{
		ec2Fleet: rapid.Bool().Draw(t, "API"), strategy: either("strategy", "lowestPrice", "diversified"), instance: either("type", "c5.large", "m5.large"),
		template: either("template", "lt-1", "lt-2"), image: either("image", "", "ami-1", "ami-2"),
		version: rapid.IntRange(1, 2).Draw(t, "version"), weight: rapid.IntRange(1, 2).Draw(t, "weight"), tags: rapid.IntRange(0, 1).Draw(t, "tags"),
	}
}

// write returns one of the many requests that have these terms: in any layout, of any capacity, and by any name for its template.
func (f fleetTerms) write(t *rapid.T) (Request, ResolvedVersions) {
	object := func(fields ...string) string {
		comma := rapid.SampledFrom([]string{",", " , ", ",\r\n\t"}).Draw(t, "comma")
		return "{" + strings.Join(rapid.Permutation(fields).Draw(t, "order"), comma) + "}"
	}
	some := func(fields ...string) []string {
		return rapid.SliceOfDistinct(rapid.SampledFrom(fields), rapid.ID).Draw(t, "optional")
	}
	count := func(key string) string { return fmt.Sprintf("%q: %d", key, rapid.IntRange(0, 1000).Draw(t, key)) }

	reference := rapid.SampledFrom([]string{`"LaunchTemplateName": "worker", "Version": "$Latest"`, fmt.Sprintf(`"LaunchTemplateId": %q`, f.template)}).Draw(t, "reference")
	weight := fmt.Sprintf(rapid.SampledFrom([]string{"%d", "%d.0", "%de0"}).Draw(t, "number"), f.weight)
	override := object(fmt.Sprintf(`"InstanceType": %q`, f.instance), `"WeightedCapacity": `+weight)
	fields := append(some(`"Type": "maintain"`, `"ExcessCapacityTerminationPolicy": "noTermination"`),
		`"LaunchTemplateConfigs": [`+object(`"LaunchTemplateSpecification": {`+reference+`}`, `"Overrides": [`+override+`]`)+`]`,
		`"TagSpecifications": [`+strings.Repeat(`{"Tags": [{"Key": "Type", "Value": "render"}]}`, f.tags)+`]`)
	strategy := fmt.Sprintf(`"AllocationStrategy": %q`, f.strategy)
	resolved := ResolvedVersions{Templates: []TemplateVersion{{ID: f.template, Version: int64(f.version), Image: f.image}}}
	if f.ec2Fleet {
		target := object(append(some(count("OnDemandTargetCapacity"), count("SpotTargetCapacity")), count("TotalTargetCapacity"))...)
		return Request{EC2Fleet: []byte(object(append(fields, `"SpotOptions": `+object(strategy), `"TargetCapacitySpecification": `+target)...))}, resolved
	}
	return Request{SpotFleet: []byte(object(slices.Concat(fields, some(count("TargetCapacity"), count("OnDemandTargetCapacity")), []string{strategy})...))}, resolved
}

func (f fleetTerms) hash(t *rapid.T) string {
	request, resolved := f.write(t)
	return hashOf(t, request, resolved)
}

func TestHashIgnoresLayoutAndCapacityAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms := anyTerms(t)
		hash := terms.hash(t)
		require.Equal(t, hash, terms.hash(t))
		for _, change := range []func(*fleetTerms){
			func(f *fleetTerms) { f.ec2Fleet = !f.ec2Fleet },
			func(f *fleetTerms) { f.strategy = "capacityOptimized" },
			func(f *fleetTerms) { f.instance = "r5.large" },
			func(f *fleetTerms) { f.template = "lt-3" },
			func(f *fleetTerms) { f.image = "ami-3" },
			func(f *fleetTerms) { f.version++ },
			func(f *fleetTerms) { f.weight++ },
			func(f *fleetTerms) { f.tags = 1 - f.tags },
		} {
			changed := terms
			change(&changed)
			require.NotEqual(t, hash, changed.hash(t), "%+v", changed)
		}
	})
}

// Adoption hashes the request that EC2 describes, which is the one that was sent.
func TestARequestHashesAsWhatIsSentForIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		request, resolved := anyTerms(t).write(t)
		text, err := Pin(request, resolved)
		require.NoError(t, err)
		sent := Request{SpotFleet: text}
		if request.EC2Fleet != nil {
			sent = Request{EC2Fleet: text}
		}
		assert.Equal(t, hashOf(t, request, resolved), hashOf(t, sent, resolved))
		assert.NotContains(t, string(text), "$Latest")
	})
}

func TestANewHashVersionReplacesNothing(t *testing.T) {
	v2 := hashVersion{"v2", func(request Request, _ ResolvedVersions) (string, error) {
		return fmt.Sprintf("%x", request.JSON()), nil
	}}
	afterUpgrade := func(request Request) *ResolvedVersions {
		all, err := hashes(append([]hashVersion{v2}, hashVersions...), request, ResolvedVersions{})
		require.NoError(t, err)
		return &ResolvedVersions{Hashes: all}
	}
	record := Record{Members: []Member{{ID: "sfr-1", Hash: hashOf(t, spot(inline, "ami-1", 2), ResolvedVersions{})}}}

	same, changed := afterUpgrade(spot(inline, "ami-1", 2)), afterUpgrade(spot(inline, "ami-2", 2))
	found := record.Wanted(same)
	assert.Same(t, &record.Members[0], found)
	assert.Equal(t, core.Met, Comparable(record, same).State)
	assert.Nil(t, record.Wanted(changed))
	assert.Regexp(t, "^v2:", changed.Hash(), "a new fleet gets the new version")

	record.Members[0].Hash = changed.Hash()
	assert.Equal(t, core.UnknownHashVersion, Comparable(record, &ResolvedVersions{Hashes: same.Hashes[1:]}).Reason, "after a downgrade")
}
