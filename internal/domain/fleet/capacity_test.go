package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestAFleetIsReadyOnlyWithItsCapacityAtWork(t *testing.T) {
	for name, spoil := range map[string]func(*observed.Fleet, *observed.Instance){
		"":                    func(*observed.Fleet, *observed.Instance) {},
		"cancelled":           func(f *observed.Fleet, _ *observed.Instance) { f.State = "cancelled_running" },
		"not fulfilled":       func(f *observed.Fleet, _ *observed.Instance) { f.Fulfilled.Spot = 0 },
		"in the other market": func(_ *observed.Fleet, i *observed.Instance) { i.Spot = false },
		"stopping":            func(_ *observed.Fleet, i *observed.Instance) { i.State = "stopping" },
		"failing its checks":  func(_ *observed.Fleet, i *observed.Instance) { i.ChecksPassed = false },
		"without its volume":  func(_ *observed.Fleet, i *observed.Instance) { i.Volumes = map[string]string{"vol-1": "attaching"} },
	} {
		fleet := observed.Fleet{State: "active", Fulfilled: observed.Capacity[float64]{Spot: 1}}
		instance := observed.Instance{State: "running", Spot: true, ChecksPassed: true}
		spoil(&fleet, &instance)
		assert.Equal(t, name == "", Ready(fleet, []observed.Instance{instance}, observed.Target{Spot: 1}).State == core.Met, name)
	}
}
