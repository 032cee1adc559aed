package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

func TestAFailingCheckLetsOnlyTheDrainsThatHaveBegunGoOn(t *testing.T) {
	old := launchedInTurn(spotPool(3, 3), "i-begun", "i-queued", "i-untouched")
	old.Seen.Condition = Retiring
	old.SendCancel(now, true)
	drains := []drain.FleetDrain{{InstanceID: "i-begun", FleetID: "sfr-1", Begun: true}, {InstanceID: "i-queued", FleetID: "sfr-1"}}
	view := View{Members: []*MemberView{old}, Checks: new(core.Metf("they pass"))}
	view.Input.Drain.Budget = "3"
	require.Equal(t, []string{"i-untouched"}, PlanRemoval(view, drains).Submit[0].InstanceIDs)

	view.Checks = new(core.Pendingf("CheckFailing", "one fails"))
	held := PlanRemoval(view, drains)
	assert.Empty(t, held.Submit)
	assert.Equal(t, []string{"i-queued"}, held.Recall)
}

func TestAnOldFleetMakesNoRoomWhileACheckFails(t *testing.T) {
	old, candidate := launchedInTurn(spotPool(1, 2), "i-1", "i-2"), spotPool(0, 0)
	old.Seen.Desired, old.Seen.Target = &old.Desired, old.Fleet.Target
	view := View{Capacity: 2, Members: []*MemberView{old, candidate}, Wanted: candidate, Checks: new(core.Metf("they pass"))}
	view.Input.Replace = config.Replace{MaxUnavailable: "1"}
	require.Len(t, PlanRemoval(view, nil).Submit, 1)

	view.Checks = new(core.Pendingf("CheckUnknown", "one has no result"))
	assert.Empty(t, PlanRemoval(view, nil).Submit)
}

func TestAJobRunsAgainWheneverAnOldInstanceHasGone(t *testing.T) {
	occasionWith := func(ids ...string) string {
		old := launchedInTurn(spotPool(3, 3), ids...)
		old.Seen.Condition = Retiring
		old.SendCancel(now, true)
		occasion, due := View{Members: []*MemberView{old}}.ChecksDue("hash", core.Metf("it is ready"))
		require.True(t, due)
		return occasion
	}
	assert.Equal(t, occasionWith("i-1", "i-2"), occasionWith("i-2", "i-1"))
	assert.NotEqual(t, occasionWith("i-1", "i-2"), occasionWith("i-2"))
}
