package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestTheSweeperTakesNoOtherToolsHook(t *testing.T) {
	const queues = "arn:aws:sqs:us-east-1:111122223333:"
	settings := config.InterruptionSettings{Queue: "http://127.0.0.1/111122223333/notices", Hooks: []string{"interlock", observed.ECSManagedHook}}
	member := observed.GroupMember{InstanceID: "i-1", Group: "g", State: "Terminating:Wait"}
	for name, test := range map[string]struct {
		terms observed.HookTerms
		want  bool
	}{
		"it notifies our queue":      {observed.HookTerms{Name: "any", Target: queues + "notices"}, true},
		"the settings name it":       {observed.HookTerms{Name: "interlock"}, true},
		"another tool's":             {observed.HookTerms{Name: "backup"}, false},
		"it notifies another queue":  {observed.HookTerms{Name: "backup", Target: queues + "old-notices"}, false},
		"our name and another queue": {observed.HookTerms{Name: "interlock", Target: queues + "staging"}, false},
		"ECS's own":                  {observed.HookTerms{Name: observed.ECSManagedHook}, false},
		"ours, but for launches":     {observed.HookTerms{Name: "interlock", Launching: true}, false},
	} {
		causes := OurHooks(member, []observed.HookTerms{test.terms}, settings, now)
		assert.Equal(t, test.want, len(causes) == 1, name)
	}
}

func TestANewNodeGoesIntoServiceOnlyOnceItIsReady(t *testing.T) {
	in, instance := running(), observed.Instance{State: "running", ChecksPassed: true}
	in.Placement.NodeTag = "eks:cluster-name"
	assert.True(t, Launched(in, Hook{}, instance, &observed.Node{Ready: true}).Passed())
	assert.Equal(t, core.NodeNotReady, Launched(in, Hook{}, instance, &observed.Node{}).Verdict.Reason)
	assert.Equal(t, core.NodeNotReady, Launched(in, Hook{}, instance, nil).Verdict.Reason)
}
