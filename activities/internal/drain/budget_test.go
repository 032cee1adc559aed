package drain

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/drain"
)

func TestNoSlotChangesHandsOnABudgetThatWasNotRead(t *testing.T) {
	group := drain.Budget{Pool: drain.PoolOfGroup + "workers", Limit: 1, Holders: []string{"i-next"}, Queue: []string{"i-first"}}
	cluster := drain.Budget{Pool: drain.PoolOfECS + "prod", Limit: 1, Holders: []string{"i-first"}, Queue: []string{"i-next"}}
	waiting := drain.Instance{ID: "i-next", Placement: drain.Placement{Pool: group.Pool}}
	waiting.Served.ECSCluster = "prod"
	back := waiting
	waiting.Slots = []drain.Slot{{Budget: group.Pool, State: drain.SlotHeld}, {Budget: cluster.Pool, State: drain.SlotAsked}}
	back.Slots = []drain.Slot{{Budget: group.Pool, State: drain.SlotAsked}, {Budget: cluster.Pool, State: drain.SlotAsked}}
	holders := []drain.Report{{DrainPhase: drain.PhaseBudget}}
	errUnread := errors.New("no answer")

	for name, test := range map[string]struct {
		budgets           map[string]drain.Budget
		err               error
		backTo, lockedOut string
	}{
		"read":        {budgets: map[string]drain.Budget{group.Pool: group, cluster.Pool: cluster}, backTo: group.Pool, lockedOut: "i-first"},
		"not running": {},
		"failed":      {err: errUnread},
	} {
		t.Run(name, func(t *testing.T) {
			read := func(pool string) (drain.Budget, error) { return test.budgets[pool], test.err }

			result, err := awaitSlot(waiting, cluster, holders, read)
			require.ErrorIs(t, err, test.err)
			assert.False(t, result.Passed())
			assert.Equal(t, test.backTo, result.Restart.Budget)

			lockedOut, err := lockedOutBy(back, group, read)
			require.ErrorIs(t, err, test.err)
			assert.Equal(t, test.lockedOut, lockedOut)
		})
	}
}
