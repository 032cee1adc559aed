package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestAnOperationIsNotHaltedByTheUndoingThatItsOrderEnds(t *testing.T) {
	blocked := Result{Verdict: core.Blockedf(core.CommandsRan, "it cannot be put back")}
	throttled := Result{Verdict: core.Pendingf(core.Throttled, "slow down")}
	refused := Result{Verdict: core.Blockedf(core.AccessDenied, "it may not look")}
	for _, undoing := range []Key{{Restore, Kubernetes}, {Action: Recover}} {
		t.Run(string(undoing.Action), func(t *testing.T) {
			s := simulate()
			seen := func() core.Verdict {
				return forFleet(s.shard.Drains, FleetDrainsRequest{Fleet: ourFleet.Name})[0].Verdict
			}
			phase := func() core.Phase { return s.shard.Reports([]string{s.ID})[0].Phase }
			s.stuck[undoing] = blocked
			s.submit(keep)
			s.settle(t)
			s.Abort(s.now)
			s.settle(t)
			require.Equal(t, core.Halted, phase())

			s.submit(scaleIn)
			assert.Equal(t, core.Pending, seen().State, "the order has just arrived")
			assert.Equal(t, core.Waiting, phase())
			assert.Equal(t, core.Halted, s.Report(s.now).Phase, "a query changes nothing")

			admit := Key{Action: Admit}
			take(s.Drain, admit, throttled)
			assert.Equal(t, core.Pending, seen().State, "the order waits to be admitted")

			take(s.Drain, admit, refused)
			assert.Equal(t, core.Blocked, seen().State, "the order cannot end the undoing")
			assert.Equal(t, core.Halted, phase())
		})
	}
}
