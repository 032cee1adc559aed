package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestADetourNeverLeavesAFleetWithoutAnOffer(t *testing.T) {
	offer := func(instanceType string, zones ...string) Offer {
		return Offer{Weight: observed.Weight{InstanceType: instanceType}, Zones: zones}
	}
	offers := []Offer{offer("c5.large", "a"), offer("c5.large", "b"), offer("m5.large")}
	c5a, c5b, m5b := drain.SpotMark{Type: "c5.large", Zone: "a"}, drain.SpotMark{Type: "c5.large", Zone: "b"}, drain.SpotMark{Type: "m5.large", Zone: "b"}
	assert.Equal(t, []int{1, 2}, Avoid(offers, []drain.SpotMark{c5b, m5b}).Skips())
	assert.Nil(t, Avoid(offers, []drain.SpotMark{c5a, c5b, m5b}))
	assert.Nil(t, Avoid(offers, []drain.SpotMark{{Type: "c5.large", Zone: "c"}}))
}

func TestATemplateThatLosesAllItsOverridesIsLeftOut(t *testing.T) {
	request := Request{EC2Fleet: []byte(`{"LaunchTemplateConfigs": [{}, {"Overrides": [{"InstanceType": "a"}]}, {"Overrides": [{"InstanceType": "b"}, {"InstanceType": "c"}]}]}`)}
	pinned, err := Pin(request, ResolvedVersions{Templates: []TemplateVersion{{ID: "lt-0"}, {ID: "lt-1"}, {ID: "lt-2"}}}, 1, 2)
	require.NoError(t, err)
	assert.JSONEq(t, `{"LaunchTemplateConfigs": [
		{"LaunchTemplateSpecification": {"LaunchTemplateId": "lt-0", "Version": "0"}},
		{"LaunchTemplateSpecification": {"LaunchTemplateId": "lt-2", "Version": "0"}, "Overrides": [{"InstanceType": "c"}]}]}`, string(pinned))
}
