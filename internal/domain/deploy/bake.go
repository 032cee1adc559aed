package deploy

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
)

// ChecksReading is what a spec's checks said in one observation.
type ChecksReading struct {
	Verdict core.Verdict `json:"verdict"`
	// Deployed is set if the rollout's deployment was complete and healthy. Only then are Jobs among the checks.
	Deployed bool `json:"deployed,omitempty"`
}

// ChecksDue returns the checks to read beside an observation. A Job tests the new revision, so it waits until that serves.
func ChecksDue(request ObserveRequest, state ServiceState) (due checks.Request, deployed bool) {
	due = request.Checks
	deployed = state.Whole && state.Primary().ID == request.Deployment
	if !deployed {
		due.Checks = slices.DeleteFunc(slices.Clone(due.Checks), func(check config.Check) bool { return check.Job != nil })
	}
	return due, deployed
}

// Bake is a Deploy's memory of its checks.
type Bake struct {
	Streak checks.Streak `json:"streak,omitzero"`
	// Passed is set if they passed just before the deployment, or at any time since. A failure from before is not its fault.
	Passed bool `json:"passed,omitempty"`
}

// Add takes an observation. With begun, the deployment has.
func (b *Bake) Add(state Observation, begun bool) {
	reading := ChecksReading{Verdict: core.Pendingf(checks.Unknown, "the worker that observed the service did not read its checks")}
	if state.Checks != nil {
		reading = *state.Checks
	}
	passes := reading.Verdict.State == core.Met
	b.Passed = passes || b.Passed && begun
	if passes && !reading.Deployed {
		reading.Verdict = core.Pendingf(core.Deploying, "the checks wait for the new tasks")
	}
	b.Streak.Add(reading.Verdict, state.At)
}

// Failure is Blocked once the deployment has made a check fail for long enough.
func (b *Bake) Failure(spec config.Deploy) core.Verdict {
	verdict := b.Streak.Verdict
	switch {
	case !b.Passed || !b.Streak.FailedFor(time.Duration(spec.FailAfter)):
		return core.Metf("")
	case verdict.State == core.Blocked:
		return verdict
	}
	return verdict.Overdue(time.Duration(spec.FailAfter))
}

// Verdict is Met once the checks have passed for the spec's bake time, with the deployment complete and healthy.
func (b *Bake) Verdict(spec config.Deploy) core.Verdict {
	verdict := b.Streak.Verdict
	switch {
	case b.Streak.PassedFor(time.Duration(spec.Bake)):
	case verdict.State == core.Met:
		until := b.Streak.Since.Add(time.Duration(spec.Bake)).Format(time.RFC3339)
		return core.Pendingf(core.Baking, "every check passes, and has to until %s", until).WithRemedy("A retry begins the bake again.", checks.Proof)
	case verdict.Reason == checks.Failing && !b.Passed:
		verdict.Message += "; the checks did not pass before this deployment either"
	default:
		verdict.Waivable = []core.Proof{checks.Proof}
	}
	return verdict
}

// NextReading is when the checks have to be read again, even if they say nothing new. It is zero if there is no such time.
func (b *Bake) NextReading(spec config.Deploy) time.Time {
	switch {
	case b.Streak.Verdict.State == core.Met:
		return b.Streak.NextReading(time.Duration(spec.Bake))
	case b.Streak.Verdict.Reason == checks.Failing:
		return b.Streak.NextReading(time.Duration(spec.FailAfter))
	}
	return time.Time{}
}
