package drain

import (
	"cmp"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// agedOut is how long EC2 has to be silent about an instance before that counts as an answer.
const agedOut = 5 * time.Minute

// Observed is what EC2 showed of an instance.
type Observed struct {
	// Instance and Fleet are nil if EC2 does not list them.
	Instance *observed.Instance
	Fleet    *observed.Fleet
	// Unknown is set if EC2 answered that there is no such instance.
	Unknown bool
	// Unlisted is set if it answered a request by id with nothing, as it does an hour after an instance's end.
	Unlisted bool
	// CommandsArrived is set if SSM was asked too, and lists a run of drain.commands whose call got no answer.
	CommandsArrived bool
}

// State is what the read shows. Absence from a list shows nothing.
func (o Observed) State() observed.InstanceState {
	switch {
	case o.Unknown:
		return observed.InstanceState{Name: observed.StateUnknown}
	case o.Instance == nil:
		return observed.InstanceState{}
	}
	return observed.InstanceState{Name: o.Instance.State, Launched: o.Instance.Launched}
}

// MayBeInFleet is false of Auto Scaling's instances, which it launches through fleets of its own.
func (o Observed) MayBeInFleet() bool {
	return o.Instance != nil && o.Instance.FleetID != "" && o.Instance.Tags[observed.TagGroup] == ""
}

// AgedOut reports whether an instance that EC2 once showed has been unlisted for so long that it must have gone.
// That would let a hook be completed, for which an empty reply is never enough.
func AgedOut(in Instance, seen Observed, now time.Time) bool {
	silent := seen.Unlisted && !in.UnlistedSince.IsZero() && now.Sub(in.UnlistedSince) >= agedOut
	return silent && !in.Causes.Any(Cause.HookWaits)
}

// With adds to a result what a read shows of the instance, if that is new.
func (r Result) With(in Instance, seen Observed) Result {
	if state := seen.State(); state.After(in.State) {
		state.Launched = cmp.Or(state.Launched, in.State.Launched)
		r.State = state
	}
	wasUnlisted := !in.UnlistedSince.IsZero()
	if seen.Unlisted && !wasUnlisted || seen.Instance != nil && wasUnlisted {
		r.Listed = new(seen.Instance != nil)
	}
	return r
}

// Departed judges whether an instance has gone.
func Departed(instanceID string, seen Observed) Result {
	var verdict core.Verdict
	switch {
	case seen.State().Gone():
		return proven(core.ProofGone, "%s is %s", instanceID, seen.State().Name)
	case seen.Instance == nil:
		verdict = core.Pendingf(core.InstanceNotListed, "EC2 does not list %s", instanceID)
	default:
		verdict = core.Pendingf(core.InstanceTerminating, "%s is still %s", instanceID, seen.Instance.State)
	}
	return Result{Verdict: verdict.WithRemedy("See whether the instance still exists.", core.ProofGone)}
}
