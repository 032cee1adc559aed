package fleet

import (
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Describe is a observation of a fleet that takes no record into account.
func Describe(fleet observed.Fleet) Observed {
	seen := Observed{
		ID: fleet.ID, Token: fleet.Tags[observed.TagLaunch], Hash: fleet.Tags[observed.TagHash],
		Templates: fleet.Tags[observed.TagTemplates] != "", HasExclusions: fleet.Tags[observed.TagExcludedPools] != "", Unclaimed: fleet.Tags[observed.TagInstallation] == "",
		Condition: Unconfirmed, State: fleet.State, Target: fleet.Target, Bare: fleet.Fulfilled.Total() == 0,
	}
	switch {
	case fleet.State.Live():
		seen.Condition = Serving
	case fleet.State.Dead():
		seen.Condition = Lost
	}
	return seen
}

// Observe says where a member stands. Its fleet is nil if EC2 does not list it.
// Retiring becomes Retired only by Emptied.
func Observe(member Member, fleet *observed.Fleet, clock core.Clock) Observed {
	if fleet == nil {
		seen := Observed{ID: member.ID, Condition: Unconfirmed}
		switch {
		case member.ID == "" && !member.LaunchSent:
			seen.Condition = Unlaunched
		case !member.Missed.IsZero() && clock.Shows(member.Missed):
			seen.Condition = Vanished
		}
		return seen
	}
	seen := Describe(*fleet)
	cancelTried := !member.CancelTried.IsZero()
	switch {
	case member.IsCancelled(), cancelTried && fleet.State.Dead():
		seen.Condition = Retiring
	case cancelTried && !clock.Shows(member.CancelTried):
		seen.Condition = Unconfirmed
	case seen.Condition == Serving:
		unseen := member.Resize != nil && member.Resize.Target != fleet.Target && !clock.Shows(member.Resize.At)
		seen.Resizing = unseen || !fleet.State.Active()
	}
	return seen
}

// Emptied reports whether a retiring fleet has no instance left. An empty list
// does not show that. The fleet's state does. So does seeing every instance gone,
// on its list or by its drains, once a last launch would have shown.
func Emptied(member *MemberView, drains []drain.FleetDrain, clock core.Clock) bool {
	state := member.Fleet.State
	if !state.Dead() || slices.ContainsFunc(member.Instances, func(i observed.Instance) bool { return !i.Gone() }) {
		return false
	}
	drained := 0
	for _, drain := range drains {
		if drain.FleetID == member.ID && drain.Departed() && drain.Since.After(member.CancelTried) {
			drained++
		}
	}
	allSeenGone := len(member.Instances) > 0 || drained > 0 && drained >= member.PoolSize
	neverHadAny := member.Fleet.Target.Total() == 0 && member.Seen.Bare
	return !state.Lingering() || (allSeenGone || neverHadAny) && clock.Shows(member.CancelTried)
}

// Ended reports whether a fleet has no instances left to look after, and never will have.
func (c Condition) Ended() bool {
	return c == Retired || c == Lost || c == Vanished || c == Unlaunched
}
