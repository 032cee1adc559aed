package starter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

func TestFleetsHaveATableOfTheirOwn(t *testing.T) {
	future := time.Now().Add(time.Hour)
	fleet := func(id string, phase model.Phase, reason model.Reason, sizing model.Sizing) model.Summary {
		return model.Summary{
			ID: id, Kind: config.KindFleet, Phase: phase, Reason: reason, Message: "why", Since: future,
			Size: model.FleetSize{Sizing: sizing, Demand: 0.2, Target: 4, Ready: 3, Draining: 1},
		}
	}
	var text strings.Builder
	newPrinter(&text).operations([]model.Summary{
		{ID: "drain", Kind: config.KindDrain, Phase: model.Succeeded, Message: "empty", Since: future},
		fleet("fixed", model.Steady, model.FleetReady, model.SizedByHand),
		fleet("demand", model.Steady, model.Unverified, model.SizedByDemand),
		fleet("held", model.Halted, "", model.SizeHeld),
		fleet("new", model.Running, "", ""),
		fleet("ended", model.Aborted, "", model.SizedByHand),
	})
	assert.Equal(t, `FLEET   PHASE    REASON      DEMAND   TARGET  READY  DRAINING  FOR  MESSAGE
fixed   Steady   FleetReady  -        4       3      1         0s
demand  Steady   Unverified  1        4       3      1         0s   why
held    Halted               unknown  4       3      1         0s   why
new     Running              -        -       -      -         0s   why
ended   Aborted              -        -       -      -         0s   why

ID     PHASE      REASON  FOR  MESSAGE
drain  Succeeded          0s   empty
`, text.String())
}
