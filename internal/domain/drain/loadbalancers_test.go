package drain

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/observed"
)

func TestATargetThatIsDrainingIsStillATarget(t *testing.T) {
	assert.True(t, Deregistered(running(), nil, clock).Passed())
	assert.False(t, Deregistered(running(), []observed.Registration{{Draining: true}}, clock).Passed())
	assert.False(t, Deregistered(running(), []observed.Registration{{Delegated: true}}, clock).Passed())
}

func TestTargetsThatWereJustRegisteredMayNotShowYet(t *testing.T) {
	for ago, want := range map[time.Duration]bool{time.Second: false, clock.Lag: true} {
		in := running()
		in.Sources = map[SourceName]Progress{LoadBalancers: {RestoredAt: now.Add(-ago)}}
		assert.Equal(t, want, Deregistered(in, nil, clock).Passed(), ago)
	}
}

func TestOnlyAnInstancesOwnTargetsAreDeregistered(t *testing.T) {
	const own, secondary, daemon = "10.0.0.1", "10.0.0.2", "10.0.0.3"
	instance := observed.Instance{Address: own, Prefixes: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/28")}}
	node := &observed.Node{Pods: []observed.Pod{{IP: own, Stays: true}, {IP: secondary}, {IP: daemon, Stays: true}}}
	deregistered, awaited := []observed.Registration{{Group: "web"}}, []observed.Registration{{Group: "web", Delegated: true}}
	for name, test := range map[string]struct {
		target, ecsCluster string
		node               *observed.Node
		want               []observed.Registration
	}{
		"its id":                    {target: "i-1", node: node, want: deregistered},
		"its own address":           {target: own, node: node, want: deregistered},
		"a plain instance's second": {target: secondary, want: deregistered},
		"a pod's address":           {target: secondary, node: node, want: awaited},
		"a task's address":          {target: secondary, ecsCluster: "prod", want: awaited},
		"a DaemonSet's address":     {target: daemon, node: node},
		"another's id":              {target: "i-2"},
		"another's address":         {target: "10.0.1.1"},
	} {
		in := running()
		in.Served.ECSCluster = test.ecsCluster
		listed := map[string][]observed.Registration{test.target: {{Group: "web"}}}
		assert.Equal(t, test.want, TargetsOf(in, instance, test.node, listed), name)
	}
}
