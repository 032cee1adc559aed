package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

var (
	now    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	clock  = core.Clock{Now: now, Lag: time.Minute}
	hourly = config.DrainPolicy{Timeout: config.Duration(time.Hour)}

	ourFleet = observed.FleetRef{FleetName: observed.FleetName{Region: "us-east-1", Name: "render"}, ID: "sfr-1"}

	// These causes are admitted, and voluntary.
	scaleIn   = Cause{Kind: CauseFleet, Key: ourFleet.ID, Fleet: &ourFleet, Terminate: true, Admitted: true}
	keep      = Cause{Kind: CauseRequest, Key: "keep", At: now, Admitted: true}
	terminate = Cause{Kind: CauseRequest, Key: "terminate", At: now, Terminate: true, Admitted: true}
)

// warning is an admitted spot interruption with some time left.
func warning(left time.Duration) Cause {
	return Cause{Kind: CauseSpot, At: now, Deadline: now.Add(left), Admitted: true}
}

// hook is an admitted terminating hook with some time left.
func hook(left time.Duration) Cause {
	return Cause{Kind: CauseTerminateHook, Key: "interlock", At: now, Deadline: now.Add(left), Hook: Hook{Group: "g"}, Admitted: true}
}

// running is an instance that is too old to join anything, in a step that has just begun.
func running(causes ...Cause) Instance {
	state := observed.InstanceState{Name: "running", Launched: now.Add(-time.Hour)}
	return Instance{ID: "i-1", State: state, Since: now, Causes: causes}
}

// stepOf begins a step, and returns it.
func stepOf(d *Drain, key Key) *Step {
	d.enter(key, now)
	i := slices.IndexFunc(d.Steps, func(step *Step) bool { return step.Key == key })
	return d.Steps[i]
}

// take gives a drain the result of one attempt at a step.
func take(d *Drain, key Key, result Result) {
	d.Apply(stepOf(d, key), Attempt{Began: now}, result, hourly, now)
}
