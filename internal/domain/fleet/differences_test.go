package fleet

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestAComparisonSeesThroughCopiesAndTheOrderOfOverrides(t *testing.T) {
	contents := func(overrides, data string, template TemplateVersion) Contents {
		return Contents{
			Request:   Request{EC2Fleet: json.RawMessage(`{"LaunchTemplateConfigs": [{"Overrides": [` + overrides + `]}]}`)},
			Resolved:  ResolvedVersions{Templates: []TemplateVersion{template}},
			Templates: []json.RawMessage{json.RawMessage(data)},
		}
	}
	const c5, m5 = `{"InstanceType": "c5.large"}`, `{"InstanceType": "m5.large"}`
	live := contents(m5, `{"ImageId": "ami-1"}`, TemplateVersion{ID: "lt-copy", Version: 1})
	wanted := contents(c5+","+m5, `{"ImageId": "resolve:ssm:/image"}`, TemplateVersion{ID: "lt-theirs", Version: 7, Image: "ami-2"})
	assert.Equal(t, `~ LaunchTemplateConfigs[0].LaunchTemplateData.ImageId: "ami-1" → "ami-2", `+
		`+ LaunchTemplateConfigs[0].Overrides[c5.large].InstanceType: "c5.large"`, core.SomeDifferences(Compare(live, wanted)))
}
