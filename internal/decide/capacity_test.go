package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
)

func TestAFleetIsReadyOnlyWithItsCapacityAtWork(t *testing.T) {
	for name, spoil := range map[string]func(*model.Fleet, *model.Instance){
		"":                    func(*model.Fleet, *model.Instance) {},
		"cancelled":           func(f *model.Fleet, _ *model.Instance) { f.State = "cancelled_running" },
		"not fulfilled":       func(f *model.Fleet, _ *model.Instance) { f.Fulfilled.Spot = 0 },
		"in the other market": func(_ *model.Fleet, i *model.Instance) { i.Spot = false },
		"stopping":            func(_ *model.Fleet, i *model.Instance) { i.State = "stopping" },
		"failing its checks":  func(_ *model.Fleet, i *model.Instance) { i.ChecksPassed = false },
		"without its volume":  func(_ *model.Fleet, i *model.Instance) { i.Volumes = map[string]string{"vol-1": "attaching"} },
	} {
		fleet := model.Fleet{State: "active", Fulfilled: model.Capacity[float64]{Spot: 1}}
		instance := model.Instance{State: "running", Spot: true, ChecksPassed: true}
		spoil(&fleet, &instance)
		assert.Equal(t, name == "", Ready(fleet, []model.Instance{instance}, model.Target{Spot: 1}).State == model.Met, name)
	}
}
