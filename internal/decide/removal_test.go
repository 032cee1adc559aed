package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
)

func TestOneSurplusInstanceNeverHasTwoDrains(t *testing.T) {
	pool := spotPool(1, 2)
	pool.Seen.ID, pool.Seen.Aim, pool.Seen.Target, pool.Member.Verified = "sfr-1", &pool.Member.Aim, pool.Fleet.Target, pool.Fleet.Target
	for i, id := range []string{"i-old", "i-new"} {
		pool.Instances = append(pool.Instances, model.Instance{ID: id, State: "running", Spot: true, Units: 1, ChecksPassed: true, Launched: now.Add(time.Duration(i))})
	}
	outlook, ordered := Outlook{Capacity: 1, Pools: []Pool{pool}}, []model.FleetDrain{{InstanceID: "i-old", FleetID: "sfr-1"}}
	kept := Removal(outlook, ordered)
	assert.Empty(t, kept.Submit, "a newer instance is no reason to change the pick")
	assert.Empty(t, kept.Recall)

	pool.Instances[1].ChecksPassed = false
	changing := Removal(outlook, ordered)
	assert.Equal(t, []string{"i-old"}, changing.Recall)
	assert.Empty(t, changing.Submit, "the recall may come too late")

	recalled := Removal(outlook, nil)
	require.Len(t, recalled.Submit, 1)
	assert.Equal(t, []string{"i-new"}, recalled.Submit[0].InstanceIDs)
	assert.Equal(t, map[string]float64{"i-new": 1}, recalled.Submit[0].Spare)
}
