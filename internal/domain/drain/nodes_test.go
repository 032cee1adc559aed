package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestANodeNamesItsInstanceOnlyByAProviderIDOfAWS(t *testing.T) {
	for providerID, want := range map[string]FoundInstance{
		"aws:///us-east-1a/i-0a1b":          {Region: "us-east-1", InstanceID: "i-0a1b", Node: "n"},
		"aws:///us-west-2-lax-1a/i-0a1b":    {Region: "us-west-2", InstanceID: "i-0a1b", Node: "n"},
		"aws:///us-gov-west-1b/i-0a1b":      {Region: "us-gov-west-1", InstanceID: "i-0a1b", Node: "n"},
		"aws:////i-0a1b":                    {InstanceID: "i-0a1b", Node: "n"},
		"aws:///us-east-1a/0a1b/fargate-ip": {},
		"k3s://i-0a1b":                      {},
		"":                                  {},
	} {
		found, verdict := InstanceOfNode("n", providerID)
		assert.Equal(t, want, found, providerID)
		assert.Equal(t, want.InstanceID != "", verdict.State == core.Met, providerID)
	}
}
