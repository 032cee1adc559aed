package drain

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// admits reports whether a spot warning would be acted on.
func admits(seen Observed, cluster Cluster) bool {
	result := AdmitCauses(running(Cause{Kind: CauseSpot, At: now}), seen, cluster, config.DefaultSettings(), now)
	return len(result.Updates) == 1 && result.Updates[0].Admit
}

func managed(value string) map[string]string {
	return map[string]string{config.DefaultSettings().Interruptions.ManagedTags[0]: value}
}

func TestANoticeIsActedOnOnlyForAnInstanceOfOurs(t *testing.T) {
	ownedBy := func(owner string) *observed.Fleet {
		return &observed.Fleet{Tags: map[string]string{observed.TagOwner: owner}}
	}
	for name, test := range map[string]struct {
		instance observed.Instance
		fleet    *observed.Fleet
		want     bool
	}{
		"in our fleet":          {observed.Instance{FleetID: ourFleet.ID}, ownedBy(config.DefaultSettings().Owner), true},
		"tagged as managed":     {observed.Instance{Tags: managed("true")}, nil, true},
		"in another's fleet":    {observed.Instance{FleetID: ourFleet.ID}, ownedBy("staging"), false},
		"in a fleet not listed": {observed.Instance{FleetID: ourFleet.ID}, nil, false},
		"tagged as not managed": {observed.Instance{Tags: managed("False")}, nil, false},
		"nobody's":              {observed.Instance{}, nil, false},
	} {
		assert.Equal(t, test.want, admits(Observed{Instance: &test.instance, Fleet: test.fleet}, Cluster{}), name)
	}
}

func TestANoticeForAnotherClustersInstanceIsIgnored(t *testing.T) {
	blue := Cluster{Present: true, Names: []string{"blue"}}
	withNode := blue
	withNode.Node = &observed.Node{}
	for name, test := range map[string]struct {
		tags    map[string]string
		cluster Cluster
		want    bool
	}{
		"of our cluster":          {map[string]string{"kubernetes.io/cluster/blue": "owned"}, blue, true},
		"of no cluster":           {nil, blue, true},
		"of ours and another":     {map[string]string{"kubernetes.io/cluster/blue": "shared", "eks:cluster-name": "green"}, blue, true},
		"of another":              {map[string]string{"kubernetes.io/cluster/green": "owned"}, blue, false},
		"of another, by EKS":      {map[string]string{"aws:eks:cluster-name": "green"}, blue, false},
		"mistagged, but our node": {map[string]string{"eks:cluster-name": "green"}, withNode, true},
		"ours has no known name":  {map[string]string{"eks:cluster-name": "green"}, Cluster{Present: true}, true},
	} {
		instance := observed.Instance{Tags: managed("true")}
		maps.Copy(instance.Tags, test.tags)
		assert.Equal(t, test.want, admits(Observed{Instance: &instance}, test.cluster), name)
	}
}
