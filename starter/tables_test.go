package starter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestFleetsHaveATableOfTheirOwn(t *testing.T) {
	future := time.Now().Add(time.Hour)
	fleet := func(id string, phase core.Phase, reason core.Reason, sizing core.Sizing) core.Summary {
		return core.Summary{
			ID: id, Kind: config.KindFleet, Phase: phase, Reason: reason, Message: "why", Since: future,
			Size: core.FleetSize{Sizing: sizing, Demand: 0.2, Target: 4, Ready: 3, Draining: 1},
		}
	}
	var text strings.Builder
	newPrinter(&text).operations([]core.Summary{
		{ID: "drain", Kind: config.KindDrain, Phase: core.Succeeded, Message: "empty", Since: future},
		fleet("fixed", core.Steady, core.FleetReady, core.SizedByHand),
		fleet("demand", core.Steady, core.Unverified, core.SizedByDemand),
		fleet("held", core.Halted, "", core.SizeHeld),
		fleet("new", core.Running, "", ""),
		fleet("ended", core.Aborted, "", core.SizedByHand),
	})
	assert.Equal(t, `FLEET   PHASE    REASON      DEMAND   TARGET  READY  DRAINING  FOR  MESSAGE
held    Halted               unknown  4       3      1         0s   why
fixed   Steady   FleetReady  -        4       3      1         0s
demand  Steady   Unverified  1        4       3      1         0s   why
new     Running              -        -       -      -         0s   why
ended   Aborted              -        -       -      -         0s   why

ID     PHASE      REASON  FOR  MESSAGE
drain  Succeeded          0s   empty
`, text.String())
}
