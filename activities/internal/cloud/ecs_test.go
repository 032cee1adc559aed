package cloud

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestAHostThatLeavesBetweenTwoPagesHidesNoOther(t *testing.T) {
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{PageSize: 2})
	require.NoError(t, err)
	t.Cleanup(simulated.Close)
	var ids []string
	for range 4 {
		id := simulated.AddInstance(sandbox.Instance{})
		simulated.AddHost("prod", id)
		ids = append(ids, id)
	}
	simulated.AgeAll()
	cluster := NewAccount(simulated.Config(), Options{RateShare: 1}).Region(sandbox.Region).Cluster("prod")
	_, err = cluster.AllHosts(t.Context(), time.Now())
	require.NoError(t, err)

	// Only the first page still has the host that left, so the second begins one host too late.
	simulated.SetHostStatus(ids[0], "INACTIVE")
	simulated.Inject(sandbox.Fault{Action: "ListContainerInstances", Mode: sandbox.Stale, Delay: time.Minute, Times: 1})
	hosts, err := cluster.AllHosts(t.Context(), time.Now())
	require.NoError(t, err)
	assert.ElementsMatch(t, ids[1:], slices.Collect(maps.Keys(hosts)))
}
