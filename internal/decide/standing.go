package decide

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// Clock is the time of a read, and how far reads may lag writes.
type Clock struct {
	Now time.Time
	Lag time.Duration
}

// shows reports whether a read would by now show what happened at t.
func (c Clock) shows(t time.Time) bool { return c.Now.Sub(t) >= c.Lag }

// Describe is a sighting of a fleet that takes no record into account.
func Describe(fleet model.Fleet) model.Sighting {
	seen := model.Sighting{
		ID: fleet.ID, Token: fleet.Tags[model.TagLaunch], Hash: fleet.Tags[model.TagHash],
		Templates: fleet.Tags[model.TagTemplates] != "", Detoured: fleet.Tags[model.TagDetoured] != "",
		Standing: model.Unconfirmed, State: fleet.State, Target: fleet.Target, Bare: fleet.Fulfilled.Total() == 0,
	}
	switch {
	case fleet.State.Live():
		seen.Standing = model.Serving
	case fleet.State.Dead():
		seen.Standing = model.Lost
	}
	return seen
}

// Sight says where a member stands. Its fleet is nil if EC2 does not list it.
// Retiring becomes Retired only by Emptied.
func Sight(member model.Member, fleet *model.Fleet, clock Clock) model.Sighting {
	if fleet == nil {
		seen := model.Sighting{ID: member.ID, Standing: model.Unconfirmed}
		switch {
		case member.ID == "" && !member.Tried:
			seen.Standing = model.Unlaunched
		case !member.Missed.IsZero() && clock.shows(member.Missed):
			seen.Standing = model.Vanished
		}
		return seen
	}
	seen := Describe(*fleet)
	cancelTried := !member.CancelTried.IsZero()
	switch {
	case member.Cancelled, cancelTried && fleet.State.Dead():
		seen.Standing = model.Retiring
	case cancelTried && !clock.shows(member.CancelTried):
		seen.Standing = model.Unconfirmed
	case seen.Standing == model.Serving:
		unseen := member.Resize != nil && member.Resize.Target != fleet.Target && !clock.shows(member.Resize.At)
		seen.Resizing = unseen || !fleet.State.Active()
	}
	return seen
}

// Emptied reports whether a retiring fleet has no instance left. An empty list
// does not show that. The fleet's state does. So does seeing every instance gone,
// on its list or by its drains, once a last launch would have shown.
func Emptied(pool Pool, drains []model.FleetDrain, clock Clock) bool {
	member, state := pool.Member, pool.Fleet.State
	if !state.Dead() || slices.ContainsFunc(pool.Instances, func(i model.Instance) bool { return !i.Gone() }) {
		return false
	}
	drained := 0
	for _, drain := range drains {
		if drain.FleetID == member.ID && drain.Departed() && drain.Since.After(member.CancelTried) {
			drained++
		}
	}
	allSeenGone := len(pool.Instances) > 0 || drained > 0 && drained >= member.PoolSize
	neverHadAny := pool.Fleet.Target.Total() == 0 && pool.Seen.Bare
	return !state.Lingering() || (allSeenGone || neverHadAny) && clock.shows(member.CancelTried)
}

// Wanted returns the index of the member that runs, or else will run, the pinned
// request, or -1 if there is none. So one that is adopted makes a launch needless.
func Wanted(record model.FleetRecord, pins *model.Pins) int {
	fits := func(member model.Member) bool {
		return !record.Destroying && !member.Cancelled && pins.Match(member.Hash)
	}
	if i := slices.IndexFunc(record.Members, func(member model.Member) bool { return fits(member) && member.ID != "" }); i >= 0 {
		return i
	}
	return slices.IndexFunc(record.Members, fits)
}
