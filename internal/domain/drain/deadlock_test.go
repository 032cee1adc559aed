package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyADrainThatHasNotBegunGivesWay(t *testing.T) {
	const group, cluster = PoolOfGroup + "workers", PoolOfECS + "prod"
	asking := []Report{{DrainPhase: PhaseBudget}}
	waiting := Instance{ID: "i-1", Placement: Placement{Pool: group}, Slots: []Slot{{group, SlotHeld}, {cluster, SlotAsked}}}
	waiting.Served.ECSCluster = "prod"
	back, fresh := waiting, waiting
	back.Slots = []Slot{{group, SlotAsked}, {cluster, SlotAsked}}
	fresh.Slots = []Slot{{group, SlotAsked}}

	assert.Equal(t, []string{group}, waiting.EarlierBudgets(asking))
	assert.Equal(t, []string{cluster}, back.LaterBudgets())
	assert.Empty(t, waiting.EarlierBudgets([]Report{{DrainPhase: PhaseEvacuate}}), "an ordinary wait reads no other budget")
	assert.Empty(t, fresh.LaterBudgets(), "nor does an ordinary grant")

	touched := map[SourceName]Progress{ECS: {Touched: true}}
	waiting.Sources, back.Sources = touched, touched
	assert.Empty(t, waiting.EarlierBudgets(asking))
	assert.Empty(t, back.LaterBudgets())
}

func TestASlotLocksOutOnlyAHolderOfALaterOne(t *testing.T) {
	earlier := Budget{Holders: []string{"i-1"}, Queue: []string{"i-2", "i-3"}}
	assert.Equal(t, "i-3", LockedOut("i-1", earlier, Budget{Holders: []string{"i-3"}, Queue: []string{"i-1"}}))
	assert.Empty(t, LockedOut("i-1", earlier, Budget{Holders: []string{"i-4"}, Queue: []string{"i-1", "i-3"}}))
	assert.Empty(t, LockedOut("i-2", earlier, Budget{Holders: []string{"i-3"}}), "it has no slot to give")
}
